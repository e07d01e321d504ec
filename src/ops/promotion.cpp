#include "ops/promotion.h"

namespace sampan {
namespace {

int kind_of(DType dtype) {
  if (kInexact.has(dtype)) return kComplex.has(dtype) ? 3 : 2;
  return kInt.has(dtype) ? 1 : 0;
}

}  // namespace

DType common_dtype(const Tensor& x, const Tensor& y) {
  const DType a = x.dtype();
  const DType b = y.dtype();
  if (a == b) return a;
  if (x.rank() == 0 && y.rank() == 0) return promote(a, b);
  if (x.rank() == 0 || y.rank() == 0) {
    const auto [array, number] = x.rank() == 0 ? std::pair(b, a) : std::pair(a, b);
    return kind_of(array) == kind_of(number) ? array : promote(a, b);
  }
  if (!kComplex.has(a) && !kComplex.has(b) && !(kFloat.has(a) && kFloat.has(b))) {
    fail(ErrorKind::InvalidType, "{} and {} are not promoted to a common dtype; cast one of them", a, b);
  }
  return promote(a, b);
}

DType common_dtype(DType tensor, DType number) {
  return kind_of(tensor) >= kind_of(number) ? tensor : promote(tensor, number);
}

}  // namespace sampan
