import base64
import functools
import gc
import pickle

import numpy as np
import pytest

import sampan
from expressions import evaluate
from sampan.utils import dlpack

DTYPES = [str(dtype).removeprefix("paddle.") for dtype in sampan.dtype]
STORED_PICKLE = base64.b64decode(
    "gASV3wAAAAAAAACMFnNhbXBhbi50ZW5zb3IuX2NvbnZlcnSUjAhfcmVidWlsZJSTlIwJc2FtcGFuLl9DlIwGVGVuc29ylJOUjBZudW1weS5f"
    "Y29yZS5tdWx0aWFycmF5lIwMX3JlY29uc3RydWN0lJOUjAVudW1weZSMB25kYXJyYXmUk5RLAIWUQwFilIeUUpQoSwFLAoWUaAmMBWR0eXBl"
    "lJOUjAJ1MpSJiIeUUpQoSwOMATyUTk5OSv////9K/////0sAdJRiiUMEwD8AwJR0lGKJh5RSlH2UjAVfbmFtZZSMAXeUc2Iu"
)
CASES = [
    "T(1), T(1.5), T(True), T(1j)",
    "T([]), T([[]])",
    "T([True, 2])",
    "T([2**63 - 1])",
    "T([0.1], 'float64')",
    "T([1.7], 'int32')",
    "T([1.1], 'bfloat16')",
    "T([2**24 + 1, 0.5], 'int64')",
    "T(np.float64(1)), T(np.float16(1)), T(np.int32(1)), T(np.bool_(1)), T(np.complex128(1))",
    "T([np.int32(1)]), T([np.int8(1)]), T([np.float16(1)]), T([np.ones(2)])",
    "T(np.arange(24).reshape(2, 3, 4).T[::-1, ::2])",
    "T(np.broadcast_to(np.ones(1), (2, 2)))",
    "T(np.array([16256], 'uint16'))",
    "T(np.array([1, 2], 'uint16'), 'float32')",
    "T([x, x])",
    "T([x, x], 'int32')",
    "T([T(1.0, 'float64')]), T([T(1.0, 'bfloat16')]), T([T(1, 'int32')])",
    "T([1.0, T(1.0, 'float64')])",
    "T([T(1), 2])",
    "T([[T(1.0, 'float64')]])",
    "T(T([1.0], stop_gradient=False)).stop_gradient",
    "paddle.set_default_dtype('float64'), T(0.1), T(1j), T(np.float32(1))",
    "paddle.set_default_dtype('float16'), T(0.1), T(1j)",
    "paddle.Tensor()",
    "paddle.Tensor([1, 2])",
    "paddle.Tensor(2, 3).shape",
    "paddle.Tensor(np.ones(2, 'int32'), paddle.CPUPlace())",
    "paddle.Tensor([1], device='cpu')",
    "paddle.Tensor(x)",
    "x.T.numpy()",
    "x.tolist()",
    "np.array(x, 'int32')",
    "T([1.5], 'bfloat16').numpy()",
]
BAD = [
    ("T(None)", TypeError, "not NoneType"),
    ("T('1')", TypeError, "not str"),
    ("T([None])", ValueError, "must be numbers"),
    ("T(np.array(['a']))", ValueError, "must be numbers"),
    ("T([[1], [1, 2]])", ValueError, "ragged"),
    ("T([x, x[0]])", ValueError, "ragged"),
    ("T(2**63)", ValueError, "does not fit"),
    ("T(1, place='gpu')", ValueError, "no device"),
    ("paddle.from_dlpack(3)", ValueError, "not unused DLPack data"),
    ("paddle.from_dlpack(T([1.0], stop_gradient=False))", BufferError, "detach"),
    ("paddle.to_dlpack(np.ones(2))", TypeError, "takes a Tensor"),
]


@pytest.mark.parametrize("expression", CASES)
def test_matches_paddle(oracle, expression):
    oracle.agrees(lambda paddle: evaluate(expression, paddle), rtol=0, atol=0)


@pytest.mark.parametrize(("expression", "error", "message"), BAD)
def test_refuses(expression, error, message):
    with pytest.raises(error, match=message):
        evaluate(expression, sampan)


def test_refuses_lists_nested_without_end():
    circular = []
    circular.append(circular)
    for data in (circular, functools.reduce(lambda inner, _: [inner], range(1000), 1)):
        with pytest.raises(ValueError, match="too deep"):
            sampan.to_tensor(data)


@pytest.mark.parametrize(
    "array",
    [
        np.array([1, 2], ">f4"),
        np.array([1, 2], ">i8"),
        np.array([1, 2], "uint32"),
        np.array([(0, 1), (0, 2)], "i1, f4")["f1"],
        np.frombuffer(b"\0" + np.array([1, 2], "f8").tobytes(), "f8", offset=1),
    ],
)
def test_reads_any_layout(array):
    assert sampan.to_tensor(array).tolist() == [1, 2]


def test_nested_bfloat16_tensors_keep_their_values():
    one = sampan.to_tensor(1.5, "bfloat16")
    assert sampan.to_tensor([[one, one]]).tolist() == [[1.5, 1.5]]
    assert sampan.to_tensor([one, 2.0]).tolist() == [1.5, 2]


def test_arrays_are_copied_both_ways():
    array = np.ones(2)
    x = sampan.to_tensor(array)
    array[0] = x.numpy()[1] = 5
    assert x.tolist() == [1, 1]


@pytest.mark.parametrize("dtype", DTYPES)
def test_pickle_and_dlpack_keep_dtype_and_values(dtype):
    x = sampan.arange(6).reshape([2, 3]).astype(dtype).T
    for result in (pickle.loads(pickle.dumps(x)), sampan.from_dlpack(x), dlpack.from_dlpack(dlpack.to_dlpack(x))):
        assert (result.dtype, result.tolist()) == (x.dtype, x.tolist())


def test_loads_a_stored_pickle():
    x = pickle.loads(STORED_PICKLE)
    assert (x.tolist(), x.dtype, x.name, x.stop_gradient) == ([1.5, -2], sampan.bfloat16, "w", False)


def test_dlpack_shares_memory_with_numpy_and_keeps_it_alive():
    array = np.arange(6.0)
    x = sampan.from_dlpack(array[::-2])
    copied = sampan.from_dlpack(array, copy=True)
    array[5] = 50
    back = np.from_dlpack(x)
    x[1] = 30
    del array, x
    gc.collect()
    assert (back.tolist(), copied.tolist()) == ([50, 30, 1], [0, 1, 2, 3, 4, 5])


def test_read_only_memory_is_never_shared():
    array = np.frombuffer(bytes(8), "int32")
    sampan.from_dlpack(array).fill_(1)
    assert array.tolist() == [0, 0]
    with pytest.raises(BufferError, match="read-only"):
        sampan.from_dlpack(array, copy=False)


def test_a_capsule_is_used_once():
    capsule = sampan.to_dlpack(sampan.ones([2]))
    sampan.from_dlpack(capsule)
    with pytest.raises(ValueError, match="not unused"):
        sampan.from_dlpack(capsule)


def test_dlpack_shares_memory_with_paddle(oracle):
    def program(paddle):
        import sampan

        seen = []
        for giver, taker in ((sampan, paddle), (paddle, sampan)):
            for dtype in ("float32", "bfloat16", "int64"):
                given = giver.to_tensor([[1, 2], [3, 4]], dtype)
                taken = taker.from_dlpack(given.T), taker.from_dlpack(giver.to_dlpack(given))
                given[0, 1] = 7
                seen.append([x.astype("float32").tolist() for x in taken])
        return seen

    assert oracle.run(program) == [[[[1, 3], [7, 4]], [[1, 7], [3, 4]]]] * 6
