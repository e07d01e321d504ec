// The ops of quantized models, which round floats to a few levels. Scales that were learned stay as they are.

#include <cmath>

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

double top_level(int64_t bits) {
  require(bits >= 1 && bits <= 32, "a number cannot have {} bits", bits);
  return std::ldexp(1.0, static_cast<int>(bits - 1)) - 1;
}

double top_level(const Call& call) { return top_level(call.integer("bit_length")); }

/// The level of each element, where `scale` has level `top`.
Tensor levels_of(const Call& call, const Tensor& scale, double top) {
  const Tensor& x = call["x"];
  const Tensor factor = reciprocal(where(scale > 1e-30, scale, scale + 1e-6)) * top;
  if (call.integer("round_type") == 0) return clip(round(x * factor), -top - 1, top);
  return round_away(minimum(maximum(x, -scale), scale) * factor);
}

/// With `Restores` the levels are scaled back, and the gradient passes straight through.
template <bool Restores>
Tensors quantized(const Call& call, const Tensor& scale) {
  const Tensor& x = call["x"];
  const Tensor levels = levels_of(call, scale, top_level(call));
  if (!Restores) return {levels, flatten(scale)};
  const Tensor restored = levels * scale / top_level(call);
  return {x.requires_grad() ? restored.detach() + (x - x.detach()) : restored, flatten(scale)};
}

template <bool Restores>
Tensors by_largest(const Call& call) {
  return quantized<Restores>(call, max(abs(call["x"].detach())));
}

template <bool Restores>
Tensors by_stored(const Call& call) {
  return quantized<Restores>(call, reshape(call["in_scale"].detach(), {}));
}

template <bool Restores>
Tensors by_channel(const Call& call) {
  const Tensor& x = call["x"];
  const int64_t axis = call.integer("quant_axis");
  const Tensor rows = flatten(unsqueeze(move_axis(abs(x.detach()), axis, 0), {-1}), 1);
  return quantized<Restores>(call, along(max(rows, {1}), axis, x));
}

/// The scales are the weight's channels', and then perhaps the input's.
Tensor restore_channels(const Call& call) {
  const Tensor& x = call["x"];
  const TensorSpan scales = call.list("scales");
  const Ints bits = call.ints("quant_bits");
  require(!scales.empty() && scales.size() <= std::min<size_t>(bits.size(), 2), "{} scales do not suit the bits {}",
          scales.size(), bits);
  if (scales.size() == 1) return x * along(scales[0], call.integer("quant_axis"), x) / top_level(bits[0]);
  return x * along(scales[0], call.integer("x_num_col_dims"), x) * reshape(scales[1], {}) /
         (top_level(bits[0]) * top_level(bits[1]));
}

Tensor restore(const Call& call) {
  return to_dtype(call["x"], call["scale"].dtype()) * reshape(call["scale"], {}) / call.real("max_range");
}

Tensor linear_scale(const Call& call) {
  const int64_t axis = call.integer("quant_axis");
  return axis < 0 ? reshape(call["scale"], {}) : along(call["scale"], axis, call["x"]);
}

Tensor quantize_linearly(const Call& call) {
  return call.flag("only_observer") ? call["x"] : levels_of(call, linear_scale(call), call.real("qmax"));
}

Tensor restore_linearly(const Call& call) {
  const Tensor x = to_dtype(call["x"], call["scale"].dtype());
  return call.flag("only_observer") ? x : x * linear_scale(call) / call.real("qmax");
}

#define LINEAR                                                                                                     \
  "(x, scale, zero_point, in_accum?, in_state?; i32 quant_axis=0, i32 bit_length=8, i32 qmin=-128, i32 qmax=127, " \
  "i32 round_type=0, bool is_test=true, bool only_observer=false) -> y, out_state, out_accum, out_scale"
#define ROUNDING "i32 bit_length=8, i32 round_type=1"
#define MOVING                                                                                                   \
  "_moving_average_abs_max(x, in_scale, in_accum?, in_state?; f32 moving_rate=0.9, bool is_test=true, " ROUNDING \
  ") -> out, out_scale, out_state, out_accum"

const Translations kOps = {
    {"quantize_linear" LINEAR, quantize_linearly},
    {"dequantize_linear" LINEAR, restore_linearly},
    {"fake_quantize_abs_max(x; " ROUNDING ") -> out, out_scale", by_largest<false>},
    {"fake_quantize_dequantize_abs_max(x; " ROUNDING ") -> out, out_scale", by_largest<true>},
    {"fake_quantize" MOVING, by_stored<false>},
    {"fake_quantize_dequantize" MOVING, by_stored<true>},
    {"fake_quantize_range_abs_max(x, in_scale, iter?; i32 window_size=10000, bool is_test=true, " ROUNDING
     ") -> out, out_scale, out_scales",
     by_stored<false>},
    {"fake_channel_wise_quantize_abs_max(x; i32 quant_axis=0, bool is_test=true, " ROUNDING ") -> out, out_scale",
     by_channel<false>},
    {"fake_channel_wise_quantize_dequantize_abs_max(x; i32 quant_axis=0, " ROUNDING ") -> out, out_scale",
     by_channel<true>},
    {"fake_channel_wise_dequantize_max_abs(x, scales[]; i32[] quant_bits=[8], i32 quant_axis=0, i32 x_num_col_dims=1)",
     restore_channels},
    {"fake_dequantize_max_abs(x, scale; f32 max_range)", restore},
    {"dequantize_abs_max(x, scale; f32 max_range)", restore},
};

/// Leaves out the results that only training writes.
void keep_state(Upgrade& op) {
  std::erase_if(op.old.outputs, [](const auto& slot) { return slot.first != "Out" && slot.first != "Y"; });
  op.old.attributes["is_test"] = true;
}

void find_levels(Upgrade& op) {
  const auto top = static_cast<int64_t>(top_level(op.get<int64_t>("i32 bit_length=8")));
  op.old.attributes.try_emplace("qmax", top);
  op.old.attributes.try_emplace("qmin", -top - 1);
  keep_state(op);
}

/// It only watches its input, and at first had no "Out".
void observe(Upgrade& op) {
  if (!op.old.outputs["Out"].empty()) finish(op, op.input("X"));
}

const UpgradeRules kRules = {
    {"quantize_linear dequantize_linear", "()", find_levels},
    {"fake_quantize_moving_average_abs_max fake_quantize_dequantize_moving_average_abs_max fake_quantize_range_abs_max",
     "()", keep_state},
    {"fake_quantize_abs_max fake_quantize_dequantize_abs_max fake_dequantize_max_abs dequantize_abs_max"},
    {"fake_channel_wise_quantize_abs_max fake_channel_wise_quantize_dequantize_abs_max"},
    {"fake_channel_wise_dequantize_max_abs"},
    {"moving_average_abs_max_scale", nullptr, observe},
};

}  // namespace
}  // namespace sampan::formats
