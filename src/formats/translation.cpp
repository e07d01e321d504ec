#include "formats/translation.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "graph/builtins.h"
#include "ops/dispatch.h"
#include "ops/interception.h"
#include "ops/operators.h"

namespace sampan::formats {
namespace {

std::vector<Translation>& all_rows() {
  static std::vector<Translation> rows;
  return rows;
}

std::optional<size_t> length_if_list(const Slot& slot) {
  return slot.is_list ? std::optional(slot.variables.size()) : std::nullopt;
}

size_t count_tensors(std::span<const std::optional<size_t>> slots) {
  size_t count = 0;
  for (const auto& length : slots) count += length.value_or(1);
  return count;
}

bool is_channels_last(const Tensor& x, std::string_view format) {
  return x.rank() > 2 && format.size() > 2 && format.ends_with('C');
}

}  // namespace

Translation::Translation(const char* signature, const Op& op)
    : signature(signature), run([&op](const Call& call) { return call.forward(op); }) {}

Translation::Translation(const char* signature, Tensor (*body)(const Call&))
    : signature(signature), run([body](const Call& call) { return Tensors{body(call)}; }) {}

Translation::Translation(const char* signature, Tensors (*body)(const Call&)) : signature(signature), run(body) {}

Translations::Translations(std::initializer_list<Translation> rows) { all_rows().insert(all_rows().end(), rows); }

const KnownOp* find_op(std::string_view name) {
  static const auto known = [] {
    std::unordered_map<std::string_view, KnownOp> ops;
    for (const Translation& row : all_rows()) {
      const Signature signature(row.signature);
      if (!ops.emplace(signature.name, KnownOp{signature, row.run}).second) {
        fail(ErrorKind::Fatal, "{} is translated twice", signature.name);
      }
    }
    return ops;
  }();
  const auto found = known.find(name);
  return found == known.end() ? nullptr : &found->second;
}

BoundOp::BoundOp(const KnownOp& op, const Operation& operation, bool training)
    : op(&op), attributes(op.signature.settle(operation.attributes)), training(training) {
  const Signature& signature = op.signature;
  require(operation.operands.size() == signature.operands.size(), "an op {} has {} operands, and must have {}", name(),
          operation.operands.size(), signature.operands.size());
  for (size_t i = 0; i < signature.operands.size(); ++i) {
    const Slot& slot = operation.operands[i];
    require(slot.is_list || !slot.variables.empty() || signature.operands[i].is_optional,
            "an op {} lacks the operand {}", name(), signature.operands[i].name);
  }
  std::ranges::transform(operation.operands, std::back_inserter(operands), length_if_list);
  std::ranges::transform(operation.results, std::back_inserter(results), length_if_list);
}

Tensors BoundOp::operator()(TensorSpan inputs) const {
  Tensors outputs = op->run(Call(*this, inputs));
  // Older files declare fewer of the results that only training needs.
  const size_t count = count_tensors(results);
  require(outputs.size() <= count || results.size() < op->signature.results.size(),
          "it has {} results, and the file declares {}", outputs.size(), count);
  outputs.resize(count);
  return outputs;
}

std::optional<TensorSpan> Call::find_operand(std::string_view name) const {
  size_t first = 0;
  for (size_t i = 0; i < op_.operands.size(); first += op_.operands[i++].value_or(1)) {
    if (op_.op->signature.operands[i].name != name) continue;
    const bool is_absent = !op_.operands[i] && !inputs_[first];
    const TensorSpan tensors = inputs_.subspan(first, is_absent ? 0 : op_.operands[i].value_or(1));
    require(std::ranges::all_of(tensors, &Tensor::operator bool), "an item of the operand {} has no value", name);
    return tensors;
  }
  return std::nullopt;
}

const Attribute& Call::attribute(std::string_view name) const {
  const auto& settings = op_.op->signature.settings;
  const auto found = std::ranges::find(settings, name, &Signature::Setting::name);
  if (found == settings.end()) fail(ErrorKind::Fatal, "{} has no argument called {}", op_.name(), name);
  return op_.attributes[found - settings.begin()];
}

const Tensor& Call::operator[](std::string_view name) const {
  const TensorSpan tensors = find_operand(name).value();
  require(tensors.size() == 1, "the operand {} must be one tensor, and is {}", name, tensors.size());
  return tensors[0];
}

const Tensor& Call::ranked(std::string_view name, int64_t rank) const {
  const Tensor& x = (*this)[name];
  require(x.rank() == rank, "the operand {} must have {} axes, and has shape {}", name, rank, x.shape());
  return x;
}

Tensor Call::optional(std::string_view name) const {
  return find_operand(name).value().empty() ? Tensor() : (*this)[name];
}

TensorSpan Call::list(std::string_view name) const {
  const TensorSpan tensors = find_operand(name).value();
  return tensors.size() == 1 ? graph::items_of(tensors[0]).value_or(tensors) : tensors;
}

std::vector<Scalar> Call::numbers(std::string_view name) const {
  std::vector<Scalar> all;
  if (find_operand(name)) {
    for (const Tensor& x : list(name)) std::ranges::copy(numbers_of(x), std::back_inserter(all));
    return all;
  }
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::is_arithmetic_v<T>) all.emplace_back(value);
        if constexpr (std::is_same_v<T, Ints> || std::is_same_v<T, Reals>) all.assign(value.begin(), value.end());
      },
      attribute(name));
  return all;
}

Scalar Call::number(std::string_view name) const {
  const std::vector<Scalar> all = numbers(name);
  require(all.size() == 1, "{} must be one number, and is {}", name, all.size());
  return all[0];
}

Ints Call::ints(std::string_view name) const {
  Ints values;
  for (const Scalar& number : numbers(name)) values.push_back(number.as<int64_t>());
  return values;
}

Ints Call::ints(std::string_view name, size_t count) const {
  Ints values = ints(name);
  require(values.size() == count, "{} must be {} numbers, not {}", name, count, values);
  return values;
}

Reals Call::reals(std::string_view name) const {
  Reals values;
  for (const Scalar& number : numbers(name)) values.push_back(number.as<double>());
  return values;
}

const std::string& Call::text(std::string_view name) const { return std::get<std::string>(attribute(name)); }

DType Call::dtype(std::string_view name, std::optional<DType> otherwise) const {
  if (const auto* given = std::get_if<DType>(&attribute(name))) return *given;
  require(otherwise.has_value(), "{} is not given", name);
  return *otherwise;
}

Tensors Call::forward(const Op& op) const {
  const Signature& signature = op_.op->signature;
  const size_t operands = signature.operands.size();
  Args args;
  for (size_t i = 0; i < op.params.size(); ++i) {
    const std::string_view name = i < operands ? signature.operands[i].name : signature.settings.at(i - operands).name;
    switch (op.params[i].kind) {
      case Kind::Tensor: args.inputs.push_back((*this)[name]); break;
      case Kind::OptionalTensor: args.inputs.push_back(optional(name)); break;
      case Kind::TensorList: args.inputs.append(list(name).begin(), list(name).end()); break;
      case Kind::Bool: args.attrs.push_back(flag(name)); break;
      case Kind::Int: args.attrs.push_back(integer(name)); break;
      case Kind::Ints: args.attrs.push_back(ints(name)); break;
      case Kind::Float: args.attrs.push_back(real(name)); break;
      case Kind::Scalar: args.attrs.push_back(number(name)); break;
      case Kind::DType: args.attrs.push_back(dtype(name)); break;
      case Kind::String: args.attrs.push_back(text(name)); break;
    }
  }
  return call(op, args);
}

int64_t length_of(const Tensor& x, int64_t axis) {
  require(axis >= -x.rank() && axis < x.rank(), "shape {} has no axis {}", x.shape(), axis);
  return x.dim(axis);
}

Tensor tensor_of(std::span<const Scalar> numbers, const Shape& shape, DType dtype) {
  if (numbers.size() == 1) return full(shape, numbers[0], dtype);
  const Tensor flat = Tensor::empty({std::ssize(numbers)}, dtype);
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i].store(dtype, flat.data() + i * flat.item_size());
  return reshape(flat, shape);
}

std::vector<Scalar> numbers_of(const Tensor& x) {
  x.require_elements();
  // A view that repeats its elements could be of any size.
  const int64_t limit = std::max<int64_t>(static_cast<int64_t>(x.storage()->bytes()), 1 << 16);
  require(x.numel() <= std::min(limit, kMaxListLength), "a tensor of shape {} is too large to be a list of numbers",
          x.shape());
  const Intercepting nothing;
  const bool is_plain = x.is_contiguous() && !x.storage()->arrangement();
  const Tensor plain = to_place(is_plain ? x.detach() : assign(flatten(x.detach())), Place::cpu());
  std::vector<Scalar> numbers;
  for (int64_t i = 0; i < x.numel(); ++i) numbers.push_back(Scalar::load(x.dtype(), plain.data() + i * x.item_size()));
  return numbers;
}

Tensor move_axis(const Tensor& x, int64_t from, int64_t to) {
  if (x.rank() == 0) return x;
  Ints order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(normalize_axis(from, x.rank()));
  order.insert(normalize_axis(to, x.rank()), normalize_axis(from, x.rank()));
  return transpose(x, order);
}

Tensor channels_first(const Tensor& x, std::string_view format) {
  return is_channels_last(x, format) ? move_axis(x, x.rank() - 1, 1) : x;
}

Tensor in_format(const Tensor& x, std::string_view format) {
  return is_channels_last(x, format) ? move_axis(x, 1, x.rank() - 1) : x;
}

}  // namespace sampan::formats
