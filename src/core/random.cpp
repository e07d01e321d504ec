#include "core/random.h"

#include <mutex>
#include <sstream>

#include "core/error.h"

namespace sampan::random {
namespace {

struct State {
  explicit State(uint64_t seed) : philox{seed, 0} {
    std::seed_seq sequence{seed};
    engine.seed(sequence);
  }

  Engine engine;
  PhiloxStream philox;
};

std::mutex state_mutex;

State& state() {
  static State current(std::random_device{}());
  return current;
}

}  // namespace

void seed(uint64_t value) {
  const std::scoped_lock lock(state_mutex);
  state() = State(value);
}

void draw(FunctionRef<void(Engine&)> body) {
  const std::scoped_lock lock(state_mutex);
  body(state().engine);
}

PhiloxStream next_philox_stream() {
  const std::scoped_lock lock(state_mutex);
  return {state().philox.key, state().philox.number++};
}

std::function<void()> checkpoint() {
  const std::scoped_lock lock(state_mutex);
  return [saved = state()] {
    const std::scoped_lock lock(state_mutex);
    state() = saved;
  };
}

std::string save_state() {
  const std::scoped_lock lock(state_mutex);
  std::ostringstream text;
  text << state().philox.key << ' ' << state().philox.number << ' ' << state().engine;
  return text.str();
}

void load_state(const std::string& text) {
  State loaded(0);
  std::istringstream stream(text);
  stream >> loaded.philox.key >> loaded.philox.number >> loaded.engine;
  require(!stream.fail(), "this is not a random state that get_rng_state returned");
  const std::scoped_lock lock(state_mutex);
  state() = loaded;
}

}  // namespace sampan::random
