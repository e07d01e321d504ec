#include "cuda/recording.h"

#include <atomic>

#include "core/random.h"
#include "cuda/memory.h"

namespace sampan::cuda {
namespace {

Capture* capturing = nullptr;
std::atomic<uint64_t> replays = 0;

}  // namespace

Capture* Capture::active() { return capturing; }

uint64_t replay_count() { return replays; }

void refuse_in_capture() {
  if (capturing != nullptr) fail(ErrorKind::Unavailable, "a CUDA graph cannot wait for the host");
}

std::unique_ptr<Capture> Capture::of(FunctionRef<void()> body) {
  std::unique_ptr<Capture> made(new Capture);
  // Not blocking, and relaxed, because memory is meanwhile taken on the legacy stream.
  check(cudaStreamCreateWithFlags(&made->stream_, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  check(cudaStreamBeginCapture(made->stream_, cudaStreamCaptureModeRelaxed), "cudaStreamBeginCapture");
  std::exception_ptr error;
  capturing = made.get();
  try {
    body();
  } catch (...) {
    error = std::current_exception();
  }
  capturing = nullptr;
  made->complaints_ = std::exchange(pending_checks().complaints, {});

  cudaGraph_t graph = nullptr;
  const cudaError_t ended = cudaStreamEndCapture(made->stream_, &graph);
  const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner(graph, cudaGraphDestroy);
  check(ended, "cudaStreamEndCapture");
  if (error) std::rethrow_exception(error);
  check(cudaGraphInstantiate(&made->graph_, graph, 0), "cudaGraphInstantiate");
  return made;
}

Capture::~Capture() {
  try {
    const Turn turn(index_);
    // A graph that is still running is freed when it ends, and its memory in the order of the stream.
    if (graph_ != nullptr) cudaGraphExecDestroy(graph_);
    if (stream_ != nullptr) cudaStreamDestroy(stream_);
    for (const auto& [bytes, block] : spare_) give_to_pool(block);
    for (void* block : kept_) give_to_pool(block);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a forked child, or an ending process, has nothing to free.
  }
}

void Capture::replay() {
  const Turn turn(index_);
  if (draws_ > 0) {
    const random::PhiloxStream first = random::next_philox_stream();
    for (uint64_t i = 1; i < draws_; ++i) random::next_philox_stream();
    write(philox_base_.data(), &first, sizeof(first));
  }
  check(cudaGraphLaunch(graph_, cudaStreamLegacy), "cudaGraphLaunch");
  ++replays;
  pending_checks().complaints = complaints_;
  raise_faults();
}

void* Capture::allocate(size_t bytes) {
  if (const auto found = spare_.lower_bound(bytes); found != spare_.end() && found->first <= 2 * bytes) {
    return spare_.extract(found).mapped();
  }
  void* const block = take_from_pool(bytes);
  sizes_[block] = bytes;
  return block;
}

bool Capture::take_back(void* block) {
  const auto found = sizes_.find(block);
  if (found != sizes_.end()) spare_.emplace(found->second, block);
  return found != sizes_.end();
}

Tensor Capture::keep(const Shape& shape) {
  // A block that an earlier kernel used would be overwritten at each replay.
  const size_t bytes = std::max<int64_t>(product(shape), 1) * size_of(DType::Int64);
  auto* const block = static_cast<std::byte*>(kept_.emplace_back(take_from_pool(bytes)));
  const std::shared_ptr<void> owner(this, [](void*) {});
  return {std::make_shared<Storage>(block, bytes, owner, gpu().place), {shape, row_major_strides(shape)}, DType::Int64};
}

Philox Capture::next_philox() {
  if (!philox_base_) philox_base_ = keep({2});
  return {0, draws_++, philox_base_.data<uint64_t>()};
}

}  // namespace sampan::cuda
