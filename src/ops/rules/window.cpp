// Convolution and pooling.

#include <algorithm>

#include "ops/rules.h"

namespace sampan::rules {
namespace {

/// With every length of a window below this, their products fit in 64 bits.
constexpr int64_t kMaxExtent = INT32_MAX;

Ints space_of(const Tensor& x) {
  require(x.rank() >= 3 && x.rank() <= 5, "needs a batch, channels and 1 to 3 axes of space, but got shape {}",
          x.shape());
  return {x.shape().begin() + 2, x.shape().end()};
}

Spec image(const Tensor& like, int64_t batch, int64_t channels, const Ints& space) {
  Spec result{{batch, channels}, like.dtype()};
  result.shape.append(space.begin(), space.end());
  return result;
}

void require_list(const char* name, const Ints& values, size_t count, int64_t least) {
  require(values.size() == count, "the {} must be {} numbers, not {}", name, count, values);
  require(std::ranges::all_of(values, [&](int64_t value) { return value >= least && value <= kMaxExtent; }),
          "the {} must be from {} to {}, not {}", name, least, kMaxExtent, values);
}

/// How many windows fit along each axis.
Ints windows(const Ints& space, const Ints& kernel, const Ints& strides, const Ints& paddings, const Ints& dilations,
             bool ceil_mode = false) {
  require_list("strides", strides, space.size(), 1);
  require_list("paddings", paddings, 2 * space.size(), 0);
  require_list("dilations", dilations, space.size(), 1);
  Ints counts;
  for (size_t i = 0; i < space.size(); ++i) {
    const int64_t reach = dilations[i] * (std::max<int64_t>(kernel[i], 1) - 1) + 1;
    const int64_t room = space[i] + paddings[2 * i] + paddings[2 * i + 1] - reach + (ceil_mode ? strides[i] - 1 : 0);
    // As in Paddle, a first window may overhang by less than a stride: models with a fixed pool count on it.
    require(room > -strides[i] || space[i] <= 0,
            "a kernel of size {} with dilations {} does not fit in size {} with paddings {}", kernel, dilations, space,
            paddings);
    counts.push_back(space[i] == kUnknown || kernel[i] == kUnknown
                         ? kUnknown
                         : (room < 0 && space[i] == 0 ? 0 : room / strides[i] + 1));
  }
  return counts;
}

Ints kernel_of(const Tensor& weight) {
  Ints lengths = space_of(weight);
  std::ranges::replace(lengths, kUnknown, 1);
  require_list("kernel's lengths", lengths, lengths.size(), 1);
  return space_of(weight);
}

/// `x` may leave out the last windows, as a transposed convolution's does when its output is padded by a whole stride.
void require_windows(const Tensor& x, const Ints& counts) {
  const Ints space = space_of(x);
  const auto fits = [](int64_t length, int64_t count) { return count == kUnknown || length <= count; };
  require(std::ranges::equal(space, counts, fits), "space of size {} does not suit the {} windows", space, counts);
}

int64_t per_group(int64_t channels, int64_t groups) {
  require(groups > 0 && (channels == kUnknown || channels % groups == 0), "{} channels do not form {} equal groups",
          channels, groups);
  return channels == kUnknown ? kUnknown : channels / groups;
}

void require_parameters(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t channels) {
  require_same_dtype(x, weight);
  if (!bias) return;
  require_same_dtype(x, bias);
  require(compatible(bias.shape(), {channels}), "a bias of shape {} does not suit {} channels", bias.shape(), channels);
}

Ints pooled(const Ints& space, const Ints& kernel, const Ints& strides, const Ints& paddings, bool ceil_mode,
            bool adaptive) {
  require_list(adaptive ? "result's lengths" : "kernel's lengths", kernel, space.size(), adaptive ? 0 : 1);
  return adaptive ? kernel : windows(space, kernel, strides, paddings, Ints(space.size(), 1), ceil_mode);
}

}  // namespace

Spec conv(const Tensor& x, const Tensor& weight, const Tensor& bias, Ints& strides, Ints& paddings, Ints& dilations,
          int64_t& groups) {
  const Ints space = space_of(x);
  require(weight.rank() == x.rank() && compatible(per_group(x.dim(1), groups), weight.dim(1)),
          "an input of shape {} in {} groups does not suit a weight of shape {}", x.shape(), groups, weight.shape());
  per_group(weight.dim(0), groups);
  require_parameters(x, weight, bias, weight.dim(0));
  return image(x, x.dim(0), weight.dim(0), windows(space, kernel_of(weight), strides, paddings, dilations));
}

Spec conv_transpose(const Tensor& x, const Tensor& weight, const Tensor& bias, Ints& size, Ints& strides,
                    Ints& paddings, Ints& dilations, int64_t& groups) {
  require_list("result's lengths", size, space_of(x).size(), 0);
  require(weight.rank() == x.rank() && compatible(x.dim(1), weight.dim(0)),
          "an input of shape {} does not suit a weight of shape {}", x.shape(), weight.shape());
  per_group(x.dim(1), groups);
  const int64_t channels = product(Ints{weight.dim(1), groups});
  require_parameters(x, weight, bias, channels);
  require_windows(x, windows(size, kernel_of(weight), strides, paddings, dilations));
  return image(x, x.dim(0), channels, size);
}

Spec conv_weight_grad(const Tensor& upstream, const Tensor& x, Ints& kernel, Ints& strides, Ints& paddings,
                      Ints& dilations, int64_t& groups) {
  require_same_dtype(upstream, x);
  require_list("kernel's lengths", kernel, space_of(x).size(), 1);
  require_windows(upstream, windows(space_of(x), kernel, strides, paddings, dilations));
  require(compatible(upstream.dim(0), x.dim(0)), "shapes {} and {} differ in their batch", upstream.shape(), x.shape());
  per_group(upstream.dim(1), groups);
  return image(x, upstream.dim(1), per_group(x.dim(1), groups), kernel);
}

Spec max_pool(const Tensor& x, Ints& kernel, Ints& strides, Ints& paddings, bool& ceil_mode, bool& adaptive) {
  const Ints space = pooled(space_of(x), kernel, strides, paddings, ceil_mode, adaptive);
  return image(x, x.dim(0), x.dim(1), space);
}

Spec max_pool_indices(const Tensor& x, Ints& kernel, Ints& strides, Ints& paddings, bool& ceil_mode, bool& adaptive) {
  require(product(space_of(x)) <= kMaxExtent, "positions in shape {} do not fit in int32", x.shape());
  return {max_pool(x, kernel, strides, paddings, ceil_mode, adaptive).shape, DType::Int32};
}

Spec max_pool_grad(const Tensor& upstream, const Tensor& x, const Tensor& y, Ints& kernel, Ints& strides,
                   Ints& paddings, bool& ceil_mode, bool& adaptive) {
  const Spec result = max_pool(x, kernel, strides, paddings, ceil_mode, adaptive);
  require_spec(upstream, result);
  require_spec(y, result);
  return x.spec();
}

Spec avg_pool(const Tensor& x, Ints& kernel, Ints& strides, Ints& paddings, bool& ceil_mode, bool& adaptive,
              bool& /*exclusive*/) {
  return max_pool(x, kernel, strides, paddings, ceil_mode, adaptive);
}

Spec avg_pool_grad(const Tensor& upstream, Ints& size, Ints& kernel, Ints& strides, Ints& paddings, bool& ceil_mode,
                   bool& adaptive, bool& /*exclusive*/) {
  require_list("input's lengths", size, space_of(upstream).size(), 0);
  const int64_t batch = upstream.dim(0);
  const int64_t channels = upstream.dim(1);
  require_spec(upstream,
               image(upstream, batch, channels, pooled(size, kernel, strides, paddings, ceil_mode, adaptive)));
  return image(upstream, batch, channels, size);
}

}  // namespace sampan::rules
