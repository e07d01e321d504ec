"""Branches, logic, numbers and subscripts that depend on tensors."""

import math

import numpy as np

import sampan as paddle
import sampan.nn.functional as F
from jit.harness import converts
from sampan import nn

# Branches


@converts
def test_elif_chain(x, n):
    if n == 0:
        y = x + 1
    elif n == 1:
        y = x * x
    elif x.mean() > 0:
        y = paddle.exp(x)
    else:
        y = x
    return y


@converts
def test_any_tensor_of_one_element_is_a_test(x, n):
    a = x if n else -x
    b = x if F.relu(x[:1]) else 2 * x
    return a, b, x if n.reshape([1, 1]) else x + 1


@converts
def test_a_name_bound_on_one_path_and_used_on_it(x, y):
    if x.sum() > 0:
        scratch = x * y
        y = scratch + 1
    if x.sum() > 0:
        y = y * scratch
    return y


@converts
def test_branches_of_two_shapes_ranks_and_dtypes(x, m, flag):
    a = x[:2] if flag else x
    b = m if flag else x
    c = x.astype("float64") if flag else x
    return a, a.shape, b * 2, b.ndim, c + 1, c.dtype == paddle.float64


@converts
def test_early_returns_of_different_structures(x, n):
    if n == 0:
        return None
    if n == 1:
        return x, x + 1
    if x.sum() > 0:
        return {"loss": x.mean(), "steps": 3}
    return [x * 2]


@converts
def test_falling_off_the_end(x):
    if x.sum() > 0:
        return x * 2


@converts
def test_strings_chosen_by_a_tensor(x):
    mode = "sum" if x.sum() > 0 else "mean"
    if mode == "sum":
        x = x * 2
    return F.l1_loss(x, x * x, reduction=mode), mode, mode.upper(), getattr(x, mode)()


@converts
def test_functions_and_layers_chosen_by_a_tensor(net, x, y):
    layer = net.first if x.sum() > 0 else net.second
    activation = F.relu if y.sum() > 0 else paddle.tanh
    return activation(layer(x)), layer.weight * 2


@converts
def test_none_or_a_tensor(x, y):
    mask = y > 0 if x.sum() > 0 else None
    if mask is not None:
        x = paddle.where(mask, x, -x)
    return x, mask, isinstance(mask, paddle.Tensor)


@converts
def test_walrus_and_chained_comparison(x):
    if -1 < (mean := x.mean()) < 1:
        return mean
    return mean * 2


@converts
def test_del_in_a_branch(x, flag):
    y = x * 2
    if flag:
        del y
        y = x * 3
    return y


@converts
def test_an_axis_chosen_by_a_tensor(m, flag):
    axis = 0 if flag else 1
    return m.sum(axis), paddle.concat([m, m], axis), F.softmax(m, axis), m.shape[axis]


@converts
def test_a_number_that_becomes_a_tensor(x, n):
    total = 0
    for i in range(n + 1):
        total += x * i
    return total.mean(), total / (n + 1), total.shape, -total, abs(total), total[0], len(total)


@converts
def test_what_may_be_none_goes_into_layers(net, x, n):
    h = None
    for _ in range(n + 1):
        h = net.first(x if h is None else h)
    return nn.Sequential(net.second, nn.ReLU())(h), paddle.concat([h, h]), x + h, x[:2].add(h[:2]), x @ h


@converts
def test_unpacking_a_tuple_or_a_list(x, flag):
    pair = (x, x * 2) if flag else [x * 3, x]
    a, b = pair
    first, *rest = pair
    return a + b, first, rest


@converts
def test_keys_added_on_both_paths(x, flag):
    d = {}
    if flag:
        d["a"] = x
        d["b"] = x * 2
    else:
        d["b"] = x * 3
        d["a"] = x * 4
    return d["a"], d["b"]


# Logic


@converts
def test_and_or_give_an_operand(x, n):
    a, b = F.relu(x[0]), x[1]
    return a and b, a or b, n or 5, n and "yes", not a, None or a, len(x) > 9 and a


@converts
def test_and_or_short_circuit(out, flag):
    def bump():
        out.add_(paddle.ones([4]))
        return out[0] > 1

    return bool(flag and bump()), bool(flag or bump())


@converts
def test_a_guard_protects_an_index(m, n):
    if n < 3 and m[n].sum() > 0:
        return m[n]
    return m[0]


@converts
def test_membership(x, n):
    return n in [1, 3], int(n) not in (0, 2), n.item() in {1, 2}, int(n) in range(1, 3), x * (n in [0])


@converts
def test_any_and_all(x, y):
    if any(t.sum() > 0 for t in (x, y)) and not all([x[0] > 0, y[0] > 0]):
        return x + y
    return x - y if (x > 0).all() else y


@converts
def test_membership_of_a_tensor(ids, n):
    return n in ids, 2 in ids


@converts
def test_a_bool_or_an_int(x, n):
    found = False
    for i in range(n):
        found = found or int(x[i] > 0)
    return found, x[found:], x * found


# Numbers


@converts
def test_casts_give_pythons_numbers(x, n):
    return int(x[0] * 3), float(x[1]), bool(n), float(n), int(n > 1), x[2].item(), x.tolist(), n.tolist()


@converts
def test_arithmetic_on_items(x, n):
    k, v = int(n) - 2, float(x[0])
    return k // 2, k % 3, -7 // (k + 3), k / 4, k**2, 2 ** int(n), abs(k), v // 0.3, v % 0.3, divmod(k, 2), k << 2


@converts
def test_math_on_items(x, n):
    v = float(x[0])
    return math.sqrt(abs(v)), math.floor(v), math.ceil(v), round(v), round(v, 2), math.log(n + 1), math.pow(2, v)


@converts
def test_min_and_max(x, y, n):
    return max(x[0], y[0]), min(int(n), 2), max(n, 1), max([float(x[0]), float(y[0])]), min(x)


@converts
def test_min_and_max_keep_the_type_of_the_winner(x):
    return max(float(x[0]), 0), min(1, float(x[0]))


@converts
def test_a_number_that_is_an_int_or_a_float(x):
    scale = 1 if x.sum() > 0 else 0.5
    return scale, paddle.arange(3) * scale, isinstance(scale, int)


@converts
def test_items_as_attributes_of_ops(x, n):
    k = int(n) + 1
    return paddle.topk(x, k)[0], paddle.full([k], float(x[0])), x.clip(max=k / 2), paddle.arange(k), x**k, x.tile([k])


@converts
def test_items_meet_tensors_as_pythons_numbers_do(x, n):
    k, v, small = int(n), float(x[0]), paddle.arange(3, dtype="int32")
    return small + k, small * v, k - x, v / x, small / (k + 1), x > v, small == k, small > v, x.astype("float16") * v


@converts
def test_constants(x):
    table = paddle.to_tensor([1.0, 2.0, 3.0, 4.0])
    table += x
    return table, paddle.to_tensor(np.arange(4, dtype="float32")) * x, paddle.to_tensor([x[0], x[1]]), x * np.float32(2)


@converts
def test_the_types_of_items(x, n):
    k = int(n)
    return (
        isinstance(k, (int, float)),
        isinstance(k, paddle.Tensor),
        type(k) is int,
        isinstance(float(x[0]), float),
        paddle.is_tensor(k),
        np.isscalar(k),
        hasattr(k, "shape"),
    )


@converts
def test_arithmetic_on_bools(x, n):
    a, b = bool(n > 1), bool(x[0] > 0)
    return a + b, a & b, -a, a * 2.0, a == b, a is b, sum([a, b]), x * a, int(a), [x, -x][a]


@converts
def test_negative_powers(x, n):
    return 2 ** (int(n) - 2), 0.5 ** int(n), pow(2, int(n)), 10 ** -int(n)


@converts
def test_nan(x, n):
    v = float(paddle.log(x[0]))
    return v != v, math.isnan(v), max(v, 0.0), max(0.0, v), min(v, 0.0), bool(v)


@converts
def test_a_numpy_scalar_in_a_loop(x, n):
    k = np.float32(1.5)
    for _ in range(n):
        k = k * 2
    return x * k


@converts
def test_items_as_sizes(m, n):
    k = int(n)
    return (
        paddle.split(m, [k, 4 - k], axis=1),
        paddle.slice(m, [1], [n], [4]),
        paddle.roll(m, k),
        F.pad(m, [0, 0, k, 0]),
    )


@converts
def test_a_sum_that_starts_as_an_int(x, n):
    total = 0
    for i in range(n):
        total += float(x[i])
    print(f"{total:.2f}", total)
    return total, x * total, x.clip(max=total), paddle.to_tensor(total), math.sqrt(abs(total)), x[int(total) % 4]


# Indexing and writes in place


@converts
def test_indices_and_slices_by_tensors(m, n):
    return m[:n], m[:, n], m[n:, : n + 1], m[n % 3, -n], m[:, :: n + 1], m[..., n:None], m[m > 0], m[[0, 2], n]


@converts
def test_assignment_by_tensors(out, x, n):
    out[n] = x[0]
    out[:n] *= 2
    out[out < 0] = 0.5
    return out + 1


@converts
def test_a_write_in_a_branch_is_seen_through_a_view(m, flag):
    base = m * 1
    row, flat = base[1], base.reshape([-1])
    if flag:
        row.scale_(3.0)
    else:
        base[:, 0] = 7
    return row * 1, flat


@converts
def test_a_write_through_a_view_that_a_branch_chose(out, x, flag):
    part = out[:2] if flag else out[2:]
    part.add_(x[:2])
    return out * 2


@converts
def test_a_write_through_a_name_that_a_branch_chose(out, x, flag):
    other = x * 2
    target = out if flag else other
    target[0] = 9
    return other, target is out


@converts
def test_augmented_assignment(out, x):
    alias = out
    if x.sum() > 0:
        out += x
    return alias, out


@converts
def test_an_index_out_of_range(m, n):
    """IndexError"""
    return m[n]


@converts
def test_a_slice_or_a_position(out, x, flag):
    index = slice(0, 2) if flag else 3
    value = 1.0 if flag else x[0]
    out[index] = value
    return x[index]
