#include "ops/autocast.h"

#include <algorithm>

#include "ops/operators.h"

namespace sampan {
namespace {

thread_local std::shared_ptr<const Autocast> current;

bool is_castable(const Tensor& x) {
  if (!x || !(kHalf | only(DType::Float32)).has(x.dtype())) return false;
  return !(x.place().is_loose && x.place().is_cpu() ? default_place() : x.place()).is_cpu();
}

/// Whether there are both halves and float32. A 0-D float32 yields to an op's own promotion.
bool is_mixed(const Op& op, TensorSpan inputs) {
  const auto has = [&](DTypeSet dtypes) {
    return std::ranges::any_of(inputs, [&](const Tensor& x) {
      return is_castable(x) && dtypes.has(x.dtype()) && (x.rank() > 0 || !op.has(kPromote));
    });
  };
  return has(kHalf) && has(only(DType::Float32));
}

}  // namespace

std::shared_ptr<const Autocast> set_autocast(std::shared_ptr<const Autocast> rules) {
  return std::exchange(current, std::move(rules));
}

void Autocasting::apply(const Op& op, Tensors& inputs) const {
  const auto found = suspended_->listed.find(&op);
  const bool is_listed = found != suspended_->listed.end();
  // A composite leaves it to its parts, unless it joins a list, whose dtypes it checks first.
  const bool decides = op.is_primitive() || op.params[0].kind == Kind::TensorList;
  if (op.result == Result::None || !(is_listed || (decides && is_mixed(op, inputs)))) return;
  for (Tensor& x : inputs) {
    if (is_castable(x)) x = to_dtype(x, is_listed ? found->second : suspended_->mixed);
  }
}

}  // namespace sampan
