// Models from Paddle's files, and their predictors.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "formats/predictor.h"
#include "graph/builtins.h"
#include "ops/api.h"
#include "ops/interception.h"

namespace sampan::python {
namespace {

using formats::Model;
using formats::Predictor;
using formats::Summary;

template <std::vector<formats::Port> Summary::* Ports>
nb::list wrap_ports(const Summary& summary) {
  nb::list list;
  for (const formats::Port& port : summary.*Ports) {
    const Spec& spec = port.type.spec;
    list.append(nb::make_tuple(wrap_text(port.name), nb::tuple(wrap_shape(spec.shape)), wrap(spec.dtype)));
  }
  return list;
}

Model from_memory(const nb::bytes& program, const std::optional<nb::bytes>& parameters) {
  const auto view = [](const nb::bytes& bytes) { return std::string_view(bytes.c_str(), bytes.size()); };
  return Model::from_memory(view(program), parameters ? std::optional(view(*parameters)) : std::nullopt);
}

nb::list parameters_of(const Model& model) {
  nb::list list;
  for (size_t i = 0; i < model.parameters().size(); ++i) {
    list.append(nb::make_tuple(wrap(model.parameters()[i].detach()), model.summary().parameters[i].trainable));
  }
  return list;
}

nb::list call_model(Model& model, nb::handle inputs, nb::handle parameters, bool training) {
  Tensors results = model(to_tensors(inputs), to_tensors(parameters), training);
  // Two Python objects must not share one tensor's flags.
  for (Tensor& x : results) {
    if (x && !x.is_only_handle() && !x.storage()->is_symbolic() && !graph::items_of(x)) x = unsqueeze(x, {});
  }
  return wrap_values(results);
}

nb::list predict(Predictor& predictor, nb::handle given) {
  Tensors inputs;
  for (const Tensor& x : to_tensors(given)) {
    // Other threads may lay out arranged memory anew, and borrowed memory must be given back under the lock.
    const Intercepting untraced;
    inputs.push_back(!x ? x : (x.storage()->arrangement() ? assign(x.detach()) : x.detach()));
  }
  Tensors results;
  run_unlocked([&] { results = predictor.run(inputs); });
  return wrap_list(results);
}

}  // namespace

void bind_formats(nb::module_& module) {
  nb::class_<Summary>(module, "Summary")
      .def_prop_ro("program_file",
                   [](const Summary& self) { return nb::str(nb::cast(formats::Path(self.program_file))); })
      .def_ro("format", &Summary::format)
      .def_prop_ro("inputs", wrap_ports<&Summary::inputs>)
      .def_prop_ro("outputs", wrap_ports<&Summary::outputs>)
      .def_prop_ro("parameters", wrap_ports<&Summary::parameters>)
      .def_prop_ro("op_counts",
                   [](const Summary& self) {
                     nb::dict counts;
                     for (const auto& [name, count] : self.op_counts) counts[wrap_text(name)] = count;
                     return counts;
                   })
      .def_prop_ro("missing_ops", [](const Summary& self) {
        nb::list names;
        for (const std::string& name : self.missing_ops) names.append(wrap_text(name));
        return names;
      });
  nb::class_<Model>(module, "Model")
      .def_static("open", &Model::open, nb::arg("path"), nb::arg("parameters") = nb::none())
      .def_static("from_memory", from_memory, nb::arg("program"), nb::arg("parameters").none())
      .def_static("summarize", &Model::summarize)
      .def_prop_ro("summary", [](const Model& self) { return self.summary(); })
      .def_prop_ro("parameters", parameters_of)
      .def("__call__", call_model);
  nb::class_<Predictor>(module, "Predictor")
      .def(
          "__init__",
          [](Predictor* self, const Model& model, std::optional<int> threads, int64_t device) {
            new (self) Predictor(model, threads, Place::numbered(device));
          },
          nb::arg("model"), nb::arg("threads") = nb::none(), nb::arg("device") = -1)
      .def("clone", &Predictor::clone)
      .def("run", predict)
      .def("plan_texts", &Predictor::plans, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace sampan::python
