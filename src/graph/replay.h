#pragma once

#include <list>

#include "graph/plan.h"

namespace sampan::graph {

/// Where a buffer of a plan lies during a run. The offset counts elements.
struct Region {
  std::shared_ptr<Storage> storage;
  int64_t offset = 0;
};
using Regions = std::vector<Region>;

/// Recordings of a plan on a GPU, each of which does all its steps in one launch.
///
/// A recording has fixed addresses. An input that stays put, such as a weight, is read where it lies, and one that
/// moves is copied in. Results that users may keep are copied out. The others are leased, and the recording is not
/// replayed until all are back. So what a forward plan saves stays put for the backward one.
class Replays {
 public:
  /// Null unless all the steps are kernels on one GPU. The plan must outlive it.
  static std::unique_ptr<Replays> of(const Plan& plan, size_t lasting);

  Replays(const Plan& plan, size_t lasting, Place place);
  Replays(const Replays&) = delete;
  Replays& operator=(const Replays&) = delete;
  ~Replays();

  /// Given the inputs' regions, fills in the results' and returns true; or leaves the run to the caller.
  bool run(Regions& regions, FunctionRef<void(Regions&)> steps);

 private:
  struct Input {
    BufferId buffer;
    DType dtype;
    /// The elements that steps use, counted from the offset of its region.
    int64_t first;
    int64_t last;
    int64_t read = 0;
    bool is_written = false;
    bool moves = false;
    int runs_to_settle = 0;
    const std::byte* last_seen = nullptr;

    /// As a column of a large matrix is to copy in.
    bool is_costly() const { return moves && last - first > 8 * read + 1024; }
    Tensor used_part(const Region& region) const;
  };
  struct Take;

  std::shared_ptr<Take> record(const Regions& regions, FunctionRef<void(Regions&)> steps);
  void hand_out(const std::shared_ptr<Take>& take, Regions& regions) const;
  static void drop_all();

  const Plan& plan_;
  size_t lasting_;
  Place place_;
  std::vector<Input> inputs_;
  /// The latest used is first.
  std::list<std::shared_ptr<Take>> takes_;
  bool has_run_ = false;
  bool can_record_ = true;
  int credit_;
};

}  // namespace sampan::graph
