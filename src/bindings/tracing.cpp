#include "bindings/tracing.h"

#include <algorithm>

#include "ops/dispatch.h"

namespace sampan::python {

nb::object call_hook(const char* name, const nb::tuple& arguments) {
  return call_python(nb::module_::import_("sampan._graph.hooks").attr(name), arguments);
}

Tensor try_operand(nb::handle object) {
  if (const Tensor* tensor = try_tensor(object)) return *tensor;
  if (PyLong_CheckExact(object.ptr()) || !nb::hasattr(object.type(), "_operand")) return {};
  return nb::cast<Tensor>(call_python(object.attr("_operand"), nb::tuple()));
}

Scalar TracedCall::read(const Tensor& source, size_t item, int64_t element) {
  if (const auto known = owner.known_element(source, element)) return *known;
  late.push_back({args.attrs.size(), item, source, element});
  return 0;
}

bool TracedCall::add_attr(const Param& param, nb::handle given) {
  const auto check = [&](const Tensor& x, bool fits, const char* expected) {
    const bool whole = param.kind != Kind::Int && param.kind != Kind::Ints;
    if (fits && (whole || !kInexact.has(x.dtype()))) return;
    fail(ErrorKind::InvalidType, "argument '{}' must be {}, but got a {} Tensor of shape {}", param.name, expected,
         x.dtype(), x.shape());
  };
  const auto one_number = [&](const Tensor& x, size_t item) {
    check(x, compatible(x.numel(), 1), param.kind == Kind::Int || param.kind == Kind::Ints ? "an integer" : "a number");
    return read(x, item);
  };
  const Tensor whole = try_operand(given);
  const bool is_list = PyList_Check(given.ptr()) || PyTuple_Check(given.ptr());
  if (param.kind == Kind::Ints && (whole || is_list)) {
    Ints values;
    if (whole) {
      check(whole, whole.rank() <= 1 && whole.numel() != kUnknown, "a list of integers, of a known length");
      for (int64_t i = 0; i < whole.numel(); ++i) values.push_back(read(whole, i, i).as<int64_t>());
    }
    for (const nb::handle item : is_list ? nb::borrow(given) : nb::tuple()) {
      const Tensor operand = try_operand(item);
      const auto value = operand ? one_number(operand, values.size()).as<int64_t>() : try_int(item);
      if (!value) fail(ErrorKind::InvalidType, "argument '{}' must be a list of integers", param.name);
      values.push_back(*value);
    }
    args.attrs.push_back(values);
    return true;
  }
  if (!whole || param.kind == Kind::DType || param.kind == Kind::String) return false;
  Attr attr = Scalar(0);
  if (param.kind == Kind::Bool) attr = false;
  if (param.kind == Kind::Int) attr = int64_t{0};
  if (param.kind == Kind::Float) attr = 0.0;
  graph::set_attr(attr, 0, one_number(whole, 0));
  args.attrs.push_back(attr);
  return true;
}

void change(const Op& op, Tensors inputs, Attrs attrs) {
  graph::Tracer* owner = tracer();
  const bool writes = &op == &graph::builtin::write || &op == &graph::builtin::overwrite;
  const bool is_recorded = owner != nullptr && (owner->fixes_flags() || writes ||
                                                std::ranges::any_of(inputs, [&](auto& x) { return owner->holds(x); }));
  Args args{std::move(inputs), std::move(attrs)};
  if (is_recorded) return static_cast<void>(owner->record(op, args, {}, false));
  const Intercepting nothing;
  op.composite(args);
}

}  // namespace sampan::python
