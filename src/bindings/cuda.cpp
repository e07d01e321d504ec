// The submodule `cuda`, which only a build with CUDA has. A device is given by its number.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "cuda/collectives.h"
#include "cuda/compiler.h"
#include "cuda/dnn.h"
#include "cuda/memory.h"
#include "cuda/recording.h"

namespace sampan::python {
namespace {

using cuda::check;

cuda::Turn turn_on(int64_t device) {
  cuda::require_device(device);
  return cuda::Turn(static_cast<int>(device));
}

/// A mark at what is now the end of a device's queue.
class Event {
 public:
  explicit Event(int64_t device) {
    const cuda::Turn turn = turn_on(device);
    check(cudaEventCreate(&own_), "cudaEventCreate");
    check(cudaEventRecord(own_, cuda::stream()), "cudaEventRecord");
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { cudaEventDestroy(own_); }

  bool is_reached() const {
    const cudaError_t status = cudaEventQuery(own_);
    if (status != cudaErrorNotReady) check(status, "cudaEventQuery");
    return status == cudaSuccess;
  }
  void wait() const { check(cudaEventSynchronize(own_), "cudaEventSynchronize"); }

  float milliseconds_to(const Event& later) const {
    wait(), later.wait();
    float time = 0;
    check(cudaEventElapsedTime(&time, own_, later.own_), "cudaEventElapsedTime");
    return time;
  }

 private:
  cudaEvent_t own_ = nullptr;
};

nb::tuple properties(int64_t device) {
  cuda::require_device(device);
  cudaDeviceProp found = {};
  check(cudaGetDeviceProperties(&found, static_cast<int>(device)), "cudaGetDeviceProperties");
  const std::string_view uuid(found.uuid.bytes, sizeof(found.uuid.bytes));
  return nb::make_tuple(wrap_text(found.name), found.major, found.minor, found.totalGlobalMem,
                        found.multiProcessorCount, nb::bytes(uuid.data(), uuid.size()));
}

nb::dict usage(int64_t device) {
  const cuda::Usage now = (turn_on(device), cuda::usage());
  nb::dict figures;
  figures["in_use"] = now.in_use, figures["peak_in_use"] = now.peak_in_use;
  figures["reserved"] = now.reserved, figures["peak_reserved"] = now.peak_reserved;
  figures["free"] = now.free, figures["total"] = now.total;
  return figures;
}

nb::bytes as_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

}  // namespace

void bind_cuda(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("cuda");
  module.attr("version") = CUDART_VERSION;
  module.attr("nccl_version") = cuda::nccl_version();
  module.def("cudnn_version", cuda::cudnn_version);
  module.def("device_count", cuda::device_count);
  module.def("devices_in_use", cuda::devices_in_use);
  module.def("require_device", cuda::require_device);
  module.def("replay_count", cuda::replay_count);
  module.def("properties", properties);
  module.def("usage", usage);
  module.def("reset_peak", [](int64_t device, bool reserved) { turn_on(device), cuda::reset_peak(reserved); });
  module.def("empty_cache", [] {
    for (const int device : cuda::devices_in_use()) turn_on(device), cuda::empty_pool();
  });
  module.def("wait", [](int64_t device) { run_unlocked([&] { turn_on(device), cuda::wait(); }); });
  module.def("set_settings", [](bool cublas_tf32, bool cudnn_tf32, bool deterministic) {
    cuda::set_settings({cublas_tf32, cudnn_tf32, deterministic});
  });
  module.def("compile", [](const std::string& source, int architecture) {
    std::string code;
    run_unlocked([&] { code = cuda::compile(source, architecture); });
    return as_bytes(code);
  });
  nb::class_<Event>(module, "Event")
      .def(nb::init<int64_t>())
      .def("is_reached", &Event::is_reached)
      .def("wait", &Event::wait)
      .def("milliseconds_to", &Event::milliseconds_to);
  nb::class_<cuda::Communicator>(module, "Communicator")
      .def_static("make_id", [] { return as_bytes(cuda::Communicator::make_id()); })
      .def("__init__", [](cuda::Communicator* self, const nb::bytes& id, int rank, int size,
                          int device) { new (self) cuda::Communicator({id.c_str(), id.size()}, rank, size, device); })
      .def("average", &cuda::Communicator::average);
}

}  // namespace sampan::python
