#include <algorithm>

#include "ops/rules.h"

namespace sampan::rules {
namespace {

/// The shape of `x`, with other lengths in place of its last two.
Shape batch_with(const Tensor& x, std::initializer_list<int64_t> lengths) {
  Shape shape(x.shape().begin(), x.shape().end() - 2);
  shape.append(lengths.begin(), lengths.end());
  return shape;
}

int64_t shorter_side(const Tensor& x) {
  require(x.rank() >= 2, "needs matrices, but got shape {}", x.shape());
  static_assert(kUnknown < 0);
  return std::min(x.dim(-2), x.dim(-1));
}

}  // namespace

Spec solve(const Tensor& x, const Tensor& y) {
  cofactor(x);
  require_same_dtype(x, y);
  require(y.rank() >= 2 && compatible(x.dim(-1), y.dim(-2)),
          "the right side of shape {} must be matrices with as many rows as those of shape {}", y.shape(), x.shape());
  return {broadcast_shapes(batch_with(x, {1, 1}), y.shape()), x.dtype()};
}

Specs lu(const Tensor& x) {
  const int64_t k = shorter_side(x);
  return {x.spec(), {batch_with(x, {k}), DType::Int32}};
}

Spec pivoted_rows(const Tensor& pivots, int64_t& rows) {
  require(pivots.rank() > 0 && rows >= std::max<int64_t>(pivots.dim(-1), 0), "pivots of shape {} do not suit {} rows",
          pivots.shape(), rows);
  Spec result{pivots.shape(), DType::Int64};
  result.shape.back() = rows;
  return result;
}

Specs qr(const Tensor& x) {
  const int64_t k = shorter_side(x);
  return {{batch_with(x, {x.dim(-2), k}), x.dtype()}, {batch_with(x, {k, x.dim(-1)}), x.dtype()}};
}

Specs svd(const Tensor& x) {
  const Specs sides = qr(x);
  return {sides[0], {batch_with(x, {shorter_side(x)}), real_dtype(x.dtype())}, sides[1]};
}

Specs eigh(const Tensor& x) {
  const Spec vectors = cofactor(x);
  return {{batch_with(x, {x.dim(-1)}), real_dtype(x.dtype())}, vectors};
}

Specs eig(const Tensor& x) {
  Specs specs = eigh(x);
  for (Spec& spec : specs) spec.dtype = complex_dtype(x.dtype());
  return specs;
}

}  // namespace sampan::rules
