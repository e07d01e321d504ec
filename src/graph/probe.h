#pragma once

#include "graph/graph.h"

namespace sampan::graph {

/// Describes the results of an op of which some attributes are not yet known, with no help from the op: its rule is
/// tried with several numbers, and the lengths that vary are unknown. The interpreter checks the guess.
Specs probe(const Op& op, const Args& args, std::span<const Late<Tensor>> late);

}  // namespace sampan::graph
