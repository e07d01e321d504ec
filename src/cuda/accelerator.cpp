// Offers the back end to the rest of Sampan.

#include "cuda/memory.h"
#include "cuda/optimizer.h"
#include "cuda/recording.h"

namespace sampan::cuda {
namespace {

class Cuda final : public Accelerator {
 public:
  int count() override { return device_count(); }
  void require_device(int64_t index) override { cuda::require_device(index); }

  void* allocate(size_t bytes, int index) override {
    if (bytes == 0) return nullptr;
    const Turn turn(index);
    return Capture::active() != nullptr ? Capture::active()->allocate(bytes) : take_from_pool(bytes);
  }

  void release(void* block, int index) noexcept override {
    if (block == nullptr) return;
    try {
      const Turn turn(index);
      if (Capture::active() == nullptr || !Capture::active()->take_back(block)) give_to_pool(block);
    } catch (
        const Error&) {  // NOLINT(bugprone-empty-catch): a forked child, or an ending process, has nothing to free.
    }
  }

  void wait(int index) override {
    const Turn turn(index);
    cuda::wait();
  }

  void read(void* to, const void* from, size_t bytes, int index) override {
    const Turn turn(index);
    cuda::read(to, from, bytes);
  }

  std::unique_ptr<Recording> record(int index, FunctionRef<void()> body) override {
    const Turn turn(index);
    return Capture::of(body);
  }

  void apply(std::span<Update> updates) override {
    const Turn turn(updates[0].param.place().index);
    cuda::apply(updates);
  }

  double squared_norm(TensorSpan tensors) override {
    const Turn turn(tensors[0].place().index);
    return cuda::squared_norm(tensors);
  }
};

[[maybe_unused]] const bool registered = (accelerator = new Cuda) != nullptr;

}  // namespace
}  // namespace sampan::cuda
