#include "cuda/collectives.h"

#include <nccl.h>

#include <chrono>
#include <cstring>
#include <thread>

#include "cuda/runtime.h"

namespace sampan::cuda {
namespace {

void check(ncclResult_t status, const char* call) {
  if (status == ncclSuccess) return;
  fail(ErrorKind::External, "{} failed: {}; {}", call, ncclGetErrorString(status), ncclGetLastError(nullptr));
}

}  // namespace

int nccl_version() { return NCCL_VERSION_CODE; }

std::string Communicator::make_id() {
  ncclUniqueId id;
  check(ncclGetUniqueId(&id), "ncclGetUniqueId");
  return {id.internal, sizeof(id.internal)};
}

Communicator::Communicator(const std::string& id, int rank, int size, int device) : device_(device) {
  ncclUniqueId given;
  require(id.size() == sizeof(given.internal), "an id of NCCL's has {} bytes, not {}", sizeof(given.internal),
          id.size());
  std::memcpy(given.internal, id.data(), id.size());
  require_device(device);
  const Turn turn(device);
  check(ncclCommInitRank(&own_, size, given, rank), "ncclCommInitRank");
}

Communicator::~Communicator() {
  try {
    const Turn turn(device_);
    // Other ranks need what is queued to end, but it never will if one of them is gone.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    while (cudaStreamQuery(cudaStreamLegacy) == cudaErrorNotReady && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
    }
    ncclCommAbort(own_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a forked child, or an ending process, has nothing to free.
  }
}

void Communicator::average(const Tensor& x) const {
  require(x.place().number() == device_ && x.is_contiguous() && kInexact.has(x.dtype()),
          "NCCL needs a contiguous tensor of floats on gpu:{}", device_);
  x.require_elements();
  constexpr std::array kTypes = {ncclFloat16, ncclBfloat16, ncclFloat32, ncclFloat64};
  const DType dtype = real_dtype(x.dtype());
  const ncclDataType_t type = kTypes[static_cast<size_t>(dtype) - static_cast<size_t>(DType::Float16)];
  const Turn turn(device_);
  x.storage()->bump_epoch();
  check(ncclAllReduce(x.data(), x.data(), x.numel() * x.item_size() / size_of(dtype), type, ncclAvg, own_, stream()),
        "ncclAllReduce");
}

}  // namespace sampan::cuda
