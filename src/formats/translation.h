#pragma once

#include <functional>

#include "formats/signature.h"

/// Each of Paddle's ops is a function over Sampan's, like a composite. So it sees real lengths, and has a gradient.
/// While a plan is made it also sees the elements of shapes and constants; if it asks for others, it is run each time.
namespace sampan::formats {

class Call;

/// A row of the tables in src/formats/ops/. It returns the results in order, lists flattened, and may stop early.
struct Translation {
  /// For an op whose operands and attributes start with the arguments of one of Sampan's.
  Translation(const char* signature, const Op& op);
  Translation(const char* signature, Tensor (*body)(const Call&));
  Translation(const char* signature, Tensors (*body)(const Call&));

  const char* signature;
  std::function<Tensors(const Call&)> run;
};

/// Defining one makes its rows known.
struct Translations {
  Translations(std::initializer_list<Translation> rows);
};

struct KnownOp {
  Signature signature;
  std::function<Tensors(const Call&)> run;
};

/// Null if Sampan lacks it.
const KnownOp* find_op(std::string_view name);

/// An op with its attributes: what a node of a loaded graph runs.
struct BoundOp {
  BoundOp(const KnownOp& op, const Operation& operation, bool training);

  /// Takes the operands' tensors in order, and gives one for each of the results'.
  Tensors operator()(TensorSpan inputs) const;
  std::string_view name() const { return op->signature.name; }

  const KnownOp* op;
  std::vector<Attribute> attributes;
  /// The length of each list, and nothing for one tensor.
  std::vector<std::optional<size_t>> operands;
  std::vector<std::optional<size_t>> results;
  bool training;
  /// What folding has given a convolution or a product to add to each channel. Files have none.
  Tensor bias;
};

/// The arguments of an op, by their names in its signature. A number may be an attribute or an operand.
class Call {
 public:
  Call(const BoundOp& op, TensorSpan inputs) : op_(op), inputs_(inputs) {}

  const Tensor& operator[](std::string_view name) const;
  /// Throws unless it has this many axes.
  const Tensor& ranked(std::string_view name, int64_t rank) const;
  Tensor optional(std::string_view name) const;
  /// A list, or the items of a tensor array. Empty if it is absent.
  TensorSpan list(std::string_view name) const;

  Scalar number(std::string_view name) const;
  int64_t integer(std::string_view name) const { return number(name).as<int64_t>(); }
  double real(std::string_view name) const { return number(name).as<double>(); }
  bool flag(std::string_view name) const { return number(name).as<bool>(); }
  std::vector<Scalar> numbers(std::string_view name) const;
  Ints ints(std::string_view name) const;
  /// Throws unless there are this many.
  Ints ints(std::string_view name, size_t count) const;
  Reals reals(std::string_view name) const;
  const std::string& text(std::string_view name) const;
  /// Without `otherwise`, the file must give one.
  DType dtype(std::string_view name, std::optional<DType> otherwise = {}) const;

  bool training() const { return op_.training; }
  const Tensor& bias() const { return op_.bias; }
  /// Runs one of Sampan's ops on the first arguments.
  Tensors forward(const Op& op) const;

 private:
  std::optional<TensorSpan> find_operand(std::string_view name) const;
  const Attribute& attribute(std::string_view name) const;

  const BoundOp& op_;
  TensorSpan inputs_;
};

/// The length of an axis that a file names, and that may therefore not exist.
int64_t length_of(const Tensor& x, int64_t axis);
/// A constant. There is a number for each element, or one for all.
Tensor tensor_of(std::span<const Scalar> numbers, const Shape& shape, DType dtype);
/// The elements in row-major order.
std::vector<Scalar> numbers_of(const Tensor& x);

Tensor move_axis(const Tensor& x, int64_t from, int64_t to);
/// Between an image in a format such as NHWC and Sampan's order of axes.
Tensor channels_first(const Tensor& x, std::string_view format);
Tensor in_format(const Tensor& x, std::string_view format);

}  // namespace sampan::formats
