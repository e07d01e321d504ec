// A vector with a number's operators, compiled once for each SIMD target.

#if defined(SAMPAN_CPU_SIMD_VEC_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SAMPAN_CPU_SIMD_VEC_INL_H
#undef SAMPAN_CPU_SIMD_VEC_INL_H
#else
#define SAMPAN_CPU_SIMD_VEC_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
struct Vec {
  using Tag = hn::ScalableTag<T>;
  using Mask = hn::Mask<Tag>;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());

  Vec() = default;
  HWY_INLINE Vec(hn::Vec<Tag> raw) : raw(raw) {}
  HWY_INLINE explicit Vec(double value) : raw(hn::Set(Tag(), static_cast<T>(value))) {}

  HWY_INLINE static Vec load(const T* from) { return hn::LoadU(Tag(), from); }
  HWY_INLINE void store(T* to) const { hn::StoreU(raw, Tag(), to); }

  HWY_INLINE Vec operator-() const { return hn::Neg(raw); }
  HWY_INLINE Vec operator+(Vec other) const { return hn::Add(raw, other.raw); }
  HWY_INLINE Vec operator-(Vec other) const { return hn::Sub(raw, other.raw); }
  HWY_INLINE Vec operator*(Vec other) const { return hn::Mul(raw, other.raw); }
  HWY_INLINE Vec operator/(Vec other) const { return hn::Div(raw, other.raw); }

  HWY_INLINE std::array<T, kLanes> lanes() const {
    std::array<T, kLanes> values;
    store(values.data());
    return values;
  }

  hn::Vec<Tag> raw;
};

template <class T>
HWY_INLINE auto operator==(Vec<T> x, Vec<T> y) {
  return hn::Eq(x.raw, y.raw);
}
template <class T>
HWY_INLINE auto operator<(Vec<T> x, Vec<T> y) {
  return hn::Lt(x.raw, y.raw);
}
template <class T>
HWY_INLINE auto operator>(Vec<T> x, Vec<T> y) {
  return hn::Gt(x.raw, y.raw);
}

template <class T>
HWY_INLINE Vec<T> select(typename Vec<T>::Mask condition, Vec<T> x, Vec<T> y) {
  return hn::IfThenElse(condition, x.raw, y.raw);
}

template <class T>
HWY_INLINE Vec<T> multiply_add(Vec<T> x, Vec<T> y, Vec<T> addend) {
  return hn::MulAdd(x.raw, y.raw, addend.raw);
}

/// A whole vector's worth of some arrays, from position `at`.
template <class T>
struct WholeVector {
  HWY_INLINE Vec<T> load(const T* array, T /*padding*/ = 0) const { return Vec<T>::load(array + at); }
  HWY_INLINE void store(T* array, Vec<T> values) const { values.store(array + at); }

  int64_t at;
};

/// The last `count` elements of some arrays. It touches no memory past them.
template <class T>
struct PartialVector {
  HWY_INLINE Vec<T> load(const T* array, T padding = 0) const {
#if HWY_MEM_OPS_MIGHT_FAULT
    std::array<T, Vec<T>::kLanes> values;
    for (int64_t i = 0; i < Vec<T>::kLanes; ++i) values[i] = i < count ? array[at + i] : padding;
    return Vec<T>::load(values.data());
#else
    return select<T>(mask(), hn::MaskedLoad(mask(), typename Vec<T>::Tag(), array + at), Vec<T>(padding));
#endif
  }
  HWY_INLINE void store(T* array, Vec<T> values) const {
#if HWY_MEM_OPS_MIGHT_FAULT
    const auto lanes = values.lanes();
    for (int64_t i = 0; i < Vec<T>::kLanes; ++i) {
      if (i < count) array[at + i] = lanes[i];
    }
#else
    hn::BlendedStore(values.raw, mask(), typename Vec<T>::Tag(), array + at);
#endif
  }
  HWY_INLINE auto mask() const { return hn::FirstN(typename Vec<T>::Tag(), count); }

  int64_t at;
  int64_t count;
};

/// Covers positions [begin, end) with calls of `body(vector)`, whose `load` and `store` take whole arrays.
template <class T, class Body>
HWY_INLINE void sweep(int64_t begin, int64_t end, const Body& body) {
  for (; begin + Vec<T>::kLanes <= end; begin += Vec<T>::kLanes) body(WholeVector<T>{begin});
  if (begin < end) body(PartialVector<T>{begin, end - begin});
}

}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
