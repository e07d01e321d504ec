// Resizing images.

#include <algorithm>

#include "formats/upgrade.h"
#include "ops/operators.h"

namespace sampan::formats {
namespace {

Tensor resized(const Call& call) {
  const std::string& format = call.text("data_format");
  const Tensor x = channels_first(call["x"], format);
  require(x.rank() >= 3 && x.rank() <= 5, "the input must have 3 to 5 axes, but has shape {}", x.shape());
  const Ints space(x.shape().begin() + 2, x.shape().end());

  // Each of these takes precedence over those after it.
  Ints size = call.ints("size_tensor");
  if (size.empty()) size = call.ints("out_size");
  Reals factors = call.reals("scale_tensor");
  if (factors.empty()) factors = call.reals("scale");
  if (factors.size() == 1) factors = Reals(space.size(), factors[0]);
  std::array<double, 3> scales = {};
  if (size.empty() && !factors.empty() && factors[0] > 0) {
    require(factors.size() == space.size(), "size {} needs a scale for each axis, and has {}", space, factors.size());
    for (size_t i = 0; i < space.size(); ++i) {
      size.push_back(convert<int64_t>(static_cast<float>(space[i]) * static_cast<float>(factors[i])));
    }
    if (size != space) std::ranges::copy(factors, scales.end() - space.size());
  }
  if (size.empty()) {
    const Ints fixed = {call.integer("out_d"), call.integer("out_h"), call.integer("out_w")};
    size.append(fixed.end() - space.size(), fixed.end());
  }
  const std::string& method = call.text("interp_method");
  const std::string mode = method.ends_with("linear") ? "linear" : (method == "bicubic" ? "cubic" : method);
  const Tensor result = interpolate(x, size, mode, call.flag("align_corners"), call.integer("align_mode"), false,
                                    scales[0], scales[1], scales[2]);
  return in_format(result, format);
}

#define RESIZE(method)                                                                                       \
  {#method                                                                                                   \
   "_interp(x, out_size?, size_tensor[]?, scale_tensor?; str data_format=NCHW, i32 out_d=0, i32 out_h=0, "   \
   "i32 out_w=0, f32[] scale=[], str interp_method=" #method ", bool align_corners=true, i32 align_mode=1)", \
   resized}

const Translations kOps = {RESIZE(nearest), RESIZE(linear), RESIZE(bilinear), RESIZE(trilinear), RESIZE(bicubic)};

void resize(Upgrade& op) {
  const std::string_view name = std::string_view(op.old.type).substr(0, op.old.type.rfind("_v2"));
  op.emit(fmt::format("{}(X, OutSize, SizeTensor, Scale; data_format=data_layout)", name));
}

const UpgradeRules kRules = {
    {"nearest_interp_v2 linear_interp_v2 bilinear_interp_v2 trilinear_interp_v2 bicubic_interp_v2", nullptr, resize},
};

}  // namespace
}  // namespace sampan::formats
