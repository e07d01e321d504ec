import os
import time
from datetime import timedelta

import numpy as np
import pytest

import sampan as paddle
from distributed.harness import Job, assert_equal
from sampan import _C
from sampan import distributed as dist
from sampan.distributed import fleet

job = Job(__file__, sizes=[2, 3])

DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128".split()  # noqa: SIM905
SUM, MAX, MIN, PROD, AVG = range(5)


def sample(seed, dtype="float32", shape=(2, 3)):
    """Whole numbers so small that every dtype holds their sums and products."""
    dice = np.random.default_rng(seed)
    if dtype.startswith("complex"):
        return dice.integers(0, 3, shape) + 1j * dice.integers(0, 3, shape)
    return dice.integers(0, 2, shape) > 0 if dtype == "bool" else dice.integers(0, 4, shape)


def tensor(seed, dtype="float32", shape=(2, 3)):
    return paddle.to_tensor(sample(seed, dtype, shape)).astype(dtype)


def combined(op, arrays, dtype):
    if op == AVG:
        return np.sum(arrays, 0) // len(arrays) if "int" in dtype else np.mean(arrays, 0)
    return [np.sum, np.max, np.min, np.prod][op](arrays, 0).astype(arrays[0].dtype)


def assert_all_equal(tensors, expected):
    for x, array in zip(tensors, expected, strict=True):
        assert_equal(x, array)


@job.test
def test_the_job(rank, size):
    env, group = dist.ParallelEnv(), dist.get_group()
    assert (env.rank, env.local_rank, env.nranks, group.rank, group.ranks) == (rank, rank, size, rank, [*range(size)])
    assert (os.environ["PADDLE_TRAINER_ID"], os.environ["PADDLE_TRAINERS_NUM"]) == (str(rank), str(size))
    assert len(set(env.trainer_endpoints)) == size and env.trainer_endpoints[rank] == env.current_endpoint
    assert dist.is_initialized() and dist.init_parallel_env() is group
    dist.destroy_process_group()
    assert not dist.is_initialized()
    dist.gloo_init_parallel_env(rank, size, "unused:1"), dist.gloo_barrier()
    assert dist.is_initialized()


@job.test
def test_reductions_of_every_dtype(rank, size):
    for dtype in DTYPES:
        refused = {"bool": [AVG], "complex64": [MAX, MIN], "complex128": [MAX, MIN]}.get(dtype, [])
        for op in (SUM, MAX, MIN, PROD, AVG):
            x, y, z = (tensor(rank, dtype) for _ in range(3))
            if op in refused:
                with pytest.raises(ValueError, match="no meaning"):
                    dist.all_reduce(x, op)
                continue
            pieces = [tensor(rank + to, dtype) for to in range(size)]
            tasks = [dist.all_reduce(x, op, sync_op=False), dist.reduce(y, 1, op, sync_op=False)]
            dist.reduce_scatter(z, pieces, op)
            assert all(task.wait() and task.is_completed() for task in tasks)
            whole, own = (combined(op, [sample(r + shift, dtype) for r in range(size)], dtype) for shift in (0, rank))
            for result, expected in ((x, whole), (y, whole if rank == 1 else sample(rank, dtype)), (z, own)):
                assert paddle.allclose(
                    *(t.astype("complex128") for t in (result, paddle.to_tensor(expected).astype(dtype)))
                )
            assert_equal(pieces[rank], sample(2 * rank, dtype))
    dist.all_reduce(x := paddle.to_tensor([127, -127 + rank], "int8"), AVG)
    assert x.tolist() == [127, -126]


@job.test
def test_moves_of_every_dtype(rank, size):
    for number, dtype in enumerate(DTYPES):
        sync, everyone = number % 2 == 0, [sample(r, dtype) for r in range(size)]
        x, copy, piece, passed = (tensor(rank, dtype) for _ in range(4))
        every, some, traded = [], [], []
        for task in [
            dist.broadcast(copy, 1, sync_op=sync),
            dist.all_gather(every, x, sync_op=sync),
            dist.gather(x, some, 1, sync_op=sync),
            dist.scatter(piece, [tensor(9 + r, dtype) for r in range(size)] if rank == 1 else None, 1, sync_op=sync),
            dist.alltoall(traded, [tensor(10 * rank + r, dtype) for r in range(size)], sync_op=sync),
            dist.irecv(passed, (rank - 1) % size),
            dist.send(x, (rank + 1) % size, sync_op=sync),
        ]:
            task.wait()
        assert_all_equal([copy, piece, passed], [everyone[1], sample(9 + rank, dtype), everyone[rank - 1]])
        assert_all_equal(every, everyone)
        assert_all_equal(some, everyone if rank == 1 else [])
        assert_all_equal(traded, [sample(10 * r + rank, dtype) for r in range(size)])
        assert {y.dtype for y in every + traded} == {x.dtype}


@job.test
def test_joined_pieces(rank, size):
    dist.stream.all_gather(joined := paddle.zeros([2 * size, 3]), tensor(rank), use_calc_stream=True)
    assert_equal(joined, np.concatenate([sample(r) for r in range(size)]))
    dist.stream.reduce_scatter(own := paddle.zeros([2, 3]), joined)
    assert_equal(own, size * sample(rank))
    dist.alltoall_single(joined, joined)
    assert_equal(joined, np.concatenate([sample(rank)] * size))

    # Rank r gets r rows from each.
    given, expected = paddle.full([sum(range(size)), 2], rank), np.repeat(range(size), 2 * rank).reshape(-1, 2)
    out_rows, in_rows = [rank] * size, [*range(size)]
    dist.alltoall_single(one := paddle.zeros([rank * size, 2], given.dtype), given, in_rows, out_rows)
    dist.stream.alltoall_single(other := paddle.zeros_like(one), given, out_rows, in_rows)
    assert_all_equal([one, other], [expected] * 2)


@job.test
def test_any_layout(rank, size):
    total = sum(range(size))
    for shape in ((), (0, 3), (300_000,)):
        dist.all_reduce(x := paddle.full(shape, rank, "float32"))
        dist.all_gather(every := [], x + rank)
        assert_all_equal(every, [np.full(shape, total + r) for r in range(size)])
    whole = paddle.full([3, 4], rank, "float32")
    dist.all_reduce(whole[:, 1]), dist.broadcast(whole[2], 1)
    assert_equal(whole, [[rank, total, rank, rank]] * 2 + [[1, total, 1, 1]])

    # Only in rank 0 do the channels lie last in memory.
    image = paddle.nn.functional.conv2d(paddle.rand([2, 3, 5, 5]), paddle.rand([4, 3, 1, 1]))
    expected = image.numpy()
    dist.broadcast(image := paddle.zeros(image.shape) if rank else image, 0)
    assert_equal(image, expected)


@job.test
def test_results_are_written_in_place_and_outdate_caches(rank, size):
    layer, x = paddle.nn.Linear(256, 256, bias_attr=False), paddle.ones([8, 256])
    layer.weight.set_value(paddle.full([256, 256], rank + 1.0))
    for _ in range(3):
        layer(x)
    dist.all_reduce(layer.weight, MAX)
    assert_equal(layer(x), np.full([8, 256], 256 * size))
    # The optimizer's quick path declines memory that has been shared out.
    layer(x).sum().backward()
    dist.all_reduce(layer.weight.grad)
    fused = paddle.optimizer.SGD(0.0, layer.parameters())._as_fused()
    assert _C.step(fused, [layer.weight], None, {layer.weight: {}}, 0.0, None, type(None), None)

    array = np.full(4, rank, "float32")
    dist.broadcast(paddle.from_dlpack(array), 1)
    assert array.tolist() == [1] * 4


@job.test
def test_tasks_on_one_tensor_act_in_order(rank, size):
    x = paddle.ones([100_000])
    dist.all_reduce(x, sync_op=False), dist.all_reduce(x, sync_op=False)
    dist.wait(x)
    assert_equal(x, np.full(100_000, size**2))
    for _ in range(3):
        dist.all_reduce(paddle.ones([100_000]), sync_op=False)  # Nobody keeps the tensor or the task.

    rows = paddle.full([2, 100_000], rank)
    steps = dist.P2POp(dist.isend, rows[0], (rank + 1) % size), dist.P2POp(dist.irecv, rows[1], (rank - 1) % size)
    assert all(task.wait() for task in dist.batch_isend_irecv(steps))
    assert rows[:, -1].tolist() == [rank, (rank - 1) % size]


@job.test
def test_objects(rank, size):
    dist.all_gather_object(every := [], {"rank": rank, "text": "é" * 10_000 * rank, "x": tensor(rank)})
    assert [(each["rank"], len(each["text"])) for each in every] == [(r, 10_000 * r) for r in range(size)]
    assert_equal(every[1]["x"], sample(1))
    dist.all_gather_object(ranks := [None] * size, rank), dist.all_gather_object(ranks, rank)
    assert ranks == [*range(size)] * 2
    dist.broadcast_object_list(items := [rank, None], 1)
    dist.scatter_object_list(own := [], [[r] for r in range(size)] if rank == 1 else None, 1)
    assert (items, own) == ([1, None], [[rank]])
    if rank == 0:
        dist.send_object_list(["a", 2], dst=1)
    if rank == 1:
        dist.recv_object_list(items, src_in_group=0)
        assert items == ["a", 2]


@job.test
def test_groups(rank, size):
    last, alone = dist.new_group([size - 1, size - 2]), dist.new_group([1])
    assert dist.get_group(last.id) is last and last.ranks == [size - 2, size - 1]
    x = paddle.to_tensor([rank + 1])
    if last.is_member():
        assert (dist.get_rank(last), dist.get_world_size(last)) == (rank - size + 2, 2)
        dist.all_reduce(x, group=last), dist.barrier(last)
        dist.broadcast(y := paddle.to_tensor([rank]), size - 1, last)
        assert (x.item(), y.item()) == (2 * size - 1, size - 1)
    else:
        with pytest.warns(UserWarning, match="not in the group"):
            assert dist.all_reduce(x, group=last) is None
        assert (last.rank, last.nranks, x.item()) == (-1, -1, rank + 1)
    if rank == 1:
        dist.reduce_scatter(x, [paddle.to_tensor([7])], group=alone)
        assert x.item() == 7

    hasty = dist.new_group(timeout=timedelta(seconds=0.1))
    if rank == 0:
        with pytest.raises(TimeoutError, match=r"within 0\.1 s"):
            dist.barrier(hasty)
    dist.barrier()
    if rank > 0:
        dist.barrier(hasty)


@job.test
def test_a_barrier_waits(rank, size):
    if rank == 1:
        time.sleep(0.1)
        open("late", "w").close()
    dist.barrier()
    assert os.path.exists("late")


@job.test
def test_in_graphs(rank, size):
    def mean_row(x):
        total, count = x.sum(0), paddle.ones([1])
        dist.all_reduce(total), dist.all_reduce(count), dist.barrier()
        dist.all_gather(every := [], total * 0 + rank)
        return total / count + paddle.add_n(every)

    for full_graph in (False, True):
        converted = paddle.jit.to_static(mean_row, [paddle.static.InputSpec([None, 3])], full_graph=full_graph)
        for rows in (2, 5):
            assert_equal(converted(paddle.full([rows, 3], 2.0)), [2 * rows + sum(range(size))] * 3)
    assert converted.get_traced_count() == 1


@job.test
def test_ranks_that_disagree_all_raise(rank, size):
    x = paddle.ones([2])
    for first, others, message in [
        (lambda: dist.all_reduce(x), lambda: dist.all_reduce(x[:1]), r"of 2 float32 .* but rank 1 is in .* of 1 fl"),
        (lambda: dist.all_reduce(x), lambda: dist.all_reduce(x.astype("int32")), "int32"),
        (lambda: dist.all_reduce(x), lambda: dist.all_reduce(x, MAX), r"\(MAX\)"),
        (lambda: dist.broadcast(x, 0), lambda: dist.broadcast(x, 1), "broadcast from 1"),
        (dist.barrier, lambda: dist.all_gather_object([], 1), "rank 0 is in barrier"),
    ]:
        with pytest.raises(ValueError, match=f"out of step.*{message}"):
            (others if rank else first)()
    for length, message in ((1, "8 bytes were expected, but 4"), (3, "more was sent")):
        if rank == 0:
            dist.send(paddle.ones([length]), 1)
        if rank == 1:
            with pytest.raises(ValueError, match=message):
                dist.recv(x, 0)


@job.test
def test_bad_arguments(rank, size):
    x = paddle.ones([size + 1])
    for call in [
        lambda: dist.broadcast(x, size),
        lambda: dist.all_reduce(x, 9),
        lambda: dist.send(x, rank),
        lambda: dist.irecv(x),
        lambda: dist.all_gather([x], x),
        lambda: dist.reduce_scatter(x, [x[1:]] * size),
        lambda: dist.alltoall([], [x, x.astype("int32"), x][:size]),
        lambda: dist.alltoall_single(x, x),
        lambda: dist.new_group([0, 0]),
        lambda: dist.new_group([size]),
        lambda: dist.all_reduce([1.0]),
        lambda: dist.barrier("world"),
    ]:
        with pytest.raises((TypeError, ValueError), match="InvalidArgument"):
            call()
    for call in [
        lambda: dist.new_group(backend="nccl"),
        lambda: fleet.layers.mpu.mp_ops._c_concat(x),
        lambda: fleet.meta_parallel.RowParallelLinear(2, 2, mp_group=dist.get_group()),
        lambda: dist.shard_optimizer(None),
    ]:
        with pytest.raises(NotImplementedError):
            call()


@job.test
def test_fleets_helpers(rank, size):
    groups = fleet.init(is_collective=True).get_hybrid_communicate_group()
    assert (groups.get_data_parallel_rank(), groups.get_data_parallel_world_size()) == (rank, size)
    assert (groups.get_model_parallel_rank(), groups.get_model_parallel_group().ranks) == (0, [rank])
    assert (fleet.worker_index(), fleet.local_rank(), fleet.worker_num(), fleet.node_num()) == (rank, rank, size, 1)
    assert fleet.util.all_reduce([rank, 1], "max").tolist() == [size - 1, 1]
    assert fleet.util.all_gather(rank) == [*range(size)]
    assert fleet.util.get_file_shard(list("abcde")) == list({2: ["abc", "de"], 3: ["ab", "cd", "e"]}[size][rank])
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = {"dp_degree": size + 1}
    with pytest.raises(ValueError, match=f"the job has {size}"):
        fleet.Fleet().init(strategy=strategy)


if __name__ == "__main__":
    job.serve()
