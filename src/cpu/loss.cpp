// CTC (Graves et al., 2006) and the transducer (Graves, 2012). Both sum the probabilities of all paths through a
// lattice, and differ only in its edges.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/parallel.h"
#include "cpu/kernels.h"

namespace sampan::cpu {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();

/// A step from an earlier node. Its log-probability is the element `score`, or 0 if that is negative, and its
/// derivative is multiplied by `gain`.
struct Step {
  int64_t from = 0;
  int64_t score = -1;
  double gain = 1;
};

using Steps = SmallVector<Step, 3>;

/// Returns minus the log-probability of getting from node 0 to node `last`, and adds its derivative to `derivative`.
template <class T, class StepsInto>
double sum_paths(const T* scores, T* derivative, int64_t last, const StepsInto& steps_into) {
  const Tensor scratch = Tensor::empty({2, last + 1}, DType::Float64);
  auto* const reach = scratch.data<double>();
  const auto reach_by = [&](const Step& step) { return reach[step.from] + (step.score < 0 ? 0 : scores[step.score]); };

  reach[0] = 0;
  for (int64_t node = 1; node <= last; ++node) {
    const Steps steps = steps_into(node);
    double largest = std::numeric_limits<double>::lowest();
    for (const Step& step : steps) largest = std::max(largest, reach_by(step));
    double total = 0;
    for (const Step& step : steps) total += std::exp(reach_by(step) - largest);
    reach[node] = largest + std::log(total);
  }

  // The share of all paths that passes through each node flows back along the steps into it.
  double* const flow = reach + last + 1;
  std::fill_n(flow, last, 0.0);
  flow[last] = reach[last] == kNever ? 0 : 1;
  for (int64_t node = last; node > 0; --node) {
    if (flow[node] == 0) continue;
    for (const Step& step : steps_into(node)) {
      const double share = flow[node] * std::exp(reach_by(step) - reach[node]);
      flow[step.from] += share;
      if (step.score >= 0) derivative[step.score] -= static_cast<T>(share * step.gain);
    }
  }
  return 0 - reach[last];
}

using Labels = std::span<const int64_t>;

/// Checks the labels of each sequence, and stores `loss_of(scores, derivative, sequence, labels)`.
template <class LossOf>
void for_each_sequence(const Tensor& log_probs, const Tensor& labels, const Tensor& label_lengths, Tensor& loss,
                       Tensor& derivative, const LossOf& loss_of) {
  const int64_t width = labels.dim(1);
  const int64_t classes = log_probs.dim(-1);
  visit_dtype<kFloat - kHalf>(log_probs.dtype(), [&]<class T>() {
    std::fill_n(derivative.data<T>(), derivative.numel(), T(0));
    parallel_for(loss.numel(), 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t length = label_lengths.data<int64_t>()[i];
        require(length >= 0 && length <= width, "a label length is {}, and must be from 0 to {}", length, width);
        const Labels row(labels.data<int64_t>() + i * width, length);
        for (const int64_t label : row) {
          if (label < 0 || label >= classes) {
            fail(ErrorKind::OutOfRange, "label {} is out of range for {} classes", label, classes);
          }
        }
        loss.data<T>()[i] = static_cast<T>(loss_of(log_probs.data<T>(), derivative.data<T>(), i, row));
      }
    });
  });
}

int64_t input_length(const Tensor& lengths, int64_t sequence, int64_t least, int64_t most) {
  const int64_t length = lengths.data<int64_t>()[sequence];
  require(length >= least && length <= most, "an input length is {}, and must be from {} to {}", length, least, most);
  return length;
}

/// Equal neighbours need a blank between them.
int64_t shortest_alignment(Labels row) {
  int64_t length = std::ssize(row);
  for (size_t i = 1; i < row.size(); ++i) length += row[i] == row[i - 1] ? 1 : 0;
  return length;
}

}  // namespace

void ctc_loss(const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths, const Tensor& label_lengths,
              int64_t blank, bool per_step, Tensor& loss, Tensor& derivative) {
  const int64_t batch = log_probs.dim(1);
  const int64_t classes = log_probs.dim(2);
  const auto loss_of = [&](const auto* scores, auto* slopes, int64_t sequence, Labels row) {
    const int64_t time = input_length(input_lengths, sequence, 0, log_probs.dim(0));
    if (time == 0 || time < shortest_alignment(row)) return 0.0;
    const double gain = per_step ? 1 / static_cast<double>(time) : 1;
    // A node is a number of frames read, and a place among the labels with a blank on either side of each.
    const int64_t places = 2 * std::ssize(row) + 1;
    const int64_t last = (time + 1) * places;
    return sum_paths(scores, slopes, last, [&](int64_t node) -> Steps {
      if (node == last) return row.empty() ? Steps{{last - 1}} : Steps{{last - 1}, {last - 2}};
      const int64_t frame = node / places - 1;
      const int64_t place = node % places;
      if (frame < 0) return {};
      const int64_t label = place % 2 == 0 ? blank : row[place / 2];
      const int64_t score = (frame * batch + sequence) * classes + label;
      Steps steps{{node - places, score, gain}};
      if (place > 0) steps.push_back({node - places - 1, score, gain});
      if (place > 1 && label != blank && label != row[place / 2 - 1]) steps.push_back({node - places - 2, score, gain});
      return steps;
    });
  };
  for_each_sequence(log_probs, labels, label_lengths, loss, derivative, loss_of);
}

void rnnt_loss(const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths, const Tensor& label_lengths,
               int64_t blank, double fastemit, Tensor& loss, Tensor& derivative) {
  const int64_t frames = log_probs.dim(1);
  const int64_t room = log_probs.dim(2);
  const int64_t classes = log_probs.dim(3);
  const auto loss_of = [&](const auto* scores, auto* slopes, int64_t sequence, Labels row) {
    // A node is a frame and a number of labels emitted. A blank from the final such node ends every path.
    const int64_t places = std::ssize(row) + 1;
    const int64_t last = input_length(input_lengths, sequence, 1, frames) * places;
    require(places <= room, "{} labels need scores of length {} on axis 2, not {}", row.size(), places, room);
    const auto emit = [&](int64_t node, int64_t label, double gain) {
      return Step{node, ((sequence * frames + node / places) * room + node % places) * classes + label, gain};
    };
    return sum_paths(scores, slopes, last, [&](int64_t node) -> Steps {
      if (node == last) return {emit(last - 1, blank, 1)};
      Steps steps;
      if (node >= places) steps.push_back(emit(node - places, blank, 1));
      if (node % places > 0) steps.push_back(emit(node - 1, row[node % places - 1], 1 + fastemit));
      return steps;
    });
  };
  for_each_sequence(log_probs, labels, label_lengths, loss, derivative, loss_of);
}

}  // namespace sampan::cpu
