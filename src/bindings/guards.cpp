// The quick half of a converted function's guards, which on every call look at each setting of each layer.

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

}  // namespace

void bind_guards(nb::module_& module) {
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
