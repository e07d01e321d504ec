// Random numbers.

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

Tensor exponential(const Tensor& like) { return -log1p(-uniform(like.shape(), like.dtype(), 0, 1)); }

Tensor truncated_normal(const Call& call) {
  return truncated_gaussian(call.ints("shape"), call.dtype("dtype"), call.real("mean"), call.real("std"),
                            call.real("a"), call.real("b"), call.integer("seed"));
}

Tensor gumbel_softmax(const Call& call) {
  const Tensor& x = call["x"];
  const int64_t axis = call.integer("axis");
  const Tensor soft = softmax((x - log(at_least(exponential(x), 1e-30))) / call.real("temperature"), axis);
  if (!call.flag("hard")) return soft;
  const Tensor hard = equal(along(positions(length_of(x, axis)), axis, x), argmax(soft, axis, true));
  return cast(hard, x.dtype()) + (soft - soft.detach());
}

const Translations kOps = {
    {"uniform(shape, min, max; dtype dtype, i32 seed=0, place place)",
     [](const Call& call) {
       return uniform(call.ints("shape"), call.dtype("dtype"), call.real("min"), call.real("max"),
                      call.integer("seed"));
     }},
    {"gaussian(shape; f32 mean=0, f32 std=1, i32 seed=0, dtype dtype, place place)",
     [](const Call& call) {
       return gaussian(call.ints("shape"), call.dtype("dtype"), call.real("mean"), call.real("std"),
                       call.integer("seed"));
     }},
    {"truncated_gaussian_random(; i32[] shape, f32 mean=0, f32 std=1, i32 seed=0, f32 a=-2, f32 b=2, dtype dtype, "
     "place place)",
     truncated_normal},
    {"randint(shape; i32 low, i32 high, dtype dtype=int64, place place)",
     [](const Call& call) {
       return randint(call.ints("shape"), call.dtype("dtype"), call.integer("low"), call.integer("high"));
     }},
    {"randperm(; i32 n, dtype dtype=int64, place place)", table::randperm},
    {"bernoulli(x)", table::bernoulli},
    {"binomial(count, prob)",
     [](const Call& call) {
       return binomial(to_dtype(call["count"], DType::Float64), to_dtype(call["prob"], DType::Float64));
     }},
    {"poisson(x)", table::poisson},
    {"standard_gamma(x)", table::standard_gamma},
    {"multinomial(x, num_samples; bool replacement=false)", table::multinomial},
    {"exponential_(x!; f32 lam)", [](const Call& call) { return exponential(call["x"]) / call.real("lam"); }},
    {"gumbel_softmax(x; f32 temperature=1, bool hard=false, i32 axis=-1)", gumbel_softmax},
};

const UpgradeRules kRules = {
    {"randperm bernoulli poisson multinomial gumbel_softmax"},
    {"uniform_random", "uniform(ShapeTensor|ShapeTensorList|shape)", [](Upgrade& op) { op.expect("diag_num", 0); }},
    {"gaussian_random", "gaussian(ShapeTensor|ShapeTensorList|shape)"},
    {"randint", "(ShapeTensor|ShapeTensorList|shape)"},
};

}  // namespace
}  // namespace sampan::formats
