#pragma once

#include "ops/op.h"

namespace sampan::cpu {

/// Runs a kernel on what its op's traits promise it: row-major inputs (`dense`), and float32 for halves (`widen`).
void run_adapted(const Op& op, Kernel kernel, const Args& args, Tensors& outputs);

template <Op& Declared, Kernel Body>
void enroll() {
  Declared.kernels[static_cast<size_t>(Device::Cpu)] = [](const Args& args, Tensors& outputs) {
    run_adapted(Declared, Body, args, outputs);
  };
}

}  // namespace sampan::cpu
