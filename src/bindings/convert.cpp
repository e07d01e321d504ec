#include <unistd.h>

#include <array>

#include "bindings/bindings.h"
#include "ops/operators.h"

namespace sampan::python {
namespace {

/// Never released: the module lives as long as the interpreter.
struct {
  nb::handle tensor;
  nb::handle size;
  nb::handle parse_dtype;
  nb::handle to_tensor;
  nb::handle array;
  nb::handle array_scalar;
  std::array<nb::handle, kDTypeCount> dtypes;
} types;

nb::handle keep(nb::object object) { return object.release(); }

bool is_instance(nb::handle object, nb::handle type) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr()));
}

/// Whether `object` has NumPy's type `name`, which `type` caches. Nothing has until somebody imports NumPy.
bool is_numpy(nb::handle object, nb::handle& type, const char* name) {
  if (!type.is_valid()) {
    const nb::handle numpy = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
    if (!numpy.is_valid() || !nb::hasattr(numpy, name)) return false;
    type = keep(numpy.attr(name));
  }
  return is_instance(object, type);
}

bool is_array_scalar(nb::handle object) { return is_numpy(object, types.array_scalar, "generic"); }

Scalar from_int(nb::handle object) {
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return value;
  return static_cast<double>(nb::float_(object));
}

}  // namespace

nb::object call_python(nb::handle function, const nb::tuple& arguments, nb::handle keywords) {
  PyObject* result = nullptr;
  try {
    result = PyObject_Call(function.ptr(), arguments.ptr(), keywords.ptr());
  } catch (...) {
    while (true) pause();
  }
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

void load_python_types() {
  const nb::module_ own = nb::module_::import_("sampan._types");
  types.tensor = nb::type<Tensor>();
  types.size = keep(own.attr("Size"));
  types.parse_dtype = keep(own.attr("parse_dtype"));
  for (size_t i = 0; i < kDTypeCount; ++i)
    types.dtypes[i] = keep(types.parse_dtype(to_string(static_cast<DType>(i)).data()));
}

nb::object wrap(Tensor tensor) {
  if (!tensor) return nb::none();
  nb::object object = nb::inst_alloc(types.tensor);
  new (nb::inst_ptr<Tensor>(object)) Tensor(std::move(tensor));
  nb::inst_mark_ready(object);
  return object;
}

nb::str wrap_text(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

nb::list wrap_list(TensorSpan tensors) {
  nb::list list;
  for (const Tensor& tensor : tensors) list.append(wrap(tensor));
  return list;
}

nb::object wrap(const Scalar& number) {
  return std::visit(
      []<class T>(T value) {
        if constexpr (is_complex_v<T>) {
          return nb::steal(PyComplex_FromDoubles(value.real(), value.imag()));
        } else {
          return nb::cast(value);
        }
      },
      number.value());
}

nb::handle wrap(DType dtype) { return types.dtypes[static_cast<size_t>(dtype)]; }

nb::object wrap_shape(const Shape& shape) {
  auto result = nb::borrow<nb::list>(types.size());
  for (const int64_t length : shape) result.append(length);
  return result;
}

const Tensor* try_tensor(nb::handle object) {
  return is_instance(object, types.tensor) && nb::inst_ready(object) ? nb::inst_ptr<Tensor>(object) : nullptr;
}

bool is_array(nb::handle object) { return is_numpy(object, types.array, "ndarray"); }

std::optional<Scalar> try_number(nb::handle object) {
  PyObject* raw = object.ptr();
  if (PyFloat_Check(raw)) return PyFloat_AS_DOUBLE(raw);
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) return from_int(object);
  if (PyComplex_Check(raw)) return std::complex(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
  if (!is_array_scalar(object)) return std::nullopt;
  const nb::object item = object.attr("item")();
  return is_array_scalar(item) ? std::nullopt : try_number(item);
}

std::optional<Scalar> try_scalar(nb::handle object) {
  if (const auto number = try_number(object)) return number;
  if (const Tensor* tensor = try_tensor(object)) return tensor->item();
  if (is_array(object)) return make_tensor(object).item();
  return std::nullopt;
}

std::optional<int64_t> try_int(nb::handle object) {
  const auto number = try_scalar(object);
  if (number && !kInexact.has(number->dtype())) return number->as<int64_t>();
  require(!PyLong_Check(object.ptr()), "an integer argument does not fit in 64 bits");
  return std::nullopt;
}

std::optional<Ints> try_ints(nb::handle object) {
  Ints values;
  if (PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) || PyRange_Check(object.ptr())) {
    // A range can be far longer than memory.
    require(nb::len(object) <= kMaxListLength, "a list of {} integers is longer than the limit, {}", nb::len(object),
            kMaxListLength);
    for (const nb::handle item : object) {
      const auto value = try_int(item);
      if (!value) return std::nullopt;
      values.push_back(*value);
    }
  } else if (try_tensor(object) != nullptr || is_array(object)) {
    const Tensor tensor = is_array(object) ? make_tensor(object) : *try_tensor(object);
    if (tensor.rank() > 1 || (!kInt.has(tensor.dtype()) && tensor.numel() > 0)) return std::nullopt;
    const Tensor wide = cast(to_place(tensor.detach(), Place::cpu()), DType::Int64);
    values.append(wide.data<int64_t>(), wide.data<int64_t>() + wide.numel());
  } else if (const auto value = try_int(object)) {
    values.push_back(*value);
  } else {
    return std::nullopt;
  }
  return values;
}

Tensors to_tensors(nb::handle list) {
  Tensors tensors;
  for (const nb::handle item : list) {
    const Tensor* tensor = try_tensor(item);
    require(tensor != nullptr || item.is_none(), "expected a Tensor, but got {}", Py_TYPE(item.ptr())->tp_name);
    tensors.push_back(tensor != nullptr ? *tensor : Tensor());
  }
  return tensors;
}

DType to_dtype(nb::handle object) {
  for (size_t i = 0; i < kDTypeCount; ++i) {
    if (object.is(types.dtypes[i])) return static_cast<DType>(i);
  }
  return to_dtype(call_python(types.parse_dtype, nb::make_tuple(object)));
}

Tensor make_tensor(nb::handle object, nb::handle dtype) {
  // It cannot be looked up at load, because its module imports this one.
  if (!types.to_tensor.is_valid())
    types.to_tensor = keep(nb::module_::import_("sampan.tensor._convert").attr("loose_tensor"));
  return nb::cast<Tensor>(call_python(types.to_tensor, nb::make_tuple(object, dtype)));
}

}  // namespace sampan::python
