#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "cuda/device/arguments.h"
#include "cuda/runtime.h"

/// A kernel is a call of a function in src/cuda/device/. Its signature is written from the arguments that it is given,
/// so the function's template parameters are deduced, and NVRTC checks the call.
namespace sampan::cuda {

/// How kernels spell the type of an element.
const char* type_name(DType dtype);
/// What arithmetic on a dtype is done in.
inline DType widened(DType dtype) { return kHalf.has(dtype) ? DType::Float32 : dtype; }

struct Argument {
  /// A pointer to its first element.
  Argument(const Tensor& x);
  Argument(bool flag) : Argument("bool", &flag, sizeof(flag)) {}
  Argument(int64_t number) : Argument("int64_t", &number, sizeof(number)) {}
  Argument(double number) : Argument("double", &number, sizeof(number)) {}
  template <class T>
    requires requires { T::kName; }
  Argument(const T& value) : Argument(T::kName, &value, sizeof(value)) {}
  Argument(std::string type, const void* value, size_t bytes);

  std::string type;
  SmallVector<int64_t, 1 + kMaxAxes> words;
  /// For the kinds of device/map.cuh, what is walked. A counter's has no storage.
  Tensor walked;
};

using Arguments = std::vector<Argument>;

/// A null pointer if `x` is absent.
Argument pointer(const Tensor& x, DType dtype);
/// A number in the type that arithmetic on `dtype` is done in.
Argument number(const Scalar& value, DType dtype);

struct Function {
  /// A file of src/cuda/device/, without its ending.
  const char* file;
  /// An expression that can be called.
  std::string name;
};

struct Grid {
  int64_t blocks;
  int64_t parts = 1;
  /// How many of a block's threads lie along x. The others lie along y.
  int width = kThreads;
};

inline Grid thread_for_each(int64_t count) { return {ceil_div(count, kThreads)}; }

/// `leading` is source text for arguments that come first.
void launch(const Function& function, Grid grid, const Arguments& arguments, std::string_view leading = {});

}  // namespace sampan::cuda
