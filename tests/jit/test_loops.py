"""Loops that depend on tensors."""

import itertools

import sampan as paddle
from jit.harness import converts


@converts
def test_while_with_a_counter(x):
    steps = 0
    while x.abs().sum() < 20:
        x, steps = x * 2, steps + 1
    return x, steps


@converts
def test_while_true(x):
    while True:
        x = x * 1.5
        if x.abs().max() > 5:
            break
    return x


@converts
def test_while_else(x, n):
    while n > 0:
        n = n - 1
        if x[n] > 1:
            break
    else:
        x = -x
    return x, n


@converts
def test_a_counter_written_in_place(x, n):
    i = paddle.zeros([1], "int64")
    while i < n:
        x = x * 2 + i.astype("float32")
        paddle.increment(i)
    return x, i


@converts
def test_ranges(x, n):
    seen = 0
    for i in range(n, 8, 3):
        seen = seen * 10 + i
    for i in range(3, n, -1):
        x = x * x[i]
    for i in reversed(range(n)):
        seen = seen * 10 + i
    return x, seen, i, len(range(1, n))


@converts
def test_continue_and_break_in_nested_loops(m, n):
    total = paddle.zeros([])
    for i in range(3):
        if i == n:
            continue
        for j in range(n + 1):
            if m[i, j] < -0.5:
                break
            total += m[i, j]
        else:
            total = total * 2
    return total


@converts
def test_return_from_nested_loops(m, n):
    for i, row in enumerate(m):
        for j in range(n):
            if row[j] > 0.5:
                return i, j, row * 2
    return -1, -1, None


@converts
def test_return_straight_from_a_loop(x, n):
    for i in range(n):
        return x + i
    return x * 2


@converts
def test_the_index_after_a_break(x):
    for i in range(100):  # noqa: B007
        x = x * 1.3
        if x.abs().sum() > 10:
            break
    return x, i


@converts
def test_an_early_exit_from_layers(net, x):
    for depth, layer in enumerate(net.stack, 1):  # noqa: B007
        x = layer(x)
        if x.max() > 1:
            break
    return x, depth


@converts
def test_a_layer_picked_by_a_counter(net, x, n):
    for i in range(n):
        x = paddle.tanh(net.stack[i](x))
    return x


@converts
def test_enumerate_and_zip(m, x, n):
    total = 0
    for i, (row, weight, name) in enumerate(zip(m[:n], x, [1, 2, 3], strict=False), start=n):
        total = total + row * weight * i * name
    return total


@converts
def test_an_endless_iterator(x):
    for i in itertools.count(1):
        x = x * 2
        if x.abs().sum() > 30:
            return x, i


@converts
def test_a_generator_of_the_users(m):
    def pairs(rows):
        for i in range(len(rows) - 1):
            yield rows[i], rows[i + 1]

    total = 0
    for a, b in pairs(m):
        if a.sum() > b.sum():
            total = total + a
    return total


@converts
def test_swapping(x, y, n):
    for _ in range(n):
        x, y = y, x + y
    return x, y


@converts
def test_the_best_so_far(m, n):
    best, where = float("inf"), None
    for i in range(n):
        loss = m[i].square().mean()
        if loss < best:
            best, where = loss, i
    return best, where


@converts
def test_writes_in_a_loop(m, out, n):
    table = paddle.zeros([4, 4])
    for i in range(n):
        table[i + 1] = table[i] * 0.5 + m[i]
        out[i] += table[i].sum()
    return table


@converts
def test_random_numbers_in_a_loop(net, x):
    tries = 0
    while paddle.rand([]) < 0.7:
        x, tries = net.dropout(x) + paddle.randn([4]), tries + 1
    return x, tries


@converts
def test_suppression_of_what_is_close(x):
    order, keep = paddle.argsort(x, descending=True), []
    while order.shape[0] > 0:
        keep.append(order[0])
        if len(order) == 1:
            break
        order = order[1:][(x[order[1:]] - x[order[0]]).abs() > 0.4]
    return x[paddle.stack(keep)]


@converts
def test_a_bound_written_in_its_loop(x, n):
    k = n.clone()
    for _ in range(k):
        k.subtract_(paddle.ones([], "int64"))
        x = x * 2
    return x, k


@converts
def test_rows_written_through_the_loops_variable(m, n):
    m = m * 1
    for row in m[:n]:
        row.scale_(2.0)
    return m


@converts
def test_a_limit_and_a_tensor(x):
    i = 0
    while i < 5 and x.abs().sum() < 10:
        x = x * 2
        i += 1
    return x, i


@converts
def test_continue_in_while(x, n):
    i = 0
    while i < 6:
        i += 1
        if i % (n + 1) == 0:
            continue
        x = x + i
    return x


@converts
def test_a_comprehension_with_effects(x, n):
    calls = 0

    def step():
        nonlocal calls
        calls += 1
        return x * calls

    return [step() for _ in range(n)], calls


@converts
def test_reductions_over_an_unknown_length(rows):
    return any(row[0] > 0.5 for row in rows), all(row[0] > -1 for row in rows), max(row[0] for row in rows)


@converts
def test_a_filtered_sum(m):
    return sum(row for row in m if row.sum() > 0), len([1 for row in m if row[0] > 0 if row[1] > 0])


@converts
def test_what_follows_a_break(x, out):
    seen = []
    for i, name in enumerate(["a", "b", "c"]):  # noqa: B007
        if x[i] > 1:
            break
        out[i] = i
        seen.append(i)
    return seen, name


@converts
def test_a_generator_stops_with_its_loop(out, x):
    def steps():
        for i in range(3):
            out.add_(x)
            yield i

    for _ in steps():
        if out.sum() > 2:
            break
    return out * 1


@converts
def test_random_numbers_are_drawn_only_as_needed(x):
    for noise in (paddle.rand([]) for _ in range(3)):
        if noise > 0.5:
            break
    return x * noise


@converts
def test_any_stops_early(out, x):
    def bump(i):
        out[i] = 7
        return x[i] > 0

    return any(bump(i) for i in range(3))


@converts
def test_any_and_all_guard_what_follows(m, n):
    return all(n < 3 and m[n].sum() > t for t in (-5, -1)), any(f() for f in (lambda: n >= 3, lambda: m[n].sum() > 0))


@converts
def test_a_view_of_a_constant(x, n):
    c = paddle.zeros([2], "int64")
    v = c[0]
    total = 0
    for i in range(n):
        total += int(v)
        c += 1
        c[0] = i + 5
    return total


@converts
def test_the_length_of_a_carried_tensor(x, n):
    y, k = x, 0
    for _ in range(n):
        k = y.shape[0]
        y = paddle.concat([y, x])
    return k, y.shape[0] == x.shape[0]


@converts
def test_a_walrus_in_the_test(x):
    while (s := x.abs().sum()) < 10:
        x = x * 2
    return s


@converts
def test_try_with_continue(x, n):
    for i in range(n):
        try:
            if x[i] > 0:
                continue
        except KeyError:
            pass
        else:
            x = x * 2
        finally:
            x = x + 1
    return x


@converts
def test_a_long_loop_that_indexes_a_list(x):
    ws = [1.0 + k / 100 for k in range(40)]
    for i in range(40):
        x = x * ws[i]
        if x.abs().sum() > 20:
            break
    return x, i


@converts
def test_a_long_loop_that_needs_its_index(x):
    d = {f"k{k}": 1.0 + k / 100 for k in range(40)}
    for i in range(40):
        x = x * d[f"k{i}"]
        if x.abs().sum() > 20:
            break
    return x, i
