#include "ops/fused.h"

namespace sampan::fused {
namespace {

constexpr std::array kParams = {Param{"inputs", Kind::TensorList}};

}  // namespace

constinit Op chain = {"fused_chain", kParams, Result::List, kFloat, kKeepsLayout};
constinit Op conv = {"fused_conv", kParams, Result::One, kFloat, kChannelsLast};
constinit Op conv_transpose = {"fused_conv_transpose", kParams, Result::One, kFloat, kChannelsLast};
constinit Op matmul = {"fused_matmul", kParams, Result::One, kFloat, 0};
constinit Op batch_norm = {"fused_batch_norm", kParams, Result::One, kFloat, kChannelsLast};

}  // namespace sampan::fused
