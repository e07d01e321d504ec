"""Memory and threads."""

import multiprocessing
import resource
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ops.harness import numbers, tensor, threads
from sampan import _C
from sampan._C import ops

MIB = 2**20


def repeated(*shape):
    """A tensor of any size that takes no memory."""
    return ops.broadcast_to(tensor(1.0), shape)


# Each asks for `n` squared elements of 8 bytes.
MAKERS = {
    "full": lambda n: ops.full([n, n], 0, "float64"),
    "uniform": lambda n: ops.uniform([n, n], "float64", 0, 1, 0),
    "dropout_mask": lambda n: ops.dropout_mask([n, n], "float64", 0.5, 2),
    "add": lambda n: ops.add(repeated(n, 1), repeated(n)),
    "matmul": lambda n: ops.matmul(repeated(n, 0), repeated(0, n), False, False),
    "sum": lambda n: ops.sum(ops.full([n, 0, n], 0, "float64"), [1], False),
    "embedding": lambda n: ops.embedding(repeated(1, n), ops.broadcast_to(tensor(0), [n]), -1),
    "arange": lambda n: ops.arange(0, n * n, 1, "int64"),
    "linspace": lambda n: ops.linspace(0, 1, n * n, "float64"),
    "randperm": lambda n: ops.randperm(n * n, "int64"),
    "multinomial": lambda n: ops.multinomial(tensor([1.0]), n * n, True),
    "cast": lambda n: ops.cast(repeated(n, n), "int64"),
    "concat": lambda n: ops.concat([repeated(n, n), repeated(0, n)], 0),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_more_than_the_machine_has_is_refused(make):
    with pytest.raises(MemoryError, match=r"\(ResourceExhausted\) \w+: cannot allocate \d+ bytes"):
        make(2**25)


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_size_past_64_bits_is_refused(make):
    with pytest.raises(ValueError, match="does not fit in 64 bits"):
        make(2**31 - 1)


def test_a_length_past_64_bits_is_refused():
    with pytest.raises(ValueError, match="concat: the length of axis 0 overflows"):
        ops.concat([repeated(2**62)] * 2, 0)


def test_unbind_refuses_to_make_billions_of_tensors():
    with pytest.raises(ValueError, match=r"unbind: .* at most"):
        ops.unbind(repeated(2**32), 0)


def test_positions_past_32_bits():
    x = ops.as_strided(tensor([1, 2, 3], "int8"), [2**33, 3], [0, 1], 0)
    assert numbers(ops.select(ops.slice(x, 0, 2**32, 2**33, 2**31), 0, -1)).tolist() == [1, 2, 3]


def threaded_work():
    x = ops.full([300, 300], 1, "float32")
    return numbers(ops.sum(ops.matmul(ops.add(x, x), x, False, False), [1], False)).tolist()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_use_threads():
    with threads(3):
        assert threaded_work() == [180_000] * 300
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(threaded_work).get(60) == [180_000] * 300
        assert threaded_work() == [180_000] * 300


def test_ops_from_several_python_threads():
    with threads(2), ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: threaded_work(), range(6))) == [[180_000] * 300] * 6


def test_an_error_in_a_worker_thread_is_raised():
    ids = np.zeros(100_000, np.int64)
    ids[-1] = 5
    with threads(3), pytest.raises(IndexError, match="embedding: id 5 is out of range"):
        ops.embedding(tensor([[1.0]]), tensor(ids), -1)


@pytest.mark.parametrize("count", [0, -1, 10**6])
def test_bad_thread_counts(count):
    with pytest.raises(ValueError, match=f"the number of threads must be in .*, not {count}"):
        _C.set_num_threads(count)


def test_memory_stays_flat_when_shapes_vary():
    _C.empty_cache()
    before, _, _ = _C.memory_usage()
    for size in np.geomspace(100, 16 * MIB, 300).astype(int):
        ops.neg(ops.full([size], 1, "int8"))
    in_use, cached, peak = _C.memory_usage()
    assert in_use <= before
    assert peak - before <= 32 * MIB
    assert in_use + cached <= 1.5 * peak + 32 * MIB
    _C.empty_cache()
    assert _C.memory_usage()[1] == 0


def test_a_round_of_many_sizes_faults_no_pages_in():
    def faults_in_a_round():
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        for size in np.geomspace(MIB, 12 * MIB, 29).astype(int):
            ops.full([size], 1, "int8")
        return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

    _C.empty_cache()
    assert [faults_in_a_round() for _ in range(6)][-1] < 50


def test_a_repeated_step_takes_no_new_memory():
    x, w = (ops.full(shape, 1, "float32") for shape in ([8, 200], [200, 200]))

    def held_after_steps():
        for _ in range(5):
            for _ in range(3):
                ops.softmax(ops.linear(x, w, None), -1)
            ops.sgd_(w, ops.square(w), 0.1, 1, 0)
        return sum(_C.memory_usage()[:2])

    assert held_after_steps() == held_after_steps()
