"""Calls, printing and errors in code that depends on tensors. PYTEST_DONT_REWRITE"""

import contextlib
import functools
import warnings

import sampan as paddle
from jit.harness import converts, in_both_modes
from sampan import nn

# Calls


def clipped(x, limit=1.0, *, scale=2):
    if x.abs().max() > limit:
        return x / x.abs().max() * scale
    return x


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)

    return wrapper


class Gate:
    def __call__(self, x):
        return x if x.sum() > 0 else self.closed(x)

    @staticmethod
    def closed(x):
        return x * 0.1 if x[0] < -1 else x * 0.2


class Rectifier(nn.Layer):
    def forward(self, x):
        return x if x.mean() > 0 else x * 0.1


class Shifted(Rectifier):
    def forward(self, x):
        if x[0] > 0:
            return super().forward(x - 1)
        return x


@converts
def test_calls_of_every_kind(x):
    return clipped(x), functools.partial(clipped, scale=3)(x), doubled(clipped)(x, limit=2), Gate()(x)


@converts
def test_sublayers_are_converted(x):
    return nn.Sequential(Rectifier(), nn.Tanh(), Shifted())(x)


@converts
def test_inner_functions_and_lambdas(x, y):
    calls = 0

    def count(t):
        nonlocal calls
        if t.sum() > 0:
            calls += 1
        return t * calls

    flip = lambda t: t if t[0] > 0 else -t  # noqa: E731
    return count(x) + count(flip(y)), calls


@converts
def test_functions_given_to_builtins(x, y):
    return list(map(clipped, [x, y])), functools.reduce(lambda a, b: a if a.sum() > b.sum() else b, [x, y])


@converts
def test_a_function_defined_in_a_branch(x, y):
    if x.sum() > 0:

        def finish(t):
            return t * y
    else:

        def finish(t):
            return t + y

    return finish(x)


@converts
def test_recursion_of_a_known_depth(x):
    def halve(t, depth):
        if depth == 0 or t.abs().max() < 0.5:
            return t
        return halve(t / 2, depth - 1)

    return halve(x, 3)


@converts
def test_a_converted_function_inside_another(x):
    return paddle.jit.to_static(clipped)(x * 2)


@converts
def test_the_functional_forms(x, n):
    y = paddle.static.nn.cond(x.sum() > 0, lambda: x * 2, lambda: x - 1)
    return paddle.static.nn.while_loop(lambda i, y: i < n, lambda i, y: [i + 1, y * x], [paddle.zeros([], "int64"), y])


# Printing and errors


@converts
def test_print(x, n):
    print("x is", x, n.item(), sep=" | ")
    if n > 1:
        print("many", end="!\n")
    for i in range(n):
        print(i, [x[i]])
    return x


@converts
def test_print_of_formatted_text(x, n):
    print(f"step {int(n):3d}: loss {float(x.mean()):.3f}, {x.shape}")
    return x


@converts
def test_print_of_text_formatted_the_older_ways(x, n):
    print("loss {:.3f}".format(float(x.mean())))  # noqa: UP032
    print("step %d" % int(n))  # noqa: UP031
    print("step " + str(int(n)) + f" of {len(x)}", "{0} {k}".format(n, k=n.item()))  # noqa: UP032
    return x


@converts
def test_assert(out, n):
    """AssertionError"""
    out[0] = 1
    assert n != 1
    assert n != 2, f"{int(n)} is not allowed"
    out[1] = 2
    return out


@converts
def test_raise(x, n):
    """ValueError, KeyError"""
    if n == 1:
        raise ValueError("one is not allowed")
    if n == 2 and x.sum() > 0:
        raise KeyError(int(n))
    return x * 2


@converts
def test_raise_with_a_value_in_its_message(x, n):
    """ValueError"""
    if n > 1:
        raise ValueError(f"{int(n)} is too many")
    return x


@converts
def test_finally_runs_on_every_path(out, x):
    try:
        if x.sum() > 0:
            return x * 2
        x = x + 1
    finally:
        out[0] = x[0]
    return x


@converts
def test_an_error_of_pythons_is_caught_in_a_branch(x):
    if x.sum() > 0:
        try:
            x = x * {}["scale"]
        except KeyError:
            x = x * 2
    return x


@converts
def test_a_context_manager_around_a_return(out, x):
    @contextlib.contextmanager
    def shifted():
        out.add_(x)
        yield
        out.scale_(2.0)

    with shifted():
        if x.sum() > 0:
            return out * 3
    return out * 5


@converts
def test_raise_after_a_return(x):
    """NotImplementedError"""
    if x.sum() > 0:
        return x
    raise NotImplementedError("negative")


@converts
def test_raise_in_the_else_of_a_loop(x, n):
    """RuntimeError"""
    for i in range(n):
        if x[i] > 0:
            break
    else:
        raise RuntimeError("none of %d" % int(n))  # noqa: UP031
    return x[i]


@converts
def test_asserts_on_shapes(rows, batch):
    assert rows.shape[1:] == batch.shape[2:], "shapes {} and {}".format(rows.shape, batch.shape)  # noqa: UP032
    assert tuple(rows.shape) != (0, 4)
    return rows


@in_both_modes
def test_a_warning_waits_for_its_branch(full):
    def check(x):
        if x.sum() > 0:
            warnings.warn("positive", RuntimeWarning, stacklevel=2)

    converted = paddle.jit.to_static(lambda x: check(x), full_graph=full)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for value in (-1, 1, -1, 1):
            converted(paddle.full([2], value))
    line = check.__code__.co_firstlineno + 4
    assert [(w.category, w.filename, w.lineno) for w in caught] == [(RuntimeWarning, __file__, line)] * 2
