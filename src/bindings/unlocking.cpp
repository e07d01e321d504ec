// Running without Python's global lock.

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>

#include "autograd/engine.h"
#include "bindings/bindings.h"
#include "graph/executable.h"

namespace sampan::python {
namespace {

/// Taking the lock can mean a wait of milliseconds, so a loop that runs without it looks for Ctrl-C only this often.
constexpr std::chrono::milliseconds kSignalPeriod(200);

std::atomic<int> unlocked_runs = 0;
thread_local bool is_unlocked = false;

void check_signals() {
  thread_local auto last = std::chrono::steady_clock::now();
  if (is_unlocked) {
    const auto now = std::chrono::steady_clock::now();
    // Only the main thread handles signals.
    if (now - last < kSignalPeriod || gettid() != getpid()) return;
    last = now;
  }
  run_locked([] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
}

void warn_in_python(const std::string& message) {
  run_locked(
      [&] { call_python(nb::module_::import_("sampan._errors").attr("warn"), nb::make_tuple(wrap_text(message))); });
}

}  // namespace

void run_locked(FunctionRef<void()> body) {
  if (!is_unlocked) return body();
  // Waiting for the lock counts as not running, or a fork would wait for ever.
  --unlocked_runs;
  const nb::gil_scoped_acquire lock;
  ++unlocked_runs;
  body();
}

void run_unlocked(FunctionRef<void()> body) {
  if (is_unlocked) return body();
  is_unlocked = true;
  ++unlocked_runs;
  PyThreadState* const state = PyEval_SaveThread();
  std::exception_ptr error;
  try {
    body();
  } catch (...) {
    error = std::current_exception();
  }
  --unlocked_runs;
  is_unlocked = false;
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // The interpreter is ending; see call_python.
    while (true) pause();
  }
  if (error) std::rethrow_exception(error);
}

void set_up_unlocking() {
  autograd::set_interrupt_check(check_signals);
  graph::set_unlocker(run_unlocked);
  warn = warn_in_python;
  // A child would inherit whatever mutex a kernel holds. No run can start, since Python forks under its lock.
  const auto wait_for_runs = [] {
    while (unlocked_runs > 0) usleep(100);
  };
  pthread_atfork(wait_for_runs, nullptr, nullptr);
}

}  // namespace sampan::python
