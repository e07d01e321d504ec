"""Python functions that a program calls as it runs."""

import numpy as np
import pytest
from sampan.static.nn.control_flow import Assert

import sampan
from sampan import static

X = np.array([[0.5, -1.0], [2.0, 0.25]], "float32")


@pytest.fixture
def x(exe):
    x = static.data("x", [-1, 2])
    x.stop_gradient = False
    return x


def blank(name, dtype="float32"):
    return static.default_main_program().current_block().create_var(name=name, shape=[-1, 2], dtype=dtype)


def test_py_func_has_the_given_gradient(exe, x):
    y = blank("y")
    assert static.py_func(np.tanh, x, y, lambda y, dy: dy * (1 - y**2), x) is y
    fetches = ["y", *static.gradients(3 * y, x)]
    for rows in X, X[:1]:
        value, gradient = exe.run(feed={"x": rows}, fetch_list=fetches)
        np.testing.assert_array_equal(value, np.tanh(rows))
        np.testing.assert_allclose(gradient, 3 / np.cosh(rows) ** 2, 1e-5)


def test_py_func_takes_and_gives_several(exe, x):
    outputs = [blank("product"), blank("signs", "int64")]
    static.py_func(lambda a, b: (a * b, np.sign(a)), [x, x + 1], outputs, lambda a, b, p, s, dp, ds: (dp * b, None))
    results = exe.run(feed={"x": X}, fetch_list=[*outputs, *static.gradients(outputs[0], x)])
    for result, expected in zip(results, (X * (X + 1), np.sign(X).astype("int64"), X + 1), strict=True):
        np.testing.assert_array_equal(result, expected, strict=True)


def test_py_func_with_no_result_runs_each_time(exe, x):
    seen = []
    static.py_func(seen.append, x * 2, None)
    assert not seen
    for _ in range(2):
        exe.run(feed={"x": X})
    np.testing.assert_array_equal(seen, [X * 2] * 2)


def test_py_func_with_no_backward_stops_the_gradient(exe, x):
    y = static.py_func(np.exp, x, blank("y"))
    np.testing.assert_array_equal(exe.run(feed={"x": X}, fetch_list=static.gradients(x * y, x))[0], np.exp(X))


@pytest.mark.parametrize(("function", "text"), [(lambda a: (a, a), "1 values, not 2"), (lambda a: None, "None")])
def test_py_func_checks_what_is_returned(exe, x, function, text):
    y = static.py_func(function, x, blank("y"))
    with pytest.raises(ValueError, match=text):
        exe.run(feed={"x": X}, fetch_list=[y])


def test_static_pylayer_replaces_the_gradient(exe, x):
    scale = static.data("scale", [])
    y = static.nn.static_pylayer(lambda a: a.exp() * scale, [x], lambda dy: 7 * dy)
    constant = static.nn.static_pylayer(sampan.exp, [x])
    value, gradient = exe.run(feed={"x": X, "scale": 2.0}, fetch_list=[y, *static.gradients(y + constant, x)])
    np.testing.assert_allclose(value, 2 * np.exp(X), 1e-6)
    np.testing.assert_array_equal(gradient, np.full_like(X, 7))


@pytest.mark.parametrize(("phase", "names"), [("both", ["x", "x@GRAD"]), ("forward", ["x"]), ("backward", ["x@GRAD"])])
def test_print_shows_values_and_gradients(exe, x, capsys, phase, names):
    y = static.Print(x, 2, "look", 3, print_tensor_lod=False, print_tensor_layout=False, print_phase=phase)
    fetches = [y, *static.gradients(2 * y, x)]
    assert not capsys.readouterr().out
    data = {"x": "0.500000 -1.000000 2.000000", "x@GRAD": "2.000000 2.000000 2.000000"}
    fields = "  - message: look\n  - place: Place(cpu)\n  - shape: [2, 2]\n  - dtype: float32\n"
    for shown in names, names, []:
        np.testing.assert_array_equal(exe.run(feed={"x": X}, fetch_list=fetches), [X, np.full_like(X, 2)])
        assert capsys.readouterr().out == "".join(f"Variable: {n}\n{fields}  - data: [{data[n]}]\n" for n in shown)


def test_assert_checks_each_run(exe, x):
    Assert(x.sum() > 0, [x], 2)
    exe.run(feed={"x": X})
    with pytest.raises(ValueError, match=r"false: \[-0.500000 1.000000\]"):
        exe.run(feed={"x": -X})


REFUSED = [
    (lambda x: static.py_func(1, x, None), TypeError),
    (lambda x: static.py_func(abs, X, None), TypeError),
    (lambda x: static.py_func(abs, x, blank("y"), abs, x + 1), ValueError),
    (lambda x: static.nn.static_pylayer(abs, x), TypeError),
    (lambda x: static.nn.static_pylayer(abs, [x], 1), TypeError),
    (lambda x: static.Print(X), TypeError),
    (lambda x: static.Print(x, print_phase="never"), ValueError),
]


@pytest.mark.parametrize(("function", "error"), REFUSED)
def test_bad_arguments_are_refused(x, function, error):
    with pytest.raises(error, match=r"py_func|static_pylayer|Print"):
        function(x)
