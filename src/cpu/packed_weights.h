#pragma once

#include <memory>

#include "core/storage.h"
#include "cpu/gemm.h"

namespace sampan::cpu {

/// The right operand of `problem`, which lies in `storage`, packed for the micro-kernel; or null, if that would
/// not pay. A matrix is packed when it comes up a second time with no write in between, as a recurrent layer's
/// weights do, and the copy lives until the storage is written or freed.
template <class T>
std::shared_ptr<const Storage> packed_weights(Storage& storage, const Gemm<T>& problem);

}  // namespace sampan::cpu
