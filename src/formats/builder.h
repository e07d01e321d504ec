#pragma once

#include "formats/translation.h"

namespace sampan::formats {

/// The program as a graph, whose params are its inputs and then its parameters. It may have dead code.
graph::Graph build_graph(const Program& program, bool training);

/// A node's host for an op, and the way back. Null for any other node.
std::shared_ptr<const graph::Host> host_of(BoundOp op);
const BoundOp* op_of(const graph::Node& node);

}  // namespace sampan::formats
