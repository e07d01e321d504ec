#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <variant>

#include "core/tensor.h"

namespace sampan {

/// An argument that is not a tensor.
using Attr = std::variant<bool, int64_t, double, Scalar, Ints, DType, std::string>;

using Attrs = SmallVector<Attr, 4>;

/// The arguments of one call, in a form that is the same for every op.
struct Args {
  Tensors inputs;
  Attrs attrs;
};

using Specs = SmallVector<Spec, 2>;

template <class List>
List one(typename List::value_type item) {
  List list;
  list.push_back(std::move(item));
  return list;
}

enum class Kind : uint8_t { Tensor, OptionalTensor, TensorList, Bool, Int, Ints, Float, Scalar, DType, String };
enum class Result : uint8_t { None, One, Tuple, List };

struct Param {
  /// In the masks below, bit i stands for the i-th parameter, and this one for the outputs.
  static constexpr uint32_t kOutputs = 1U << 31;

  const char* name;
  Kind kind;
  bool mutated;
  bool differentiable;
  /// The tensors that this parameter's gradient names, and those of them whose elements it reads.
  uint32_t gradient_names;
  uint32_t gradient_reads;

  bool is_tensor() const { return kind <= Kind::TensorList; }
};

/// docs/adding-an-op.md says what each trait means.
enum Trait : uint32_t {
  kBoolResult = 1 << 0,
  kCommutative = 1 << 1,
  kComplexResult = 1 << 2,
  kDense = 1 << 3,
  kElementwise = 1 << 4,
  kHolomorphic = 1 << 5,
  kInPlace = 1 << 6,
  kPromote = 1 << 7,
  kPromoteToComplex = 1 << 8,
  kRandom = 1 << 9,
  kRealResult = 1 << 10,
  kToFloat = 1 << 11,
  kView = 1 << 12,
  kWiden = 1 << 13,
  kAuxiliaryResults = 1 << 14,
  kChannelsLast = 1 << 15,
  kKeepsLayout = 1 << 16,
  kCrossesPlaces = 1 << 17,
  kCpuOnly = 1 << 18,
};

/// What a gradient formula is given, and where it leaves a gradient for each input that wants one.
struct Backward {
  const Args& args;
  TensorSpan outputs;
  TensorSpan grads;
  std::span<const bool> wanted;
  Tensors& results;
};

/// Fills outputs that the dispatcher has allocated. It allocates those whose shape depends on values itself.
using Kernel = void (*)(const Args& args, Tensors& outputs);

/// Everything that is known of an op. The generator writes one for each entry of ops/*.yaml.
struct Op {
  const char* name;
  std::span<const Param> params;
  Result result;
  DTypeSet dtypes;
  uint32_t traits;
  /// Checks the arguments, normalises the attributes and describes the outputs. Elementwise ops share one.
  Specs (*rule)(Args&) = nullptr;
  Tensors (*view)(const Args&, const Specs&) = nullptr;
  Tensors (*composite)(const Args&) = nullptr;
  void (*gradient)(Backward&) = nullptr;
  std::array<Kernel, kDeviceCount> kernels = {};

  bool has(Trait trait) const { return (traits & trait) != 0; }
  bool is_primitive() const { return rule != nullptr || has(kElementwise); }

  /// Which parameter an input belongs to. A list, which comes last, takes all the remaining ones.
  size_t param_of(size_t input) const {
    size_t index = 0;
    while (index < input && params[index].kind != Kind::TensorList) ++index;
    return index;
  }
};

}  // namespace sampan
