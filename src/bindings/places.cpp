// The default place, and mixed precision. A place is a number here: that of a GPU, or -1 for the CPU.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings/bindings.h"
#include "graph/builtins.h"
#include "ops/autocast.h"

namespace sampan::python {
namespace {

nb::object call_on(int64_t device, const nb::callable& function) {
  const OnPlace chosen(Place::numbered(device));
  return call_python(function, nb::tuple());
}

std::optional<int> exchange_thread_device(std::optional<int64_t> device) {
  const auto previous = exchange_thread_default(device ? std::optional(Place::numbered(*device)) : std::nullopt);
  return previous ? std::optional(previous->number()) : std::nullopt;
}

void make_autocast(Autocast* self, const nb::dict& listed, nb::handle mixed) {
  Autocast rules{.mixed = to_dtype(mixed)};
  for (const auto [name, dtype] : listed) {
    const Op* op = graph::builtin::find(nb::cast<std::string>(name));
    require(op != nullptr, "there is no op called {}", nb::cast<std::string>(name));
    rules.listed[op] = to_dtype(dtype);
  }
  new (self) Autocast(std::move(rules));
}

}  // namespace

void bind_places(nb::module_& module) {
  module.def("default_device", [] { return default_place().number(); });
  module.def("set_default_device", [](int64_t device) { set_default_place(Place::numbered(device)); });
  module.def("exchange_thread_device", exchange_thread_device, nb::arg().none());
  module.def("prefer_gpu", prefer_gpu);
  module.def("call_on", call_on);
  module.def("settle", [](const Tensor& x) { x.storage()->set_loose(false); });
  module.def("loosen", [](const Tensor& x) { x.storage()->set_loose(true); });
  nb::class_<Autocast>(module, "Autocast").def("__init__", make_autocast);
  // A copy, since a thread may end without Python's lock.
  const auto set_copy = [](const Autocast* rules) {
    set_autocast(rules ? std::make_shared<Autocast>(*rules) : nullptr);
  };
  module.def("set_autocast", set_copy, nb::arg().none());
}

}  // namespace sampan::python
