// What Tensor needs from C++. The rest of its methods are attached in python/sampan/tensor/.

#include "autograd/history.h"
#include "bindings/tracing.h"
#include "cpu/channels_last.h"
#include "ops/dispatch.h"

namespace sampan::python {
namespace {

const Tensor& tensor_of(nb::handle self) { return nb::cast<const Tensor&>(self); }

Tensor detach(const Tensor& x) {
  if (tracer() == nullptr) return x.detach();
  Args args{{x}};
  return call(graph::builtin::detach, args)[0];
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor", "An n-dimensional array that can record how it was computed.",
                     nb::dynamic_attr(), nb::is_weak_referenceable(), nb::type_slots(operator_slots()))
      .def("__init__",
           [](nb::pointer_and_handle<Tensor> self, const nb::args& args, const nb::kwargs& kwargs) {
             const nb::object made =
                 call_python(nb::module_::import_("sampan.tensor._convert").attr("construct"), args, kwargs);
             new (self.p) Tensor(nb::cast<const Tensor&>(made));
             self.h.attr("__dict__").attr("update")(made.attr("__dict__"));
           })
      .def_prop_ro("shape",
                   [](nb::handle self) {
                     const Shape& shape = tensor_of(self).shape();
                     return shape.contains(kUnknown) ? call_hook("lengths", nb::make_tuple(self)) : wrap_shape(shape);
                   })
      .def_prop_ro("_traced_shape", [](const Tensor& x) { return wrap_shape(x.shape()); })
      .def_prop_ro("_is_symbolic", [](const Tensor& x) { return x.storage()->is_symbolic(); })
      .def_prop_ro("_device", [](const Tensor& x) { return seen(x).place().number(); })
      .def_prop_ro("_is_loose", [](const Tensor& x) { return seen(x).place().is_loose; })
      .def_prop_ro("_handle", [](const Tensor& x) { return reinterpret_cast<uintptr_t>(x.identity()); })
      .def_prop_ro("strides", [](const Tensor& x) { return nb::steal(PySequence_List(wrap_shape(x.strides()).ptr())); })
      .def_prop_ro("offset", [](const Tensor& x) { return x.layout().offset * x.item_size(); })
      .def_prop_ro("dtype", [](const Tensor& x) { return wrap(x.dtype()); })
      .def_prop_ro("ndim", &Tensor::rank)
      .def_prop_ro("itemsize", &Tensor::item_size)
      .def_prop_ro("_count",
                   [](nb::handle self) {
                     const int64_t count = tensor_of(self).numel();
                     return count == kUnknown ? call_hook("count", nb::make_tuple(self)) : nb::int_(count);
                   })
      .def_prop_ro("_is_arranged", [](const Tensor& x) { return x.storage()->arrangement().has_value(); })
      .def_prop_ro("inplace_version", [](const Tensor& x) { return seen(x).storage()->version(); })
      .def_prop_ro("is_leaf", [](const Tensor& x) { return autograd::is_leaf(seen(x)); })
      .def_prop_rw(
          "stop_gradient",
          [](const Tensor& x) {
            return !(tracer() != nullptr && tracer()->fixes_flags() ? seen(x) : x).requires_grad();
          },
          [](const Tensor& x, nb::handle stop) { change(graph::builtin::set_requires_grad, {x}, {!nb::bool_(stop)}); })
      .def_prop_rw(
          "grad", [](const Tensor& x) { return wrap(autograd::grad_of(untraced(x, ".grad"))); },
          [](const Tensor& x, const Tensor* grad) {
            autograd::set_grad(untraced(x, ".grad"), grad != nullptr ? *grad : Tensor());
          },
          nb::for_setter(nb::arg("grad").none()))
      .def("is_contiguous", &Tensor::is_contiguous)
      .def("data_ptr",
           [](const Tensor& x) {
             cpu::make_plain(untraced(x, "data_ptr"));
             x.require_elements();
             x.storage()->share_out();
             return reinterpret_cast<uintptr_t>(x.data());
           })
      .def("detach", [](const Tensor& x) { return wrap(detach(x)); })
      .def("retain_grads",
           [](nb::handle self) {
             if (tracer() == nullptr) return autograd::retain_grad(tensor_of(self));
             call_hook("retain_grads", nb::make_tuple(self));
           })
      .def(
          "clear_gradient",
          [](const Tensor& x, bool set_to_zero) { autograd::clear_grad(untraced(x, "clear_gradient"), set_to_zero); },
          nb::arg("set_to_zero") = true)
      .def("_item",
           [](nb::handle self) {
             return tracer() == nullptr ? wrap(tensor_of(self).item()) : call_hook("item", nb::make_tuple(self));
           })
      .def("_shares_storage",
           [](const Tensor& x, const Tensor& other) { return seen(x).storage() == seen(other).storage(); })
      .def("_storage",
           [](const Tensor& x) {
             return wrap(
                 untraced(x, "_storage").view({{static_cast<int64_t>(x.storage()->bytes()) / x.item_size()}, {1}}));
           })
      .def("_set_data", [](const Tensor& x, const Tensor& other) { change(graph::builtin::set_data, {x, other}); })
      .def("_forget_history", [](const Tensor& x) { change(graph::builtin::forget_history, {x}); });
}

}  // namespace sampan::python
