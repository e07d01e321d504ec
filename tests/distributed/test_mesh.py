import os

import numpy as np
import pytest

import sampan
from sampan import distributed as dist

ONE = dist.ProcessMesh([0], ["mp"])


def test_meshes_and_placements_agree(oracle):
    def program(paddle):
        d = paddle.distributed
        mesh = d.ProcessMesh([[0, 1, 2], [3, 4, 5]], ["a", "b"])
        parts = [mesh, mesh[1], mesh[:, 1], mesh[1, 2], mesh[:1], mesh["a"], mesh["b"], mesh.get_mesh_with_dim("b")]
        parts += [mesh.get_mesh_with_dim("b", 1), d.ProcessMesh(shape=[1, 2], process_ids=[3, 1])]
        placements = [d.Shard(1), d.Replicate(), d.Partial(), d.Partial(d.ReduceType.kRedMax)]
        options = d.Strategy({"sharding": {"enable": True, "stage": 2}})
        return [
            [[str(part), part.mesh, part.ndim, part == mesh] for part in parts],
            [mesh.get_dim_size("b"), mesh.contains(6), d.DistAttr(mesh, ["b", None]).dims_mapping],
            [[str(p), p.is_shard(), p.is_shard(0), p.is_replicated(), p.is_partial()] for p in placements],
            [[p == other for other in (d.Shard(1), d.Shard(0), d.Replicate(), d.Partial())] for p in placements],
            [options.sharding.enable, options.sharding.stage, options.amp.level, options.pipeline.accumulate_steps],
        ]

    oracle.agrees(program)


def test_training_on_a_mesh_agrees(oracle):
    def program(paddle):
        d, layer = paddle.distributed, paddle.nn.Linear(4, 2)
        mesh = d.ProcessMesh([[0]], ["dp", "mp"])

        def place(name, layer, mesh):
            layer.weight = d.shard_tensor(layer.weight, mesh, [d.Replicate(), d.Shard(1)])

        d.shard_layer(layer, mesh, place, lambda xs, mesh: xs[0] * 2, lambda y, mesh: y + 1)
        optimizer = d.shard_optimizer(paddle.optimizer.AdamW(0.1, parameters=layer.parameters()))
        source = paddle.rand([2, 4])
        source.stop_gradient = False
        x = d.shard_tensor(source, mesh, [d.Shard(0)])
        y = d.reshard(layer(x), mesh, [d.Replicate(), d.Replicate()])
        y.sum().backward()
        optimizer.step()
        made = d.dtensor_from_fn(paddle.ones, mesh, [d.Replicate(), d.Shard(0)], shape=[3])
        whole = d.unshard_dtensor(made)
        tensors = [[t, str(t.placements), t.is_dist(), t.stop_gradient] for t in (x, y, made, whole, layer.weight)]
        return [tensors, source.grad, x.grad, x._local_value(), layer.bias, layer.bias.is_dist()]

    oracle.agrees(program)


def test_plans_agree(oracle):
    def program(paddle):
        d, model = paddle.distributed, paddle.nn.Sequential(*(paddle.nn.Linear(2, 2) for _ in range(5)))
        shapes = []
        for layer in model:
            layer.forward = lambda x, run=layer.forward: (shapes.append(list(x.shape)), run(x))[1]
        plan = {
            "0": [d.ColWiseParallel(), d.SequenceParallelBegin()],
            "1": d.SequenceParallelDisable(),
            "2.weight": d.RowWiseParallel(),
            "[24]": d.PrepareLayerOutput(lambda process_mesh: lambda layer, inputs, output: output * 3),
            "3": [
                d.PrepareLayerInput(lambda process_mesh: lambda layer, inputs: inputs[0] + 1),
                d.SequenceParallelEnd(),
            ],
        }
        model, _ = d.parallelize(
            model, None, d.ProcessMesh([[0]], ["dp", "mp"]), {"mp_config": {"parallelize_plan": plan}}
        )
        layouts = [str(x.placements) for x in (model[0].weight, model[0].bias, model[2].weight)]
        return [model(paddle.rand([3, 4, 2])), shapes, layouts]

    oracle.agrees(program)


def test_local_functions_and_batches_are_placed():
    class Twice(dist.LocalLayer):
        def forward(self, x):
            return x * 2

    loader = dist.shard_dataloader(sampan.io.DataLoader([[1.0], [2.0], [3.0]], batch_size=2), ONE, shard_dims="mp")
    (x,), _ = loader()
    y, label = dist.local_map(lambda x: (x + 1, "a"), [[dist.Partial()], None])(x)
    z = Twice([(ONE, [dist.Replicate()])], [None])(y)
    assert [t.placements for t in (x, y, z)] == [[dist.Shard(0)], [dist.Partial()], [dist.Replicate()]]
    assert (z.tolist(), label, len(loader), loader.batch_sampler.batch_size) == ([4, 6], "a", 2, 2)


def test_sharding_keeps_everything_here(tmp_path):
    model = sampan.nn.Linear(1, 1)
    optimizer = dist.shard_optimizer(
        sampan.optimizer.Adam(parameters=model.parameters()), dist.ShardingStage3("mp", ONE)
    )
    assert dist.sharding.group_sharded_parallel(model, optimizer, "p_g_os") == (model, optimizer, None)
    assert dist.to_distributed(model, optimizer, None, 1) == (model, optimizer, None)
    dist.sharding.save_group_sharded_model(model, tmp_path, optimizer)
    assert sorted(os.listdir(tmp_path)) == ["model.pdmodel", "model.pdopt"]
    assert sampan.load(tmp_path / "model.pdmodel")["weight"].tolist() == model.weight.tolist()


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (NotImplementedError, lambda x: dist.shard_tensor(x, dist.ProcessMesh([0, 1]), [dist.Shard(0)])),
        (NotImplementedError, lambda x: dist.ShardingStage1(0, dist.ProcessMesh([0, 1]))),
        (NotImplementedError, lambda x: dist.parallelize(None, None, dist.ProcessMesh([0, 1]), {"dp_config": {}})),
        (NotImplementedError, lambda x: dist.to_distributed(None, None, None, 2)),
        (NotImplementedError, lambda x: dist.gloo_init_parallel_env(0, 2, "")),
        (NotImplementedError, lambda x: dist.fleet.auto.create_mesh([("dp", 2)])),
        (ValueError, lambda x: dist.reshard(x, dist.ProcessMesh([1]), [])),
        (ValueError, lambda x: dist.reshard(x, ONE, [dist.Shard(1)])),
        (ValueError, lambda x: dist.reshard(x, ONE, [dist.Replicate()] * 2)),
        (ValueError, lambda x: dist.ProcessMesh(0)),
        (ValueError, lambda x: ONE["dp"]),
        (AssertionError, lambda x: dist.ProcessMesh([0, 0])),
        (AssertionError, lambda x: dist.ProcessMesh([0], ["a", "b"])),
        (AssertionError, lambda x: dist.sharding.group_sharded_parallel(None, None, "all")),
        (RuntimeError, lambda x: dist.stream.all_reduce(x, sync_op=False, use_calc_stream=True)),
    ],
)
def test_refusals(error, call):
    with pytest.raises(error, match=r"Unimplemented|InvalidArgument"):
        call(sampan.ones([2]))


@pytest.mark.parametrize("name", ["all_gather", "alltoall", "alltoall_single", "reduce_scatter", "scatter"])
def test_collectives_on_a_stream(name):
    for use_calc_stream in (False, True):
        out = sampan.zeros([2])
        task = getattr(dist.stream, name)(out, sampan.to_tensor([1.0, 2.0]), use_calc_stream=use_calc_stream)
        assert out.tolist() == [1, 2] and (task is None) == use_calc_stream


def state(paddle):
    return {"w": paddle.arange(6.0).reshape([2, 3]), "o": {"m": paddle.arange(2), "h": paddle.ones([], "bfloat16")}}


def read(paddle, folder):
    filled = {"w": paddle.zeros([2, 3]), "o.m": paddle.zeros([2], "int64")}
    paddle.distributed.load_state_dict(filled, folder)
    return [filled, *(paddle.distributed.load_merged_state_dict(folder, prefix) for prefix in (None, "o"))]


def test_each_reads_the_checkpoints_of_the_other(oracle, tmp_path):
    ours, theirs = str(tmp_path / "ours"), str(tmp_path / "theirs")
    dist.save_state_dict(state(sampan), ours)
    oracle.run(lambda paddle: paddle.distributed.save_state_dict(state(paddle), theirs))
    assert sorted(os.listdir(ours)) == sorted(os.listdir(theirs))
    oracle.agrees(lambda paddle: read(paddle, ours))
    oracle.agrees(lambda paddle: read(paddle, theirs))
    assert read(sampan, ours)[0]["w"].tolist() == [[0, 1, 2], [3, 4, 5]]


def test_a_checkpoint_of_the_first_release_opens():
    stored = dist.load_merged_state_dict(
        os.path.join(os.path.dirname(__file__), "..", "data", "checkpoints", "sharded")
    )
    assert {key: value.tolist() for key, value in stored.items()} == {"weight": [[0, 1, 2], [3, 4, 5]], "steps": [7]}


def test_pieces_from_several_processes_are_joined(oracle, tmp_path):
    def write(paddle, columns):
        import pickle

        metadata = paddle.distributed.flex_checkpoint.dcp.metadata
        files = {metadata.LocalTensorIndex("w", (0, at)): f"{at}_0.distcp" for at in columns}
        for index, name in files.items():
            paddle.save({"w": paddle.full([2, 1], index.global_offset[1])}, str(tmp_path / name))
        (tmp_path / "0.metadata").write_bytes(pickle.dumps(metadata.Metadata({}, files, {})))

    oracle.run(lambda paddle: write(paddle, [2, 0, 1]))
    np.testing.assert_array_equal(dist.load_merged_state_dict(tmp_path)["w"], [[0, 1, 2]] * 2)
    oracle.run(lambda paddle: write(paddle, [0, 2**40]))
    with pytest.raises(ValueError, match="do not fill"):
        dist.load_merged_state_dict(tmp_path)


def test_a_checkpoint_that_does_not_fit_changes_nothing(tmp_path):
    layer = sampan.nn.Linear(2, 3)
    dist.save_state_dict(layer.sharded_state_dict(), tmp_path, unique_id=3)
    target = {"weight": sampan.zeros([2, 3]), "bias": sampan.ones([4]), "other": sampan.ones([1])}
    with pytest.warns(UserWarning, match="other"), pytest.raises(ValueError, match="'bias' has the shape"):
        dist.load_state_dict(target, tmp_path)
    assert not target["weight"].any()
    for bad in ({"a": 1}, {"a.b": layer.bias, "a": {"b": layer.bias}}):
        with pytest.raises(ValueError, match="InvalidArgument"):
            dist.save_state_dict(bad, tmp_path)
    with pytest.raises(ValueError, match="does not exist"):
        dist.load_state_dict(target, tmp_path, unique_id=0)
