#pragma once

#include <memory>

#include "core/function_ref.h"
#include "core/small_vector.h"
#include "core/storage.h"
#include "cpu/gemm.h"

namespace sampan::cpu {

/// Tells apart the packed copies of one storage.
using PackedKey = SmallVector<int64_t, 16>;

/// A packed copy of some weights in `storage`, which `fill` writes; or null, if keeping one would not pay. It is made
/// when the key comes up a second time with no write in between, as in a recurrent layer or in inference, and lives
/// until the storage is written or freed.
std::shared_ptr<const Storage> keep_packed(Storage& storage, const PackedKey& key, size_t bytes,
                                           FunctionRef<void(std::byte*)> fill);

/// The same for the right operand of `problem`.
template <class T>
std::shared_ptr<const Storage> packed_weights(Storage& storage, const Gemm<T>& problem);

}  // namespace sampan::cpu
