#include "bindings/bindings.h"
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

Tensor parse_value(nb::handle value, DType dtype) {
  if (const Tensor* tensor = try_tensor(value)) return *tensor;
  if (const auto number = try_number(value)) return full({}, *number, dtype);
  return make_tensor(value, wrap(dtype));
}

template <class Body>
PyObject* as_op(const char* name, const Body& body) {
  return guarded([&] { return naming_errors(name, body); });
}

}  // namespace

PyObject* get_subscript(PyObject* self, PyObject* key) {
  return as_op("getitem", [&] { return wrap(get_item(nb::cast<const Tensor&>(nb::handle(self)), parse(key))); });
}

int set_subscript(PyObject* self, PyObject* key, PyObject* value) {
  const nb::object done = nb::steal(as_op("setitem", [&] {
    if (value == nullptr) fail(ErrorKind::InvalidType, "a tensor's elements cannot be deleted");
    const auto& x = nb::cast<const Tensor&>(nb::handle(self));
    set_item(x, parse(key), parse_value(value, x.dtype()));
    return nb::none();
  }));
  return done.is_valid() ? 0 : -1;
}

}  // namespace sampan::python
