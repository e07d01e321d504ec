import io
import os

import pytest
from sampan.distributed.fleet.layers.mpu import mp_ops
from sampan.distributed.fleet.utils import LocalFS, fs, hybrid_parallel_util, sequence_parallel_utils

import sampan
from sampan.distributed import fleet
from sampan.distributed.fleet import meta_parallel


def test_split_layers_agree(oracle):
    def program(paddle):
        paddle.distributed.fleet.init(is_collective=True)
        split = paddle.distributed.fleet.meta_parallel
        with paddle.utils.unique_name.guard():
            model = paddle.nn.Sequential(
                split.VocabParallelEmbedding(5, 4),
                split.ColumnParallelLinear(4, 3),
                split.ColumnParallelLinear(3, 3, has_bias=True, gather_output=False),
                split.RowParallelLinear(3, 2, input_is_parallel=True),
            )
        y = model(paddle.to_tensor([[0, 4, 4]]))
        y.sum().backward()
        lookup = paddle.distributed.fleet.layers.mpu.mp_ops._c_lookup_table
        rows = lookup(paddle.rand([2, 2]), paddle.to_tensor([0, 2, 3, 4]), 2)
        return [y, rows, {key: [x, x.name, x.grad] for key, x in model.state_dict().items()}]

    oracle.agrees(program)


@pytest.mark.parametrize("interval", [0, 2])
def test_a_pipeline_agrees(oracle, interval):
    def program(paddle):
        # Paddle's CPU build lacks this.
        paddle.distributed.ParallelEnv._device_id = 0
        paddle.distributed.fleet.init(is_collective=True)
        split, linear = paddle.distributed.fleet.meta_parallel, paddle.nn.Linear
        tied = split.SharedLayerDesc("e", linear, lambda layer, x: x @ layer.weight.T, "weight", 2, 3)
        steps = [split.SharedLayerDesc("e", linear, None, "weight", 2, 3), paddle.tanh, split.LayerDesc(linear, 3, 3)]
        ours = interval if paddle.__name__ == "sampan" else 0
        model = split.PipelineLayer([*steps, linear(3, 3), tied], 1, recompute_interval=ours)
        y = model(paddle.ones([1, 2]))
        y.sum().backward()
        return [y, paddle.rand([1]), {key: [x, x.grad] for key, x in model.state_dict().items()}]

    oracle.agrees(program)


def test_cross_entropy():
    logits, labels = sampan.rand([2, 3, 4]), sampan.to_tensor([[0, 1, 2], [3, 9, 1]])
    expected = sampan.nn.functional.cross_entropy(logits, labels, ignore_index=9, reduction="none")[..., None]
    for given in (labels, labels[..., None]):
        assert meta_parallel.ParallelCrossEntropy(ignore_index=9)(logits, given).tolist() == expected.tolist()


@pytest.mark.parametrize(
    "op",
    [
        mp_ops._c_concat,
        mp_ops._c_identity,
        mp_ops._c_split,
        mp_ops._mp_allreduce,
        sequence_parallel_utils.GatherOp.apply,
    ],
)
def test_a_piece_is_the_whole(op):
    x = sampan.to_tensor([1.0, 2.0], stop_gradient=False)
    y = op(x).scale_(3)
    y.sum().backward()
    assert (x.tolist(), y.tolist(), x.grad.tolist()) == ([1, 2], [3, 6], [3, 3])


def test_helpers_for_parameters():
    weight, bias = sampan.nn.Linear(1, 1).parameters()
    sequence_parallel_utils.mark_as_sequence_parallel_parameter(bias)
    optimizer = sampan.optimizer.SGD(parameters=[{"params": [weight]}, {"params": [bias]}])
    found = hybrid_parallel_util.obtain_optimizer_parameters_list(optimizer)
    assert list(map(sequence_parallel_utils.is_sequence_parallel_parameter, found)) == [False, True]


@pytest.mark.parametrize(
    "call",
    [
        fleet.PaddleCloudRoleMaker,
        lambda: fleet.CommunicateTopology(["model"], [2]),
        lambda: meta_parallel.PipelineLayer([], 2),
    ],
)
def test_other_processes_are_refused(call):
    with pytest.raises(NotImplementedError, match="Unimplemented"):
        call()


def test_slots(monkeypatch, capsys):
    class Reader(fleet.MultiSlotDataGenerator):
        def generate_sample(self, line):
            return lambda: iter([None, [("ids", [int(word) for word in line.split()]), ("weight", [0.5])]])

        def generate_batch(self, samples):
            return lambda: reversed(samples)

    monkeypatch.setattr("sys.stdin", io.StringIO("7 8\n9\n1\n"))
    (reader := Reader()).set_batch(2)
    reader.run_from_stdin()
    assert capsys.readouterr().out == "1 9 1 0.5\n2 7 8 1 0.5\n1 1 1 0.5\n"
    for sample in ([("ids", [1])], [("ids", []), ("weight", [1])], [("ids", ["1"]), ("weight", [1])]):
        with pytest.raises(ValueError, match="slot"):
            reader._gen_str(sample)
    assert fleet.util.get_file_shard(["a", "b"]) == ["a", "b"] and fleet.all_reduce(3, "max") == 3


def test_local_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = LocalFS()
    files.mkdirs("a/b"), files.touch("a/x"), files.touch("y"), files.mv("y", "a/x", overwrite=True)
    assert files.ls_dir("a") == (["b"], ["x"]) and files.ls_dir("y") == ([], []) and files.list_dirs(".") == ["a"]
    for call in (lambda: files.touch("a", False), lambda: files.mv("a/x", "a/b"), lambda: files.mv("a/x", "a", True)):
        with pytest.raises(fs.FSFileExistsError):
            call()
    with pytest.raises(fs.FSFileNotExistsError):
        files.mv("y", "z")
    files.delete("a"), files.delete("a")
    assert os.listdir() == []


def test_a_group_of_one_is_already_in_step():
    layer = sampan.nn.BatchNorm1D(2)
    before = [x.tolist() for x in layer.state_dict().values()]
    sampan.distributed.parallel.sync_params_buffers(layer)
    assert [x.tolist() for x in layer.state_dict().values()] == before
    with pytest.raises(ValueError):
        sampan.distributed.parallel.sync_params_buffers(layer, src_rank=1)


def test_tensors_pass_through_a_pipe_as_copies():
    sender, receiver = sampan.incubate.multiprocessing.Pipe()
    with sender, receiver:
        sender.send(x := sampan.arange(3))
        x.zero_()
        assert receiver.recv().tolist() == [0, 1, 2]
