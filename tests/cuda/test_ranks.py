"""Two ranks, with a GPU each through NCCL, or sharing one through the host."""

import copy
import sys

import sampan as paddle
from cuda.gpu import floats
from distributed.harness import LAUNCH, assert_equal, assert_same_state, succeed
from sampan import distributed as dist
from sampan import nn


def work(gpus):
    dist.init_parallel_env()
    rank = dist.get_rank()
    assert paddle.get_device() == f"gpu:{rank % gpus}" and dist.ParallelEnv().dev_id == rank % gpus

    total = paddle.to_tensor([1.0 + rank])
    dist.all_reduce(total)
    dist.all_gather(gathered := [], total * rank)
    assert_equal(paddle.concat([total, *gathered]), [3, 0, 3])
    assert total.is_cuda

    paddle.seed(0)
    reference = nn.Sequential(nn.Linear(4, 400), nn.Tanh(), nn.Linear(400, 400), nn.Linear(400, 1))
    replica = dist.DataParallel(paddle.jit.to_static(copy.deepcopy(reference), full_graph=True))
    for model, rows in [(reference, slice(None)), (replica, slice(rank, None, 2))]:
        optimizer = paddle.optimizer.Momentum(0.01, parameters=model.parameters())
        for step in range(4):
            model(paddle.to_tensor(floats(8, 4, seed=step)[rows])).square().mean().backward()
            optimizer.step()
            optimizer.clear_grad()
    assert_same_state(replica, reference)
    links = replica._reducer.buckets_group._channel().gpu_links
    print(f"rank {rank} used {'NCCL' if all(links.values()) else 'MPI'}")


def test_each_rank_takes_a_gpu(second_gpu):
    output = succeed(*LAUNCH, "--gpus", "0,1", __file__, 2)
    assert "rank 0 used NCCL" in output and "rank 1 used NCCL" in output


def test_ranks_that_share_a_gpu():
    output = succeed(*LAUNCH, "--gpus", "0", "--nproc_per_node", 2, __file__, 1)
    assert "rank 0 used MPI" in output and "rank 1 used MPI" in output


if __name__ == "__main__":
    work(int(sys.argv[1]))
