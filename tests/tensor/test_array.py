import numpy as np
import pytest

import sampan as paddle
from sampan.tensor import array_length, array_read, array_write, create_array
from sampan.tensor.manipulation import tensor_array_to_tensor


def test_arrays_match_paddle(oracle):
    def program(paddle):
        x, at, functions = paddle.rand([2, 3]), lambda i: paddle.to_tensor([i]), paddle.tensor
        array = functions.array_write(x, at(0))
        for i in (1, 2, 0, -1):
            functions.array_write(x * i, at(i), array)
        join = functions.manipulation.tensor_array_to_tensor
        joined = join(array), join(array, 1, True), join([x, x[:1]], 0)
        made = functions.create_array("float32"), functions.create_array("float32", (x,))
        return array, functions.array_length(array), functions.array_read(array, at(1)), joined, made

    oracle.agrees(program)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: array_write(x, 1), AssertionError, "array_write: position 1"),
        (lambda x: array_write(x, 0, (x,)), AssertionError, "must be a list"),
        (lambda x: array_read([x], 1), IndexError, "out of range"),
        (lambda x: array_read([], 0), IndexError, "empty"),
        (lambda x: array_length(x), AssertionError, "must be a list"),
        (lambda x: create_array("float32", [x, 1]), TypeError, "holds Tensors"),
        (lambda x: create_array("float32", x), TypeError, "list or a tuple"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(paddle.ones([2]))


@pytest.fixture
def run():
    paddle.enable_static()
    with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
        yield lambda fetches, **feed: paddle.static.Executor().run(feed=feed, fetch_list=fetches)
    paddle.disable_static()


@pytest.mark.parametrize("is_loop_variable", [False, True])
def test_a_programs_loop_grows_an_array(run, is_loop_variable):
    x, n = paddle.static.data("x", [None, 2]), paddle.static.data("n", [1], "int64")
    x.stop_gradient = False
    start = paddle.zeros([1], "int64")
    array = array_write(x, start)

    def step(i, *carried):
        last = array_read(array, i)
        array_write(paddle.concat([last, x]) * 2, paddle.increment(i), array)
        return [i, *carried]

    paddle.static.nn.while_loop(lambda i, *_: i < n, step, [start, *[array] * is_loop_variable])
    joined, lengths = tensor_array_to_tensor(array, 0)
    fetches = [joined, lengths, array_length(array), *paddle.static.gradients(joined.sum(), x)]
    ones = np.ones((1, 2), "float32")
    for count, column, sizes in [(0, [1], [1]), (2, [1, 2, 2, 4, 4, 2], [1, 2, 3])]:
        found = run(fetches, x=ones, n=np.array([count]))
        assert [found[0][:, 0].tolist(), found[1].tolist(), found[2].tolist()] == [column, sizes, [count + 1]]
        np.testing.assert_array_equal(found[3], ones * sum(column))


def test_a_program_writes_at_a_position_that_it_is_fed(run):
    i, array = paddle.static.data("i", [1], "int64"), create_array("float32")
    array_write(paddle.ones([1]), paddle.full([1], 1, "int64"), array)
    paddle.static.nn.cond(i >= 0, lambda: array_write(paddle.full([1], 7.0), i, array) and None)
    stacked = paddle.stack(array, 1)
    for position, expected in [(-1, [0, 1]), (0, [7, 1]), (2, [0, 1, 7])]:
        assert run([stacked], i=np.array([position]))[0].tolist() == [expected]
    with pytest.raises(ValueError, match="out of range"):
        run([stacked], i=np.array([3]))


def test_to_static_fills_an_empty_array_in_a_loop():
    def powers(x, n):
        array = create_array("float32")
        for i in range(n):
            array_write(x**i, i, array)
        return paddle.stack(array), array_length(array), array_read(array, n - 1)

    converted = paddle.jit.to_static(powers, full_graph=True)
    for n in (1, 3):
        stacked, length, last = converted(paddle.to_tensor(2.0), paddle.to_tensor(n))
        assert (stacked.tolist(), length, last.item()) == ([1, 2, 4][:n], n, 2 ** (n - 1))
