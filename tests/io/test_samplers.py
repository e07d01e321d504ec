import numpy as np
import pytest

import sampan
from sampan import io


def stream(*items):
    return type("Stream", (io.IterableDataset,), {"__iter__": lambda self: iter(items)})()


SAMPLERS = [
    "SequenceSampler(range(4))",
    "RandomSampler(range(9))",
    "RandomSampler(range(9), num_samples=4)",
    "RandomSampler(range(3), replacement=True, num_samples=7)",
    "RandomSampler(range(3), generator=iter(range(10, 15)))",
    "WeightedRandomSampler(np.array([1, 2, 0, 5]), 9)",
    "WeightedRandomSampler(np.array([0.1, 0.2, 0.3, 0.4]), 3, replacement=False)",
    "SubsetRandomSampler([5, 7, 9, 11, 13])",
    "BatchSampler(range(7), batch_size=3)",
    "BatchSampler(range(7), batch_size=3, shuffle=True, drop_last=True)",
    "BatchSampler(sampler=RandomSampler(range(6)), batch_size=2)",
    "DistributedBatchSampler(range(7), 3, shuffle=True)",
    "DistributedBatchSampler(range(1), 3, 4, 3)",
    *(f"DistributedBatchSampler(range(17), 4, 3, {rank}, True, {drop})" for rank in (0, 2) for drop in (False, True)),
]


@pytest.mark.parametrize("source", SAMPLERS)
def test_two_epochs_come_in_paddles_order(oracle, source):
    def program(paddle):
        np.random.seed(3)
        sampler = eval(source, {"np": np, **vars(paddle.io)})
        return [[item for item in sampler] for _ in range(2)], len(sampler), np.random.rand()

    oracle.agrees(program)


def test_set_epoch_decides_the_shuffle():
    sampler = io.DistributedBatchSampler(range(5), 5, shuffle=True)
    sampler.set_epoch(7)
    assert list(sampler) == [[0, 3, 2, 1, 4]]


def test_weights_may_be_a_tensor_or_have_rows():
    assert list(io.WeightedRandomSampler(sampan.to_tensor([0.0, 0.3]), 2)) == [1, 1]
    sampler = io.WeightedRandomSampler([[0, 2], [5, 0]], 2)
    assert (list(sampler), len(sampler)) == ([1, 1, 0, 0], 4)


@pytest.mark.parametrize(
    "source",
    [
        "TensorDataset([paddle.rand([3, 2]), paddle.arange(3)])",
        "ComposeDataset([Subset([(1, 2), (3, 4)], [0, 1]), Subset('ab', [1, 0])])",
        "ConcatDataset([Subset('abc', [2, 0]), Subset('', []), Subset('xy', [1])])",
        "random_split(range(10), [3, 7])[1]",
        "ConcatDataset(random_split(range(11), [0.3, 0.3, 0.4])[::2])",
    ],
)
def test_datasets_hold_paddles_samples(oracle, source):
    def program(paddle):
        dataset = eval(source, {"paddle": paddle, **vars(paddle.io)})
        return [dataset[index] for index in range(-len(dataset), len(dataset))]

    oracle.agrees(program)


def test_streams_chain():
    assert list(io.ChainDataset([stream(1, 2), stream(), stream(3)])) == [1, 2, 3]


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("len(Dataset())", NotImplementedError),
        ("len(stream())", RuntimeError),
        ("stream()[0]", RuntimeError),
        ("TensorDataset([np.ones(2), np.ones(3)])", AssertionError),
        ("ComposeDataset([[1], [1, 2]])", AssertionError),
        ("ChainDataset([[1]])", AssertionError),
        ("ConcatDataset([])", AssertionError),
        ("ConcatDataset([stream()])", AssertionError),
        ("ConcatDataset([[1]])[1]", IndexError),
        ("ConcatDataset([[1]])[-2]", ValueError),
        ("random_split(range(5), [2, 2])", ValueError),
        ("random_split(range(5), [7, -2])", ValueError),
        ("RandomSampler(range(2), num_samples=3)", ValueError),
        ("RandomSampler(range(2), replacement=1)", TypeError),
        ("SubsetRandomSampler([])", ValueError),
        ("WeightedRandomSampler([1], 0)", ValueError),
        ("list(WeightedRandomSampler([1, -1], 1))", AssertionError),
        ("list(WeightedRandomSampler([1, np.nan], 1))", AssertionError),
        ("list(WeightedRandomSampler([1, 0], 2, False))", AssertionError),
        ("BatchSampler()", AssertionError),
        ("BatchSampler([1], [0])", AssertionError),
        ("BatchSampler(sampler=[0], shuffle=True)", AssertionError),
        ("BatchSampler([1], batch_size=0)", AssertionError),
        ("DistributedBatchSampler([1], 1, 2, 2)", AssertionError),
        ("DataLoader([1], batch_size=0)", AssertionError),
        ("DataLoader([1], num_workers=-1)", AssertionError),
        ("DataLoader([1], timeout=-1)", AssertionError),
        ("DataLoader([1], prefetch_factor=0)", AssertionError),
        ("DataLoader([1], batch_sampler=[[0]], shuffle=True)", AssertionError),
        ("DataLoader(stream(), shuffle=True)", ValueError),
        ("len(DataLoader(stream()))", ValueError),
        ("list(DataLoader([None]))", TypeError),
        ("list(DataLoader([np.ones(1), np.ones(2)], batch_size=2))", ValueError),
        ("list(DataLoader([(1,), (1, 2)], batch_size=2))", RuntimeError),
    ],
)
def test_bad_arguments(source, error):
    with pytest.raises(error):
        eval(source, {"np": np, "stream": stream, **vars(io)})
