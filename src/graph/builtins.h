#pragma once

#include <limits>
#include <span>

#include "ops/op.h"
#include "ops/subscript.h"

/// What a graph does besides the ops of ops/*.yaml, in the form of composite ops.
namespace sampan::graph {

namespace builtin {

// As the functions of the same names in ops/dispatch.h, autograd/ and Tensor.
extern const Op write, overwrite, replace, set_data, set_requires_grad, forget_history, detach, grad;
/// `x[...]`. The subscripts are a pattern of `Subscripted` letters, and the numbers and tensors that these take.
extern const Op getitem, setitem;
/// As int64 tensors.
extern const Op shape, length;
/// Throws Stale unless its input is as expected.
extern const Op assume;
/// Its flag, which `Tracer::fork` clears in a graph for testing.
extern const Op training;

/// Any op by its name, of this namespace or declared. Null if there is none.
const Op* find(std::string_view name);

}  // namespace builtin

enum Subscripted : char { kPosition = 'i', kRange = ':', kEllipsis = '.', kNewAxis = '+', kTensor = 't' };
/// In a range, a bound that is left out.
inline constexpr int64_t kNoBound = std::numeric_limits<int64_t>::min();

/// A list is an empty tensor that carries its items. It never changes.
Tensor make_list(TensorSpan items_and_lists);
std::optional<TensorSpan> items_of(const Tensor& list);

/// The only element of `x`, or one of a vector.
Scalar element_of(const Tensor& x, int64_t element);

}  // namespace sampan::graph
