#include "cuda/dnn.h"

#include <cudnn.h>

#include <map>
#include <vector>

#include "cuda/runtime.h"

namespace sampan::cuda {
namespace {

constexpr size_t kMaxWorkspace = size_t{2} << 30;
constexpr size_t kMaxRemembered = 4096;

void check(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  const bool lacks_memory = status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  fail(lacks_memory ? ErrorKind::ResourceExhausted : ErrorKind::External, "{} failed: {}", call,
       cudnnGetErrorString(status));
}

bool is_supported(cudnnStatus_t status, const char* call) {
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
  check(status, call);
  return true;
}

/// It works on the present stream.
cudnnHandle_t handle() {
  static auto& handles = *new std::map<int, cudnnHandle_t>;
  cudnnHandle_t& own = handles[gpu().place.index];
  if (own == nullptr) check(cudnnCreate(&own), "cudnnCreate");
  check(cudnnSetStream(own, stream()), "cudnnSetStream");
  return own;
}

template <class Struct, auto Create, auto Destroy>
class Descriptor {
 public:
  Descriptor() { check(Create(&own_), "creating a descriptor"); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { Destroy(own_); }
  operator Struct*() const { return own_; }

 private:
  Struct* own_ = nullptr;
};

cudnnDataType_t data_type(DType dtype) {
  constexpr std::array kTypes = {CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16, CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE};
  return kTypes[static_cast<size_t>(dtype) - static_cast<size_t>(DType::Float16)];
}

/// cuDNN wants two axes of space or three, so one alone gets another before it, at `position`.
std::vector<int> ints(const Ints& values, int filler, size_t position = 0) {
  std::vector<int> result(values.begin(), values.end());
  if (values.size() == position + 1) result.insert(result.end() - 1, filler);
  return result;
}

std::vector<int> lengths_of(const Tensor& x) {
  require(x.numel() <= INT32_MAX, "cuDNN takes at most {} elements, and shape {} has more", INT32_MAX, x.shape());
  return ints(x.shape(), 1, 2);
}

struct Image : Descriptor<cudnnTensorStruct, cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor> {
  explicit Image(const Tensor& x) {
    const std::vector<int> lengths = lengths_of(x);
    check(cudnnSetTensorNdDescriptorEx(*this, CUDNN_TENSOR_NCHW, data_type(x.dtype()), static_cast<int>(lengths.size()),
                                       lengths.data()),
          "cudnnSetTensorNdDescriptorEx");
  }
};

/// The factors of the result and of what was there before: doubles for double, and otherwise floats.
struct Factors {
  explicit Factors(DType dtype) {
    static constexpr std::array<float, 2> kSingle = {1, 0};
    static constexpr std::array<double, 2> kDouble = {1, 0};
    one = dtype == DType::Float64 ? static_cast<const void*>(&kDouble[0]) : &kSingle[0];
    zero = dtype == DType::Float64 ? static_cast<const void*>(&kDouble[1]) : &kSingle[1];
  }

  const void* one;
  const void* zero;
};

/// A convolution of given shapes, and the algorithms for it, best first.
class Convolution {
 public:
  Convolution(Unknown unknown, const Tensor& x, const Tensor& weight, const Tensor& y, const Sliding& sliding,
              int64_t groups)
      : unknown_(unknown), factors_(x.dtype()), x_(x), y_(y) {
    const std::vector<int> lengths = lengths_of(weight);
    const auto rank = static_cast<int>(lengths.size());
    check(cudnnSetFilterNdDescriptor(weight_, data_type(x.dtype()), CUDNN_TENSOR_NCHW, rank, lengths.data()),
          "cudnnSetFilterNdDescriptor");
    check(cudnnSetConvolutionNdDescriptor(own_, rank - 2, ints(sliding.paddings, 0).data(),
                                          ints(sliding.strides, 1).data(), ints(sliding.dilations, 1).data(),
                                          CUDNN_CROSS_CORRELATION,
                                          x.dtype() == DType::Float64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT),
          "cudnnSetConvolutionNdDescriptor");
    check(cudnnSetConvolutionGroupCount(own_, static_cast<int>(groups)), "cudnnSetConvolutionGroupCount");
    // Never the kind that the heuristic reports, which may round float32 to float16.
    const bool is_exact = x.dtype() == DType::Float32 && !settings().cudnn_allow_tf32;
    const cudnnMathType_t math = is_exact ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH;
    check(cudnnSetConvolutionMathType(own_, kHalf.has(x.dtype()) ? CUDNN_TENSOR_OP_MATH : math),
          "cudnnSetConvolutionMathType");

    // The heuristic, the size of the workspace, and the algorithms that add up the very products.
    if (unknown == Unknown::Y) {
      rank_algorithms(cudnnGetConvolutionForwardAlgorithm_v7, cudnnGetConvolutionForwardWorkspaceSize, x_, weight_, y_,
                      {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
                       CUDNN_CONVOLUTION_FWD_ALGO_GEMM});
    } else if (unknown == Unknown::X) {
      rank_algorithms(cudnnGetConvolutionBackwardDataAlgorithm_v7, cudnnGetConvolutionBackwardDataWorkspaceSize,
                      weight_, y_, x_, {CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0});
    } else {
      rank_algorithms(cudnnGetConvolutionBackwardFilterAlgorithm_v7, cudnnGetConvolutionBackwardFilterWorkspaceSize, x_,
                      y_, weight_,
                      {CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0,
                       CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3});
    }
  }

  bool run(void* x, void* weight, void* y) {
    for (; !algorithms_.empty(); algorithms_.erase(algorithms_.begin())) {
      try {
        if (is_supported(launch(algorithms_[0], x, weight, y), "cuDNN's convolution")) return true;
      } catch (const Error& error) {
        // A slower one may need a smaller workspace.
        if (error.kind() != ErrorKind::ResourceExhausted || algorithms_.size() == 1) throw;
      }
    }
    return false;
  }

 private:
  struct Algorithm {
    int number;
    size_t workspace;
  };

  template <class First, class Second, class Result, class Report>
  void rank_algorithms(cudnnStatus_t (*heuristic)(cudnnHandle_t, First, Second, cudnnConvolutionDescriptor_t, Result,
                                                  int, int*, Report*),
                       auto measure, const auto& first, const auto& second, const auto& result, const Ints& direct) {
    // Each algorithm may come once for each kind of arithmetic.
    std::array<Report, 24> reports = {};
    int count = 0;
    const cudnnStatus_t status =
        heuristic(handle(), first, second, own_, result, reports.size(), &count, reports.data());
    if (!is_supported(status, "cuDNN's heuristic")) return;
    for (const Report& report : std::span(reports).first(count)) {
      // Winograd's method and the FFT lose digits, which whoever refuses TF32 wants.
      const bool is_allowed = (settings().cudnn_allow_tf32 || direct.contains(report.algo)) &&
                              (!settings().cudnn_deterministic || report.determinism == CUDNN_DETERMINISTIC);
      size_t bytes = 0;
      if (report.status == CUDNN_STATUS_SUCCESS && is_allowed &&
          measure(handle(), first, second, own_, result, report.algo, &bytes) == CUDNN_STATUS_SUCCESS &&
          bytes <= kMaxWorkspace) {
        algorithms_.push_back({report.algo, bytes});
      }
    }
  }

  cudnnStatus_t launch(const Algorithm& algorithm, void* x, void* weight, void* y) const {
    const auto [number, bytes] = algorithm;
    const auto [one, zero] = factors_;
    const Tensor room = scratch({static_cast<int64_t>(bytes)}, DType::UInt8);
    if (unknown_ == Unknown::Y) {
      return cudnnConvolutionForward(handle(), one, x_, x, weight_, weight, own_,
                                     static_cast<cudnnConvolutionFwdAlgo_t>(number), room.data(), bytes, zero, y_, y);
    }
    if (unknown_ == Unknown::X) {
      return cudnnConvolutionBackwardData(handle(), one, weight_, weight, y_, y, own_,
                                          static_cast<cudnnConvolutionBwdDataAlgo_t>(number), room.data(), bytes, zero,
                                          x_, x);
    }
    return cudnnConvolutionBackwardFilter(handle(), one, x_, x, y_, y, own_,
                                          static_cast<cudnnConvolutionBwdFilterAlgo_t>(number), room.data(), bytes,
                                          zero, weight_, weight);
  }

  Unknown unknown_;
  Factors factors_;
  Image x_;
  Image y_;
  Descriptor<cudnnFilterStruct, cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor> weight_;
  Descriptor<cudnnConvolutionStruct, cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor> own_;
  std::vector<Algorithm> algorithms_;
};

}  // namespace

bool convolve(Unknown unknown, const Tensor& x, const Tensor& weight, const Tensor& y, const Sliding& sliding,
              int64_t groups) {
  static auto& remembered = *new std::map<std::vector<int64_t>, Convolution>;
  std::vector<int64_t> key = {
      gpu().place.index,           static_cast<int64_t>(unknown),  static_cast<int64_t>(x.dtype()),
      settings().cudnn_allow_tf32, settings().cudnn_deterministic, groups};
  for (const Ints* part : {&x.shape(), &weight.shape(), &sliding.strides, &sliding.paddings, &sliding.dilations}) {
    key.insert(key.end(), part->begin(), part->end());
  }
  if (remembered.size() == kMaxRemembered) remembered.clear();
  Convolution& convolution = remembered.try_emplace(key, unknown, x, weight, y, sliding, groups).first->second;
  return convolution.run(x.data(), weight.data(), y.data());
}

bool pool(Pooling pooling, bool backward, const Tensor& x, const Tensor& y, const Ints& kernel,
          const Sliding& sliding) {
  constexpr std::array kModes = {CUDNN_POOLING_MAX, CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING,
                                 CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING};
  const Descriptor<cudnnPoolingStruct, cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor> own;
  const std::vector<int> size = ints(kernel, 1);
  check(cudnnSetPoolingNdDescriptor(own, kModes[static_cast<size_t>(pooling)], CUDNN_PROPAGATE_NAN,
                                    static_cast<int>(size.size()), size.data(), ints(sliding.paddings, 0).data(),
                                    ints(sliding.strides, 1).data()),
        "cudnnSetPoolingNdDescriptor");
  const Image input(x);
  const Image output(y);
  const auto [one, zero] = Factors(x.dtype());
  if (!backward) {
    return is_supported(cudnnPoolingForward(handle(), own, one, input, x.data(), zero, output, y.data()),
                        "cudnnPoolingForward");
  }
  // The gradient of a mean reads neither its input nor its result, so the gradients stand in for them.
  return is_supported(cudnnPoolingBackward(handle(), own, one, output, y.data(), output, y.data(), input, x.data(),
                                           zero, input, x.data()),
                      "cudnnPoolingBackward");
}

size_t cudnn_version() { return cudnnGetVersion(); }

}  // namespace sampan::cuda
