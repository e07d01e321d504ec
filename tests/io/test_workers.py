"""How workers fail and end."""

import multiprocessing
import os
import select
import signal
import subprocess
import sys
import threading
import time

import pytest

from sampan import _C, io

FOR_EVER = 3600


def loader(function, length=8, **options):
    return io.DataLoader(range(length), collate_fn=lambda batch: function(*batch), num_workers=2, **options)


def pid(index):
    return os.getpid()


@pytest.fixture(autouse=True)
def no_worker_is_left():
    before = multiprocessing.active_children()
    yield
    assert set(multiprocessing.active_children()) <= set(before)


class TwoArguments(Exception):
    def __init__(self, path, line):
        super().__init__(f"{path}:{line}")


def local_error():
    class Local(ArithmeticError):
        pass

    return Local("local")


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (KeyError("label"), KeyError),
        (FileNotFoundError(2, "No such file", "cat.png"), FileNotFoundError),
        (TwoArguments("list.txt", 3), TwoArguments),
        (ValueError(threading.Lock()), ValueError),
        (local_error(), ArithmeticError),
    ],
)
def test_an_exception_arrives_in_its_turn_with_its_traceback(error, kind):
    def read_sample(index):
        if index == 3:
            raise error
        return index

    seen = []
    with pytest.raises(kind) as caught:
        seen.extend(loader(read_sample))
    assert (seen, type(caught.value), str(caught.value)) == ([0, 1, 2], kind, str(error))
    assert "worker 1" in str(caught.value.__cause__) and "in read_sample" in str(caught.value.__cause__)


def test_an_error_in_worker_init_fn_arrives():
    with pytest.raises(ZeroDivisionError):
        list(loader(pid, worker_init_fn=lambda number: 1 / number))


def test_a_batch_that_cannot_be_pickled_is_an_error():
    with pytest.raises(TypeError, match="pickle"):
        list(loader(lambda index: threading.Lock()))


@pytest.mark.parametrize(
    ("die", "fate"),
    [(lambda: os.kill(os.getpid(), signal.SIGKILL), "died of signal 9"), (lambda: os._exit(3), "exited with status 3")],
)
@pytest.mark.parametrize("victim", [0, 1])
def test_a_dead_worker_is_named_even_while_another_is_awaited(die, fate, victim):
    with pytest.raises(RuntimeError, match=rf"worker {victim} \(pid \d+\) {fate}"):
        list(loader(lambda index: die() if index == victim else time.sleep(FOR_EVER * victim)))


def test_timeout():
    with pytest.raises(RuntimeError, match="worker 0 timed out"):
        list(loader(lambda index: time.sleep(FOR_EVER), timeout=0.1))


def test_workers_compute_with_one_thread():
    threads = _C.num_threads()
    _C.set_num_threads(2)
    try:
        assert set(loader(lambda index: _C.num_threads())) == {1}
    finally:
        _C.set_num_threads(threads)


def test_workers_end_with_their_iterator():
    batches = iter(loader(pid))
    worker = next(batches)
    del batches
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_persistent_workers_last_as_long_as_the_loader():
    batches = loader(lambda index: (index, os.getpid()), persistent_workers=True)
    _, worker = next(iter(batches))
    indices, workers = zip(*batches, strict=True)
    assert indices == tuple(range(8)) and worker in workers
    del batches
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_persistent_workers_are_replaced_after_a_death():
    batches = loader(pid, persistent_workers=True)
    victim = next(iter(list(batches)))
    os.kill(victim, signal.SIGKILL)
    with pytest.raises(RuntimeError, match=f"pid {victim}"):
        list(batches)
    assert len(list(batches)) == 8


def test_loaders_can_be_interleaved():
    first, second = iter(loader(int)), iter(loader(int))
    assert (next(first), next(second)) == (0, 0)
    del first
    assert list(second) == list(range(1, 8))


STUCK = """
import signal, sys, time
from sampan.io import DataLoader
signal.signal(signal.SIGINT, signal.default_int_handler)
collate = lambda batch: time.sleep(3600 * (batch[0] > 1))
batches = iter(DataLoader(range(9), collate_fn=collate, num_workers=2, persistent_workers=True))
next(batches), next(batches)
print(flush=True)
sys.argv[1] == "exit" or next(batches)
"""


@pytest.mark.parametrize("ending", ["exit", "kill", "ctrl-c"])
def test_workers_do_not_outlive_the_program(ending):
    command = [sys.executable, "-c", STUCK, ending]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as program:
        program.stdout.readline()
        if ending == "kill":
            program.kill()
        elif ending == "ctrl-c":
            os.killpg(program.pid, signal.SIGINT)
        # The workers share the pipe, so it closes only when all of them are gone.
        closed = select.select([program.stdout], [], [], 60)[0]
        if not closed:
            os.killpg(program.pid, signal.SIGKILL)
        assert closed and program.stdout.read() == b""
        assert program.stderr.read().count(b"Traceback") == (ending == "ctrl-c")
