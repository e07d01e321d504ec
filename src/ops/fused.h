#pragma once

#include "ops/op.h"

/// Kernels that only plans run, each in the place of several ops and with the very same result. They have no rule and
/// no gradient, since both have had their say by then.
namespace sampan::fused {

/// Elementwise ops on floats of one shape. For each, the attributes hold its name, its slots, and its own attributes.
/// The slots are that of its result and those of its inputs, and count the outputs, the inputs and then spare ones.
extern Op chain;
inline constexpr size_t kMaxChainOperands = 16;
inline constexpr size_t kMaxChainSpares = 8;

// Each of these four is the op of its name, in float32, and then what follows it. So its inputs end with those of a
// `batch_norm` by given moments and with a tensor to add, any of which may be absent. Its attributes end with the
// norm's epsilon; the name of an elementwise op of one tensor, which may be empty; and whether a `scale` comes last,
// with its factor and bias.

extern Op conv;
extern Op conv_transpose;
/// `matmul`, with `linear`'s bias as a third input. It takes no norm.
extern Op matmul;
/// It has only `x` before the norm's inputs.
extern Op batch_norm;

/// Where those inputs and attributes are, from the end.
enum Tail : uint8_t { kMean = 5, kVariance = 4, kWeight = 3, kBias = 2, kResidual = 1 };
enum Setting : uint8_t { kEpsilon = 5, kActivation = 4, kScales = 3, kFactor = 2, kShift = 1 };

}  // namespace sampan::fused
