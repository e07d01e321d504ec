"""cond, case, switch_case and while_loop, in a program and at once."""

import numpy as np
import pytest

import sampan
from sampan import static
from sampan.static.nn import case, cond, switch_case, while_loop


def times(x, factor):
    return lambda: x * factor


def nested_loops(x, n):
    def outer(i, x):
        return i + 1, while_loop(lambda j, _: j < i, lambda j, y: (j + 1, y * 2), [sampan.zeros_like(i), x])[1]

    return while_loop(lambda i, _: i < n, outer, [sampan.zeros_like(n), x])[1]


def loop_over_a_dict(x, n):
    def body(i, state):
        return i + 1, {"sum": state["sum"] + cond(i % 2 == 0, lambda: x, lambda: 10 * x)}

    return while_loop(lambda i, _: i < n, body, [sampan.zeros_like(n), {"sum": sampan.zeros_like(x)}])[1]["sum"]


# Each multiplies x by a factor, which is listed for n from 0 to 3.
PROGRAMS = {
    "cond": (lambda x, n: cond(n < 2, times(x, 2), times(x, 3)), [2, 2, 3, 3]),
    "cond of nests": (lambda x, n: cond(n < 1, lambda: (x, [x * 2]), lambda: (x, [x]))[1][0], [2, 1, 1, 1]),
    "case": (lambda x, n: case([(n < k, times(x, k)) for k in (1, 3, 2)], times(x, 9)), [1, 3, 3, 9]),
    "case with no default": (lambda x, n: case([(n == k, times(x, k)) for k in (1, 2)]), [2, 1, 2, 2]),
    "switch on a list": (lambda x, n: switch_case(n, [times(x, 4), times(x, 5)], times(x, 6)), [4, 5, 6, 6]),
    "switch on pairs": (lambda x, n: switch_case(n, [(7, times(x, 7)), (2, times(x, 2))]), [7, 7, 2, 7]),
    "switch on a large dict": (lambda x, n: switch_case(n, {k: times(x, k) for k in range(-300, 3)}), [0, 1, 2, 2]),
    "nested loops": (nested_loops, [1, 1, 2, 8]),
    "loop over a dict": (loop_over_a_dict, [0, 1, 11, 12]),
}
X = np.array([1.0, -2.0], "float32")


@pytest.mark.parametrize("name", PROGRAMS)
def test_at_once(name):
    function, factors = PROGRAMS[name]
    for n, factor in enumerate(factors):
        np.testing.assert_array_equal(function(sampan.to_tensor(X), sampan.to_tensor([n])), X * factor)


@pytest.mark.parametrize("name", PROGRAMS)
def test_in_a_program(exe, name):
    function, factors = PROGRAMS[name]
    x = static.data("x", [-1])
    x.stop_gradient = False
    y = function(x, static.data("n", [1], "int64"))
    fetches = [y, *static.gradients(y.sum() + x.sum(), x)]
    for n, factor in enumerate(factors):
        value, gradient = exe.run(feed={"x": X, "n": np.array([n])}, fetch_list=fetches)
        assert (value.tolist(), gradient.tolist()) == ((X * factor).tolist(), [factor + 1] * 2)


def test_a_branch_may_only_write(exe):
    count, flag = static.create_global_var([1], 0, "int64", True), static.data("flag", [], "bool")

    def increment():
        sampan.assign(count + 1, count)

    assert cond(flag, increment) is None
    exe.run(static.default_startup_program())
    assert [exe.run(feed={"flag": each}, fetch_list=[count])[0].item() for each in (True, False, True)] == [1, 1, 2]


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        (lambda: 1, lambda: 2, "int64"),
        (lambda: sampan.full([], 1, "float16"), lambda: sampan.full([], 0.1), "float32"),
        (lambda: 1.5, lambda: 0.1, "float64"),
        (lambda: sampan.full([], 1, "int32"), lambda: 2.5, "float32"),
        (lambda: sampan.full([], 1, "int32"), lambda: sampan.full([], 2.5), "float32"),
    ],
)
def test_branches_share_a_dtype_that_holds_both(exe, first, second, dtype):
    result = cond(static.data("flag", [], "bool"), first, second)
    values = [exe.run(feed={"flag": flag}, fetch_list=[result])[0] for flag in (True, False)]
    np.testing.assert_array_equal(values, np.array([float(first()), float(second())], dtype), strict=True)


def test_a_test_may_have_an_unknown_length(exe):
    n = static.data("n", [-1], "int64")
    results = [cond(n > 0, lambda: n, lambda: -n), switch_case(n, [lambda: n, lambda: n + 5])]
    assert exe.run(feed={"n": [1]}, fetch_list=results) == [1, 6]


def test_a_loop_makes_its_parameters_once(exe):
    x = static.data("x", [-1, 2])
    # The state's shape changes in the first round, so the body is traced again.
    while_loop(lambda h: h.sum() < 1, lambda h: static.nn.fc(h + x, 2), [sampan.zeros([1, 2])])
    static.nn.fc(x, 2, bias_attr=False)
    assert [p.name for p in static.default_main_program().all_parameters()] == ["fc_0.w_0", "fc_0.b_0", "fc_1.w_0"]


def test_converted_functions_may_use_them():
    for function, factors in PROGRAMS["case"], PROGRAMS["loop over a dict"]:
        converted = sampan.jit.to_static(function, full_graph=True)
        for n, factor in enumerate(factors):
            np.testing.assert_array_equal(converted(sampan.to_tensor(X), sampan.to_tensor([n])), X * factor)


def test_a_loop_at_once_keeps_its_container():
    for kind in list, tuple:
        result = while_loop(lambda i: i < 3, lambda i: i + 1, kind([sampan.zeros([])]))
        assert type(result) is kind and result[0] == 3


REFUSED = [
    (lambda n: cond(n > 0, 1), TypeError, "callable"),
    (lambda n: cond("yes", int, int), TypeError, "must be a Tensor"),
    (lambda n: cond(n, int, int), TypeError, "must be bool"),
    (lambda n: cond(n.tile([2]) > 0, int, int), TypeError, "one element"),
    (lambda n: cond(n > 0, lambda: n), ValueError, "nest"),
    (lambda n: cond(n > 0, lambda: n, lambda: (n, n)), ValueError, "nest"),
    (lambda n: case(3), TypeError, "list or a tuple"),
    (lambda n: case([]), ValueError, "no branch"),
    (lambda n: case([[n > 0, int]]), TypeError, "tuple of a test"),
    (lambda n: case([(True, int)]), TypeError, "must be a Tensor"),
    (lambda n: case([(n > 0, int)], 3), TypeError, "default"),
    (lambda n: switch_case(1, [int]), TypeError, "index"),
    (lambda n: switch_case(n / 2, [int]), TypeError, "index"),
    (lambda n: switch_case(n, int), TypeError, "dict or a list"),
    (lambda n: switch_case(n, {1.5: int}), TypeError, "must be an int"),
    (lambda n: switch_case(n, [(1, int), (1, int)]), ValueError, "must differ"),
    (lambda n: while_loop(n > 0, abs, [n]), TypeError, "callable"),
    (lambda n: while_loop(abs, abs, n), TypeError, "list or a tuple"),
    (lambda n: while_loop(abs, abs, []), ValueError, "empty"),
    (lambda n: while_loop(abs, abs, [n]), TypeError, "must be bool"),
    (lambda n: while_loop(lambda i: i < 3, lambda i: (i, i), [n]), ValueError, "returns 2"),
]


@pytest.mark.parametrize(("function", "error", "text"), REFUSED)
def test_bad_arguments_are_named(exe, function, error, text):
    with pytest.raises(error, match=text):
        function(static.data("n", [1], "int64"))
