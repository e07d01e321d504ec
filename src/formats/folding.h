#pragma once

#include "graph/graph.h"

namespace sampan::formats {

/// Readies a loaded graph for inference, once for all shapes. `known` has the value of each param that never changes,
/// and nothing for the others. What follows from those is computed, and the norms, scales and shifts after a
/// convolution or a product move into its weights. It leaves dead code.
/// The constants that are left go to `place`.
void fold(graph::Graph& graph, TensorSpan known, Place place);

}  // namespace sampan::formats
