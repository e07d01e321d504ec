#include "graph/probe.h"

#include <algorithm>
#include <array>
#include <set>

#include "ops/dispatch.h"
#include "ops/interception.h"

namespace sampan::graph {
namespace {

/// In each trial, the i-th number is `first + step * i`.
struct Trial {
  int64_t first;
  int64_t step;
};
constexpr int64_t kFar = 1 << 24;
constexpr auto kTrials = std::to_array<Trial>(
    {{1, 0}, {2, 0}, {0, 1}, {1, 1}, {3, 2}, {8, 0}, {-1, 0}, {kFar, kFar}, {kFar, -kFar / 2}, {-kFar, 0}});

class Prober final : public Launcher {
 public:
  Prober(const Op& op, const Args& args, std::span<const Late<Tensor>> late) : op_(op), args_(args), late_(late) {}

  Specs run() {
    const Intercepting dry({.launcher = this});
    // If the lengths allow only one trial or none, see what follows from the ranks alone.
    if (try_all(false) < 2) try_all(true);
    if (!joined_) std::rethrow_exception(error_);
    return *joined_;
  }

 private:
  Tensors compute(const Op& /*op*/, const Args& /*args*/, const Specs& specs) override {
    Tensors outputs;
    for (const Spec& spec : specs) outputs.push_back(Tensor::symbolic(spec));
    return outputs;
  }
  void update(const Op& /*op*/, const Args& /*args*/) override {}

  /// Returns how many different sets of numbers the op took.
  size_t try_all(bool blurred) {
    std::set<std::pair<int64_t, int64_t>> passed;
    for (const Trial& trial : kTrials) {
      Args args = arguments(trial, blurred);
      Tensors results;
      try {
        results = call(op_, args);
      } catch (const Error&) {
        if (!error_) error_ = std::current_exception();
        continue;
      }
      merge(results);
      // To several ops, -1 means "work it out", which tells nothing of other numbers.
      if (trial.first >= 0) passed.emplace(trial.first, late_.size() > 1 ? trial.step : 0);
    }
    return passed.size();
  }

  Args arguments(const Trial& trial, bool blurred) const {
    Args args{.attrs = args_.attrs};
    for (const Tensor& x : args_.inputs) {
      args.inputs.push_back(x ? Tensor::symbolic({blurred ? Shape(x.rank(), kUnknown) : x.shape(), x.dtype()}) : x);
    }
    int64_t number = trial.first;
    for (const Late<Tensor>& late : late_) {
      const bool whole = !kInexact.has(late.source.dtype());
      set_attr(args.attrs[late.attr], late.item, whole ? Scalar(number) : Scalar(static_cast<double>(number)));
      number += trial.step;
    }
    return args;
  }

  void merge(TensorSpan results) {
    if (!joined_) {
      joined_.emplace();
      for (const Tensor& result : results) joined_->push_back(result.spec());
    }
    const auto alike = [](const Spec& spec, const Tensor& x) { return std::ssize(spec.shape) == x.rank(); };
    require(std::ranges::equal(*joined_, results, alike),
            "{}: the rank or the number of its results depends on a value that is known only when the graph runs",
            op_.name);
    for (size_t i = 0; i < results.size(); ++i) {
      Shape& shape = (*joined_)[i].shape;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] != results[i].shape()[axis]) shape[axis] = kUnknown;
      }
    }
  }

  const Op& op_;
  const Args& args_;
  std::span<const Late<Tensor>> late_;
  std::optional<Specs> joined_;
  std::exception_ptr error_;
};

}  // namespace

Specs probe(const Op& op, const Args& args, std::span<const Late<Tensor>> late) { return Prober(op, args, late).run(); }

}  // namespace sampan::graph
