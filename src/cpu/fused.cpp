// The kernels of ops/fused.h.

#include "ops/fused.h"

#include <cmath>
#include <limits>

#include "core/parallel.h"
#include "cpu/adapt.h"
#include "cpu/channels_last.h"
#include "cpu/convolution.h"
#include "cpu/copy.h"
#include "cpu/elementwise.h"
#include "cpu/epilogue.h"
#include "cpu/matmul.h"

namespace sampan::cpu {
namespace {

/// Runs a chain a tile at a time, so that what its ops hand on stays in L1.
class Chain {
 public:
  Chain(const Args& args, TensorSpan outputs)
      : operands_(outputs.size() + args.inputs.size()), item_size_(outputs[0].item_size()) {
    const DType dtype = outputs[0].dtype();
    for (const Attr& attr : args.attrs) {
      if (const auto* name = std::get_if<std::string>(&attr)) {
        links_.push_back({row_kernel(*name, dtype)});
      } else if (const auto* slots = std::get_if<Ints>(&attr)) {
        links_.back().slots = slots;
      } else {
        std::get<Scalar>(attr).store(dtype, &links_.back().constants[links_.back().constant_count++]);
      }
    }
  }

  int64_t cost() const { return std::ssize(links_); }

  void operator()(void* const* operands, const int64_t* steps, int64_t count) const {
    alignas(64) std::array<std::array<std::byte, kTileBytes>, fused::kMaxChainSpares> spares;
    std::array<void*, fused::kMaxChainOperands + fused::kMaxChainSpares> slots;
    for (size_t i = 0; i < spares.size(); ++i) slots[operands_ + i] = spares[i].data();
    const int64_t tile = kTileBytes / item_size_;
    for (int64_t done = 0; done < count; done += tile) {
      for (size_t i = 0; i < operands_; ++i)
        slots[i] = static_cast<std::byte*>(operands[i]) + done * steps[i] * item_size_;
      for (const Link& link : links_) {
        std::array<const void*, kMaxArity> in;
        std::array<int64_t, kMaxArity> in_steps = {};
        size_t next = 0;
        for (const int64_t slot : std::span(*link.slots).subspan(1)) {
          in_steps[next] = std::cmp_less(slot, operands_) ? steps[slot] : 1;
          in[next++] = slots[slot];
        }
        for (size_t i = 0; i < link.constant_count; ++i) in[next++] = &link.constants[i];
        link.kernel(slots[(*link.slots)[0]], in.data(), in_steps.data(), std::min(tile, count - done));
      }
    }
  }

 private:
  static constexpr int64_t kTileBytes = 2048;

  struct Link {
    RowKernel kernel;
    const Ints* slots = nullptr;
    size_t constant_count = 0;
    std::array<Element, kMaxArity - 1> constants;
  };

  SmallVector<Link, 16> links_;
  size_t operands_;
  int64_t item_size_;
};

void run_chain(const Args& args, Tensors& outputs) {
  const Chain chain(args, outputs);
  map_many(chain, outputs, args.inputs, chain.cost());
}

void run_conv(const Args& args, Tensors& outputs) {
  const Epilogue epilogue = epilogue_of(args, outputs[0], true);
  conv_then(args.inputs[0], args.inputs[1], args.inputs[2], std::get<Ints>(args.attrs[0]),
            std::get<Ints>(args.attrs[1]), std::get<Ints>(args.attrs[2]), std::get<int64_t>(args.attrs[3]), outputs[0],
            &epilogue);
}

void run_conv_transpose(const Args& args, Tensors& outputs) {
  const Epilogue epilogue = epilogue_of(args, outputs[0], true);
  conv_transpose_then(args.inputs[0], args.inputs[1], args.inputs[2], std::get<Ints>(args.attrs[1]),
                      std::get<Ints>(args.attrs[2]), std::get<Ints>(args.attrs[3]), std::get<int64_t>(args.attrs[4]),
                      outputs[0], &epilogue);
}

void run_matmul(const Args& args, Tensors& outputs) {
  const Epilogue epilogue = epilogue_of(args, outputs[0], false);
  matmul_then(args.inputs[0], args.inputs[1], args.inputs[2], std::get<bool>(args.attrs[0]),
              std::get<bool>(args.attrs[1]), outputs[0], &epilogue);
}

void run_batch_norm(const Args& args, Tensors& outputs) {
  finish_all(epilogue_of(args, outputs[0], true), outputs[0], channels_last(args.inputs[0]));
}

[[maybe_unused]] const bool registered = [] {
  enroll<fused::chain, run_chain>();
  enroll<fused::conv, run_conv>();
  enroll<fused::conv_transpose, run_conv_transpose>();
  enroll<fused::matmul, run_matmul>();
  enroll<fused::batch_norm, run_batch_norm>();
  return true;
}();

}  // namespace

void finish_all(const Epilogue& epilogue, const Tensor& out, const Tensor& source) {
  const int64_t width = epilogue.width;
  parallel_for(out.numel() / width, grain_for(width), [&](int64_t begin, int64_t end) {
    const int64_t block = ceil_div(kEpilogueBlock, width);
    for (int64_t row = begin; row < end; row += block) {
      epilogue(out.data<float>() + row * width, std::min(block, end - row), 0, width,
               source.data<float>() + row * width);
    }
  });
}

Epilogue epilogue_of(const Args& args, const Tensor& out, bool is_image) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto input = [&](fused::Tail which) -> const Tensor& { return args.inputs.end()[-which]; };
  const auto setting = [&](fused::Setting which) -> const Attr& { return args.attrs.end()[-which]; };
  const int64_t width = out.dim(is_image ? 1 : -1);
  Epilogue e{
      .kernel = epilogue_kernel(), .width = width, .start = out.data<float>(), .low = -kInfinity, .high = kInfinity};
  if (input(fused::kResidual))
    e.residual = is_image ? channels_last(input(fused::kResidual)) : dense(input(fused::kResidual));

  if (input(fused::kMean)) {
    // Rounded as `batch_norm` does.
    const auto epsilon = std::get<double>(setting(fused::kEpsilon));
    e.norm.resize(3 * width);
    const auto read = [&](fused::Tail which, int64_t part, float absent) {
      float* const to = &e.norm[part * width];
      if (!input(which)) return static_cast<void>(std::fill_n(to, width, absent));
      std::copy_n(dense(input(which)).data<float>(), width, to);
    };
    read(fused::kMean, 0, 0);
    read(fused::kWeight, 1, 1);
    read(fused::kBias, 2, 0);
    const Tensor variance = dense(input(fused::kVariance));
    const float* const variances = variance.data<float>();
    float* const scales = &e.norm[width];
    for (int64_t c = 0; c < width; ++c) scales[c] = static_cast<float>(scales[c] / std::sqrt(variances[c] + epsilon));
  }

  const auto& activation = std::get<std::string>(setting(fused::kActivation));
  if (activation == "relu" || activation == "relu6") {
    e.low = 0;
    e.high = activation == "relu" ? kInfinity : 6;
  } else if (activation == "hardswish") {
    e.is_hardswish = true;
  } else if (!activation.empty()) {
    e.activation = row_kernel(activation, DType::Float32);
  }
  if (std::get<bool>(setting(fused::kScales))) {
    e.factor = std::get<Scalar>(setting(fused::kFactor)).as<float>();
    e.shift = std::get<Scalar>(setting(fused::kShift)).as<float>();
  }
  return e;
}

}  // namespace sampan::cpu
