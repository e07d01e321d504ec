#pragma once

#include "ops/op.h"

namespace sampan::cuda {

/// Runs a kernel in its device's turn, on row-major inputs if its op is `dense`, and raises what its checks find.
void run_adapted(const Op& op, Kernel kernel, const Args& args, Tensors& outputs);

/// Runs the CPU's kernel on copies, and warns the first time.
void run_on_cpu(const Op& op, const Args& args, Tensors& outputs);

template <Op& Declared, Kernel Body>
void enroll() {
  Declared.kernels[static_cast<size_t>(Device::Cuda)] = [](const Args& args, Tensors& outputs) {
    run_adapted(Declared, Body, args, outputs);
  };
}

template <Op& Declared>
void enroll_on_cpu() {
  Declared.kernels[static_cast<size_t>(Device::Cuda)] = [](const Args& args, Tensors& outputs) {
    run_on_cpu(Declared, args, outputs);
  };
}

}  // namespace sampan::cuda
