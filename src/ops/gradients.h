#pragma once

#include <vector>

#include "ops/dispatch.h"
#include "ops/operators.h"

/// The gradient formulas that are too long for ops/*.yaml. They are written in ops, so they have gradients too.
namespace sampan {

/// Undoes broadcasting and promotion. The engine applies it to what every formula returns.
Tensor reduce_to(const Tensor& grad, const Spec& spec);

Tensor grad_of_larger(const Tensor& grad, const Tensor& x, const Tensor& other);
Tensor pow_by_base(const Tensor& x, const Tensor& y);
Tensor scale_grad(const Tensor& grad, const Scalar& factor);
Tensor sign_grad(const Tensor& grad, const Tensor& x);

Tensor gamma_density(const Tensor& shape, const Tensor& x);
/// `value / x` for a Bessel function of order 1, with its limit at 0.
Tensor bessel_ratio(const Tensor& value, const Tensor& x);

/// Repeats the result of a reduction over the `shape` that it came from.
Tensor unreduce(const Tensor& reduced, const Shape& shape, const Ints& axes);
int64_t reduced_count(const Shape& shape, const Ints& axes);
Tensor product_of_others(const Tensor& x, const Ints& axes);
Tensor extremum_grad(const Tensor& grad, const Tensor& x, const Tensor& out, const Ints& axes);
Tensor reversed(const Tensor& x, int64_t axis);
Tensor cumprod_grad(const Tensor& grad, const Tensor& x, const Tensor& out, int64_t axis);
Tensor logcumsumexp_grad(const Tensor& grad, const Tensor& x, const Tensor& out, int64_t axis);
Tensor unsort(const Tensor& grad, const Shape& shape, const Tensor& indices, int64_t axis);

/// Zeros of `shape`, with `grad` in the part that `view` selects.
template <class View, class... Attrs>
Tensor embed(const Tensor& grad, const Shape& shape, View view, const Attrs&... attrs) {
  Tensor result = zeros(shape, grad.dtype());
  write(view(result, attrs...), grad);
  return result;
}

/// A vector of `size` zeros, with `grad` added at the positions of `layout`.
Tensor spread(const Tensor& grad, int64_t size, const Layout& layout);
Ints inverse_permutation(const Ints& order);
std::vector<Shape> shapes_of(TensorSpan xs);
Tensors unconcat(const Tensor& grad, const std::vector<Shape>& shapes, int64_t axis);

/// The derivatives of an element of `index_reduce` by the element of `x`, and by each value, that went into it.
Tensor index_reduce_by_x(const Tensor& x, const Tensor& value, const Tensor& out, TensorSpan indices, int64_t axis,
                         const std::string& mode);
Tensor index_reduce_by_value(const Tensor& x, const Tensor& value, const Tensor& out, TensorSpan indices, int64_t axis,
                             const std::string& mode);
Tensor embedding_grad(const Tensor& grad, const Shape& shape, const Tensor& ids, int64_t padding);

Tensor pad_grad(const Tensor& grad, const Shape& shape, const Ints& paddings, const std::string& mode);
Tensor sample_grad_points(const Tensor& grad, const Tensor& x, const Tensor& points, const Ints& slopes);

Tensor matmul_grad_x(const Tensor& grad, const Shape& x_shape, const Tensor& y, bool transpose_x, bool transpose_y);
Tensor matmul_grad_y(const Tensor& grad, const Tensor& x, const Shape& y_shape, bool transpose_x, bool transpose_y);
Tensor cofactor_grad(const Tensor& grad, const Tensor& x, const Tensor& out);

/// The lengths after the batch and the channels.
Ints space_of(const Shape& image);
Tensor sum_by_channel(const Tensor& image);
Tensor crop_space(Tensor image, const Shape& shape);
/// Zeros of `shape`, with `values` added at the `positions` that `max_pool_indices` gave.
Tensor unpool(const Tensor& values, const Tensor& positions, const Shape& shape);

Tensor attention_weights(const Tensor& q, const Tensor& k, const Tensor& mask, double factor, bool causal);
Tensor attention_scores_grad(const Tensor& grad, const Tensor& weights, const Tensor& v);

Tensors differentiable_recur(const Tensor& inputs, const Tensor& weight, const Tensor& bias, const Tensor& state,
                             const Tensor& running, const std::string& cell, int64_t axis, bool reverse);
/// Those of the inputs, the weight, the bias and the first state.
Tensors recur_grads(TensorSpan grads, const Tensor& record, const Tensor& weight, const Tensor& running,
                    const std::string& cell, int64_t axis, bool reverse);

// What the fused gradient ops of the same names compute.
Tensors unfused_attention_grad(const Tensor& grad, const Tensor& q, const Tensor& k, const Tensor& v,
                               const Tensor& mask, double factor, bool causal);
Tensors unfused_batch_norm_grad(const Tensor& grad, const Tensor& x, const Tensor& mean, const Tensor& variance,
                                const Tensor& weight, double epsilon, bool own_moments);
Tensors unfused_group_norm_grad(const Tensor& grad, const Tensor& x, const Tensor& weight, int64_t groups,
                                double epsilon);
Tensors unfused_layer_norm_grad(const Tensor& grad, const Tensor& x, const Tensor& weight, double epsilon, bool centre);
Tensors unfused_recur_grad(const Tensor& by_outputs, const Tensor& by_last, const Tensor& by_record,
                           const Tensor& record, const Tensor& weight, const Tensor& running, const std::string& cell,
                           int64_t axis, bool reverse);
Tensor unfused_gelu_grad(const Tensor& grad, const Tensor& x);
Tensor unfused_gelu_tanh_grad(const Tensor& grad, const Tensor& x);
Tensor unfused_mish_grad(const Tensor& grad, const Tensor& x);

Tensors triangular_solve_grad(const Tensor& grad, const Tensor& x, const Tensor& out, bool upper, bool unit);
Tensors solve_grad(const Tensor& grad, const Tensor& x, const Tensor& out);
Tensor lu_grad(const Tensor& grad, const Tensor& factors, const Tensor& pivots);
Tensor cholesky_grad(const Tensor& grad, const Tensor& out);
Tensor matrix_exp_grad(const Tensor& grad, const Tensor& x);
Tensor qr_grad(const Tensor& by_q, const Tensor& by_r, const Tensor& q, const Tensor& r);
Tensor svd_grad(TensorSpan grads, const Tensor& u, const Tensor& s, const Tensor& vh);
Tensor svdvals_grad(const Tensor& grad, const Tensor& x);
Tensor eigh_grad(TensorSpan grads, const Tensor& values, const Tensor& vectors);
Tensor eigvalsh_grad(const Tensor& grad, const Tensor& x);
Tensor eig_grad(TensorSpan grads, const Tensor& values, const Tensor& vectors);

/// Applies a derivative that a kernel has computed. The tape cannot differentiate that, so this refuses to be recorded.
Tensor first_order_grad(const Tensor& grad, const Tensor& derivative);
Tensor unfused_cross_entropy_grad(const Tensor& grad, const Tensor& logits, const Tensor& label, int64_t ignore_index);

}  // namespace sampan
