// What Tensor needs from C++. The rest of its methods are attached in python/sampan/tensor/.

#include "autograd/history.h"
#include "bindings/bindings.h"
#include "cpu/channels_last.h"

namespace sampan::python {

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
      .def_prop_ro("shape", [](const Tensor& x) { return wrap_shape(x.shape()); })
      .def_prop_ro("strides", [](const Tensor& x) { return nb::steal(PySequence_List(wrap_shape(x.strides()).ptr())); })
      .def_prop_ro("offset", [](const Tensor& x) { return x.layout().offset * x.item_size(); })
      .def_prop_ro("dtype", [](const Tensor& x) { return wrap(x.dtype()); })
      .def_prop_ro("ndim", &Tensor::rank)
      .def_prop_ro("itemsize", &Tensor::item_size)
      .def_prop_ro("_count", &Tensor::numel)
      .def_prop_ro("_is_arranged", [](const Tensor& x) { return x.storage()->arrangement().has_value(); })
      .def_prop_ro("inplace_version", [](const Tensor& x) { return x.storage()->version(); })
      .def_prop_ro("is_leaf", autograd::is_leaf)
      .def_prop_rw(
          "stop_gradient", [](const Tensor& x) { return !x.requires_grad(); },
          [](const Tensor& x, nb::handle stop) { autograd::set_requires_grad(x, !nb::bool_(stop)); })
      .def_prop_rw(
          "grad", [](const Tensor& x) { return wrap(autograd::grad_of(x)); },
          [](const Tensor& x, const Tensor* grad) { autograd::set_grad(x, grad != nullptr ? *grad : Tensor()); },
          nb::for_setter(nb::arg("grad").none()))
      .def("is_contiguous", &Tensor::is_contiguous)
      .def("data_ptr",
           [](const Tensor& x) {
             cpu::make_plain(x);
             x.storage()->share_out();
             return reinterpret_cast<uintptr_t>(x.data());
           })
      .def("detach", [](const Tensor& x) { return wrap(x.detach()); })
      .def("retain_grads", autograd::retain_grad)
      .def("clear_gradient", autograd::clear_grad, nb::arg("set_to_zero") = true)
      .def("_item", [](const Tensor& x) { return wrap(x.item()); })
      .def("_shares_storage", [](const Tensor& x, const Tensor& other) { return x.storage() == other.storage(); })
      .def("_storage",
           [](const Tensor& x) {
             return wrap(x.view({{static_cast<int64_t>(x.storage()->bytes()) / x.item_size()}, {1}}));
           })
      .def("_set_data", autograd::set_data)
      .def("_forget_history", autograd::forget_history);
}

}  // namespace sampan::python
