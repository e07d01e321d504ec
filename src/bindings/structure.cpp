// A graph's nodes, for Python to read. python/sampan/_export/ writes them as Paddle's ops.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "formats/builder.h"

namespace sampan::python {
namespace {

using formats::BoundOp;
using graph::Block;
using graph::Graph;
using graph::Node;

nb::list wrap_ids(const graph::Values& values) {
  nb::list list;
  for (const graph::Value value : values) list.append(value == graph::kAbsent ? nb::none() : nb::cast(value));
  return list;
}

struct AttrWrapper {
  nb::object operator()(const Scalar& number) const { return wrap(number); }
  nb::object operator()(const Ints& values) const { return nb::list(wrap_shape(values)); }
  nb::object operator()(DType dtype) const { return nb::borrow(wrap(dtype)); }
  template <class T>
  nb::object operator()(const T& value) const {
    return nb::cast(value);
  }
};

const char* attr_name(const Node& node, size_t index) { return node.op->params.last(node.attrs.size())[index].name; }

nb::dict attrs_of(const Node& node) {
  nb::dict attrs;
  for (size_t i = 0; i < node.attrs.size(); ++i) attrs[attr_name(node, i)] = std::visit(AttrWrapper(), node.attrs[i]);
  return attrs;
}

nb::list late_of(const Node& node) {
  nb::list list;
  for (const auto& [attr, item, source, element] : node.late) {
    list.append(nb::make_tuple(attr_name(node, attr), item, source, element));
  }
  return list;
}

nb::tuple type_of(const Graph& graph, graph::Value value) {
  const auto& [spec, is_list] = graph.types.at(value);
  return nb::make_tuple(nb::tuple(wrap_shape(spec.shape)), wrap(spec.dtype), is_list);
}

}  // namespace

void bind_structure(nb::module_& module) {
  nb::class_<Node> node(module, "Node");
  nb::enum_<Node::Kind>(node, "Kind")
      .value("CALL", Node::Kind::Call)
      .value("CALL_IN_PLACE", Node::Kind::CallInPlace)
      .value("CONSTANT", Node::Kind::Constant)
      .value("HOST", Node::Kind::Host)
      .value("COND", Node::Kind::Cond)
      .value("WHILE", Node::Kind::While);
  node.def_ro("kind", &Node::kind)
      .def_prop_ro("name", [](const Node& self) { return self.op != nullptr ? self.op->name : self.name(); })
      .def_prop_ro("inputs", [](const Node& self) { return wrap_ids(self.inputs); })
      .def_prop_ro("outputs", [](const Node& self) { return wrap_ids(self.outputs); })
      .def_prop_ro("attrs", attrs_of)
      .def_prop_ro("late", late_of)
      .def_ro("blocks", &Node::blocks)
      .def_prop_ro("constant", [](const Node& self) { return wrap(self.constant ? self.constant.detach() : Tensor()); })
      .def_prop_ro("graph", [](const Node& self) { return self.host ? self.host->graph.get() : nullptr; })
      .def_prop_ro("operation", formats::op_of)
      .def_prop_ro("origin", [](const Node& self) { return self.origin ? *self.origin : ""; });
  nb::class_<BoundOp>(module, "Operation")
      .def_prop_ro("type", &BoundOp::name)
      .def_ro("operands", &BoundOp::operands)
      .def_ro("results", &BoundOp::results)
      .def_prop_ro("attributes", [](const BoundOp& self) { return to_json(self.op->signature, self.attributes); });
  nb::class_<Block>(module, "Block")
      .def_prop_ro("params", [](const Block& self) { return wrap_ids(self.params); })
      .def_ro("nodes", &Block::nodes)
      .def_prop_ro("results", [](const Block& self) { return wrap_ids(self.results); });
  nb::class_<Graph>(module, "Graph").def_ro("body", &Graph::body).def("type_of", type_of);
}

}  // namespace sampan::python
