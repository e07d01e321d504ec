"""Each fault is an exception, after which the GPU can still be used."""

import multiprocessing
import os

import pytest

import sampan as paddle
from cuda.gpu import run
from ops.harness import IS_SIMULATED
from sampan.nn import functional as F

ASK_FOR_A_GPU = """
    for ask in (lambda: paddle.set_device("gpu"), lambda: paddle.CUDAPlace(0), lambda: paddle.ones([1]).cuda()):
        try:
            ask()
        except ValueError as error:
            print(error)
    print(paddle.device.cuda.device_count(), paddle.get_device(), (paddle.ones([2]) * 2).tolist())
"""


@pytest.fixture(autouse=True)
def the_gpu_goes_on():
    yield
    assert (paddle.arange(4)[paddle.to_tensor([3, 1])] * 2).tolist() == [6, 2]


def test_no_device():
    refusal = "(InvalidArgument) there is no device 'gpu:0': the driver finds no GPU"
    *errors, last = run(ASK_FOR_A_GPU, CUDA_VISIBLE_DEVICES="").splitlines()
    assert [error.partition(";")[0] for error in errors] == [refusal] * 3 and last == "0 cpu [2.0, 2.0]"


@pytest.mark.skipif(not IS_SIMULATED or os.path.exists("/proc/driver/nvidia"), reason="a driver is installed")
def test_no_driver():
    refusal = "(InvalidArgument) there is no device 'gpu:0': no NVIDIA driver is installed"
    assert run(ASK_FOR_A_GPU, LD_PRELOAD="").splitlines() == [*[refusal] * 3, "0 cpu [2.0, 2.0]"]


@pytest.mark.parametrize("size", [2**40, 2**60])
def test_running_out_of_memory(size):
    with pytest.raises(MemoryError, match=f"zeros: out of memory on gpu:0: cannot allocate {size} bytes"):
        paddle.zeros([size], "uint8")


FAULTS = {
    "index": (lambda x, i: x[i], IndexError, "index 7 is out of range for axis 0 of shape [2, 3]"),
    "second index": (lambda x, i: x[i * 0, i], IndexError, "index 7 is out of range for axis 1 of shape [2, 3]"),
    "id": (lambda x, i: F.embedding(i, x), IndexError, "id 7 is out of range for a table of 2 rows"),
    "label": (F.cross_entropy, IndexError, "label 7 is out of range for 3 classes"),
    "division": (lambda x, i: 5 // (i - 7), ValueError, "integer division of 5 by zero"),
}


@pytest.mark.parametrize(("function", "kind", "text"), FAULTS.values(), ids=FAULTS)
@pytest.mark.parametrize("converted", [False, True])
def test_a_bad_value_raises_at_its_call(function, kind, text, converted):
    def call(x, i):
        return function(x + 1, i) * 2

    call = paddle.jit.to_static(call, full_graph=True) if converted else call
    x = paddle.ones([2, 3])
    expected = [call(x, paddle.to_tensor([1, 0])).tolist() for _ in range(4)]
    with pytest.raises(kind) as caught:
        call(x, paddle.to_tensor([1, 7]))
    assert text in str(caught.value)
    assert call(x, paddle.to_tensor([1, 0])).tolist() == expected[0]


def test_a_bad_index_writes_nothing():
    x = paddle.zeros([3])
    with pytest.raises(IndexError, match="index -4 is out of range"):
        x[paddle.to_tensor([0, -4])] = 1
    assert x.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda x: x + paddle.ones([2]), "'y' is on gpu:0 and another is on cpu"),
        (lambda x: paddle.ones([2], out=x, device="gpu"), r"out is on Place\(cpu\)"),
        (lambda x: paddle.asarray(x, device="gpu", copy=False), "without a copy"),
        (lambda x: paddle.ones([2], device="gpu:99", pin_memory=True), "there is no device 'gpu:99'"),
    ],
)
def test_places_that_conflict(call, text):
    with pytest.raises(ValueError, match=text):
        call(paddle.ones([2]).cpu())


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_refused():
    x = paddle.ones([2])
    ours, theirs = multiprocessing.Pipe()

    def use():
        with pytest.raises(RuntimeError) as caught:
            x + 1
        theirs.send(str(caught.value))

    child = multiprocessing.get_context("fork").Process(target=use)
    child.start()
    child.join()
    assert ours.poll() and "a forked process cannot use the GPU of its parent" in ours.recv()
