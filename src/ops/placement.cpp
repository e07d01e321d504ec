#include "ops/placement.h"

#include "ops/api.h"

namespace sampan {

std::optional<Place> chosen_place(TensorSpan tensors) {
  for (const Tensor& x : tensors) {
    if (x && !x.place().is_loose) return x.place();
  }
  return std::nullopt;
}

Place bring_together(const Op& op, Tensors& inputs) {
  if (inputs.empty()) return default_place();
  const Place place = chosen_place(inputs).value_or(place_of_kernel(inputs, {}));
  for (size_t i = 0; i < inputs.size(); ++i) {
    Tensor& x = inputs[i];
    if (!x || x.place() == place) continue;
    const Param& param = op.params[op.param_of(i)];
    require(x.place().is_loose && !param.mutated,
            "its tensors must be in one place, but '{}' is on {} and another is on {}; move one with Tensor.to",
            param.name, x.place(), place);
    x = transfer(x, place.number());
  }
  return place;
}

Place place_of_kernel(TensorSpan inputs, TensorSpan outputs) {
  for (const TensorSpan tensors : {outputs, inputs}) {
    for (const Tensor& x : tensors) {
      if (x && !x.place().is_cpu()) return x.place();
    }
  }
  return {};
}

}  // namespace sampan
