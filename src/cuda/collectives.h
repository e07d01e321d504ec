#pragma once

#include <string>

#include "core/tensor.h"

struct ncclComm;

namespace sampan::cuda {

int nccl_version();

/// NCCL's link between some ranks, each on a GPU of its own. Its calls are queued behind the device's kernels.
class Communicator {
 public:
  /// One rank makes this, and hands it to the others by another way.
  static std::string make_id();

  /// It waits for all `size` ranks.
  Communicator(const std::string& id, int rank, int size, int device);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  /// Replaces a row-major tensor of floats or complex numbers with its mean over the ranks.
  void average(const Tensor& x) const;

 private:
  ncclComm* own_ = nullptr;
  int device_;
};

}  // namespace sampan::cuda
