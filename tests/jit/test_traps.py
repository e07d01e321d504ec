"""What a converter easily gets wrong in silence. Each gives eager's result, or is refused at the user's line."""

import collections
import contextlib

import numpy as np
import pytest

import sampan as paddle
from jit.harness import Net, compare, converts, in_both_modes, refused

# What converts


@converts
def test_none_before_a_loop(m, n):
    state = None
    for i in range(n):
        state = m[i] if state is None else state * m[i]
    return state


@converts
def test_a_carried_tensor_grows(x, n):
    grown = x
    for _ in range(n):
        grown = paddle.concat([grown, grown[-2:] * 2])
    return grown.reshape([grown.shape[0] // 2, 2]), grown.shape, grown.sum() / len(grown)


@converts
def test_a_container_whose_name_is_never_assigned(x, n):
    nest = {"inner": [x, {"deep": x}]}
    inner = nest["inner"]
    for _ in range(n):
        if x.sum() > 0:
            inner[1]["deep"] = inner[1]["deep"] * x
    return nest


@converts
def test_carried_values_keep_their_types(x, n):
    options = {"h": x, "cached": True, "size": 2, "table": np.arange(2), "axes": [0]}
    done = False
    for _ in range(n):
        options = {**options, "h": options["h"] * 2}
        done = True
    checks = options["cached"] is True, isinstance(options["size"], int), isinstance(options["table"], np.ndarray)
    return options, checks, done, done is True, type(done) is bool


@converts
def test_casts_do_not_narrow(x, n):
    return int(n + 2**40) + 1, float(x[0].astype("float64") / 3) + 1e-12


@converts
def test_a_loop_variable_that_starts_as_a_constant(net, x, n):
    total = paddle.zeros([4])
    for _ in range(n):
        total = total + net.first(x)
    return total


@converts
def test_a_branch_uses_a_tensor_and_passes_it_on(x, y):
    if y.sum() > 0:
        y = y * x
    return x, y, x * y


@converts
def test_a_list_of_carried_tensors(x):
    steps = []
    while x.abs().sum() < 10:
        x = x * 2
        steps.append(x)
    return steps


@converts
def test_a_test_that_turns_from_a_bool_into_a_tensor(x):
    goes_on = True
    while goes_on:
        x = x * 2
        goes_on = x.abs().sum() < 20
    return x, goes_on


@converts
def test_a_tensor_rebound_to_an_int(x, flag):
    while flag:
        x, flag = 2, paddle.logical_not(flag)
    return x


@converts
def test_a_view_sees_later_writes_to_its_base(m):
    base = m.clone()
    flat = base.flatten()
    base[0, 0] = 99
    return flat


@converts
def test_an_item_does_not_see_later_writes(out):
    before, shape = float(out[0]), out.shape
    out[0] = 5
    out.unsqueeze_(0)
    return before, shape, out.shape


@converts
def test_a_constant_is_made_anew_in_each_round(x, n):
    kept = []
    for i in range(n):
        fresh = paddle.zeros([4])
        fresh[i] = x[i]
        kept.append(fresh)
    return kept


@converts
def test_one_tensor_appended_many_times(x, n):
    same, kept = x * 1, []
    for _ in range(n):
        same.scale_(2.0)
        kept.append(same)
    return kept


@converts
def test_a_constant_written_in_a_loop_is_read_after_it(x, n):
    count = paddle.zeros([], "int64")
    for _ in range(n):
        count.add_(paddle.ones([], "int64"))
    return x * 2 if count > 1 else x


@converts
def test_a_loop_that_may_not_run_does_not_fail(m, n):
    while n > 5:
        m = m[n * 100].expand([3, 4])
    return m


@converts
def test_set_state_dict(net, x):
    net.first.set_state_dict({"weight": net.second.weight * 2, "bias": x.detach()})
    return net.first(x)


@converts
def test_an_array_chosen_by_a_branch(x):
    weights = np.ones(4, "float32") if x.sum() > 0 else np.zeros(4, "float32")
    return x * paddle.to_tensor(weights)


@in_both_modes
@pytest.mark.parametrize(("a", "b"), [(-1, -2), (1, True), (1, 1.0), (0.0, -0.0), ({"a": 1}, {"b": 1})], ids=str)
def test_arguments_that_hash_alike(full, a, b):
    converted = paddle.jit.to_static(lambda x, value: (x + 1, repr(value)), full_graph=full)
    assert [converted(paddle.ones([1]), value)[1] for value in (a, b, a)] == [repr(a), repr(b), repr(a)]


@in_both_modes
def test_python_state_is_never_stale(full):
    def forward(x):
        return net.dropout(x) * net.scale + shift

    net, shift, x = Net().eval(), 0, paddle.ones([64])
    net.scale, converted = 1, paddle.jit.to_static(forward, full_graph=full)
    assert set(converted(x).tolist()) == {1}
    net.scale = 2
    assert set(converted(x).tolist()) == {2}
    shift = 1
    assert set(converted(x).tolist()) == {3}
    net.dropout.train()
    assert set(converted(x).tolist()) == {1, 5}


def test_a_full_graph_reads_numbers_through_numpy():
    def program(x, n, ids):
        if x.mean().numpy() > 0 and x.numpy()[0] < 1.2:
            x = x * float(x.max().numpy())
        for i in range(n.numpy()):
            x = x + x.numpy()[i]
        for i, label in enumerate(ids.numpy()):
            x = x + i * label
        for value in x.numpy():
            x = x * 0.5 + value
        return x

    assert compare(program, full=True) == (1, [])


# What is refused


@refused("NumPy")
def test_numpy_between_layers(net, x):
    hidden = net.first(x).numpy()  # here
    return net.second(paddle.to_tensor(np.tanh(hidden)))


@refused("NumPy")
def test_a_numpy_function_of_a_tensor(x):
    return x * float(np.mean(np.asarray(x)))  # here


@refused("recursion")
def test_recursion_that_a_tensor_ends(x):
    def grow(t):
        return t if t.abs().sum() > 10 else grow(t * 2)  # here

    return grow(x)


@refused("added or deleted")
def test_a_new_key(x):
    losses = {"main": x.mean()}
    if x.sum() > 0:  # here
        losses["extra"] = x.max()
    return losses


@refused("list")
def test_a_list_of_lists_that_grows(x, n):
    pairs = []
    for _ in range(n):  # here
        pairs.append([x, x * 2])
    return pairs


@refused("list.sort")
def test_sorting_a_grown_list(x, n):
    items = []
    for i in range(n):
        items.append(x[i])
    items.sort()  # here
    return items


@refused("truth")
def test_sorting_by_tensors(x, y):
    return sorted([x, y], key=lambda t: t.sum())  # here


@refused("changed depending on a tensor")
def test_an_array_written_in_a_branch(x):
    counts = np.zeros(2)
    if x.sum() > 0:  # here
        counts[0] += 1
    return x * counts[0]


@refused("changed depending on a tensor")
def test_a_set_that_grows_in_a_branch(x):
    seen = set()
    if x.sum() > 0:  # here
        seen.add("positive")
    return x * len(seen)


@refused("iterator")
def test_an_iterator_advanced_in_a_branch(x):
    factors = iter([2, 3])
    if x.sum() > 0:
        x = x * next(factors)  # here
    return x * next(factors)


@refused("iterator")
def test_an_iterator_advanced_in_a_loop(x, n):
    factors = (k for k in range(2, 100))
    for _ in range(n):
        x = x * next(factors)  # here
    return x


@refused("truth")
def test_a_generator_that_tests_a_tensor(m):
    def positive():
        for row in m:
            if row.sum() > 0:  # here
                yield row

    return sum(positive())


@refused("caught")
def test_catching_an_error_that_a_tensor_decides(x):
    try:
        if x.sum() > 0:  # here
            raise ValueError
    except ValueError:
        return -x
    return x


@refused("rank")
def test_a_rank_that_grows(x, n):
    for _ in range(n):  # here
        x = x.unsqueeze(0)
    return x


@refused("backward")
def test_backward(net, x):
    net.first(x).sum().backward()  # here
    return x


@refused("text")
def test_a_name_made_of_an_item(net, x, n):
    return getattr(net, f"layer_{int(n)}", net.first)(x), {"0": 1}.get(str(int(n)))  # here


@refused("iterator")
def test_an_iterator_that_a_loop_left_early(m):
    rows = iter(m)
    for row in rows:
        if row.sum() > 0:
            break
    return list(rows)  # here


@refused("truth")
def test_match(x, n):
    match int(n):
        case 0:  # here
            return x
    return -x


@refused("hook")
def test_a_variable_of_a_hook_assigned_later(x, y):
    z = x * 2
    z.register_hook(lambda grad: grad * y)  # here
    y = y + 1
    return z


@refused("share one list")
def test_a_list_or_a_new_one_changed_later(x, flag):
    base = [x]
    other = base if flag else [x * 2]  # here
    other.append(x * 3)
    return base, other


@refused("share one list")
def test_a_new_list_with_several_names(x, flag):
    if flag:  # here
        inner = [x]
        pair = {"a": inner, "b": inner}
    else:
        inner = [x * 2]
        pair = {"a": inner, "b": inner}
    inner.append(x * 3)
    return pair


@refused("goes through it")
def test_a_list_grown_by_the_loop_over_it(x):
    queue, total = [x], 0
    for item in queue:  # here
        total = total + item
        if item.abs().sum() < 10:
            queue.append(item * 2)
    return total


@refused("==")
def test_grown_lists_compared(x, n):
    a, b = [1], [1, 1]
    for _ in range(n):
        a.append(1)
    return a == b  # here


@refused("changed depending")
def test_a_deque(x, n):
    window = collections.deque([x, x], maxlen=2)
    for _ in range(n):  # here
        window.append(window[0] + window[1])
    return list(window)


@refused("caught")
def test_suppressing_an_error(x):
    with contextlib.suppress(ValueError):
        if x.sum() > 0:  # here
            raise ValueError
        x = x * 2
    return x
