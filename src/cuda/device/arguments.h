#pragma once

#include <cstdint>

/// What the host and the kernels both know. Each `kName` is how a kernel's signature spells the type.
namespace sampan::cuda {

/// In every block.
inline constexpr int kThreads = 256;
inline constexpr int kWarp = 32;
inline constexpr int kMaxAxes = 6;
/// Room for what a fold has gathered so far.
inline constexpr int kStateBytes = 32;

/// The lengths that a kernel walks, innermost first.
struct Axes {
  static constexpr const char* kName = "Axes";
  int64_t rank;
  int64_t lengths[kMaxAxes];
};

/// A fold's first axes are folded, and the others kept.
struct Folding {
  static constexpr const char* kName = "Folding";
  static constexpr int kFolded = 2;
  Axes axes;
  int64_t results;
  int64_t length;
  /// How many results a block works on, and whether its neighbouring threads have different ones.
  int across;
  bool is_columns;
  /// If not 0, this launch only joins that many parts of each result, which the one before left.
  int64_t parts;
};

/// The lines along one axis of a row-major tensor.
struct Lines {
  static constexpr const char* kName = "Lines";
  int64_t count;
  int64_t length;
  int64_t stride;
};

/// Where a kernel reports a bad value: the first report leaves the number of its check, and that value.
struct Check {
  static constexpr const char* kName = "Check";
  unsigned long long* report;
  unsigned long long number;
};

/// A stream of random numbers. In a recording, `base` holds the key and the first number, which each replay sets.
struct Philox {
  static constexpr const char* kName = "Philox";
  uint64_t key;
  uint64_t number;
  const uint64_t* base;
};

/// The windows of a pool over depth, height and width.
struct Windows {
  static constexpr const char* kName = "Windows";
  struct Axis {
    int64_t length;
    int64_t count;
    int64_t size;
    int64_t stride;
    int64_t padding;
  };
  Axis axes[3];
  bool adaptive;
};

/// Several tensors' steps of an optimizer, or their norms. Each has the blocks from its `first_block` on.
struct Steps {
  static constexpr const char* kName = "Steps";
  /// They fill the 4 KB that any launch may take.
  static constexpr int kMax = 28;
  static constexpr int kBlock = 8 * kThreads;
  struct Step {
    void* param;
    void* gradient;
    void* state[5];
    int64_t count;
    int64_t first_block;
    double rate;
    double options[4];
    double grad_scale;
    double l2;
    double clipping;
  };
  int64_t count;
  Step steps[kMax];
};

}  // namespace sampan::cuda
