#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <string>

#include "core/function_ref.h"

/// The process's random state. It has two streams: Paddle's own, so that a seed gives Paddle's initial weights,
/// and a counter for Philox, which is fast and splits over threads.
namespace sampan::random {

using Engine = std::mt19937_64;

void seed(uint64_t value);

/// Lends Paddle's stream to `body`.
void draw(FunctionRef<void(Engine&)> body);

/// A key, and a stream number that no other call since the last seed has had.
struct PhiloxStream {
  uint64_t key;
  uint64_t number;
};
PhiloxStream next_philox_stream();

/// Returns a function that brings back the present state.
std::function<void()> checkpoint();

/// The whole state, as text.
std::string save_state();
void load_state(const std::string& text);

}  // namespace sampan::random
