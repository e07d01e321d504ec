// The gates of recurrent cells. src/ops/gradients/recurrent.cpp has the same gradients in ops.

#include "cpu/recurrent.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/recurrent.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE Vec<double> tanh(Vec<double> x) { return keep_nan<double>(x, hn::Tanh(Vec<double>::Tag(), x.raw)); }

template <class V>
HWY_INLINE V sigmoid(V x) {
  return V(1) / (V(1) + exp(-x));
}
template <class V>
HWY_INLINE V sigmoid_grad(V upstream, V y) {
  return upstream * y * (V(1) - y);
}
template <class V>
HWY_INLINE V tanh_grad(V upstream, V y) {
  return upstream * (V(1) - y * y);
}

// The forward steps go in short loops, so that the processor overlaps the long chains of several exponentials.

template <class T>
HWY_NOINLINE HWY_FLATTEN void sigmoid_of_sum(T* out, const T* x, const T* y, int64_t n) {
  sweep<T>(0, n, [&](auto v) HWY_ATTR { v.store(out, sigmoid(v.load(x) + v.load(y))); });
}

template <class T>
HWY_NOINLINE HWY_FLATTEN void tanh_of_sum(T* out, const T* x, const T* y, int64_t n) {
  sweep<T>(0, n, [&](auto v) HWY_ATTR { v.store(out, tanh(v.load(x) + v.load(y))); });
}

template <class T>
HWY_FLATTEN void lstm(T* state, T* record, const T* inputs, const T* products, int64_t n) {
  T* const gates = record + 2 * n;
  sigmoid_of_sum(gates, inputs, products, 2 * n);
  tanh_of_sum(gates + 2 * n, inputs + 2 * n, products + 2 * n, n);
  sigmoid_of_sum(gates + 3 * n, inputs + 3 * n, products + 3 * n, n);
  sweep<T>(0, n, [&](auto v) HWY_ATTR {
    const Vec<T> c = v.load(gates + n) * v.load(state + n) + v.load(gates) * v.load(gates + 2 * n);
    v.store(state + n, c);
    v.store(state, v.load(gates + 3 * n) * tanh(c));
  });
}

template <class T>
HWY_FLATTEN void lstm_back(T* by_state, T* by_inputs, T* /*by_products*/, const T* by_output, const T* record,
                           const T* by_record, int64_t n) {
  sweep<T>(0, n, [&](auto v) HWY_ATTR {
    const Vec<T> c = v.load(record + n), write = v.load(record + 2 * n), keep = v.load(record + 3 * n);
    const Vec<T> candidate = v.load(record + 4 * n), read = v.load(record + 5 * n);
    const Vec<T> squashed = tanh(keep * c + write * candidate);
    const Vec<T> by_h = v.load(by_state) + v.load(by_output);
    const Vec<T> by_c = v.load(by_state + n) + tanh_grad(by_h * read, squashed);
    v.store(by_inputs, sigmoid_grad(v.load(by_record + 2 * n) + by_c * candidate, write));
    v.store(by_inputs + n, sigmoid_grad(v.load(by_record + 3 * n) + by_c * c, keep));
    v.store(by_inputs + 2 * n, tanh_grad(v.load(by_record + 4 * n) + by_c * write, candidate));
    v.store(by_inputs + 3 * n, sigmoid_grad(v.load(by_record + 5 * n) + by_h * squashed, read));
    v.store(by_state, v.load(by_record));
    v.store(by_state + n, v.load(by_record + n) + by_c * keep);
  });
}

template <class T>
HWY_FLATTEN void gru(T* state, T* record, const T* inputs, const T* products, int64_t n) {
  T* const gates = record + n;
  sigmoid_of_sum(gates, inputs, products, 2 * n);
  sweep<T>(0, n, [&](auto v) HWY_ATTR {
    const Vec<T> recalled = v.load(products + 2 * n);
    const Vec<T> candidate = tanh(v.load(inputs + 2 * n) + v.load(gates) * recalled);
    v.store(gates + 2 * n, candidate);
    v.store(gates + 3 * n, recalled);
    v.store(state, (v.load(state) - candidate) * v.load(gates + n) + candidate);
  });
}

template <class T>
HWY_FLATTEN void gru_back(T* by_state, T* by_inputs, T* by_products, const T* by_output, const T* record,
                          const T* by_record, int64_t n) {
  sweep<T>(0, n, [&](auto v) HWY_ATTR {
    const Vec<T> reset = v.load(record + n), update = v.load(record + 2 * n), candidate = v.load(record + 3 * n);
    const Vec<T> by_h = v.load(by_state) + v.load(by_output);
    const Vec<T> kept = by_h * update;
    const Vec<T> by_candidate = tanh_grad(v.load(by_record + 3 * n) + (by_h - kept), candidate);
    const Vec<T> by_reset = sigmoid_grad(v.load(by_record + n) + by_candidate * v.load(record + 4 * n), reset);
    const Vec<T> by_update = sigmoid_grad(v.load(by_record + 2 * n) + by_h * (v.load(record) - candidate), update);
    for (T* const gates : {by_inputs, by_products}) {
      v.store(gates, by_reset);
      v.store(gates + n, by_update);
    }
    v.store(by_inputs + 2 * n, by_candidate);
    v.store(by_products + 2 * n, v.load(by_record + 4 * n) + by_candidate * reset);
    v.store(by_state, v.load(by_record) + kept);
  });
}

template <class T, Cell::Kind Kind>
HWY_FLATTEN void simple(T* state, T* record, const T* inputs, const T* products, int64_t n) {
  sweep<T>(0, n, [&](auto v) HWY_ATTR {
    const Vec<T> total = v.load(inputs) + v.load(products);
    const Vec<T> h = Kind == Cell::kTanh ? tanh(total) : select(total < Vec<T>(0), Vec<T>(0), total);
    v.store(record + n, h);
    v.store(state, h);
  });
}

template <class T, Cell::Kind Kind>
HWY_FLATTEN void simple_back(T* by_state, T* by_inputs, T* /*by_products*/, const T* by_output, const T* record,
                             const T* by_record, int64_t n) {
  sweep<T>(0, n, [&](auto v) HWY_ATTR {
    const Vec<T> h = v.load(record + n);
    const Vec<T> by_h = v.load(by_record + n) + (v.load(by_state) + v.load(by_output));
    v.store(by_inputs, Kind == Cell::kTanh ? tanh_grad(by_h, h) : select(h > Vec<T>(0), by_h, Vec<T>(0)));
    v.store(by_state, v.load(by_record));
  });
}

template <class T>
constexpr std::array<CellKernels<T>, 4> kKernels = {{
    {lstm<T>, lstm_back<T>},
    {gru<T>, gru_back<T>},
    {simple<T, Cell::kTanh>, simple_back<T, Cell::kTanh>},
    {simple<T, Cell::kRelu>, simple_back<T, Cell::kRelu>},
}};

const CellKernels<float>* float_cells() { return kKernels<float>.data(); }
const CellKernels<double>* double_cells() { return kKernels<double>.data(); }

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

HWY_EXPORT(float_cells);
HWY_EXPORT(double_cells);

template <>
const CellKernels<float>& cell_kernels(Cell::Kind kind) {
  return HWY_DYNAMIC_DISPATCH(float_cells)()[kind];
}

template <>
const CellKernels<double>& cell_kernels(Cell::Kind kind) {
  return HWY_DYNAMIC_DISPATCH(double_cells)()[kind];
}

}  // namespace sampan::cpu
#endif
