// Fourier transforms, and frames of signals.

#include <cmath>

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

/// Transforms `n` points of one axis, and keeps `count`.
Tensor transformed(const Call& call, const Tensor& x, int64_t axis, int64_t n, int64_t count) {
  const std::string& norm = call.text("normalization");
  const bool is_forward = call.flag("forward");
  const double power = norm == "ortho" ? -0.5 : ((norm == "forward") == is_forward ? -1 : 0);
  return fft(to_dtype(x, complex_dtype(x.dtype())), axis, n, count, !is_forward,
             std::pow(static_cast<double>(n), power));
}

/// Transforms all but the last of the axes, and returns that one too.
std::pair<Tensor, int64_t> transform_leading(const Call& call) {
  Tensor x = call["x"];
  const Ints axes = call.ints("axes");
  require(!axes.empty() && std::ssize(axes) <= x.rank(), "the axes {} do not suit shape {}", axes, x.shape());
  for (size_t i = 0; i + 1 < axes.size(); ++i) {
    x = transformed(call, x, axes[i], length_of(x, axes[i]), length_of(x, axes[i]));
  }
  return {x, axes.back()};
}

Tensor spectrum(const Call& call, bool is_halved) {
  const auto [x, axis] = transform_leading(call);
  const int64_t n = length_of(x, axis);
  return transformed(call, x, axis, n, is_halved ? n / 2 + 1 : n);
}

/// The half of the spectrum that is left out adds as much to the real part as the half that is given.
Tensor real_signal(const Call& call) {
  const auto [x, axis] = transform_leading(call);
  const int64_t given = count_in(call, "last_dim_size", 0);
  const int64_t n = given > 0 ? given : 2 * (steps_along(x, axis) - 1);
  const Tensor half = slice(x, axis, 0, n / 2 + 1);
  const Tensor twice = positions(length_of(half, axis)) * 2;
  const Tensor weights = cast(logical_and(twice > 0, twice < n), real_dtype(x.dtype())) + 1;
  return real(transformed(call, half * along(weights, axis, half), axis, n, n));
}

/// The positions [sample, frame] of frames.
Tensor frame_positions(int64_t length, int64_t frames, int64_t hop) {
  return unsqueeze(positions(length), {1}) + positions(frames) * hop;
}

Tensor frames_of(const Tensor& x, int64_t length, int64_t hop) {
  require(length <= length_of(x, -1), "a frame of {} is longer than a signal of {}", length, x.dim(-1));
  return pick(x, frame_positions(length, (x.dim(-1) - length) / hop + 1, hop), -1);
}

Tensor framed(const Call& call) {
  const bool is_first = call.integer("axis") == 0;
  const Tensor x = is_first ? move_axis(call["x"], 0, -1) : call["x"];
  const Tensor frames = frames_of(x, count_in(call, "frame_length"), count_in(call, "hop_length"));
  return is_first ? move_axis(move_axis(frames, -2, 0), -1, 0) : frames;
}

Tensor overlapped(const Call& call) {
  const bool is_first = call.integer("axis") == 0;
  const Tensor x = is_first ? move_axis(move_axis(call["x"], 1, -1), 0, -1) : call["x"];
  const int64_t hop = count_in(call, "hop_length");
  const int64_t length = steps_along(x, -2);
  const Shape shape = joined({x.shape().begin(), x.shape().end() - 2}, {(steps_along(x, -1) - 1) * hop + length});
  const Tensor total =
      index_put(zeros(shape, x.dtype()), x, Tensors{frame_positions(length, x.dim(-1), hop)}, x.rank() - 2, "add");
  return is_first ? move_axis(total, -1, 0) : total;
}

Tensor short_time_spectrum(const Call& call) {
  const int64_t n = count_in(call, "n_fft");
  const Tensor frames = frames_of(call["x"], n, count_in(call, "hop_length")) * reshape(call["window"], {n, 1});
  return fft(to_dtype(frames, complex_dtype(frames.dtype())), -2, n, call.flag("onesided") ? n / 2 + 1 : n, false,
             call.flag("normalized") ? 1 / std::sqrt(n) : 1);
}

const Translations kOps = {
    {"fft_c2c(x; i64[] axes, str normalization, bool forward)", [](const Call& call) { return spectrum(call, false); }},
    {"fft_r2c(x; i64[] axes, str normalization, bool forward, bool onesided)",
     [](const Call& call) { return spectrum(call, call.flag("onesided")); }},
    {"fft_c2r(x; i64[] axes, str normalization, bool forward, i64 last_dim_size=0)", real_signal},
    {"frame(x; i32 frame_length, i32 hop_length, i32 axis=-1)", framed},
    {"overlap_add(x; i32 hop_length, i32 axis=-1)", overlapped},
    {"stft(x, window; i32 n_fft, i32 hop_length, bool normalized, bool onesided)", short_time_spectrum},
};

const UpgradeRules kRules = {{"fft_c2c fft_r2c fft_c2r frame overlap_add stft"}};

}  // namespace
}  // namespace sampan::formats
