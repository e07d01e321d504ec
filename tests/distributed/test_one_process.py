import os

import pytest

import sampan
from sampan import distributed as dist
from sampan.distributed import fleet

pytestmark = pytest.mark.filterwarnings("ignore:this job has a single process")


def test_a_job_agrees(oracle):
    def program(paddle):
        env, layer = paddle.distributed.ParallelEnv(), paddle.nn.Linear(2, 3)
        paddle.distributed.init_parallel_env()
        model = paddle.DataParallel(layer, find_unused_parameters=True)
        model.set_state_dict({key: value + 1 for key, value in model.state_dict().items()})
        with model.no_sync():
            model(paddle.ones([1, 2])).sum().backward()
        strategy = paddle.distributed.fleet.DistributedStrategy()
        strategy.hybrid_configs = {"dp_degree": 1}
        return [
            [env.rank, env.local_rank, env.nranks, env.world_size, env.current_endpoint, env.trainer_endpoints],
            [paddle.distributed.get_rank(), paddle.distributed.get_world_size(), paddle.distributed.is_initialized()],
            [model.state_dict(), [name for name, _ in model.named_parameters()], layer.weight.grad],
            [strategy.hybrid_configs["dp_degree"], strategy.hybrid_configs["mp_degree"], strategy.amp],
            [paddle.distributed.ReduceOp.AVG, paddle.distributed.ParallelMode.PIPELINE_PARALLEL],
        ]

    oracle.agrees(program)


@pytest.mark.parametrize(
    "collective",
    [
        lambda out, x, group: dist.all_reduce(out.copy_(x), dist.ReduceOp.MAX, group),
        lambda out, x, group: dist.reduce(out.copy_(x), 0, group=group),
        lambda out, x, group: dist.broadcast(out.copy_(x), 0, group),
        lambda out, x, group: dist.all_gather([out], x, group),
        lambda out, x, group: dist.all_gather(out, x, group),
        lambda out, x, group: dist.gather(x, [out], 0, group),
        lambda out, x, group: dist.scatter(out, [x], 0, group),
        lambda out, x, group: dist.reduce_scatter(out, [x], group=group),
        lambda out, x, group: dist.alltoall([out], [x], group),
        lambda out, x, group: dist.alltoall_single(out, x, [2], [2], group),
    ],
)
def test_collectives_give_back_their_input(collective):
    out = sampan.zeros([2])
    assert collective(out, sampan.to_tensor([1.0, 2.0]), dist.new_group([0])).wait()
    assert out.tolist() == [1, 2]


def test_gathering_copies():
    x, item, tensors, objects, scattered = sampan.ones([2]), {"a": []}, [], [], []
    dist.all_gather(tensors, x), dist.all_gather_object(objects, item), dist.scatter_object_list(scattered, [item])
    x.zero_(), item["a"].append(1)
    assert [y.tolist() for y in tensors] == [[1, 1]] and objects == scattered == [{"a": []}]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: dist.broadcast(x, 1),
        lambda x: dist.all_reduce(x, 9),
        lambda x: dist.scatter(x, [x, x]),
        lambda x: dist.alltoall_single(x, x, [1, 1]),
        lambda x: dist.new_group([0, 1]),
        lambda x: dist.spawn(print, nothing=1),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(ValueError, match="InvalidArgument"):
        call(sampan.ones([2]))


@pytest.mark.parametrize(
    "call", [dist.init_parallel_env, dist.barrier, fleet.Fleet().init, lambda: sampan.DataParallel(sampan.nn.Tanh())]
)
def test_trainers_that_mpi_has_not_started_cannot_connect(monkeypatch, call):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "2")
    with pytest.raises(NotImplementedError, match="PADDLE_TRAINERS_NUM is 2"):
        call()


def test_spawn(tmp_path):
    assert dist.spawn(os.mkdir, [tmp_path / "made"], join=False).join() and (tmp_path / "made").exists()
    with pytest.raises(RuntimeError, match="exit status 3"):
        dist.spawn(os._exit, [3])


def test_fleet():
    job, strategy, layer = fleet.Fleet(), fleet.DistributedStrategy(), sampan.nn.Linear(1, 1)
    assert not hasattr(job, "_hcg")
    groups = job.init(is_collective=True, strategy=strategy).get_hybrid_communicate_group()
    assert (groups.get_model_parallel_world_size(), groups.get_data_parallel_group().ranks) == (1, [0])
    assert fleet.distributed_model(layer) is layer and fleet.is_first_worker() and fleet.worker_num() == 1
    strategy.hybrid_configs = {"mp_degree": 2}
    with pytest.raises(NotImplementedError, match="mp_degree is 2"):
        job.init(strategy=strategy)
    with pytest.raises(TypeError, match="no option"):
        strategy.nothing = True


def test_named_random_streams():
    sampan.seed(5)
    own = sampan.rand([4]).tolist()
    sampan.seed(6)
    main = sampan.rand([2]).tolist()
    sampan.seed(6)
    tracker = fleet.meta_parallel.RNGStatesTracker()
    tracker.add("own", 5)
    drawn = []
    for _ in range(2):
        with tracker.rng_state("own"):
            drawn += sampan.rand([2]).tolist()
    assert drawn == own and sampan.rand([2]).tolist() == main
    for call in (lambda: tracker.add("own", 1), lambda: tracker.add("other", 5), tracker.rng_state().__enter__):
        with pytest.raises(ValueError, match="exist"):
            call()
