// The usual step of SGD, Momentum, Adam and AdamW, for a whole group at once. For anything unusual it declines, before
// any effect, and `Optimizer._step_group` goes through the parameters one by one, to the same result.

#include "cpu/optimizer.h"

#include <nanobind/stl/optional.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "autograd/history.h"
#include "bindings/bindings.h"
#include "core/function_ref.h"
#include "cpu/channels_last.h"
#include "cpu/footprint.h"
#include "ops/profile.h"
#include "ops/recorder.h"

namespace sampan::python {
namespace {

constexpr std::array kRuleNames = {"sgd_", "momentum_", "adam_"};

/// Never released, and made once: a step looks each up for each parameter.
struct {
  nb::handle optimize_attr, learning_rate, regularizer, coeff, need_clip;
} names;

nb::handle entry(nb::handle dict, nb::handle key) {
  return dict.is_valid() && PyDict_CheckExact(dict.ptr()) ? PyDict_GetItem(dict.ptr(), key.ptr()) : nullptr;
}

bool read(nb::handle given, double& number) {
  const auto scalar = given.is_valid() ? try_number(given) : std::nullopt;
  if (!scalar || kComplex.has(scalar->dtype())) return false;
  number = scalar->as<double>();
  return true;
}

/// What `sampan.optimizer.optimizer._Fused` says of an optimizer.
struct Fused {
  explicit Fused(const nb::tuple& given) : keys(given[1]), adjust(given[4]) {
    const auto is_named = [&](const char* name) { return PyUnicode_CompareWithASCIIString(given[0].ptr(), name) == 0; };
    const size_t rule = std::ranges::find_if(kRuleNames, is_named) - kRuleNames.begin();
    const nb::tuple options(given[2]);
    require(rule < kRuleNames.size() && keys.size() == std::array<size_t, 3>{0, 1, 5}[rule] && options.size() <= 4,
            "no update takes such arguments");
    common.rule = static_cast<Update::Rule>(rule);
    is_usual = read(given[3], common.grad_scale);
    for (size_t i = 0; i < options.size(); ++i) is_usual &= read(options[i], common.options[i]);
  }

  nb::tuple keys;
  nb::object adjust;
  Update common = {};
  bool is_usual;
};

/// Fills in the state, whose third tensor is optional, and whose last two are single numbers.
bool read_state(nb::handle state, const nb::tuple& keys, Update& update) {
  for (size_t i = 0; i < keys.size(); ++i) {
    if (i == 2 && keys[i].is_none()) continue;
    const nb::handle found = entry(state, keys[i]);
    const Tensor* x = found.is_valid() ? try_tensor(found) : nullptr;
    if (x == nullptr || (i < 3 ? x->shape() != update.param.shape() : x->numel() != 1)) return false;
    update.state[i] = *x;
  }
  return state.is_valid();
}

/// Takes in the parameter's own share of the rate, and its regularizer or else the shared one.
bool read_options(nb::handle param, nb::handle shared, nb::handle l2_class, Update& update) {
  if (const nb::object options = nb::getattr(param, names.optimize_attr, nb::none()); !options.is_none()) {
    double share = 1;
    if (!read(entry(options, names.learning_rate), share)) return false;
    update.rate *= share;
  }
  const nb::object own = nb::getattr(param, names.regularizer, nb::none());
  const nb::handle regularizer = own.is_none() ? shared : nb::handle(own);
  return regularizer.is_none() ||
         (regularizer.type().is(l2_class) && read(nb::getattr(regularizer, names.coeff), update.l2));
}

void for_each_tensor(const Update& update, FunctionRef<void(const Tensor&)> visit) {
  visit(update.param);
  visit(update.gradient);
  for (const Tensor& x : update.state) {
    if (x) visit(x);
  }
}

/// Whether the kernels can take the tensors as they are, in any order.
bool are_plain(std::span<const Update> updates) {
  bool plain = true;
  SmallVector<const Storage*, 64> storages;
  for (const Update& update : updates) {
    const DType dtype = update.param.dtype();
    plain &= (kFloat - kHalf).has(dtype) && update.gradient.shape() == update.param.shape();
    for_each_tensor(update, [&](const Tensor& x) {
      plain &= x.place() == updates[0].param.place() && x.dtype() == dtype && x.is_contiguous() &&
               !x.storage()->is_symbolic() && !x.storage()->is_shared_out();
      if (plain) cpu::make_plain(x);
      storages.push_back(x.storage().get());
    });
  }
  std::ranges::sort(storages);
  return plain && std::ranges::adjacent_find(storages) == storages.end();
}

void clip(std::span<Update> updates, std::span<const size_t> chosen, double limit) {
  Tensors gradients;
  for (const size_t i : chosen) gradients.push_back(updates[i].gradient);
  const profile::Timer timer("squared_l2_norm", {});
  const bool on_cpu = gradients.empty() || gradients[0].place().is_cpu();
  const double norm = std::sqrt(on_cpu ? cpu::squared_norm(gradients) : accelerator->squared_norm(gradients));
  if (norm <= std::max(limit, 0.0)) return;
  for (const size_t i : chosen) {
    updates[i].clipping = limit / norm;
    updates[i].grad_scale *= limit / norm;
  }
}

bool step(const nb::tuple& description, nb::handle params, nb::handle grads, nb::handle states, double rate,
          nb::handle regularizer, nb::handle l2_class, std::optional<double> clip_norm) {
  const GradMode unrecorded(false);
  Fused fused(description);
  if (!fused.is_usual) return false;
  fused.common.rate = rate;
  const nb::tuple all(params);
  std::vector<Update> updates;
  updates.reserve(all.size());
  SmallVector<size_t, 16> clipped;
  for (size_t i = 0; i < all.size(); ++i) {
    const nb::handle param = all[i];
    const Tensor* x = try_tensor(param);
    if (x == nullptr) return false;
    if (!x->requires_grad()) continue;
    const nb::object given = grads.is_none() ? nb::none() : nb::object(grads[i]);
    if (!grads.is_none() && try_tensor(given) == nullptr) return false;
    Tensor gradient = grads.is_none() ? autograd::grad_of(*x) : *try_tensor(given);
    if (!gradient) continue;
    Update& update = updates.emplace_back(fused.common);
    update.param = *x;
    update.gradient = std::move(gradient);
    if (!read_state(entry(states, param), fused.keys, update) || !read_options(param, regularizer, l2_class, update)) {
      return false;
    }
    if (clip_norm && nb::bool_(nb::getattr(param, names.need_clip, Py_True))) clipped.push_back(updates.size() - 1);
    if (fused.adjust.is_none()) continue;
    const nb::tuple adjusted(call_python(fused.adjust, nb::make_tuple(param, update.rate)));
    if (adjusted.size() != 2 || !read(adjusted[0], update.rate) || !read(adjusted[1], update.options[3])) return false;
  }
  if (!are_plain(updates)) return false;

  if (clip_norm) clip(updates, clipped, *clip_norm);
  const profile::Timer timer(kRuleNames[static_cast<size_t>(fused.common.rule)], {});
  updates.empty() || updates[0].param.place().is_cpu() ? cpu::apply(updates) : accelerator->apply(updates);
  for (const Update& update : updates) {
    for_each_tensor(update, [&](const Tensor& x) {
      if (!x.is(update.gradient)) x.storage()->bump_epoch();
    });
  }
  return true;
}

void clear_grads(nb::handle params, bool set_to_zero) {
  for (const nb::handle param : params) {
    const Tensor& x = nb::cast<const Tensor&>(param);
    const Edge& edge = x.history().edge;
    if (!x.requires_grad() || !edge.node) continue;
    autograd::Observers* kept = edge.node->is_leaf() ? edge.node->outputs()[edge.output].observers.get() : nullptr;
    if (set_to_zero && kept != nullptr && kept->grad && kept->grad.is_exclusive()) {
      cpu::recycle(std::exchange(kept->grad, {}), x);
      kept->cleared = true;
    } else {
      autograd::clear_grad(x, set_to_zero);
    }
  }
}

}  // namespace

void bind_optimizer(nb::module_& module) {
  const auto name = PyUnicode_InternFromString;
  names = {name("optimize_attr"), name("learning_rate"), name("regularizer"), name("_coeff"), name("need_clip")};
  module.def("step", step, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg().none());
  module.def("clear_grads", clear_grads);
  module.def("has_footprint", [](const Tensor& x) { return cpu::footprint_of(x) != nullptr; });
}

}  // namespace sampan::python
