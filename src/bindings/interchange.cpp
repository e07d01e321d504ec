// Memory in and out, through the buffer protocol and DLPack.

#include <nanobind/ndarray.h>

#include <algorithm>
#include <vector>

#include "bindings/tracing.h"
#include "cpu/channels_last.h"
#include "ops/api.h"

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
Tensor borrow(const Array& array) {
  const DType dtype = recognise(array.dtype());
  const int64_t item_size = size_of(dtype);
  Layout layout{{array.shape_ptr(), array.shape_ptr() + array.ndim()},
                {array.stride_ptr(), array.stride_ptr() + array.ndim()}};
  if (layout.shape.contains(0)) return Tensor::empty(layout.shape, dtype);
  require(reinterpret_cast<uintptr_t>(array.data()) % size_of(real_dtype(dtype)) == 0, "the {} data is not aligned",
          dtype);
  const auto [low, high] = layout.bounds();
  layout.offset = -low;
  auto* first = static_cast<std::byte*>(const_cast<void*>(array.data())) + low * item_size;
  return {std::make_shared<Storage>(first, (high - low + 1) * item_size, std::make_shared<Array>(array)), layout,
          dtype};
}

/// Pillow's masks, for one, hold 255 for true, and kernels expect 1.
Tensor own_copy(const Tensor& x) {
  return x.dtype() == DType::Bool ? cast(view_dtype(x, DType::UInt8), DType::Bool) : assign(x);
}

template <class Framework>
nb::ndarray<Framework> lend(const Tensor& x, nb::dlpack::dtype dtype) {
  x.require_elements();
  cpu::make_plain(x);
  const nb::capsule owner(new Tensor(x.detach()), [](void* tensor) noexcept { delete static_cast<Tensor*>(tensor); });
  const std::vector<size_t> shape(x.shape().begin(), x.shape().end());
  return {x.data(), shape.size(), shape.data(), owner, x.strides().data(), dtype, nb::device::cpu::value};
}

}  // namespace

void bind_interchange(nb::module_& module) {
  module.def("copy_in", [](const nb::ndarray<nb::ro, nb::device::cpu>& array) {
    graph::Tracer* owner = tracer();
    const Intercepting nothing;
    const Tensor copy = own_copy(borrow(array));
    return wrap(owner != nullptr ? owner->constant(copy) : copy);
  });
  module.def("copy_out", [](const Tensor& x) {
    untraced(x, "numpy");
    const Intercepting nothing;
    return lend<nb::numpy>(assign(x.detach()), describe_to_numpy(x.dtype()));
  });
  module.def(
      "share_in", [](const nb::ndarray<nb::device::cpu>& array) { return wrap(borrow(array)); }, nb::arg().noconvert());
  module.def("share_out", [](const Tensor& x) {
    untraced(x, "DLPack").storage()->share_out();
    return lend<nb::array_api>(x, describe(x.dtype()));
  });
  // For a borrower that is done before the tensor is used again, and that counts its writes. So caches stay valid.
  module.def("lend_bytes", [](const Tensor& x) {
    require(untraced(x, "a collective").is_contiguous(), "only a contiguous tensor has bytes to lend");
    x.require_elements();
    cpu::make_plain(x);
    const Layout bytes{{x.numel() * x.item_size()}, {1}, x.layout().offset * x.item_size()};
    return lend<nb::memview>(Tensor(x.storage(), bytes, DType::UInt8), nb::dtype<uint8_t>());
  });
  module.def("room_like", [](const Tensor& x) { return wrap(Tensor::empty(x.shape(), x.dtype())); });
  module.def("count_write", [](const Tensor& x) { x.storage()->bump_epoch(); });
}

}  // namespace sampan::python
