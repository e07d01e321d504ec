#pragma once

#include "cuda/device/map.cuh"

namespace sampan::cuda {

template <class T>
void make_item(int64_t& key, int64_t& position, T x, int64_t at, bool descending) {
  key = descending ? ~sort_key(x) : sort_key(x);
  position = at;
}

/// Steps of Batcher's bitonic network over lines of (key, position), from merging runs of `size` across `gap` up to
/// `last_size`. Each exchange puts the smaller item first, so the padding to a power of 2 need not exist. A block
/// takes `tile` slots through the steps that stay inside them; a step that does not is launched alone.
inline void sort_steps(int64_t* items, const Lines& lines, int64_t padded, int64_t tile, int64_t size, int64_t gap,
                       int64_t last_size) {
  for (; size <= last_size; gap = size, size *= 2) {
    for (; gap > 0; gap /= 2) {
      for (int64_t pair = blockIdx.x * tile / 2 + threadIdx.x; pair < (blockIdx.x + 1) * tile / 2; pair += kThreads) {
        const int64_t slot = 2 * pair - (pair & (gap - 1));
        const int64_t line = slot / padded;
        const int64_t low = slot & (padded - 1);
        const int64_t high = low ^ (2 * gap == size ? size - 1 : gap);
        if (line >= lines.count || high >= lines.length) continue;
        int64_t* const a = items + 2 * (line * lines.length + low);
        int64_t* const b = items + 2 * (line * lines.length + high);
        const int64_t key = a[0];
        const int64_t position = a[1];
        if (key < b[0] || (key == b[0] && position < b[1])) continue;
        a[0] = b[0], a[1] = b[1];
        b[0] = key, b[1] = position;
      }
      if (gap >= tile) return;
      __syncthreads();
    }
  }
}

template <class T>
void searchsorted(int64_t& out, Wide<T> value, int64_t row, const T* sorted, int64_t length, bool right) {
  const int64_t key = sort_key(value);
  out = 0;
  for (int64_t end = length; out < end;) {
    const int64_t middle = (out + end) / 2;
    const int64_t other = sort_key(widen(sorted[row + middle]));
    if (right ? other <= key : other < key) {
      out = middle + 1;
    } else {
      end = middle;
    }
  }
}

}  // namespace sampan::cuda
