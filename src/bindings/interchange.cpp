// Memory in and out, through the buffer protocol and DLPack.

#include <nanobind/ndarray.h>

#include <algorithm>
#include <vector>

#include "bindings/tracing.h"
#include "cpu/channels_last.h"
#include "ops/operators.h"

namespace sampan::python {
namespace {

nb::dlpack::dtype describe(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = kFloat.has(dtype) ? Code::Float : (kComplex.has(dtype) ? Code::Complex : Code::Int);
  if (dtype == DType::Bool) code = Code::Bool;
  if (dtype == DType::UInt8) code = Code::UInt;
  if (dtype == DType::BFloat16) code = Code::Bfloat;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

/// NumPy has no bfloat16, so Paddle passes its bits as uint16.
nb::dlpack::dtype describe_to_numpy(DType dtype) {
  return dtype == DType::BFloat16 ? nb::dtype<uint16_t>() : describe(dtype);
}

DType recognise(nb::dlpack::dtype given) {
  for (size_t i = 0; i < kDTypeCount; ++i) {
    const auto dtype = static_cast<DType>(i);
    if (given == describe(dtype) || given == describe_to_numpy(dtype)) return dtype;
  }
  fail(ErrorKind::InvalidArgument, "no dtype has DLPack's type code {} with {} bits", given.code, given.bits);
}

template <class Array>
Place place_of(const Array& array) {
  if (array.device_type() == nb::device::cpu::value || array.device_type() == nb::device::cuda_host::value) return {};
  require(array.device_type() == nb::device::cuda::value, "no place has DLPack's device type {}", array.device_type());
  return Place::numbered(array.device_id());
}

/// Its owner may use the memory for something else once it is given back, so a GPU must be done with it by then.
template <class Array>
std::shared_ptr<void> loan_of(const Array& array, Place place) {
  return {new Array(array), [place](Array* given) {
            try {
              if (!place.is_cpu()) accelerator->wait(place.index);
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next op meets it too.
            }
            delete given;
          }};
}

template <class Array>
Tensor borrow(const Array& array) {
  const Place place = place_of(array);
  const DType dtype = recognise(array.dtype());
  const int64_t item_size = size_of(dtype);
  Layout layout{{array.shape_ptr(), array.shape_ptr() + array.ndim()},
                {array.stride_ptr(), array.stride_ptr() + array.ndim()}};
  if (layout.shape.contains(0)) return Tensor::empty(layout.shape, dtype, place);
  require(reinterpret_cast<uintptr_t>(array.data()) % size_of(real_dtype(dtype)) == 0, "the {} data is not aligned",
          dtype);
  const auto [low, high] = layout.bounds();
  layout.offset = -low;
  auto* first = static_cast<std::byte*>(const_cast<void*>(array.data())) + low * item_size;
  return {std::make_shared<Storage>(first, (high - low + 1) * item_size, loan_of(array, place), place), layout, dtype};
}

/// Pillow's masks, for one, hold 255 for true, and kernels expect 1.
Tensor own_copy(const Tensor& x) {
  return x.dtype() == DType::Bool ? cast(view_dtype(x, DType::UInt8), DType::Bool) : assign(x);
}

Tensor copy_to_default(const Tensor& x) {
  if (default_place().is_cpu()) return own_copy(x);
  Tensor copy = Tensor::empty(x.shape(), x.dtype(), default_place());
  copy_(copy, x.dtype() == DType::Bool ? own_copy(x) : x);
  return copy;
}

template <class Framework>
nb::ndarray<Framework> lend(const Tensor& x, nb::dlpack::dtype dtype) {
  x.require_elements();
  cpu::make_plain(x);
  const nb::capsule owner(new Tensor(x.detach()), [](void* tensor) noexcept { delete static_cast<Tensor*>(tensor); });
  const std::vector<size_t> shape(x.shape().begin(), x.shape().end());
  const int device = x.place().is_cpu() ? nb::device::cpu::value : nb::device::cuda::value;
  return {x.data(), shape.size(), shape.data(), owner, x.strides().data(), dtype, device, x.place().index};
}

}  // namespace

void bind_interchange(nb::module_& module) {
  module.def("copy_in", [](const nb::ndarray<nb::ro, nb::device::cpu>& array) {
    graph::Tracer* owner = tracer();
    const Intercepting nothing;
    const Tensor copy = copy_to_default(borrow(array));
    return wrap(owner != nullptr ? owner->constant(copy) : copy);
  });
  module.def("copy_foreign", [](const nb::ndarray<nb::ro>& array) {
    const Intercepting nothing;
    return wrap(own_copy(borrow(array)));
  });
  module.def("copy_out", [](const Tensor& x) {
    untraced(x, "numpy");
    const Intercepting nothing;
    return lend<nb::numpy>(x.place().is_cpu() ? assign(x.detach()) : transfer(x.detach(), -1),
                           describe_to_numpy(x.dtype()));
  });
  module.def("share_in", [](const nb::ndarray<>& array) { return wrap(borrow(array)); }, nb::arg().noconvert());
  module.def("share_out", [](const Tensor& x) {
    untraced(x, "DLPack").storage()->share_out();
    // Whichever stream the borrower uses, the elements are ready.
    if (!x.place().is_cpu()) accelerator->wait(x.place().index);
    return lend<nb::array_api>(x, describe(x.dtype()));
  });
  // For a borrower that is done before the tensor is used again, and that counts its writes. So caches stay valid.
  module.def("lend_bytes", [](const Tensor& x) {
    require(untraced(x, "a collective").is_contiguous(), "only a contiguous tensor has bytes to lend");
    require(x.place().is_cpu(), "only a tensor on the CPU has bytes to lend");
    x.require_elements();
    cpu::make_plain(x);
    const Layout bytes{{x.numel() * x.item_size()}, {1}, x.layout().offset * x.item_size()};
    return lend<nb::memview>(Tensor(x.storage(), bytes, DType::UInt8), nb::dtype<uint8_t>());
  });
  module.def("room_like", [](const Tensor& x) { return wrap(Tensor::empty(x.shape(), x.dtype(), x.place())); });
  module.def("count_write", [](const Tensor& x) { x.storage()->bump_epoch(); });
}

}  // namespace sampan::python
