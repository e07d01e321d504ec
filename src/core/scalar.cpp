#include "core/scalar.h"

namespace sampan {

void Scalar::store(DType dtype, void* element) const {
  visit_dtype<kAll>(dtype, [&]<class T>() { *static_cast<T*>(element) = as<T>(); });
}

Scalar Scalar::load(DType dtype, const void* element) {
  Scalar result = false;
  visit_dtype<kAll>(dtype, [&]<class T>() { result = *static_cast<const T*>(element); });
  return result;
}

}  // namespace sampan
