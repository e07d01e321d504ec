#include "cpu/footprint.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "core/parallel.h"

namespace sampan::cpu {
namespace {

struct Recycled {
  std::shared_ptr<Storage> zeros;
  std::weak_ptr<Storage> owner;
};

std::mutex recycled_mutex;
std::vector<Recycled> recycled;

bool covers_storage(const Tensor& x) {
  const Storage& storage = *x.storage();
  return x.is_contiguous() && std::cmp_equal(x.numel() * x.item_size(), storage.bytes()) && !storage.is_shared_out();
}

bool take_recycled(Storage& storage) {
  const std::scoped_lock lock(recycled_mutex);
  std::erase_if(recycled, [](const Recycled& item) { return item.owner.expired(); });
  const auto found = std::ranges::find(recycled, storage.bytes(), [](auto& item) { return item.zeros->bytes(); });
  if (found == recycled.end()) return false;
  storage.take_plain(*found->zeros);
  recycled.erase(found);
  return true;
}

}  // namespace

Footprint::Footprint(const Tensor& zeros)
    : extents(ceil_div(zeros.numel(), kBlock)), dtype(zeros.dtype()), epoch(zeros.storage()->epoch()) {}

void Footprint::add(int64_t begin, int64_t end) {
  for (int64_t start = begin / kBlock * kBlock; start < end; start += kBlock) {
    Extent& extent = extents[start / kBlock];
    extent.begin = static_cast<int16_t>(std::clamp<int64_t>(begin / kRound * kRound - start, 0, extent.begin));
    extent.end = static_cast<int16_t>(std::clamp<int64_t>(round_up(end, kRound) - start, extent.end, kBlock));
  }
}

Footprint* footprint_of(const Tensor& x, uint64_t writes) {
  auto* note = dynamic_cast<Footprint*>(x.storage()->cache().get());
  const bool holds = note != nullptr && note->epoch + writes == x.storage()->epoch();
  return holds && note->dtype == x.dtype() && covers_storage(x) ? note : nullptr;
}

bool merits_footprint(const Tensor& x) {
  return x.rank() == 2 && x.numel() >= 4 * Footprint::kBlock && (kFloat - kHalf).has(x.dtype()) && covers_storage(x);
}

void start_footprint(const Tensor& x) {
  Storage& storage = *x.storage();
  if (!take_recycled(storage)) {
    parallel_for(x.numel(), 4 * kGrain, [&](int64_t begin, int64_t end) {
      std::memset(x.data() + begin * x.item_size(), 0, (end - begin) * x.item_size());
    });
  }
  storage.cache() = std::make_unique<Footprint>(x);
}

void recycle(const Tensor& x, const Tensor& owner) {
  const Footprint* footprint = footprint_of(x);
  if (footprint == nullptr) return;
  for_each_extent(x, footprint, [&](int64_t begin, int64_t end) {
    std::memset(x.data() + begin * x.item_size(), 0, (end - begin) * x.item_size());
  });
  const std::scoped_lock lock(recycled_mutex);
  std::erase_if(recycled, [&](const Recycled& item) { return item.owner.lock() == owner.storage(); });
  recycled.push_back({x.storage(), owner.storage()});
}

void drop_recycled() {
  const std::scoped_lock lock(recycled_mutex);
  recycled.clear();
}

}  // namespace sampan::cpu
