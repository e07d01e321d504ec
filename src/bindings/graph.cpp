// The tracer and the graphs that it makes. python/sampan/_graph/ drives them.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/tracing.h"
#include "graph/function.h"
#include "ops/dispatch.h"

namespace sampan::python {
namespace {

using graph::Node;
using graph::Tracer;

Spec to_spec(nb::handle shape, nb::handle dtype) {
  const auto lengths = try_ints(shape);
  require(lengths.has_value(), "a shape must be a list of integers");
  return {*lengths, to_dtype(dtype)};
}

/// From tuples of a shape, a dtype and whether it is a list.
std::vector<graph::Type> to_types(nb::handle list) {
  std::vector<graph::Type> types;
  for (const nb::handle item : list) types.push_back({to_spec(item[0], item[1]), nb::cast<bool>(item[2])});
  return types;
}

nb::list emit(Tracer& self, const std::string& name, const nb::tuple& arguments, nb::handle types) {
  const Op* op = graph::builtin::find(name);
  require(op != nullptr, "there is no op called {}", name);
  TracedCall call = parse_traced(self, *op, {PySequence_Fast_ITEMS(arguments.ptr()), arguments.size()});
  return wrap_list(self.emit({.op = op, .attrs = call.args.attrs}, call.args.inputs, call.late, to_types(types)));
}

nb::list add_host(Tracer& self, std::string name, const nb::callable& function, nb::handle inputs, nb::handle types,
                  bool values_only) {
  // Weak, since Python's collector cannot see into a graph. Whoever holds the graph holds the function.
  const auto run = [weak = nb::weakref(function)](TensorSpan given) {
    return to_tensors(call_python(nb::handle(weak)(), nb::make_tuple(wrap_values(given))));
  };
  Node node{.kind = Node::Kind::Host, .host = std::make_shared<graph::Host>(std::move(name), run, values_only)};
  return wrap_list(self.emit(std::move(node), to_tensors(inputs), {}, to_types(types)));
}

struct BoundFunction {
  graph::Function function;
  Tensors inputs;
};

BoundFunction compile(Tracer& self, nb::handle results) {
  graph::Graph whole = self.graph(to_tensors(results));
  Tensors inputs;
  for (const size_t position : graph::remove_dead_code(whole)) inputs.push_back(self.inputs()[position]);
  return {graph::Function(std::move(whole)), std::move(inputs)};
}

graph::Origin locate() {
  return std::make_shared<const std::string>(nb::str(call_hook("locate", nb::tuple())).c_str());
}

void bind_tracer(nb::module_& module) {
  nb::class_<Tracer>(module, "Tracer")
      .def("__init__", [](Tracer* self, bool fixes_flags) { new (self) Tracer(fixes_flags, locate); })
      .def(
          "input",
          [](Tracer& self, nb::handle shape, nb::handle dtype, bool requires_grad, bool is_leaf, const Tensor* beside) {
            Spec spec = to_spec(shape, dtype);
            if (beside != nullptr) spec.place = beside->place();
            return wrap(self.input(spec, requires_grad, is_leaf));
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg("beside").none() = nb::none())
      .def("inputs", [](const Tracer& self) { return wrap_list(self.inputs()); })
      .def("holds", &Tracer::holds)
      .def("known",
           [](const Tracer& self, const Tensor& x) {
             const auto number = self.known_element(x, 0);
             return number ? wrap(*number) : nb::none();
           })
      .def("emit", emit)
      .def("add_host", add_host)
      .def("grad",
           [](Tracer& self, nb::handle roots, nb::handle seeds, nb::handle inputs, nb::handle constants,
              bool create_graph, bool allow_unused) {
             return wrap_list(self.grad(to_tensors(roots), to_tensors(seeds), to_tensors(inputs), to_tensors(constants),
                                        create_graph, allow_unused));
           })
      .def("add_block", &Tracer::add_block)
      .def("enter", &Tracer::enter)
      .def("leave", &Tracer::leave)
      .def("add_params",
           [](Tracer& self, nb::handle types, nb::handle initial) {
             return wrap_list(self.add_params(to_types(types), to_tensors(initial)));
           })
      .def("set_results", [](Tracer& self, nb::handle results) { self.set_results(to_tensors(results)); })
      .def("add_control",
           [](Tracer& self, nb::handle inputs, const std::vector<size_t>& blocks, nb::handle types) {
             const auto kind = blocks.size() == 1 ? Node::Kind::While : Node::Kind::Cond;
             return wrap_list(self.add_control(kind, to_tensors(inputs), blocks, to_types(types)));
           })
      .def("fork",
           [](Tracer& self, bool for_test, const std::vector<size_t>& dropped) { return self.fork(for_test, dropped); })
      .def("names",
           [](const Tracer& self) {
             nb::list names;
             for (const Node& node : self.nodes()) names.append(node.name());
             return names;
           })
      .def("compile", compile)
      .def("__len__", [](const Tracer& self) { return self.nodes().size(); })
      .def("__str__", [](Tracer& self) { return graph::to_string(self.graph({})); });
}

}  // namespace

nb::list wrap_values(TensorSpan values) {
  nb::list list;
  for (const Tensor& x : values) {
    const auto items = graph::items_of(x);
    list.append(items ? wrap_list(*items) : wrap(x));
  }
  return list;
}

void bind_graph(nb::module_& module) {
  const nb::exception<graph::Stale> stale(module, "Stale", PyExc_ValueError);
  bind_tracer(module);
  nb::class_<BoundFunction>(module, "Function", nb::dynamic_attr())
      .def_prop_ro("inputs", [](const BoundFunction& self) { return wrap_list(self.inputs); })
      .def_prop_ro("graph", [](const BoundFunction& self) -> auto& { return self.function.graph(); })
      .def_prop_ro("plans", [](const BoundFunction& self) { return self.function.plans().size(); })
      .def("plan_texts", [](const BoundFunction& self) { return self.function.plans(); })
      .def("__str__", [](const BoundFunction& self) { return graph::to_string(self.function.graph()); })
      .def("__call__", [](BoundFunction& self, nb::handle given) {
        const Tensors inputs = to_tensors(given);
        const Tensors results = self.function(inputs);
        nb::list wrapped = wrap_values(results);
        // Two Python objects must not share one tensor's flags.
        for (size_t i = 0; i < results.size(); ++i) {
          if (!results[i] || results[i].is_only_handle()) continue;
          const auto* first = std::ranges::find(results, results[i].identity(), &Tensor::identity);
          const auto* input = std::ranges::find(inputs, results[i].identity(), &Tensor::identity);
          wrapped[i] =
              input != inputs.end() ? nb::object(given[input - inputs.begin()]) : wrapped[first - results.begin()];
        }
        return wrapped;
      });
  module.def("set_tracer", [](Tracer* owner) { interception().interceptor = owner; }, nb::arg().none());
  module.def("is_tracing", [] { return tracer() != nullptr; });
  module.def("shape", [](const Tensor& x) {
    Args args{{x}};
    return wrap(call(graph::builtin::shape, args)[0]);
  });
}

}  // namespace sampan::python
