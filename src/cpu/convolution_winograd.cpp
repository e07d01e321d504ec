// 3 x 3 convolution by Winograd's method: tiles of the image and the filters are transformed, multiplied point by point
// as matrices over the channels, and transformed back. A thread takes a block of tiles through all of that, and
// transforms each panel of the filters just before it is used, so nothing transformed is kept, or leaves the caches.

#include <vector>

#include "core/parallel.h"
#include "cpu/convolution.h"
#include "cpu/epilogue.h"
#include "cpu/filters.h"
#include "cpu/kernels.h"
#include "cpu/winograd.h"

namespace sampan::cpu {
namespace {

/// More tiles at a time share the transform of the filters better, and fewer stay nearer the core.
constexpr int64_t kBlockTiles = 16 * kStripRows;
/// The input channels that are transformed at a time.
constexpr int64_t kChunk = 128;
/// Wide panels take fewer, in elements, or else their transforms at all the points would not stay in L2.
constexpr int64_t kChunkOfPanel = 4096;
/// For the filters' gradient, the output channels that are transformed at a time: whole strips and whole vectors.
constexpr int64_t kOutputBlock = 48;
/// With fewer channels, the transforms cost more than the products.
constexpr int64_t kMinChannels = 16;
constexpr int64_t kMaxPoints = 36;

/// Room for a matrix at each point. The stride keeps them from falling on the same sets of the cache.
struct Matrices {
  Matrices(int64_t points, int64_t size) : stride(round_up(size, 32) + 16), memory(points * stride * sizeof(float)) {}

  float* at(int64_t point) const { return reinterpret_cast<float*>(memory.data()) + point * stride; }

  int64_t stride;
  Storage memory;
};

/// How the result is cut into tiles, which are counted through the batch.
class Tiling {
 public:
  using Pixels = std::array<float*, kMaxPoints>;

  Tiling(const Convolution& c, int64_t side)
      : c_(c), side_(side), down_(ceil_div(c.y.dim(2), side)), across_(ceil_div(c.y.dim(3), side)) {}

  int64_t count() const { return c_.y.dim(0) * down_ * across_; }
  int64_t points() const { return (side_ + 2) * (side_ + 2); }

  /// The pixels of `x` that some tiles read, or those of `y` that they cover. `outside` stands for those that are not.
  std::vector<Pixels> inputs(Interval tiles, float* outside) const {
    return pixels(c_.x, side_ + 2, c_.slides[1].origin, c_.slides[2].origin, tiles, outside);
  }
  std::vector<Pixels> outputs(Interval tiles, float* outside) const {
    return pixels(c_.y, side_, 0, 0, tiles, outside);
  }

  /// In multiply-adds, with what was measured for the transforms.
  double cost() const {
    const auto inputs = static_cast<double>(c_.inputs());
    const auto outputs = static_cast<double>(round_up(c_.outputs(), 16));
    const auto tiles = static_cast<double>(count());
    return static_cast<double>(points()) * ((1.2 * tiles + 5) * inputs * outputs + 6 * tiles * (inputs + outputs));
  }

 private:
  std::vector<Pixels> pixels(const Tensor& image, int64_t side, int64_t top, int64_t left, Interval tiles,
                             float* outside) const {
    const int64_t height = image.dim(2);
    const int64_t width = image.dim(3);
    const int64_t channels = image.dim(4);
    float* const data = image.data<float>();
    std::vector<Pixels> found(tiles.size());
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const int64_t sample = tile / (down_ * across_);
      const int64_t first_row = top + tile / across_ % down_ * side_;
      const int64_t first_col = left + tile % across_ * side_;
      float** next = found[tile - tiles.begin].data();
      for (int64_t row = first_row; row < first_row + side; ++row) {
        for (int64_t col = first_col; col < first_col + side; ++col) {
          const bool inside = row >= 0 && row < height && col >= 0 && col < width;
          *next++ = inside ? data + ((sample * height + row) * width + col) * channels : outside;
        }
      }
    }
    return found;
  }

  const Convolution& c_;
  int64_t side_;
  int64_t down_;
  int64_t across_;
};

Interval part_of(int64_t total, int64_t unit, int64_t parts, int64_t index) {
  const int64_t units = ceil_div(total, unit);
  return {units * index / parts * unit, std::min(units * (index + 1) / parts * unit, total)};
}

/// `to = a b`, or `to += a b`, for one panel `b`, of which `cols` are wanted.
void multiply_panel(float* to, Matrix<const float> a, const float* b, int64_t rows, int64_t cols, int64_t depth,
                    bool adds) {
  const GemmKernels<float>& kernels = gemm_kernels<float>();
  const int64_t width = kernels.panel_width;
  kernels.multiply_down({rows, cols, depth, a, b, width, 0, to, width, adds ? to : nullptr, width});
}

class Forward {
 public:
  Forward(const Convolution& c, const Tensor& filters, const Tensor& bias, int64_t side)
      : c_(c),
        bias_(bias ? bias.data<float>() : nullptr),
        tiling_(c, side),
        filters_(c, filters),
        by_(winograd_kernels(side)) {}

  void run() {
    // Threads split the tiles if there are enough of them, and otherwise the output channels.
    const int64_t threads = available_threads();
    const int64_t tiles = tiling_.count();
    const int64_t col_parts =
        tiles * c_.groups > c_.outputs() / 2 ? 1 : std::min(threads, ceil_div(c_.outputs(), width_));
    const int64_t blocks = round_up(ceil_div(tiles, kBlockTiles), c_.groups % threads == 0 ? 1 : threads / col_parts);
    if (blocks > threads) filters_.whole();
    parallel_for(c_.groups * blocks * col_parts, 1, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t within = task % (blocks * col_parts);
        run(task / (blocks * col_parts), part_of(tiles, kStripRows, blocks, within % blocks),
            part_of(c_.outputs(), width_, col_parts, within / blocks));
      }
    });
  }

 private:
  void run(int64_t group, Interval tiles, Interval cols) const {
    if (tiles.size() <= 0) return;
    const int64_t points = tiling_.points();
    const int64_t inputs = c_.inputs();
    const int64_t chunk = even_block(inputs, std::min(kChunk, kChunkOfPanel / width_), 16);
    std::vector<float> outside(std::max(c_.x.dim(4), c_.y.dim(4)));

    // By chunk, and then by tile.
    const Matrices image(points, round_up(inputs, chunk) * tiles.size());
    float* row = image.at(0);
    for (const Tiling::Pixels& pixels : tiling_.inputs(tiles, outside.data())) {
      for (int64_t k = 0; k < inputs; k += chunk) {
        by_.input(row + k * tiles.size(), image.stride, pixels.data(), group * inputs + k, std::min(chunk, inputs - k));
      }
      row += chunk;
    }

    const std::vector<Tiling::Pixels> results = tiling_.outputs(tiles, outside.data());
    const Matrices packed(1, filters_.panel_size());
    const Matrices filter(points, chunk * width_);
    const Matrices products(points, tiles.size() * width_);
    for (int64_t col = cols.begin; col < cols.end; col += width_) {
      const float* const panel = filters_.panel(group, col / width_, packed.at(0));
      for (int64_t k = 0; k < inputs; k += chunk) {
        const int64_t depth = std::min(chunk, inputs - k);
        by_.filter(filter.at(0), filter.stride, panel + k * width_, inputs * width_, depth * width_);
        for (int64_t point = 0; point < points; ++point) {
          multiply_panel(products.at(point), {image.at(point) + k * tiles.size(), chunk, 1}, filter.at(point),
                         tiles.size(), std::min(width_, cols.end - col), depth, k > 0);
        }
      }
      for (int64_t tile = 0; tile < tiles.size(); ++tile) {
        by_.output(results[tile].data(), group * c_.outputs() + col, products.at(0) + tile * width_, products.stride,
                   bias_, std::min(width_, cols.end - col));
      }
    }
    if (c_.epilogue != nullptr) finish(results, outside.data(), group * c_.outputs() + cols.begin, cols.size());
  }

  void finish(const std::vector<Tiling::Pixels>& tiles, const float* outside, int64_t col, int64_t cols) const {
    for (const Tiling::Pixels& pixels : tiles) {
      for (const auto* line = pixels.begin(); line < pixels.begin() + by_.side * by_.side; line += by_.side) {
        const int64_t inside = std::find(line, line + by_.side, outside) - line;
        if (inside > 0) (*c_.epilogue)(*line + col, inside, col, cols);
      }
    }
  }

  const Convolution& c_;
  const float* bias_;
  Tiling tiling_;
  PackedFilters<float> filters_;
  const WinogradKernels& by_;
  int64_t width_ = gemm_kernels<float>().panel_width;
};

/// Stores, or adds, the gradient from some tiles for some output channels of one group.
void add_filter_grad(const Convolution& c, const WinogradKernels& by, int64_t group, Interval tiles, Interval outputs,
                     float* grad, bool adds) {
  const Tiling tiling(c, by.side);
  const int64_t points = tiling.points();
  const int64_t width = gemm_kernels<float>().panel_width;
  const int64_t inputs = c.inputs();
  std::vector<float> zeros(std::max(c.x.dim(4), c.y.dim(4)));

  // By panel, and then by tile.
  const Matrices image(ceil_div(inputs, width) * points, tiles.size() * width);
  if (inputs % width != 0) std::fill_n(image.at(inputs / width * points), points * image.stride, 0);
  const std::vector<Tiling::Pixels> sources = tiling.inputs(tiles, zeros.data());
  for (int64_t k = 0; k < inputs; k += width) {
    for (int64_t tile = 0; tile < tiles.size(); ++tile) {
      by.input(image.at(k / width * points) + tile * width, image.stride, sources[tile].data(), group * inputs + k,
               std::min(width, inputs - k));
    }
  }

  const std::vector<Tiling::Pixels> results = tiling.outputs(tiles, zeros.data());
  const Matrices upstream(points, tiles.size() * kOutputBlock);
  const Matrices products(points, kOutputBlock * width);
  for (int64_t first = outputs.begin; first < outputs.end; first += kOutputBlock) {
    const int64_t rows = std::min(kOutputBlock, outputs.end - first);
    for (int64_t tile = 0; tile < tiles.size(); ++tile) {
      by.output_grad(upstream.at(0) + tile * kOutputBlock, upstream.stride, results[tile].data(),
                     group * c.outputs() + first, rows);
    }
    for (int64_t k = 0; k < inputs; k += width) {
      for (int64_t point = 0; point < points; ++point) {
        multiply_panel(products.at(point), {upstream.at(point), 1, kOutputBlock}, image.at(k / width * points + point),
                       rows, width, tiles.size(), false);
      }
      for (int64_t row = 0; row < rows; ++row) {
        by.filter_grad(grad + ((first + row) * inputs + k) * c.taps(), products.at(0) + row * width, products.stride,
                       adds, std::min(width, inputs - k));
      }
    }
  }
}

}  // namespace

int64_t winograd_side(const Convolution& c) {
  const auto is_three = [](const Slide& s) { return s.taps == 3 && s.stride == 1 && s.dilation == 1; };
  const bool is_flat =
      c.slides[0].taps == 1 && c.slides[0].length == 1 && c.slides[0].windows == 1 && c.slides[0].origin == 0;
  if (c.x.dtype() != DType::Float32 || !is_flat || !is_three(c.slides[1]) || !is_three(c.slides[2]) ||
      std::min(c.inputs(), c.outputs()) < kMinChannels) {
    return 0;
  }
  const double small = Tiling(c, 3).cost();
  const double large = Tiling(c, 4).cost();
  const double direct = static_cast<double>(c.pixels() * c.taps() * c.inputs()) * round_up(c.outputs(), 16);
  return std::min(small, large) > direct ? 0 : (small < large ? 3 : 4);
}

void convolve_by_winograd(const Convolution& c, const Tensor& filters, const Tensor& bias, int64_t side) {
  Forward(c, filters, bias, side).run();
}

void filter_grad_by_winograd(const Convolution& c, Tensor& grad, int64_t side) {
  const int64_t tiles = Tiling(c, side).count();
  const int64_t size = grad.numel() / c.groups;
  // Threads split the tiles, each adding into a gradient of its own, or else the output channels.
  const int64_t threads = c.groups % available_threads() == 0 ? 1 : available_threads();
  const int64_t tile_parts = tiles >= c.outputs() ? std::min(threads, tiles) : 1;
  const int64_t output_parts = std::min(threads / tile_parts, ceil_div(c.outputs(), 16));
  const int64_t parts = tile_parts * output_parts;
  const Tensor partial = tile_parts == 1 ? grad : Tensor::empty({tile_parts, grad.numel()}, grad.dtype());
  parallel_for(c.groups * parts, 1, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t group = task / parts;
      const int64_t part = task % parts / output_parts;
      const Interval own = part_of(tiles, 1, tile_parts, part);
      const int64_t block = even_block(own.size(), kBlockTiles, 1);
      for (int64_t first = own.begin; first < own.end; first += block) {
        add_filter_grad(c, winograd_kernels(side), group, {first, std::min(first + block, own.end)},
                        part_of(c.outputs(), 16, output_parts, task % output_parts),
                        partial.data<float>() + (part * c.groups + group) * size, first > own.begin);
      }
    }
  });
  if (tile_parts > 1) sum(partial, {0}, false, grad);
}

}  // namespace sampan::cpu
