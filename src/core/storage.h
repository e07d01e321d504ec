#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "core/accelerator.h"
#include "core/allocator.h"
#include "core/arrangement.h"
#include "core/place.h"

namespace sampan {

/// A block of memory that tensors view.
class Storage {
 public:
  /// Something that a kernel derives from the contents and keeps beside them, such as packed weights.
  struct Cache {
    virtual ~Cache() = default;
  };

  explicit Storage(size_t bytes, Place place = {})
      : data_(static_cast<std::byte*>(place.is_cpu() ? allocator::allocate(bytes)
                                                     : accelerator->allocate(bytes, place.index))),
        bytes_(bytes),
        place_(place) {}
  /// Borrows memory that `owner` keeps alive.
  Storage(std::byte* data, size_t bytes, std::shared_ptr<void> owner, Place place = {})
      : data_(data), bytes_(bytes), owner_(std::move(owner)), place_(place), shared_out_(true) {}
  /// Has the memory of a recording to itself, for as long as `lease` lives.
  Storage(const Storage& recorded, std::shared_ptr<void> lease)
      : data_(recorded.data_), bytes_(recorded.bytes_), owner_(std::move(lease)), place_(recorded.place_) {}
  /// Stands for memory while a graph is built.
  struct Symbolic {};
  Storage(Symbolic /*unused*/, size_t bytes, Place place)
      : data_(nullptr), bytes_(bytes), place_(place), symbolic_(true) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() { release(); }

  bool is_symbolic() const { return symbolic_; }
  /// Lets go of the contents.
  void make_symbolic() {
    release();
    data_ = nullptr;
    symbolic_ = true;
    arrangement_.reset();
  }

  std::byte* data() const { return data_; }
  size_t bytes() const { return bytes_; }
  Place place() const { return place_; }
  /// Makes the place the user's own choice.
  void set_loose(bool is_loose) { place_.is_loose = is_loose; }
  bool is_leased() const { return owner_ && !shared_out_; }

  /// Counts the writes that invalidate a tensor saved for backward. Optimizers and `set_value` leave it alone.
  uint64_t version() const { return version_; }
  void bump_version() { ++version_; }

  /// Counts every write, for caches. It means nothing once the memory is shared out, as others write unseen.
  uint64_t epoch() const { return epoch_; }
  void bump_epoch() { ++epoch_; }
  bool is_shared_out() const { return shared_out_; }
  void share_out() { shared_out_ = true; }

  /// How the elements lie, if not where the strides of its tensors say. Memory that was shared out never has one.
  const std::optional<ChannelsLast>& arrangement() const { return arrangement_; }
  void arrange(ChannelsLast arrangement) { arrangement_ = arrangement; }
  /// Exchanges memory with `plain`, which holds the same elements with no arrangement.
  void take_plain(Storage& plain) {
    std::swap(data_, plain.data_);
    arrangement_.reset();
    cache_.reset();
  }

  std::unique_ptr<Cache>& cache() { return cache_; }

 private:
  void release() noexcept {
    if (owner_ || symbolic_) return;
    place_.is_cpu() ? allocator::release(data_, bytes_) : accelerator->release(data_, place_.index);
  }

  std::byte* data_;
  size_t bytes_;
  std::shared_ptr<void> owner_;
  std::unique_ptr<Cache> cache_;
  std::optional<ChannelsLast> arrangement_;
  uint64_t version_ = 0;
  uint64_t epoch_ = 0;
  Place place_;
  bool shared_out_ = false;
  bool symbolic_ = false;
};

}  // namespace sampan
