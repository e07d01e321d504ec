// cuDNN, by the definitions in its documentation. The real library says what shape each result must have.

#include <cudnn.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "numbers.h"

using namespace simulator;

struct cudnnContext {
  cudaStream_t stream;
};

namespace {

constexpr size_t kWorkspace = 1024;
using Lengths = std::array<int, 5>;
using Triple = std::array<int, 3>;

void succeed(cudnnStatus_t status) { insist(status == CUDNN_STATUS_SUCCESS, "{}", cudnnGetErrorString(status)); }

/// A packed tensor or filter. With two axes of space, the third has length 1.
struct Array {
  explicit Array(cudnnTensorDescriptor_t descriptor) {
    Lengths strides;
    succeed(cudnnGetTensorNdDescriptor(descriptor, 5, &type, &rank, lengths.data(), strides.data()));
    insist(rank >= 4 && strides[rank - 1] == 1 && (lengths[1] == 1 || strides[1] == area()),
           "it is not a packed image");
  }
  explicit Array(cudnnFilterDescriptor_t descriptor) {
    cudnnTensorFormat_t format;
    succeed(cudnnGetFilterNdDescriptor(descriptor, 5, &type, &format, &rank, lengths.data()));
    if (rank == 4) lengths[4] = 1;
  }

  int64_t area() const { return int64_t{lengths[2]} * lengths[3] * lengths[4]; }
  int64_t size() const { return area() * lengths[0] * lengths[1]; }
  cudaDataType data_type() const {
    return type == CUDNN_DATA_BFLOAT16 ? CUDA_R_16BF : std::array{CUDA_R_32F, CUDA_R_64F, CUDA_R_16F}.at(type);
  }
  template <class T>
  T* in(Work& work, const void* data) const {
    return static_cast<T*>(work.use(data, size() * sizeof(T), 16));
  }

  cudnnDataType_t type;
  int rank;
  Lengths lengths = {1, 1, 1, 1, 1};
};

struct Sliding {
  /// The taps of a window of `y` that fall inside `x`, each with its pixel.
  std::vector<std::pair<int64_t, int64_t>> taps(const Array& x, const Array& y, int64_t window) const {
    std::vector<std::pair<int64_t, int64_t>> found = {{0, 0}};
    for (int64_t axis = 0, rest = y.area(); axis < 3; ++axis) {
      const int64_t first = window / (rest /= y.lengths[axis + 2]) % y.lengths[axis + 2] * strides[axis] - pads[axis];
      for (const auto& [tap, pixel] : std::exchange(found, {})) {
        for (int64_t i = 0, at = first; i < size[axis]; ++i, at += dilations[axis]) {
          if (at >= 0 && at < x.lengths[axis + 2])
            found.emplace_back(tap * size[axis] + i, pixel * x.lengths[axis + 2] + at);
        }
      }
    }
    return found;
  }

  Triple size = {1, 1, 1}, pads = {}, strides = {1, 1, 1}, dilations = {1, 1, 1};
};

template <class T>
void insist_plain(const void* alpha, const void* beta) {
  using Factor = std::conditional_t<std::is_same_v<T, double>, double, float>;
  insist(*static_cast<const Factor*>(alpha) == 1 && *static_cast<const Factor*>(beta) == 0, "the factors are mistyped");
}

/// `unknown` counts x, the filter and y.
cudnnStatus_t convolve(int unknown, cudnnHandle_t handle, cudnnConvolutionDescriptor_t convolution,
                       cudnnTensorDescriptor_t x_is, cudnnFilterDescriptor_t w_is, cudnnTensorDescriptor_t y_is,
                       std::array<const void*, 3> data, const void* alpha, const void* beta, void* workspace,
                       size_t bytes) {
  const std::array arrays = {Array(x_is), Array(w_is), Array(y_is)};
  const Array &x = arrays[0], &w = arrays[1], &y = arrays[2];
  // So that the ways round a missing algorithm are tested too.
  if (x.type == CUDNN_DATA_BFLOAT16 && x.rank == 5) return CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE;
  Lengths expected = {1, 1, 1, 1, 1};
  succeed(cudnnGetConvolutionNdForwardOutputDim(convolution, x_is, w_is, x.rank, expected.data()));
  Sliding sliding{{w.lengths[2], w.lengths[3], w.lengths[4]}};
  int rank = 0;
  int groups = 0;
  cudnnConvolutionMode_t mode;
  cudnnDataType_t arithmetic;
  succeed(cudnnGetConvolutionNdDescriptor(convolution, x.rank - 2, &rank, sliding.pads.data(), sliding.strides.data(),
                                          sliding.dilations.data(), &mode, &arithmetic));
  if (x.rank == 5 && unknown != 2 && sliding.dilations != Triple{1, 1, 1}) return CUDNN_STATUS_NOT_SUPPORTED;
  succeed(cudnnGetConvolutionGroupCount(convolution, &groups));
  insist(expected == y.lengths && mode == CUDNN_CROSS_CORRELATION && x.type == w.type && x.type == y.type &&
             w.lengths[1] * groups == x.lengths[1] && bytes >= kWorkspace,
         "the convolution does not suit its tensors");
  visit(x.data_type(), [&]<class T>() {
    insist_plain<T>(alpha, beta);
    Work work;
    work.use(workspace, bytes, 16);
    const std::array tensors = {x.in<T>(work, data[0]), w.in<T>(work, data[1]), y.in<T>(work, data[2])};
    work.submit(handle->stream, [=] {
      std::vector<Exact<T>> totals(arrays[unknown].size());
      const int first = (unknown + 1) % 3;
      const int second = (unknown + 2) % 3;
      for (int64_t window = 0; window < y.area(); ++window) {
        const auto taps = sliding.taps(x, y, window);
        for (int64_t plane = 0; plane < y.size() / y.area(); ++plane) {
          const int64_t output = plane % y.lengths[1];
          const int64_t top = plane / y.lengths[1] * x.lengths[1] + output / (y.lengths[1] / groups) * w.lengths[1];
          for (int64_t input = 0; input < w.lengths[1]; ++input) {
            for (const auto& [tap, pixel] : taps) {
              const std::array at = {(top + input) * x.area() + pixel, (output * w.lengths[1] + input) * w.area() + tap,
                                     plane * y.area() + window};
              totals[at[unknown]] += exact(tensors[first][at[first]]) * exact(tensors[second][at[second]]);
            }
          }
        }
      }
      std::ranges::transform(totals, tensors[unknown], sampan::convert<T, Exact<T>>);
    });
  });
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t pool(bool backward, cudnnHandle_t handle, cudnnPoolingDescriptor_t pooling, cudnnTensorDescriptor_t x_is,
                   const void* x_data, cudnnTensorDescriptor_t y_is, const void* y_data, const void* alpha,
                   const void* beta) {
  const Array x(x_is);
  const Array y(y_is);
  Lengths expected = {1, 1, 1, 1, 1};
  succeed(cudnnGetPoolingNdForwardOutputDim(pooling, x_is, x.rank, expected.data()));
  Sliding sliding;
  int rank = 0;
  cudnnPoolingMode_t mode;
  cudnnNanPropagation_t nans;
  succeed(cudnnGetPoolingNdDescriptor(pooling, x.rank - 2, &mode, &nans, &rank, sliding.size.data(),
                                      sliding.pads.data(), sliding.strides.data()));
  const bool is_max = mode == CUDNN_POOLING_MAX;
  insist(expected == y.lengths && nans == CUDNN_PROPAGATE_NAN && !(is_max && backward), "the pool does not suit");
  visit(x.data_type(), [&]<class T>() {
    insist_plain<T>(alpha, beta);
    Work work;
    const std::array tensors = {x.in<T>(work, x_data), y.in<T>(work, y_data)};
    work.submit(handle->stream, [=] {
      // The real maximum is reported to start from the lowest finite number.
      using Total = std::conditional_t<std::is_same_v<T, double>, double, float>;
      std::vector<Total> totals((backward ? x : y).size(), is_max ? std::numeric_limits<Total>::lowest() : 0);
      for (int64_t window = 0; window < y.area(); ++window) {
        const auto taps = sliding.taps(x, y, window);
        const int padded = sliding.size[0] * sliding.size[1] * sliding.size[2];
        const Total count = mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING ? padded : taps.size();
        for (int64_t plane = 0; plane < y.size() / y.area(); ++plane) {
          for (const auto& [tap, pixel] : taps) {
            const std::array at = {plane * x.area() + pixel, plane * y.area() + window};
            const auto value = sampan::convert<Total>(tensors[backward][at[backward]]);
            Total& total = totals[at[!backward]];
            total = is_max ? (std::isnan(total) || total > value ? total : value) : total + value / count;
          }
        }
      }
      std::ranges::transform(totals, tensors[!backward], sampan::convert<T, Total>);
    });
  });
  return CUDNN_STATUS_SUCCESS;
}

template <class Report>
cudnnStatus_t advise(int* count, Report* reports) {
  reports[0] = {.algo = static_cast<decltype(Report::algo)>(1), .determinism = CUDNN_DETERMINISTIC};
  reports[1] = {.status = CUDNN_STATUS_NOT_SUPPORTED};
  return *count = 2, CUDNN_STATUS_SUCCESS;
}

}  // namespace

using Handle = cudnnHandle_t;
using Image = cudnnTensorDescriptor_t;
using Filter = cudnnFilterDescriptor_t;
using Convolution = cudnnConvolutionDescriptor_t;
using Data = const void*;

cudnnStatus_t cudnnCreate(Handle* handle) { return *handle = new cudnnContext{}, CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnSetStream(Handle handle, cudaStream_t stream) {
  return handle->stream = stream, CUDNN_STATUS_SUCCESS;
}

// clang-format off
cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(Handle, Image, Filter, Convolution, Image, int, int* count,
    cudnnConvolutionFwdAlgoPerf_t* reports) { return advise(count, reports); }
cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(Handle, Filter, Image, Convolution, Image, int, int* count,
    cudnnConvolutionBwdDataAlgoPerf_t* reports) { return advise(count, reports); }
cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(Handle, Image, Image, Convolution, Filter, int, int* count,
    cudnnConvolutionBwdFilterAlgoPerf_t* reports) { return advise(count, reports); }

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(Handle, Image, Filter, Convolution, Image,
    cudnnConvolutionFwdAlgo_t, size_t* bytes) { return *bytes = kWorkspace, CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(Handle, Filter, Image, Convolution, Image,
    cudnnConvolutionBwdDataAlgo_t, size_t* bytes) { return *bytes = kWorkspace, CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(Handle, Image, Image, Convolution, Filter,
    cudnnConvolutionBwdFilterAlgo_t, size_t* bytes) { return *bytes = kWorkspace, CUDNN_STATUS_SUCCESS; }
// clang-format on

cudnnStatus_t cudnnConvolutionForward(Handle handle, Data alpha, Image x_is, Data x, Filter w_is, Data w,
                                      Convolution by, cudnnConvolutionFwdAlgo_t, void* room, size_t bytes, Data beta,
                                      Image y_is, void* y) {
  return convolve(2, handle, by, x_is, w_is, y_is, {x, w, y}, alpha, beta, room, bytes);
}

cudnnStatus_t cudnnConvolutionBackwardData(Handle handle, Data alpha, Filter w_is, Data w, Image y_is, Data y,
                                           Convolution by, cudnnConvolutionBwdDataAlgo_t, void* room, size_t bytes,
                                           Data beta, Image x_is, void* x) {
  return convolve(0, handle, by, x_is, w_is, y_is, {x, w, y}, alpha, beta, room, bytes);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(Handle handle, Data alpha, Image x_is, Data x, Image y_is, Data y,
                                             Convolution by, cudnnConvolutionBwdFilterAlgo_t, void* room, size_t bytes,
                                             Data beta, Filter w_is, void* w) {
  return convolve(1, handle, by, x_is, w_is, y_is, {x, w, y}, alpha, beta, room, bytes);
}

cudnnStatus_t cudnnPoolingForward(Handle handle, cudnnPoolingDescriptor_t by, Data alpha, Image x_is, Data x, Data beta,
                                  Image y_is, void* y) {
  return pool(false, handle, by, x_is, x, y_is, y, alpha, beta);
}

cudnnStatus_t cudnnPoolingBackward(Handle handle, cudnnPoolingDescriptor_t by, Data alpha, Image, Data, Image y_is,
                                   Data y_grad, Image, Data, Data beta, Image x_is, void* x_grad) {
  return pool(true, handle, by, x_is, x_grad, y_is, y_grad, alpha, beta);
}
