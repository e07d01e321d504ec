#include "bindings/tracing.h"
#include "ops/operators.h"

namespace sampan::python {
namespace {

std::optional<int64_t> parse_bound(nb::handle bound) {
  if (bound.is_none()) return std::nullopt;
  // Like Python, clamp an integer that is too large.
  if (PyLong_Check(bound.ptr())) return PyNumber_AsSsize_t(bound.ptr(), nullptr);
  const auto value = try_int(bound);
  require(value.has_value(), "a slice's bounds must be integers, not {}", Py_TYPE(bound.ptr())->tp_name);
  return value;
}

Subscript parse_one(nb::handle item) {
  PyObject* raw = item.ptr();
  if (PySlice_Check(raw)) {
    const auto* range = reinterpret_cast<PySliceObject*>(raw);
    return Slice{parse_bound(range->start), parse_bound(range->stop), parse_bound(range->step).value_or(1)};
  }
  if (item.is_none()) return NewAxis();
  if (raw == Py_Ellipsis) return Ellipsis();
  if (const Tensor* tensor = try_tensor(item)) return *tensor;
  if (const auto number = try_number(item); number && number->dtype() == DType::Bool)
    return full({}, *number, DType::Bool);
  if (PyList_Check(raw) || PyTuple_Check(raw) || PyRange_Check(raw) || is_array(item)) {
    const Tensor index = make_tensor(item);
    return index.numel() == 0 && kFloat.has(index.dtype()) ? cast(index, DType::Int64) : index;
  }
  require(PyIndex_Check(raw) != 0,
          "an index must be an integer, a slice, None, ..., or a list or tensor of integers or bools, not {}",
          Py_TYPE(raw)->tp_name);
  const int64_t index = PyNumber_AsSsize_t(raw, nullptr);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return index;
}

SmallVector<Subscript, 4> parse(nb::handle key) {
  SmallVector<Subscript, 4> subscripts;
  if (PyTuple_Check(key.ptr())) {
    for (const nb::handle item : nb::borrow<nb::tuple>(key)) subscripts.push_back(parse_one(item));
  } else {
    subscripts.push_back(parse_one(key));
  }
  return subscripts;
}

Tensor parse_value(nb::handle value, const Tensor& target) {
  if (const Tensor* tensor = try_tensor(value)) return *tensor;
  if (const auto number = try_number(value)) return full_beside(target, {}, *number, target.dtype());
  return make_tensor(value, wrap(target.dtype()));
}

/// Writes subscripts in the form of `builtin::getitem`, after the tensors that `call` has.
void add_subscripts(TracedCall& call, nb::handle key) {
  auto& pattern = std::get<std::string>((call.args.attrs = {std::string()})[0]);
  Ints numbers;
  const auto add_number = [&](nb::handle given) {
    const Tensor source = try_operand(given);
    if (!source)
      return numbers.push_back(given.is_none() ? graph::kNoBound : std::max(*parse_bound(given), graph::kNoBound + 1));
    require(!kInexact.has(source.dtype()) && compatible(source.numel(), 1), "an index must be an integer, not {} {}",
            source.dtype(), source.shape());
    numbers.push_back(call.read(source, numbers.size()).as<int64_t>());
  };
  for (const nb::handle item : PyTuple_Check(key.ptr()) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key)) {
    const Tensor operand = try_operand(item);
    if (PySlice_Check(item.ptr())) {
      pattern += graph::kRange;
      for (const char* part : {"start", "stop", "step"}) add_number(item.attr(part));
    } else if (operand && operand.rank() == 0 && kInt.has(operand.dtype())) {
      pattern += graph::kPosition;
      add_number(item);
    } else {
      const Subscript subscript = operand ? operand : parse_one(item);
      constexpr std::array kLetters = {graph::kPosition, graph::kRange, graph::kEllipsis, graph::kNewAxis,
                                       graph::kTensor};
      pattern += kLetters[subscript.index()];
      if (const auto* position = std::get_if<int64_t>(&subscript)) numbers.push_back(*position);
      if (const auto* tensor = std::get_if<Tensor>(&subscript)) call.args.inputs.push_back(*tensor);
    }
  }
  call.args.attrs.push_back(numbers);
}

Tensors record(const Op& op, Tensors inputs, nb::handle key) {
  TracedCall call{*tracer(), {std::move(inputs)}};
  add_subscripts(call, key);
  return call.record(op);
}

template <class Body>
PyObject* as_op(const char* name, const Body& body) {
  return guarded([&] { return naming_errors(name, body); });
}

}  // namespace

PyObject* get_subscript(PyObject* self, PyObject* key) {
  return as_op("getitem", [&] {
    const auto& x = nb::cast<const Tensor&>(nb::handle(self));
    return wrap(tracer() == nullptr ? get_item(x, parse(key)) : record(graph::builtin::getitem, {x}, key)[0]);
  });
}

int set_subscript(PyObject* self, PyObject* key, PyObject* value) {
  const nb::object done = nb::steal(as_op("setitem", [&] {
    if (value == nullptr) fail(ErrorKind::InvalidType, "a tensor's elements cannot be deleted");
    const auto& x = nb::cast<const Tensor&>(nb::handle(self));
    if (tracer() == nullptr) {
      set_item(x, parse(key), parse_value(value, x));
    } else {
      record(graph::builtin::setitem, {x, parse_value(value, x)}, key);
    }
    return nb::none();
  }));
  return done.is_valid() ? 0 : -1;
}

}  // namespace sampan::python
