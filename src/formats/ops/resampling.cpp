// Resizing images, and sampling them.

#include <algorithm>
#include <cmath>

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

/// Paddle 2 had the factor as a float, and multiplied floats.
int64_t scaled_length(int64_t length, double factor) {
  const auto narrow = static_cast<float>(factor);
  return convert<int64_t>(narrow == factor ? static_cast<float>(length) * narrow
                                           : static_cast<double>(length) * factor);
}

/// For what `interpolate` does not take: integers, and corners that are aligned.
Tensor nearest_by_index(Tensor x, const Ints& size, bool align_corners, std::span<const double> scales) {
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    const int64_t from = x.dim(axis);
    const int64_t to = size[axis - 2];
    require(to > 0, "the size must be positive, not {}", size);
    double ratio = scales[axis - 2] > 0 ? 1 / scales[axis - 2] : static_cast<double>(from) / static_cast<double>(to);
    if (align_corners) ratio = static_cast<double>(from - 1) / static_cast<double>(std::max<int64_t>(to - 1, 1));
    const Tensor places = positions(to, DType::Float32) * ratio + (align_corners ? 0.5 : 0);
    x = pick(x, clip(cast(places, DType::Int64), 0, from - 1), axis);
  }
  return x;
}

template <bool Antialias>
Tensor resized(const Call& call) {
  const std::string& format = call.text("data_format");
  const Tensor x = channels_first(call["x"], format);
  require(x.rank() >= 3 && x.rank() <= 5, "the input must have 3 to 5 axes, but has shape {}", x.shape());
  const Ints space = space_of(x);

  // Each of these takes precedence over those after it, though factors still place the pixels of an `out_size`.
  Ints size = call.ints("size_tensor");
  Reals factors = size.empty() ? call.reals("scale_tensor") : Reals(1);
  if (size.empty()) size = call.ints("out_size");
  if (factors.empty()) factors = call.reals("scale");
  if (factors.size() == 1) factors = Reals(space.size(), factors[0]);
  std::array<double, 3> scales = {};
  if (!factors.empty() && factors[0] > 0) {
    require(factors.size() == space.size(), "size {} needs a scale for each axis, and has {}", space, factors.size());
    for (size_t i = size.empty() ? 0 : space.size(); i < space.size(); ++i)
      size.push_back(scaled_length(space[i], factors[i]));
    std::ranges::copy(factors, scales.end() - space.size());
  }
  if (size.empty()) {
    const Ints fixed = {call.integer("out_d"), call.integer("out_h"), call.integer("out_w")};
    size.append(fixed.end() - space.size(), fixed.end());
  }
  require(size.size() == space.size(), "size {} cannot become {}", space, size);
  if (size == space) return call["x"];

  const std::string& method = call.text("interp_method");
  const std::string mode = method.ends_with("linear") ? "linear" : (method == "bicubic" ? "cubic" : method);
  const bool align_corners = call.flag("align_corners");
  const bool is_whole = !kFloat.has(x.dtype());
  if (mode == "nearest" && (align_corners || is_whole)) {
    return in_format(nearest_by_index(x, size, align_corners, std::span(scales).last(space.size())), format);
  }
  const Tensor result = interpolate(is_whole ? cast(x, DType::Float64) : x, size, mode, align_corners,
                                    call.integer("align_mode"), Antialias, scales[0], scales[1], scales[2]);
  // Integers are truncated, and rounding must not take a whole number below itself.
  return in_format(is_whole ? cast(result + 1e-9, x.dtype()) : result, format);
}

Tensor sampled(const Call& call) {
  const Tensor& grid = call["grid"];
  const Ints space = space_of(call["x"]);
  const std::string& padding = call.text("padding_mode");
  const bool align_corners = call.flag("align_corners");
  const Tensor last =
      vector_of(Reals(std::reverse_iterator(space.end()), std::reverse_iterator(space.begin())), grid.dtype()) - 1;
  const Tensor extent = align_corners ? last : last + 1;
  Tensor points = (grid + 1) * (extent / 2);
  if (padding == "reflection") {
    points = remainder(points, at_least(extent * 2, 1));
    points = where(greater_than(points, extent), extent * 2 - points, points);
  }
  if (!align_corners) points = points - 0.5;
  if (padding != "zeros") points = relu(where(greater_than(points, last), last, points));
  return sample(call["x"], call.text("mode") == "nearest" ? round(points) : points);
}

Tensor affine_grid(const Call& call) {
  const Tensor& theta = call.ranked("input", 3);
  const int64_t axes = theta.dim(1) == 3 ? 3 : 2;
  const Ints shape = call.ints("output_shape", axes + 2);
  const Ints space(shape.begin() + 2, shape.end());
  Tensors coordinates = {full(space, 1, theta.dtype())};
  for (int64_t axis = 0; axis < axes; ++axis) {
    const int64_t length = space[axis];
    const double edge =
        call.flag("align_corners") ? static_cast<double>(length > 1) : 1 - 1 / static_cast<double>(length);
    const Tensor line = along(linspace(-edge, edge, length, theta.dtype()), axis, coordinates.back());
    coordinates.insert(0, broadcast_to(line, space));
  }
  const Tensor points = matmul(flatten(stack(coordinates, -1), 0, -2), theta, false, true);
  return reshape(points, joined(joined({theta.dim(0)}, space), {axes}));
}

#define RESIZE(method)                                                                                          \
  "(x, out_size?, size_tensor[]?, scale_tensor?; str data_format=NCHW, i32 out_d=0, i32 out_h=0, i32 out_w=0, " \
  "f64[] scale=[], str interp_method=" #method ", bool align_corners=true, i32 align_mode=1)"

const Translations kOps = {
    {"nearest_interp" RESIZE(nearest), resized<false>},
    {"linear_interp" RESIZE(linear), resized<false>},
    {"bilinear_interp" RESIZE(bilinear), resized<false>},
    {"trilinear_interp" RESIZE(trilinear), resized<false>},
    {"bicubic_interp" RESIZE(bicubic), resized<false>},
    {"interp_antialias" RESIZE(bilinear), resized<true>},
    {"grid_sample(x, grid; str mode=bilinear, str padding_mode=zeros, bool align_corners=true)", sampled},
    {"affine_grid(input, output_shape; bool align_corners=true)", affine_grid},
};

void resize(Upgrade& op) {
  const std::string_view name = std::string_view(op.old.type).substr(0, op.old.type.rfind("_v2"));
  op.emit(fmt::format("{}(X, OutSize, SizeTensor, Scale; data_format=data_layout)", name));
}

/// In the first version, a factor only gives the size, and that places the pixels.
void resize_by_size(Upgrade& op) {
  const auto factor = op.get<double>("f32 scale=0");
  const bool has_size = op.has_input("OutSize") || op.has_input("SizeTensor");
  const bool is_exact = !has_size && !op.has_input("Scale") && factor > 0 && factor == std::floor(factor);
  if (!has_size && !is_exact && (factor > 0 || op.has_input("Scale"))) {
    const int64_t first = op.get<std::string>("str data_layout=NCHW").ends_with('C') ? 1 : 2;
    const int64_t end = first + op.rank_of(op.input("X")) - 2;
    const Variable shape = derive(op, "shape", {op.input("X")}, {}, 1, DType::Int32);
    Variable size = derive(op, "slice", {shape, op.constant(Ints{first}), op.constant(Ints{end})}, {{"axes", Ints{0}}});
    size = derive(op, "cast", {size}, {{"dtype", DType::Float32}}, {}, DType::Float32);
    size = derive(op, "scale", {size, op.has_input("Scale") ? op.input("Scale") : op.constant(factor)});
    op.old.inputs["OutSize"] = {derive(op, "cast", {size}, {{"dtype", DType::Int32}}, {}, DType::Int32)};
  }
  op.old.inputs.erase("Scale");
  op.old.attributes["scale"] = Reals(is_exact ? std::max<int64_t>(op.rank_of(op.input("X")) - 2, 1) : 0, factor);
  resize(op);
}

const UpgradeRules kRules = {
    {"nearest_interp_v2 linear_interp_v2 bilinear_interp_v2 trilinear_interp_v2 bicubic_interp_v2", nullptr, resize},
    {"nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp", nullptr, resize_by_size},
    {"grid_sampler", "grid_sample -> Output"},
    {"affine_grid", "(Theta) -> Output"},
};

}  // namespace
}  // namespace sampan::formats
