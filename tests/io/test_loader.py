import random

import numpy as np
import pytest

import sampan
from oracle import Oracle
from sampan import io

both_ways = pytest.mark.parametrize("workers", [0, 2])


@pytest.fixture(scope="module")
def oracle():
    """A Paddle that has not computed yet: once it has, the workers that it forks can hang."""
    paddle = Oracle()
    yield paddle
    if paddle.process is not None:
        paddle.process.communicate()  # If it were killed, its persistent workers would live on.


def dataset(paddle, sample, length=5):
    members = {"__getitem__": lambda self, index: sample(index), "__len__": lambda self: length}
    return type("Samples", (paddle.io.Dataset,), members)()


@both_ways
@pytest.mark.parametrize(
    ("sample", "options"),
    [
        ("i", {"batch_size": 2}),
        ("(np.full((2, 3), i, 'float32').T, i / 2, i > 1, np.uint8(i), str(i))", {"batch_size": 2, "drop_last": True}),
        ("{'b': i, 'a': (np.ones(1), {'c': [i, -i]})}", {"batch_size": 3}),
        ("(paddle.full([2], i), np.arange(20000.0) + i)", {"batch_size": 2}),
        ("(np.ones(i + 1), i, None, {'k': ('s', 0.5)})", {"batch_size": None}),
        ("np.ones(2) * i", {"batch_size": None, "collate_fn": np.negative}),
        ("i", {"batch_sampler": [[4, 0], [1]], "collate_fn": lambda batch: (np.array(batch), tuple(batch))}),
    ],
)
def test_batches_are_paddles(oracle, sample, options, workers):
    def program(paddle):
        samples = dataset(paddle, lambda i: eval(sample, {"np": np, "paddle": paddle, "i": i}))
        # Paddle's workers crash on some of these samples.
        loader = paddle.io.DataLoader(samples, num_workers=workers * (paddle.__name__ == "sampan"), **options)
        return len(loader), [batch for batch in loader()]

    oracle.agrees(program)


@pytest.mark.parametrize("options", [{}, {"persistent_workers": True}, {"prefetch_factor": 1}])
def test_workers_draw_paddles_random_numbers(oracle, options):
    def program(paddle):
        def sample(index):
            info = paddle.io.get_worker_info()
            return (
                index,
                info.id,
                info.num_workers,
                info.seed,
                np.random.rand(),
                random.random(),
                paddle.rand([]).item(),
            )

        np.random.seed(2)
        loader = paddle.io.DataLoader(
            dataset(paddle, sample, 9),
            batch_size=2,
            shuffle=True,
            num_workers=2,
            worker_init_fn=np.random.rand,
            **options,
        )
        return [[batch for batch in loader] for _ in range(2)], np.random.rand(), paddle.io.get_worker_info()

    oracle.agrees(program)


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 2},
        {"batch_size": 2, "drop_last": True, "num_workers": 3},
        {"batch_size": None, "num_workers": 3},
    ],
)
def test_streams_are_read_as_paddle_reads_them(oracle, options):
    def program(paddle):
        class Stream(paddle.io.IterableDataset):
            def __iter__(self):
                info = paddle.io.get_worker_info()
                number = info.id if info else 0
                return (np.array([number, item]) for item in range([3, 9, 5][number]))

        loader = paddle.io.DataLoader(Stream(), **options)
        return [[batch for batch in loader] for _ in range(2)]

    oracle.agrees(program)


def test_persistent_workers_start_a_stream_again():
    class Stream(io.IterableDataset):
        def __iter__(self):
            return iter(range(3))

    loader = io.DataLoader(Stream(), num_workers=2, persistent_workers=True)
    next(iter(loader))
    for _ in range(2):
        assert [batch.item() for batch in loader] == [0, 0, 1, 1, 2, 2]


@both_ways
@pytest.mark.parametrize("data", [[], ["a", "b"], [1, 2]])
def test_batches_need_no_tensors(workers, data):
    assert list(io.DataLoader(data, collate_fn=list, num_workers=workers)) == [[item] for item in data]


@both_ways
def test_arrays_may_be_empty_or_of_any_layout(workers):
    fields = np.ones((0, 4)), np.array(3), np.arange(20000, dtype=">i4")[::-1], np.broadcast_to(1.5, [200, 200])
    [batch] = io.DataLoader([fields], batch_size=None, num_workers=workers)
    for tensor, field in zip(batch, fields, strict=True):
        np.testing.assert_array_equal(tensor.numpy(), field)


@both_ways
def test_a_reused_array_does_not_change_earlier_batches(workers):
    scratch = np.zeros(100_000)

    def collate(batch):
        scratch[:] = batch[0]
        return scratch, scratch

    batches = list(io.DataLoader(range(6), collate_fn=collate, num_workers=workers))
    for index, (first, second) in enumerate(batches):
        first.add_(sampan.ones_like(first))
        assert (first == index + 1).all() and (second == index).all()


@both_ways
def test_tensors_keep_their_dtype_and_lose_their_history(workers):
    rows = sampan.arange(6.0).reshape([3, 2]).astype("bfloat16")
    rows.stop_gradient = False
    [[batch]] = io.DataLoader(io.TensorDataset([rows]), batch_size=3, num_workers=workers)
    assert (batch.dtype, batch.stop_gradient, batch.tolist()) == (sampan.bfloat16, True, rows.tolist())


def test_requests_and_answers_may_exceed_the_sockets_buffer():
    count = 300_000
    loader = io.DataLoader(range(3 * count), batch_size=count, num_workers=1, collate_fn=lambda b: np.repeat(b, 4))
    assert [batch[-1].item() for batch in loader] == [count - 1, 2 * count - 1, 3 * count - 1]


@both_ways
def test_stop_iteration_in_a_dataset_does_not_end_the_epoch_silently(workers):
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(io.DataLoader(dataset(sampan, lambda index: next(iter(()))), num_workers=workers))
