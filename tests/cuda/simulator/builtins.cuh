// What NVRTC gives a kernel without being asked, for the host's compiler. threads.cpp has the other half.

#define __global__
#define __grid_constant__
#define __launch_bounds__(threads)
// Blocks run one at a time.
#define __shared__ static

extern "C" {

struct Index {
  unsigned x, y, z;
};
extern Index threadIdx, blockIdx, blockDim, gridDim;

void cooperate_in_block();
unsigned long cooperate_in_warp(unsigned long value, int gap);
double erfinv(double x);
double normcdfinv(double p);
}

inline void __syncthreads() { cooperate_in_block(); }

template <class T>
T __shfl_xor_sync(unsigned /*all*/, T value, int gap) {
  unsigned long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  bits = cooperate_in_warp(bits, gap);
  __builtin_memcpy(&value, &bits, sizeof(T));
  return value;
}

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

template <class T>
void __stwb(T* address, T value) {
  if (reinterpret_cast<unsigned long>(address) % sizeof(T) != 0) __builtin_trap();
  __builtin_memcpy(address, &value, sizeof(T));
}

inline unsigned long long atomicCAS(unsigned long long* word, unsigned long long expected, unsigned long long value) {
  return __sync_val_compare_and_swap(word, expected, value);
}

// clang-format off
#define UNARY(name) \
  inline float name(float x) { return __builtin_##name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
#define BINARY(name) \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); } \
  inline double name(double x, double y) { return __builtin_##name(x, y); }
#define TEST(name) \
  inline bool name(float x) { return __builtin_##name(x); } \
  inline bool name(double x) { return __builtin_##name(x); }
UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(ceil) UNARY(cos) UNARY(cosh)
UNARY(erf) UNARY(erfc) UNARY(exp) UNARY(expm1) UNARY(fabs) UNARY(floor) UNARY(lgamma) UNARY(log) UNARY(log10)
UNARY(log1p) UNARY(log2) UNARY(logb) UNARY(nearbyint) UNARY(sin) UNARY(sinh) UNARY(sqrt) UNARY(tan) UNARY(tanh)
UNARY(trunc) BINARY(atan2) BINARY(copysign) BINARY(fmod) BINARY(hypot) BINARY(nextafter) BINARY(pow)
TEST(isfinite) TEST(isinf) TEST(isnan)
inline float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
inline double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
inline float rsqrt(float x) { return 1 / sqrt(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline double normcdf(double x) { return erfc(-x / sqrt(2.0)) / 2; }
// clang-format on

/// How the simulator calls a kernel of any signature.
template <auto Kernel>
struct Entry;

template <class... Parameter, void (*Kernel)(Parameter...)>
struct Entry<Kernel> {
  static constexpr unsigned long kSizes[] = {sizeof(Parameter)..., 0};

  template <unsigned long... I>
  static void call(void** arguments) {
    Kernel(*static_cast<Parameter*>(arguments[I])...);
  }
  static constexpr auto kCall = call<__integer_pack(sizeof...(Parameter))...>;
};

#define EXPORT(kernel)                                          \
  extern "C" {                                                  \
  const unsigned long* parameter_sizes = Entry<kernel>::kSizes; \
  void (*call_kernel)(void**) = Entry<kernel>::kCall;           \
  }
