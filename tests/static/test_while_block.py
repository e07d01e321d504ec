"""`While`, whose body is a block that overwrites variables and arrays."""

import numpy as np
import pytest
from sampan.static.nn.control_flow import While

import sampan
from sampan import static
from sampan.tensor import array_length, array_read, array_write, create_array


def repeat(times, body):
    i = sampan.zeros([1], "int64")
    going = i < times
    with While(going).block():
        body(i)
        sampan.increment(i)
        sampan.assign(i < times, going)


def fetch(exe, results, n):
    return [each.tolist() for each in exe.run(feed={"n": np.array([n])}, fetch_list=results)]


def test_the_body_sees_each_rounds_values(exe):
    table, total = sampan.assign(np.array([1, 10, 100])), sampan.zeros([1], "int64")
    repeat(static.data("n", [1], "int64"), lambda i: sampan.assign(total + sampan.slice(table, [0], i, i + 1), total))
    assert [fetch(exe, [total], n) for n in (3, 0, 2)] == [[[111]], [[0]], [[11]]]


def test_blocks_nest(exe):
    count = sampan.zeros([1], "int64")
    repeat(static.data("n", [1], "int64"), lambda i: repeat(i, lambda _: sampan.increment(count)))
    assert fetch(exe, [count], 5) == [[10]]


def test_arrays_grow_from_one_loop_to_the_next(exe):
    n = static.data("n", [1], "int64")
    powers, squares = array_write(sampan.ones([2]), sampan.zeros([1], "int64")), create_array("int64")

    def double(i):
        inner = array_write(array_read(powers, i) * 2, sampan.zeros([1], "int64"))
        array_write(array_read(inner, 0), i + 1, powers)

    repeat(n, double)
    repeat(n, lambda i: array_write(i * i, i, squares))
    results = [array_read(powers, n), array_length(powers), array_read(squares, n - 1)]
    assert fetch(exe, results, 4) == [[16, 16], [5], [9]]


@pytest.mark.parametrize("make", [lambda: True, lambda: sampan.ones([1]), lambda: sampan.ones([2], "bool")])
def test_the_condition_is_one_bool(exe, make):
    with pytest.raises(TypeError, match="one bool"):
        While(make())


def test_dynamic_mode_has_no_blocks():
    with pytest.raises(AssertionError, match="static mode"):
        While(sampan.ones([1], "bool"))
