#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "core/function_ref.h"
#include "core/tensor.h"
#include "ops/subscript.h"

namespace nb = nanobind;

namespace sampan::python {

// convert.cpp: values between Python and C++. The `try_` functions give nothing for an object of another type.

void load_python_types();
nb::object wrap(Tensor tensor);
nb::list wrap_list(TensorSpan tensors);
nb::object wrap(const Scalar& number);
nb::handle wrap(DType dtype);
nb::object wrap_shape(const Shape& shape);
/// From a file, so perhaps not UTF-8.
nb::str wrap_text(std::string_view text);

const Tensor* try_tensor(nb::handle object);
/// Python's and NumPy's numbers.
std::optional<Scalar> try_number(nb::handle object);
/// Also takes a tensor or an array of one element.
std::optional<Scalar> try_scalar(nb::handle object);
std::optional<int64_t> try_int(nb::handle object);
/// A list of integers, a tensor of them, or just one.
std::optional<Ints> try_ints(nb::handle object);
/// A list in which None stands for an absent tensor.
Tensors to_tensors(nb::handle list);
DType to_dtype(nb::handle object);
bool is_array(nb::handle object);
/// What `to_tensor(object, dtype)` returns, in no chosen place.
Tensor make_tensor(nb::handle object, nb::handle dtype = nb::none());

/// Calls a Python function. At exit, CPython ends a daemon thread by unwinding it from inside such a call, and
/// destructors would then touch objects without the lock. This parks the thread instead.
nb::object call_python(nb::handle function, const nb::tuple& arguments, nb::handle keywords = {});

// errors.cpp

/// Sets the Python exception that stands for `error`.
void set_python_error(const std::exception_ptr& error);

/// Runs the body of a function that CPython calls directly, where nanobind cannot translate exceptions.
template <class Body>
PyObject* guarded(const Body& body) noexcept {
  try {
    return body().release().ptr();
  } catch (...) {
    set_python_error(std::current_exception());
    return nullptr;
  }
}

// unlocking.cpp

void set_up_unlocking();
void run_unlocked(FunctionRef<void()> body);
/// Runs `body` with the lock, which this thread may have let go of.
void run_locked(FunctionRef<void()> body);

/// In graph.cpp. A graph's list becomes one of Python's.
nb::list wrap_values(TensorSpan values);

/// The operators of `Tensor`, ending in a null slot.
const PyType_Slot* operator_slots();

// subscript.cpp
PyObject* get_subscript(PyObject* self, PyObject* key);
int set_subscript(PyObject* self, PyObject* key, PyObject* value);

void bind_tensor(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_autograd(nb::module_& module);
void bind_optimizer(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_structure(nb::module_& module);
void bind_formats(nb::module_& module);
void bind_guards(nb::module_& module);
void bind_interchange(nb::module_& module);
void bind_places(nb::module_& module);
/// Only in a build with CUDA.
void bind_cuda(nb::module_& module);

}  // namespace sampan::python
