#pragma once

#include "ops/op.h"

namespace sampan::cpu {

/// Runs a kernel on views that say where elements really lie, and on what its op's traits promise it: row-major inputs
/// (`dense`), float32 for halves (`widen`), and the results' layout (`channels_last`, `keeps_layout`).
void run_adapted(const Op& op, Kernel kernel, const Args& args, Tensors& outputs);

template <Op& Declared, Kernel Body>
void enroll() {
  Declared.kernels[static_cast<size_t>(Device::Cpu)] = [](const Args& args, Tensors& outputs) {
    run_adapted(Declared, Body, args, outputs);
  };
}

}  // namespace sampan::cpu
