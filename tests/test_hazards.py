"""Programs that could crash the interpreter, exhaust memory, or silently stop learning."""

import subprocess
import sys

import numpy as np
import pytest

import sampan as paddle

BYTES = np.array([255, 0, 2, 1], "uint8")


@pytest.mark.parametrize("convert", [paddle.to_tensor, paddle.from_dlpack])
def test_any_non_zero_byte_selects(convert):
    mask = convert(BYTES.view(bool))
    assert paddle.where(mask, 1.0, 0.0).tolist() == [1, 0, 1, 1]
    assert paddle.arange(4)[mask].tolist() == [0, 2, 3]


def test_a_copied_mask_holds_only_zeros_and_ones():
    mask = paddle.to_tensor(BYTES.view(bool))
    assert (int(mask.sum()), (~mask).tolist()) == (3, [False, True, False, False])


DAEMON = """
import threading, time
import sampan as paddle

def work():
    x = paddle.ones([2])
    x.stop_gradient = False
    x.register_hook(lambda grad: inside.set() or time.sleep(0.001))
    while True:
        x[[0, 1]].sum().backward()

class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)

inside, lingering = threading.Event(), Slow()
threading.Thread(target=work, daemon=True).start()
inside.wait()
"""


def test_exit_while_a_daemon_thread_is_inside_a_callback():
    assert subprocess.run([sys.executable, "-c", DAEMON]).returncode == 0


def test_a_long_chain_of_borrowed_tensors_is_freed():
    x = first = paddle.zeros([1])
    for _ in range(100_000):
        x = paddle.from_dlpack(x)
    x[0] = 5
    del x
    assert first.tolist() == [5]


def test_a_parameter_that_is_decayed_with_assign_goes_on_training():
    weight = paddle.create_parameter([2], "float32")
    paddle.assign(weight * 0.5, weight)
    (weight * 3).sum().backward()
    assert weight.grad.tolist() == [3, 3]


def test_a_write_through_a_view_made_under_no_grad_reaches_its_base():
    buffer, value = paddle.zeros([2, 2]), paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    with paddle.no_grad():
        row = buffer[0]
    row.add_(value)
    buffer.square().sum().backward()
    assert value.grad.tolist() == [2, 4]


def test_absurd_sizes_cost_nothing():
    assert paddle.tril(paddle.zeros([2**40, 0])).shape == [2**40, 0]
    with pytest.raises(ValueError, match="longer than the limit"):
        paddle.ones([2]).sum(range(2**40))


def test_numpy_is_loaded_only_for_interchange():
    program = (
        "import sys, sampan; x = sampan.nn.Linear(2, 2)(sampan.ones([1, 2])); x.sum().backward();"
        "assert (x == 'text') is False and 'numpy' not in sys.modules;"
        "import numpy; assert (x * numpy.float32(0) + numpy.ones(2)).tolist() == [[1, 1]]"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
