#pragma once

#include <vector>

#include "core/tensor.h"

namespace sampan::cpu {

/// Where a matrix that began as zeros has been written since. An embedding's gradient is an ordinary dense tensor, but
/// with this note beside it a step need only visit the rows that were looked up. Any other write outdates the note.
struct Footprint final : Storage::Cache {
  /// The elements are taken in the blocks in which reductions add them up.
  static constexpr int64_t kBlock = 2048;
  /// Extents are whole rounds of the widest vector loop, so the rest of a block can be skipped without changing a bit.
  static constexpr int64_t kRound = 64;

  /// A part of a block, outside which it is zero. It may reach past the end of the matrix.
  struct Extent {
    int16_t begin = kBlock;
    int16_t end = 0;
  };

  explicit Footprint(const Tensor& zeros);
  void add(int64_t begin, int64_t end);

  std::vector<Extent> extents;
  DType dtype;
  uint64_t epoch;
};

/// The note on `x`, if exactly this many writes have been counted since it was last right.
Footprint* footprint_of(const Tensor& x, uint64_t writes = 0);

/// Calls `body(begin, end)` for the part of each block of `x` that is in the footprint, or for all of it without one.
template <class Body>
void for_each_extent(const Tensor& x, const Footprint* footprint, const Body& body) {
  for (int64_t start = 0; start < x.numel(); start += Footprint::kBlock) {
    const auto [begin, end] =
        footprint != nullptr ? footprint->extents[start / Footprint::kBlock] : Footprint::Extent{0, Footprint::kBlock};
    if (begin < end) body(start + begin, std::min(start + end, x.numel()));
  }
}

/// Whether `x` is a large enough matrix of floats, alone in its memory.
bool merits_footprint(const Tensor& x);
/// Fills such a matrix with zeros, and starts its note.
void start_footprint(const Tensor& x);

/// If `x`, which nobody will read again, has a note, wipes it and keeps its memory for the next matrix of zeros. One
/// is kept for each `owner`, and is given up once that has gone.
void recycle(const Tensor& x, const Tensor& owner);
void drop_recycled();

}  // namespace sampan::cpu
