#pragma once

#include "autograd/node.h"

/// A tensor's side of autograd: its flag, its gradient and its hooks.
namespace sampan::autograd {

/// Where the gradient of `x` goes; no node if it needs none. It brings a view up to date with its base.
Edge edge_of(const Tensor& x);
Node::Edges edges_of(TensorSpan xs);

void set_requires_grad(const Tensor& x, bool requires_grad);
bool is_leaf(const Tensor& x);
/// Cuts `x` from the tape.
void forget_history(const Tensor& x);
/// Gives `x` the memory, shape and dtype of `other`, unseen by the tape. A leaf keeps its hooks and its gradient.
void set_data(const Tensor& x, const Tensor& other);

/// The accumulated gradient, if there is one.
Tensor grad_of(const Tensor& x);
void set_grad(const Tensor& x, const Tensor& grad);
void clear_grad(const Tensor& x, bool set_to_zero);
/// Makes `backward` keep the gradient of a tensor that is not a leaf.
void retain_grad(const Tensor& x);

/// Returns a function that removes the hook, and says whether it was still there.
std::function<bool()> add_hook(const Tensor& x, Hook hook);

}  // namespace sampan::autograd
