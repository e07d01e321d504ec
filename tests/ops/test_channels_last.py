"""Images lie channels-last in memory, and no program can tell."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan as paddle
from ops.harness import Array, each, for_ops
from sampan._C import ops


def arranged(x):
    """A copy of `x` that lies channels-last, if its shape allows that."""
    if x.ndim < 3 or not x._count:
        return x
    everywhere = ops.batch_norm(paddle.ones(x.shape), *[paddle.zeros([x.shape[1]])] * 2, None, None, 1.0, False) > 0
    return ops.where(everywhere, x, x)


def image(*shape):
    values = np.arange(np.prod(shape), dtype="float32").reshape(shape)
    x = arranged(paddle.to_tensor(values))
    assert x._is_arranged
    return x, values


def is_image(arg):
    return (isinstance(arg, list | tuple) and any(map(is_image, arg))) or len(getattr(arg, "shape", ())) >= 3


@for_ops(lambda subject: is_image(subject.record.samples))
def test_every_op_takes_arranged_inputs(subject):
    dtypes = {subject.usual_dtype, subject.tested_dtypes[0], subject.tested_dtypes[-1]}
    for dtype, sample in itertools.product(sorted(dtypes), filter(is_image, subject.record.samples)):
        args = subject.arguments(sample, dtype)
        tensors = each(Array, lambda x: arranged(x.tensor()), args)
        subject.compare(subject.call(tensors), args, dtype)
        if subject.has("in_place") and subject.expected(args, dtype)[0].values.shape == args[0].values.shape:
            subject.compare([getattr(ops, subject.op.name + "_")(*tensors)], args, dtype)


def test_a_network_stays_channels_last_both_ways():
    x, _ = image(2, 4, 6, 6)
    x.stop_gradient = False
    y = paddle.nn.functional.relu(ops.conv(x, paddle.ones([4, 4, 3, 3]), None, [1, 1], [1] * 4, [1, 1], 1)) + x
    halves = paddle.split(y * y.mean([2, 3], keepdim=True), 2, axis=1)
    z = ops.max_pool(paddle.concat(halves[::-1], 1).astype("float64"), [2, 2], [2, 2], [0] * 4, False, False)
    z.flatten(2).transpose([0, 2, 1]).square().sum().backward()
    assert all(tensor._is_arranged for tensor in (x, y, *halves, z, x.grad))


@st.composite
def view_steps(draw, shape):
    """A way to view something of `shape` that NumPy and Sampan spell alike."""
    kind = draw(st.sampled_from(["subscript", "transpose", "reshape"]))
    if kind == "transpose":
        order = draw(st.permutations(range(len(shape))))
        return lambda x: x.transpose(order)
    if kind == "reshape":
        first = draw(st.sampled_from([n for n in range(1, 25) if np.prod(shape) % n == 0]))
        target = [first, int(np.prod(shape)) // first]
        return lambda x: x.reshape(target)
    key = tuple(draw(st.slices(n) | st.integers(0, n - 1) if n else st.slices(n)) for n in shape)
    return lambda x: x[(*key, ...)]


@settings(max_examples=400)
@given(st.data())
def test_views_read_and_write_as_on_row_major_memory(data):
    x, values = image(2, 3, 4, 2)
    plain = paddle.to_tensor(values)
    ours, theirs = x, plain
    for _ in range(data.draw(st.integers(1, 3))):
        step = data.draw(view_steps(ours.shape))
        ours, theirs, values = step(ours), step(theirs), step(values)
    assert (ours.strides, ours.is_contiguous()) == (theirs.strides, theirs.is_contiguous())
    assert values.size != 1 or ours.item() == values.item()
    np.testing.assert_array_equal((ours + 1).numpy(), values + 1)
    for view in (ours, theirs):
        view.scale_(-2.0)
    np.testing.assert_array_equal(x.numpy(), plain.numpy())


@pytest.mark.parametrize(
    "read",
    [
        np.asarray,
        np.from_dlpack,
        lambda x: np.array(x.tolist()),
        lambda x: x.view("uint8").numpy().view("float32"),
        lambda x: pickle.loads(pickle.dumps(x)).numpy(),
    ],
)
def test_memory_leaves_row_major(read):
    x, values = image(2, 3, 4, 5)
    result = read(x)
    np.testing.assert_array_equal(result, values)
    assert result.flags.c_contiguous


def test_one_element_of_another_dtype():
    x, values = image(1, 2, 2, 2)
    assert x.view("int64")[0, 1, 1, 0].item() == values.view("int64")[0, 1, 1, 0]
    assert x.view("uint8")[0, 1, 0, 3].item() == values.view("uint8")[0, 1, 0, 3]


def test_a_saved_tensor_may_be_laid_out_anew_before_backward():
    x, values = image(2, 3, 2, 2)
    x.stop_gradient = False
    y = x.square()
    x.data_ptr()
    assert not x._is_arranged
    y.sum().backward()
    np.testing.assert_array_equal(x.grad.numpy(), 2 * values)
