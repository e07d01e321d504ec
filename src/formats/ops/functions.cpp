// Functions of one number.

#include <cmath>
#include <numbers>

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

Tensor rounded(const Call& call) {
  const Tensor& x = call["x"];
  if (call.integer("decimals") == 0) return round(x);
  const double unit = std::pow(10.0, std::abs(call.real("decimals")));
  return to_dtype(call.integer("decimals") > 0 ? round(x * unit) / unit : round(x / unit) * unit, x.dtype());
}

Tensor logit(const Call& call) {
  const double eps = call.real("eps");
  const Tensor p = eps > 0 ? clip(call["x"], eps, 1 - eps) : call["x"];
  return log(p / (1 - p));
}

Tensor angle(const Call& call) {
  const Tensor& x = call["x"];
  return kComplex.has(x.dtype()) ? atan2(imag(x), real(x)) : cast(x < 0, x.dtype()) * std::numbers::pi;
}

const Translations kOps = {
    {"abs(x)", table::abs},
    {"sign(x)", table::sign},
    {"square(x)", table::square},
    {"reciprocal(x)", table::reciprocal},
    {"floor(x)", table::floor},
    {"ceil(x)", table::ceil},
    {"sqrt(x)", table::sqrt},
    {"rsqrt(x)", table::rsqrt},
    {"exp(x)", table::exp},
    {"expm1(x)", table::expm1},
    {"log(x)", table::log},
    {"log1p(x)", table::log1p},
    {"log2(x)", table::log2},
    {"log10(x)", table::log10},
    {"sin(x)", table::sin},
    {"cos(x)", table::cos},
    {"tan(x)", table::tan},
    {"asin(x)", table::asin},
    {"acos(x)", table::acos},
    {"atan(x)", table::atan},
    {"sinh(x)", table::sinh},
    {"cosh(x)", table::cosh},
    {"tanh(x)", table::tanh},
    {"asinh(x)", table::asinh},
    {"acosh(x)", table::acosh},
    {"atanh(x)", table::atanh},
    {"erf(x)", table::erf},
    {"erfinv(x)", table::erfinv},
    {"lgamma(x)", table::lgamma},
    {"conj(x)", table::conj},
    {"real(x)", table::real},
    {"imag(x)", table::imag},
    {"trunc(x)", table::trunc},
    {"i0(x)", table::i0},
    {"i0e(x)", table::i0e},
    {"i1(x)", table::i1},
    {"i1e(x)", table::i1e},
    {"isnan(x)", table::isnan},
    {"isinf(x)", table::isinf},
    {"isfinite(x)", table::isfinite},

    {"round(x; i32 decimals=0)", rounded},
    {"rint(x)", table::round},
    {"gammaln(x)", table::lgamma},
    {"digamma(x)", [](const Call& call) { return polygamma(call["x"], 0); }},
    {"polygamma(x; i32 n)", [](const Call& call) { return polygamma(call["x"], count_in(call, "n", 0)); }},
    {"logit(x; f64 eps=1e-6)", logit},
    {"angle(x)", angle},
    {"complex(real, imag)", table::make_complex},
    {"as_complex(x)",
     [](const Call& call) { return make_complex(select(call["x"], -1, 0), select(call["x"], -1, 1)); }},
    {"as_real(x)", [](const Call& call) { return stack(Tensors{real(call["x"]), imag(call["x"])}, -1); }},
};

/// Paddle 2 rounds a tie away from zero. The attribute came with Paddle 3.
void round_as_before(Upgrade& op) {
  if (op.old.attributes.contains("decimals")) return op.emit("round");
  const Variable whole = derive(op, "trunc", {op.input("X")});
  const Variable rest = derive(op, "subtract", {op.input("X"), whole});
  const Variable nearest = derive(op, "add", {whole, derive(op, "trunc", {derive(op, "add", {rest, rest})})});
  const Variable is_infinite = derive(op, "isinf", {whole}, {}, {}, DType::Bool);
  finish(op, derive(op, "where", {is_infinite, whole, nearest}, {}, {}, op.type_of(whole).spec.dtype));
}

const UpgradeRules kRules = {
    {"abs sign square reciprocal floor ceil trunc sqrt rsqrt exp expm1 log log1p log2 log10 erf erfinv lgamma digamma"},
    {"sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh logit angle conj real imag as_complex as_real"},
    {"i0 i0e i1 i1e polygamma", "(x) -> out"},
    {"isnan_v2", "isnan"},
    {"isinf_v2", "isinf"},
    {"isfinite_v2", "isfinite"},
    {"complex", "(X, Y)"},
    {"round", nullptr, round_as_before},
};

}  // namespace
}  // namespace sampan::formats
