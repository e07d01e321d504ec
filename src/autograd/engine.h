#pragma once

#include "autograd/node.h"

namespace sampan::autograd {

struct PassOptions {
  /// Keep saved tensors for another pass.
  bool retain_graph = false;
  /// Record the pass itself, for higher derivatives.
  bool create_graph = false;
  /// Tensors to treat as constants.
  TensorSpan constants;
};

// In both, `seeds` has a gradient for each root; an absent one means ones.

/// Adds the gradient of `roots` to every leaf that they depend on.
void backward(TensorSpan roots, TensorSpan seeds, const PassOptions& options = {});

/// Returns the gradient of `roots` by each of `inputs`, absent if they do not depend on it. Leaves and their
/// hooks see nothing.
Tensors grad(TensorSpan roots, TensorSpan seeds, TensorSpan inputs, const PassOptions& options = {});

/// Sets a function that passes call between steps. It throws to stop them, as on Ctrl-C.
void set_interrupt_check(void (*check)());
void check_interrupt();

}  // namespace sampan::autograd
