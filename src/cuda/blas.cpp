// cuBLASLt's matrices are column-major, so it is asked for the transpose of the product: b^T a^T.

#include "cuda/blas.h"

#include <cublasLt.h>

#include <map>
#include <vector>

#include "cuda/copy.h"
#include "cuda/runtime.h"

namespace sampan::cuda {
namespace {

/// What NVIDIA advises for Hopper. An algorithm gets only what it asks for.
constexpr uint64_t kMaxWorkspace = 32 << 20;
/// Many of its kernels lay a batch along an axis of the grid, which ends at 65,535. This keeps each part aligned.
constexpr int64_t kMaxBatch = 65'280;
constexpr size_t kMaxRemembered = 4096;

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorKind::ResourceExhausted : ErrorKind::External, "{} failed: {}", call,
       cublasLtGetStatusString(status));
}

cublasLtHandle_t handle() {
  static auto& handles = *new std::map<int, cublasLtHandle_t>;
  cublasLtHandle_t& own = handles[gpu().place.index];
  if (own == nullptr) check(cublasLtCreate(&own), "cublasLtCreate");
  return own;
}

cudaDataType data_type(DType dtype) {
  constexpr std::array kTypes = {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
  return kTypes[static_cast<size_t>(dtype) - static_cast<size_t>(DType::Float16)];
}

/// A batch's transpose, as it lies in memory.
struct Stored {
  explicit Stored(const Tensor& x) : count(x.dim(0)), step(count > 1 ? x.strides()[0] : 0) {
    const auto lies_by = [&](int64_t outer, int64_t inner) {
      rows = x.dim(inner);
      columns = x.dim(outer);
      lead = columns > 1 ? x.strides()[outer] : rows;
      return (rows == 1 || x.strides()[inner] == 1) && lead >= rows;
    };
    is_turned = !lies_by(1, 2);
    is_valid = (!is_turned || lies_by(2, 1)) && step >= 0;
    // The heuristic must know how far every matrix of the batch is aligned.
    const auto bits = reinterpret_cast<uintptr_t>(x.data()) | step * x.item_size() | 16;
    alignment = bits & -bits;
  }

  int64_t count;
  int64_t step;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t lead = 0;
  uint32_t alignment;
  bool is_turned;
  bool is_valid;
};

class MatrixLayout {
 public:
  MatrixLayout(const Stored& x, DType dtype) {
    check(cublasLtMatrixLayoutInit(&layout_, data_type(dtype), x.rows, x.columns, x.lead), "cublasLtMatrixLayoutInit");
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(x.count));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, x.step);
  }
  cublasLtMatrixLayout_t get() { return &layout_; }

 private:
  void set(cublasLtMatrixLayoutAttribute_t which, auto value) {
    check(cublasLtMatrixLayoutSetAttribute(&layout_, which, &value, sizeof(value)), "cublasLtMatrixLayoutSetAttribute");
  }

  cublasLtMatrixLayoutOpaque_t layout_ = {};
};

class Product {
 public:
  Product(const Tensor& result, const Tensor& a, const Tensor& b, const Tensor& bias)
      : dtype_(result.dtype()),
        // Halves are added up in float32.
        scale_dtype_(kHalf.has(dtype_) ? DType::Float32 : dtype_),
        has_bias_(bias),
        stored_{Stored(b), Stored(a), Stored(result)},
        layouts_{{{stored_[0], dtype_}, {stored_[1], dtype_}, {stored_[2], dtype_}}} {
    cublasComputeType_t compute = real_dtype(dtype_) == DType::Float64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    if (dtype_ == DType::Float32 && settings().cublas_allow_tf32) compute = CUBLAS_COMPUTE_32F_FAST_TF32;
    check(cublasLtMatmulDescInit(&operation_, compute, data_type(scale_dtype_)), "cublasLtMatmulDescInit");
    set(CUBLASLT_MATMUL_DESC_TRANSA, int32_t{stored_[0].is_turned ? CUBLAS_OP_T : CUBLAS_OP_N});
    set(CUBLASLT_MATMUL_DESC_TRANSB, int32_t{stored_[1].is_turned ? CUBLAS_OP_T : CUBLAS_OP_N});
    if (bias) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t{CUBLASLT_EPILOGUE_BIAS});
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.data<void>());
    }
    key_ = {gpu().place.index, static_cast<int64_t>(dtype_), compute, bias ? 1 : 0};
    for (const Stored& x : stored_) {
      key_.insert(key_.end(), {x.count, x.step, x.rows, x.columns, x.lead, x.alignment, x.is_turned ? 1 : 0});
    }
  }

  bool run(void* result, const void* a, const void* b) {
    static auto& remembered = *new std::map<std::vector<int64_t>, Choice>;
    if (remembered.size() == kMaxRemembered) remembered.clear();
    auto found = remembered.find(key_);
    if (found == remembered.end()) found = remembered.emplace(key_, choose()).first;
    const Choice& choice = found->second;
    if (!choice) return false;
    alignas(16) std::complex<double> one;
    alignas(16) const std::complex<double> zero;
    Scalar(1).store(scale_dtype_, &one);
    const Tensor workspace = scratch({static_cast<int64_t>(choice->workspaceSize)}, DType::UInt8);
    const cublasStatus_t status = cublasLtMatmul(
        handle(), &operation_, &one, b, layouts_[0].get(), a, layouts_[1].get(), &zero, result, layouts_[2].get(),
        result, layouts_[2].get(), &choice->algo, workspace.data(), choice->workspaceSize, stream());
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
    check(status, "cublasLtMatmul");
    return true;
  }

 private:
  using Choice = std::optional<cublasLtMatmulHeuristicResult_t>;

  void set(cublasLtMatmulDescAttributes_t which, auto value) {
    check(cublasLtMatmulDescSetAttribute(&operation_, which, &value, sizeof(value)), "cublasLtMatmulDescSetAttribute");
  }

  Choice choose() {
    cublasLtMatmulPreferenceOpaque_t preference = {};
    check(cublasLtMatmulPreferenceInit(&preference), "cublasLtMatmulPreferenceInit");
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t which, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(&preference, which, &value, sizeof(value)),
            "cublasLtMatmulPreferenceSetAttribute");
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMaxWorkspace);
    // The parts of a sum that is split are not rounded to halves.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, stored_[0].alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, stored_[1].alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, stored_[2].alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, stored_[2].alignment);
    cublasLtMatmulHeuristicResult_t best = {};
    int count = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle(), &operation_, layouts_[0].get(), layouts_[1].get(), layouts_[2].get(),
                                       layouts_[2].get(), &preference, 1, &best, &count);
    // Some releases call an epilogue invalid for a matrix of one row or column.
    if (status == CUBLAS_STATUS_NOT_SUPPORTED || (status == CUBLAS_STATUS_INVALID_VALUE && has_bias_)) return {};
    check(status, "cublasLtMatmulAlgoGetHeuristic");
    return count > 0 && best.state == CUBLAS_STATUS_SUCCESS ? Choice(best) : std::nullopt;
  }

  DType dtype_;
  DType scale_dtype_;
  bool has_bias_;
  std::array<Stored, 3> stored_;
  std::array<MatrixLayout, 3> layouts_;
  cublasLtMatmulDescOpaque_t operation_ = {};
  std::vector<int64_t> key_;
};

}  // namespace

bool suits_blas(const Tensor& batch) {
  const Stored stored(batch);
  return stored.is_valid && stored.alignment >= batch.item_size();
}

bool gemm(const Tensor& result, const Tensor& a, const Tensor& b, const Tensor& bias) {
  // Epilogues are documented only for float32 and the halves.
  if (bias && !(kHalf | only(DType::Float32)).has(bias.dtype())) return false;
  for (int64_t first = 0; first < result.dim(0); first += kMaxBatch) {
    const auto part = [&](const Tensor& x) { return narrowed(x, 0, first, std::min(kMaxBatch, x.dim(0) - first)); };
    const Tensor products = part(result), left = part(a), right = part(b);
    if (!Product(products, left, right, bias).run(products.data(), left.data(), right.data())) return false;
  }
  return true;
}

}  // namespace sampan::cuda
