#pragma once

#include "formats/upgrade.h"
#include "ops/operators.h"
#include "ops/table.h"

/// What several families of ops have in common.
namespace sampan::formats {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// An argument that counts something. It is small enough to be multiplied by another.
int64_t count_in(const Call& call, std::string_view name, int64_t least = 1);
/// As `count_in`, for a list of `length` numbers.
Ints counts_in(const Call& call, std::string_view name, size_t length, int64_t least = 1);
/// The length of an axis that a loop goes over.
int64_t steps_along(const Tensor& x, int64_t axis);
/// The lengths of the axes after the batch and the channels.
Ints space_of(const Tensor& x);
Shape joined(Shape first, const Shape& second);

inline Tensor positions(int64_t count, DType dtype = DType::Int64) { return arange(0, count, 1, dtype); }
Tensor vector_of(const Reals& numbers, DType dtype);
/// A vector, shaped to broadcast along an axis of `like`.
Tensor along(const Tensor& vector, int64_t axis, const Tensor& like);
/// For each element of a matrix, the diagonal that it is on.
Tensor diagonal_numbers(int64_t rows, int64_t columns);
Tensor identity(int64_t rows, int64_t columns, DType dtype);
/// Zeroes what lies above a diagonal of each matrix, or what lies below it.
Tensor lower_triangle(const Tensor& x, int64_t diagonal = 0);
Tensor upper_triangle(const Tensor& x, int64_t diagonal = 0);
Tensor reversed(const Tensor& x, int64_t axis);
/// Where a vector is true.
inline Tensor positions_of(const Tensor& mask) { return select(nonzero(mask), 1, 0); }
inline Tensor pick(const Tensor& x, const Tensor& index, int64_t axis = 0) {
  return index_get(x, Tensors{index}, normalize_axis(axis, x.rank()));
}
/// How often each number below `count` occurs.
Tensor tally(const Tensor& labels, int64_t count);
inline Tensor equals(const Tensor& x, const Scalar& y) { return equal(x, constant_for(x, y)); }
inline Tensor at_least(const Tensor& x, const Scalar& y) { return maximum(x, constant_for(x, y)); }
/// Rounds a tie away from zero.
Tensor round_away(const Tensor& x);
inline Tensor unchanged(const Call& call) { return call["x"]; }

/// Emits a step of an old op that is decomposed. Its result has the type of its first operand, but for what is given.
Variable derive(Upgrade& op, std::string type, std::initializer_list<Variable> operands, Attributes attributes = {},
                std::optional<int64_t> rank = {}, std::optional<DType> dtype = {});
/// Ends a decomposition.
void finish(Upgrade& op, Variable result);
/// Emits an op that may give a scalar, which had the shape [1] before Paddle 2.5.
void emit_scalar(Upgrade& op, std::string_view recipe);
/// Drops the last axis of an input, where Paddle 1 kept a length of 1.
void drop_last_axis(Upgrade& op, std::string_view slot);
/// Finds "values", which Paddle 2 kept in an attribute for each dtype.
void gather_values(Upgrade& op);
/// Makes a number of an attribute that is a text, if that is not empty.
void parse_number(Upgrade& op, const std::string& text, const std::string& number);

}  // namespace sampan::formats
