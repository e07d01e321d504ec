#include "bindings/bindings.h"

namespace sampan::python {
namespace {

nb::object exception_type(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::InvalidArgument: return nb::borrow(PyExc_ValueError);
    case ErrorKind::InvalidType: return nb::borrow(PyExc_TypeError);
    case ErrorKind::OutOfRange: return nb::module_::import_("sampan._types").attr("OutOfRangeError");
    case ErrorKind::ResourceExhausted: return nb::borrow(PyExc_MemoryError);
    case ErrorKind::External: return nb::borrow(PyExc_OSError);
    case ErrorKind::Fatal: return nb::borrow(PyExc_SystemError);
    default: return nb::borrow(PyExc_RuntimeError);
  }
}

/// A user who calls `gather` should hear of `gather`, and not of a primitive inside it.
void name_public_function(Error& error) {
  const nb::object name = call_python(nb::module_::import_("sampan._errors").attr("public_caller"), nb::tuple());
  if (!name.is_none()) error.name_op(nb::str(name).c_str());
}

}  // namespace

void set_python_error(const std::exception_ptr& error) {
  try {
    try {
      std::rethrow_exception(error);
    } catch (Error& own) {
      name_public_function(own);
      PyErr_SetObject(exception_type(own.kind()).ptr(), wrap_text(own.what()).ptr());
    }
  } catch (nb::python_error& raised) {
    raised.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& other) {
    PyErr_SetString(PyExc_RuntimeError, other.what());
  }
}

}  // namespace sampan::python
