// The quick half of a converted function's guards, which on every call look at each setting of each layer.

#include <algorithm>

#include "autograd/history.h"
#include "bindings/bindings.h"

namespace sampan::python {
namespace {

/// Visits all that some dicts, cells and other collections hold, each followed by itself, until `visit` says no.
template <class Visit>
bool walk(const nb::list& containers, const Visit& visit) {
  for (const nb::handle container : containers) {
    if (PyDict_Check(container.ptr())) {
      PyObject* key = nullptr;
      PyObject* value = nullptr;
      for (Py_ssize_t position = 0; PyDict_Next(container.ptr(), &position, &key, &value) != 0;) {
        if (!visit(key) || !visit(value)) return false;
      }
    } else if (PyCell_Check(container.ptr())) {
      if (PyObject* value = PyCell_GET(container.ptr()); value != nullptr && !visit(value)) return false;
    } else if (nb::len(container) > 0) {
      for (const nb::handle item : container) {
        if (!visit(item.ptr())) return false;
      }
    }
    if (!visit(container.ptr())) return false;
  }
  return true;
}

/// Lists, for each of some distinct tensors, its class, its shape and a number for its place, dtype and flags.
nb::object forms_of(const nb::tuple& values) {
  const std::span items(PySequence_Fast_ITEMS(values.ptr()), values.size());
  for (size_t i = 0; i < items.size(); ++i) {
    if (try_tensor(items[i]) == nullptr || std::ranges::count(items.first(i), items[i]) > 0) return nb::none();
  }
  const auto tuple = [](size_t size) { return nb::steal(PyTuple_New(static_cast<Py_ssize_t>(size))); };
  nb::object forms = tuple(3 * items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    const Tensor& x = *try_tensor(items[i]);
    nb::object shape = tuple(x.rank());
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      PyTuple_SET_ITEM(shape.ptr(), axis, PyLong_FromLongLong(x.dim(axis)));
    }
    const int flags = (x.place().number() + 1) << 8 | static_cast<int>(x.dtype()) << 2 | int{x.requires_grad()} << 1 |
                      int{autograd::is_leaf(x)};
    PyTuple_SET_ITEM(forms.ptr(), 3 * i, Py_NewRef(Py_TYPE(items[i])));
    PyTuple_SET_ITEM(forms.ptr(), 3 * i + 1, shape.release().ptr());
    PyTuple_SET_ITEM(forms.ptr(), 3 * i + 2, PyLong_FromLong(flags));
  }
  return forms;
}

}  // namespace

void bind_guards(nb::module_& module) {
  module.def("forms_of", forms_of);
  module.def("contents_of", [](const nb::list& containers) {
    nb::list contents;
    walk(containers, [&](nb::handle item) { return contents.append(item), true; });
    return contents;
  });
  module.def("still_hold", [](const nb::list& containers, const nb::list& contents) {
    Py_ssize_t next = 0;
    return walk(containers, [&](PyObject* item) {
      return next < PyList_GET_SIZE(contents.ptr()) && PyList_GET_ITEM(contents.ptr(), next++) == item;
    });
  });
}

}  // namespace sampan::python
