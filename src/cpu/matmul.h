#pragma once

#include "core/tensor.h"

namespace sampan::cpu {

struct Epilogue;

/// `matmul`, and then a bias and an epilogue if they are given. An epilogue needs a product that adds something up.
void matmul_then(const Tensor& x, const Tensor& y, const Tensor& bias, bool transpose_x, bool transpose_y, Tensor& out,
                 const Epilogue* epilogue);

}  // namespace sampan::cpu
