// Tensor's operators, as type slots: they are the hottest calls of all.

#include "ops/operators.h"

#include <array>

#include "bindings/bindings.h"

namespace sampan::python {
namespace {

using Binary = Tensor (*)(const Tensor&, const Tensor&);

/// Calls `body(x, y)` with a Tensor on one side, and a Tensor or a Scalar on the other.
template <class Body>
PyObject* binary(PyObject* left, PyObject* right, const Body& body) {
  return guarded([&]() -> nb::object {
    const Tensor* x = try_tensor(left);
    const Tensor* y = try_tensor(right);
    if (x != nullptr && y != nullptr) return wrap(body(*x, *y));
    if (x == nullptr && y == nullptr) return nb::not_implemented();
    const nb::handle other = x != nullptr ? right : left;
    if (const auto number = try_number(other)) return wrap(x != nullptr ? body(*x, *number) : body(*number, *y));
    if (is_array(other)) return wrap(x != nullptr ? body(*x, make_tensor(other)) : body(make_tensor(other), *y));
    return nb::not_implemented();
  });
}

/// An operator that turns a number into a tensor, unless it has a better way for that side.
template <Binary Op, Tensor (*WithNumber)(const Tensor&, const Scalar&) = nullptr, bool Commutes = false>
struct Operator {
  Tensor operator()(const Tensor& x, const Tensor& y) const { return Op(x, y); }
  Tensor operator()(const Tensor& x, const Scalar& y) const {
    if (WithNumber == nullptr) {
      return Op(x, constant_for(x, y));
    } else {
      return WithNumber(x, y);
    }
  }
  Tensor operator()(const Scalar& x, const Tensor& y) const {
    return Commutes ? (*this)(y, x) : Op(constant_for(y, x), y);
  }

  static PyObject* slot(PyObject* left, PyObject* right) { return binary(left, right, Operator()); }
};

/// Unlike `matmul`, Paddle's `@` brings the right operand to the dtype of the left.
Tensor product_of(const Tensor& x, const Tensor& y) {
  return matmul(x, kFloat.has(x.dtype()) && !kComplex.has(y.dtype()) ? sampan::to_dtype(y, x.dtype()) : y);
}

PyObject* power(PyObject* left, PyObject* right, PyObject* modulus) {
  if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
  return Operator<elementwise_pow, pow>::slot(left, right);
}

bool wraps(DType dtype, const Scalar& number) {
  if (!kInt.has(dtype) || !kInt.has(number.dtype())) return false;
  int64_t element = 0;
  number.store(dtype, &element);
  return Scalar::load(dtype, &element).as<int64_t>() != number.as<int64_t>();
}

PyObject* compare(PyObject* self, PyObject* other, int operation) {
  static constexpr std::array<Binary, 6> kByOperation = {less_than, less_equal,   equal,
                                                         not_equal, greater_than, greater_equal};
  return binary(self, other, [&]<class X, class Y>(const X& x, const Y& y) -> Tensor {
    if constexpr (std::is_same_v<X, Scalar>) {
      return {};  // Python always passes the tensor first.
    } else if constexpr (std::is_same_v<Y, Tensor>) {
      return kByOperation[operation](x, y);
    } else {
      // An integer that the tensor's dtype cannot hold must not wrap around.
      const Tensor held = wraps(x.dtype(), y) ? cast(x, DType::Int64) : x;
      return kByOperation[operation](held, constant_for(held, y));
    }
  });
}

template <Tensor (*Op)(const Tensor&)>
PyObject* unary(PyObject* self) {
  return guarded([&] { return wrap(Op(nb::cast<const Tensor&>(nb::handle(self)))); });
}

Py_hash_t identity_hash(PyObject* self) { return PyBaseObject_Type.tp_hash(self); }

PyObject* get_position(PyObject* self, Py_ssize_t index) { return get_subscript(self, nb::int_(index).ptr()); }

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

}  // namespace

const PyType_Slot* operator_slots() {
  static const std::array slots = {
      slot(Py_nb_add, Operator<add, sampan::operator+, true>::slot),
      slot(Py_nb_subtract, Operator<subtract, sampan::operator- >::slot),
      slot(Py_nb_multiply, Operator<multiply, sampan::operator*, true>::slot),
      slot(Py_nb_true_divide, Operator<divide, sampan::operator/ >::slot),
      slot(Py_nb_floor_divide, Operator<floor_divide>::slot),
      slot(Py_nb_remainder, Operator<remainder>::slot),
      slot(Py_nb_matrix_multiply, Operator<product_of>::slot),
      slot(Py_nb_and, Operator<bitwise_and>::slot),
      slot(Py_nb_or, Operator<bitwise_or>::slot),
      slot(Py_nb_xor, Operator<bitwise_xor>::slot),
      slot(Py_nb_power, power),
      slot(Py_nb_negative, unary<neg>),
      slot(Py_nb_absolute, unary<abs>),
      slot(Py_nb_invert, unary<bitwise_not>),
      slot(Py_tp_richcompare, compare),
      slot(Py_tp_hash, identity_hash),
      slot(Py_mp_subscript, get_subscript),
      slot(Py_mp_ass_subscript, set_subscript),
      slot(Py_sq_item, get_position),
      PyType_Slot{0, nullptr},
  };
  return slots.data();
}

}  // namespace sampan::python
