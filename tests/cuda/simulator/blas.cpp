// cuBLASLt, by the definitions in its header.

#include <cublasLt.h>

#include <algorithm>

#include "numbers.h"

using namespace simulator;

namespace {

constexpr size_t kWorkspace = 512;

template <class T, class Get, class Descriptor, class Which>
T attribute(Get get, Descriptor descriptor, Which which) {
  T value = {};
  size_t written = 0;
  insist(get(descriptor, which, &value, sizeof(T), &written) == CUBLAS_STATUS_SUCCESS, "no attribute {}",
         static_cast<int>(which));
  return value;
}

/// A batch of column-major matrices, after its transposition.
struct Matrices {
  Matrices(cublasLtMatrixLayout_t layout, int32_t operation) {
    const auto get = [&]<class T>(T& value, cublasLtMatrixLayoutAttribute_t which) {
      value = attribute<T>(cublasLtMatrixLayoutGetAttribute, layout, which);
    };
    get(type, CUBLASLT_MATRIX_LAYOUT_TYPE), get(rows, CUBLASLT_MATRIX_LAYOUT_ROWS);
    get(columns, CUBLASLT_MATRIX_LAYOUT_COLS), get(across, CUBLASLT_MATRIX_LAYOUT_LD);
    get(count, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT), get(step, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
    insist(rows > 0 && columns > 0 && across >= rows && step >= 0, "{} rows cannot lie {} apart", rows, across);
    if (operation == CUBLAS_OP_T) std::swap(rows, columns), std::swap(down, across);
  }

  int64_t at(int64_t matrix, int64_t row, int64_t column) const { return matrix * step + row * down + column * across; }

  template <class T>
  T* in(Work& work, const void* data, uint64_t alignment) const {
    insist(step * sizeof(T) % alignment == 0, "matrices are not aligned to {} bytes", alignment);
    return static_cast<T*>(work.use(data, (at(count - 1, rows - 1, columns - 1) + 1) * sizeof(T), alignment));
  }

  cudaDataType type;
  int32_t count;
  int64_t rows, columns, step, across, down = 1;
};

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return *handle = reinterpret_cast<cublasLtHandle_t>(1), CUBLAS_STATUS_SUCCESS;
}

/// Its algorithm relies on all the alignment that it was promised.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t results[], int* count) {
  results[0] = {.workspaceSize = kWorkspace};
  uint64_t* next = results[0].algo.data;
  for (const auto which : {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                           CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
    *next++ = attribute<uint32_t>(cublasLtMatmulPreferenceGetAttribute, preference, which);
  }
  return *count = 1, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha, const void* a_data,
                              cublasLtMatrixLayout_t a_layout, const void* b_data, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void*, cublasLtMatrixLayout_t, void* d_data,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  const auto get = [&](auto which) { return attribute<int32_t>(cublasLtMatmulDescGetAttribute, operation, which); };
  const Matrices a(a_layout, get(CUBLASLT_MATMUL_DESC_TRANSA));
  const Matrices b(b_layout, get(CUBLASLT_MATMUL_DESC_TRANSB));
  const Matrices d(d_layout, CUBLAS_OP_N);
  insist(a.rows == d.rows && a.columns == b.rows && b.columns == d.columns && a.count == d.count &&
             b.count == d.count && a.type == d.type && b.type == d.type && workspace_bytes >= kWorkspace,
         "the matrices do not suit each other");
  if (d.count > 65'535) return CUBLAS_STATUS_NOT_SUPPORTED;
  visit(d.type, [&]<class T>() {
    using Scale = std::conditional_t<sampan::is_half_v<T>, float, T>;
    insist(get(CUBLASLT_MATMUL_DESC_SCALE_TYPE) == (sampan::is_half_v<T> ? CUDA_R_32F : d.type) &&
               (get(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE) == CUBLAS_COMPUTE_64F) ==
                   (d.type == CUDA_R_64F || d.type == CUDA_C_64F) &&
               *static_cast<const Scale*>(alpha) == Scale(1) && *static_cast<const Scale*>(beta) == Scale(0),
           "the types of the arithmetic or of the factors do not suit the matrices");
    Work work;
    work.use(workspace, workspace_bytes, 256);
    const T* const left = a.in<T>(work, a_data, algorithm->data[0]);
    const T* const right = b.in<T>(work, b_data, algorithm->data[1]);
    T* const out = d.in<T>(work, d_data, algorithm->data[2]);
    const auto* bias =
        attribute<const T*>(cublasLtMatmulDescGetAttribute, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER);
    const bool has_bias = get(CUBLASLT_MATMUL_DESC_EPILOGUE) == CUBLASLT_EPILOGUE_BIAS;
    bias = static_cast<const T*>(work.use(bias, has_bias ? d.rows * sizeof(T) : 0, 16));
    work.submit(stream, [=] {
      for (int64_t n = 0; n < d.count; ++n) {
        for (int64_t j = 0; j < d.columns; ++j) {
          for (int64_t i = 0; i < d.rows; ++i) {
            Exact<T> total = has_bias ? exact(bias[i]) : 0;
            for (int64_t k = 0; k < a.columns; ++k) total += exact(left[a.at(n, i, k)]) * exact(right[b.at(n, k, j)]);
            out[d.at(n, i, j)] = sampan::convert<T>(total);
          }
        }
      }
    });
  });
  return CUBLAS_STATUS_SUCCESS;
}
