#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "core/allocator.h"
#include "core/parallel.h"
#include "core/random.h"
#include "cpu/footprint.h"
#include "cpu/simd/target.h"
#include "ops/profile.h"

NB_MODULE(_C, module) {
  using namespace sampan;
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& error, void* /*payload*/) {
    try {
      std::rethrow_exception(error);
    } catch (const Error&) {
      python::set_python_error(error);
    }
  });

  python::set_up_unlocking();
  python::bind_tensor(module);
  python::load_python_types();
  python::bind_ops(module);
  python::bind_autograd(module);
  python::bind_optimizer(module);
  python::bind_structure(module);
  python::bind_graph(module);
  python::bind_formats(module);
  python::bind_guards(module);
  python::bind_interchange(module);
  python::bind_places(module);
#ifdef SAMPAN_CUDA
  python::bind_cuda(module);
#endif

  module.def("seed", random::seed);
  module.def("save_random_state", random::save_state);
  module.def("load_random_state", random::load_state);
  module.def("num_threads", num_threads);
  module.def("set_num_threads", set_num_threads);
  module.def("simd_target", cpu::simd_target);
  module.def("simd_targets", cpu::simd_targets);
  module.def("set_simd_target", cpu::set_simd_target);
  module.def("set_profiling", [](bool on) { profile::is_on = on; });
  module.def("take_profile", [] {
    nb::list events;
    for (const auto& [name, start, end, thread, shapes] : profile::take_events()) {
      nb::list lists;
      for (const Shape& shape : shapes) lists.append(nb::tuple(python::wrap_shape(shape)));
      events.append(nb::make_tuple(name, start, end, thread, nb::tuple(lists)));
    }
    return events;
  });
  module.def("empty_cache", [] {
    cpu::drop_recycled();
    allocator::empty_cache();
  });
  module.def("memory_usage", [] {
    const allocator::Usage usage = allocator::usage();
    return nb::make_tuple(usage.in_use, usage.cached, usage.peak);
  });
}
