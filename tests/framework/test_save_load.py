import collections
import gzip
import io
import os
import pickle
import stat
import threading
from pathlib import Path

import numpy as np
import pytest

import sampan
from oracle import assert_same, record

CHECKPOINTS = Path(__file__).parents[1] / "data" / "checkpoints"
DTYPES = [dtype.name.lower() for dtype in sampan.dtype]


def tensor(paddle, dtype="float32", name="x"):
    result = paddle.to_tensor([[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]).astype(dtype)
    result.name = name
    return result


OBJECTS = {
    "dtypes": lambda paddle: {dtype: tensor(paddle, dtype, f"x_{dtype}") for dtype in DTYPES},
    "shapes": lambda paddle: {"0-D": paddle.to_tensor(2.5), "empty": paddle.zeros([0, 3]), 3: tensor(paddle).T},
    "tensor": lambda paddle: tensor(paddle, "bfloat16"),
    "empty": lambda paddle: {},
    "beside a dict": lambda paddle: {"x": tensor(paddle), "more": {"epoch": 1, "array": np.ones(2)}},
    "beside an array": lambda paddle: {"x": tensor(paddle), "array": np.ones(2), "epoch": 3},
    "only arrays": lambda paddle: {"a": np.ones(2), "b": [np.asfortranarray(np.eye(2, 3, 1, "int32"))]},
    "nested": lambda paddle: {
        "model": collections.OrderedDict(w=tensor(paddle)),
        "list": [(tensor(paddle, "int64"), None), "zoë", {1, 2}, 1j, np.float32(0.5), np.int64(2)],
    },
}


def loaded(paddle, path):
    return [paddle.load(path, **options) for options in ({}, {"return_numpy": True})]


@pytest.mark.parametrize("protocol", [2, 3, 4])
@pytest.mark.parametrize("name", OBJECTS)
def test_each_framework_loads_the_others_files(oracle, tmp_path, name, protocol):
    make, ours, theirs = OBJECTS[name], str(tmp_path / "ours"), str(tmp_path / "theirs")
    sampan.save(make(sampan), ours, protocol)
    expected = oracle.run(lambda paddle: paddle.save(make(paddle), theirs, protocol) or loaded(paddle, theirs))
    assert_same(oracle.run(lambda paddle: loaded(paddle, ours)), expected, 0, 0)
    assert_same(record(loaded(sampan, theirs), sampan), expected, 0, 0)


def test_names_are_kept_as_in_paddle(oracle):
    def program(paddle):
        file = io.BytesIO()
        paddle.save({"weight": tensor(paddle, name="w_0")}, file)
        raw = pickle.loads(file.getvalue())
        file.seek(0)
        state = paddle.load(file, keep_name_table=True)
        return raw, state, state["weight"].name, state["weight"].stop_gradient

    oracle.agrees(program)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_binary_format_matches_paddle(oracle, tmp_path, dtype):
    def program(paddle):
        path = tmp_path / paddle.__name__
        paddle.save(paddle.ones([2, 200]).astype(dtype), str(path), use_binary_format=True)
        return path.read_bytes(), paddle.load(str(path))

    oracle.agrees(program)


@pytest.mark.parametrize("kind", ["Momentum", "AdamW"])
def test_each_framework_resumes_the_others_training(oracle, tmp_path, kind):
    def train(paddle, start, end):
        with paddle.utils.unique_name.guard():
            model = paddle.nn.Linear(3, 2)
            schedule = paddle.optimizer.lr.ExponentialDecay(0.1, 0.5)
            opt = getattr(paddle.optimizer, kind)(schedule, parameters=model.parameters())
            parts = {".pdparams": model, ".pdopt": opt}
            for suffix, part in parts.items() if start else ():
                part.set_state_dict(paddle.load(f"{tmp_path}/{start}{suffix}"))
            for _ in range(3):
                model(tensor(paddle)).tanh().sum().backward()
                opt.step()
                opt.clear_grad()
                schedule.step()
            for suffix, part in parts.items():
                paddle.save(part.state_dict(), f"{tmp_path}/{end}{suffix}")
            return model.parameters(), opt.state_dict()

    oracle.agrees(lambda paddle: train(paddle, None, paddle.__name__), rtol=1e-4)
    oracle.agrees(lambda paddle: train(paddle, "sampan" if paddle.__name__ == "paddle" else "paddle", "end"), rtol=1e-4)


def test_released_checkpoints_still_load():
    """Adam has taken one step of 0.5 from the weights 0 to 5, against gradients of 2 and -4."""
    model = sampan.nn.Linear(2, 3)
    opt = sampan.optimizer.Adam(sampan.optimizer.lr.StepDecay(0.5, 1, 0.5), parameters=model.parameters())
    model.set_state_dict(sampan.load(CHECKPOINTS / "linear.pdparams"))
    opt.set_state_dict(sampan.load(CHECKPOINTS / "linear.pdopt"))
    assert model.weight.tolist() == [[-0.5, 0.5, 1.5], [3.5, 4.5, 5.5]]
    assert model.bias.tolist() == [-0.5] * 3
    state = opt.state_dict()
    assert state["LR_Scheduler"] == {"last_epoch": 1, "last_lr": 0.25}
    assert state[f"{model.weight.name}_moment1_0"].tolist() == [[1] * 3, [-2] * 3]
    assert state[f"{model.weight.name}_moment2_0"].tolist() == [[1] * 3, [4] * 3]
    assert state[f"{model.bias.name}_beta2_pow_acc_0"].tolist() == [0.5625]


@pytest.mark.parametrize("package", [b"numpy.core.", b"numpy._core."])
def test_both_numpy_versions_and_split_arrays_load(package):
    state = {
        "w@@.0": np.arange(4, dtype=">f4"),
        "w@@.1": np.arange(4, 6, dtype=">f4"),
        "UnpackBigParamInfor@@": {"w": {"OriginShape": (2, 3), "slices": ["w@@.0", "w@@.1"]}},
        "StructuredToParameterName@@": {"w": "linear_0.w_0"},
    }
    data = pickle.dumps(state, 2).replace(b"numpy._core.", b"numpy.core.").replace(b"numpy.core.", package)
    assert {key: value.tolist() for key, value in sampan.load(io.BytesIO(data)).items()} == {
        "w": [[0, 1, 2], [3, 4, 5]]
    }


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_pickles_of_plain_values_load(protocol):
    values = [
        collections.defaultdict(list, a=[1]),
        collections.Counter("aab"),
        frozenset({(1, (2, 3))}),
        bytearray(b"ab"),
        b"\xff",
        b"",
        *(np.str_(text) for text in ("", "zoë")),
        np.bool_(True),
        10**30,
    ]
    arrays = [np.array(["a", "bc"]), np.arange(3, dtype=">i4"), np.asfortranarray(np.eye(2, 3, 1))]
    got_values, got_arrays = sampan.load(io.BytesIO(pickle.dumps([values, arrays], protocol)), return_numpy=True)
    assert got_values == values
    assert list(map(type, got_values)) == list(map(type, values))
    assert [array.tolist() for array in got_arrays] == [array.tolist() for array in arrays]


def test_shapes_and_sizes_are_saved_as_plain_values():
    file = io.BytesIO()
    sampan.save([tensor(sampan).shape, tensor(sampan).size], file)
    assert b"sampan" not in file.getvalue()
    assert sampan.load(io.BytesIO(file.getvalue())) == [[2, 3], 6]


def test_the_random_state_is_saved(tmp_path):
    sampan.save({"epoch": 1, "random": sampan.get_rng_state()}, tmp_path / "state")
    expected = sampan.rand([3]).tolist()
    sampan.set_rng_state(sampan.load(tmp_path / "state")["random"])
    assert sampan.rand([3]).tolist() == expected


def test_what_was_shared_still_is():
    nest = [tensor(sampan)] * 2
    nest.append(nest)
    file = io.BytesIO()
    sampan.save(nest, file)
    first, second, itself = result = sampan.load(io.BytesIO(file.getvalue()))
    assert first is second
    assert itself is result
    assert isinstance(first, sampan.Tensor)


def test_objects_follow_each_other_in_a_stream(tmp_path):
    with gzip.open(tmp_path / "both", "wb") as file:
        sampan.save(tensor(sampan), file)
        sampan.save({"epoch": 2}, file)
    with gzip.open(tmp_path / "both") as file:
        assert (sampan.load(file).shape, sampan.load(file)) == ([2, 3], {"epoch": 2})


@pytest.mark.parametrize("form", [Path, str, os.fsencode])
def test_folders_are_made_and_permissions_are_ordinary(tmp_path, form):
    path = tmp_path / "模型 一" / ("x" * 255)
    sampan.save([1], form(path))
    (tmp_path / "ordinary").touch()
    assert sampan.load(form(path)) == [1]
    assert path.stat().st_mode == (tmp_path / "ordinary").stat().st_mode
    assert list(path.parent.iterdir()) == [path]


def test_saving_again_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to("target")
    sampan.save([2], link)
    assert link.is_symlink()
    assert sampan.load(target) == [2]
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=sampan.save, args=([3], pipe), daemon=True)
    writer.start()
    assert sampan.load(pipe) == [3]
    writer.join()
    assert pipe.is_fifo()


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, error):
    class Failing:
        def __reduce__(self):
            raise error

    sampan.save("old", path := tmp_path / "model")
    with pytest.raises(error):
        sampan.save([sampan.zeros([100_000]), Failing()], path)
    assert sampan.load(path) == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda path: sampan.save(1, path, 5), ValueError, "protocol"),
        (lambda path: sampan.save(1, path, colour=1), ValueError, "no option colour"),
        (lambda path: sampan.save(1, path, use_binary_format=1), TypeError, "bool"),
        (lambda path: sampan.save([], path, use_binary_format=True), NotImplementedError, "one Tensor"),
        (lambda path: sampan.save({}, path, safetensors=True), NotImplementedError, "safetensors"),
        (lambda path: sampan.save({"model": sampan.nn.Linear(1, 1)}, path), ValueError, "state_dict"),
        (lambda path: sampan.save(1, f"{path}/"), ValueError, "folder"),
        (lambda path: sampan.save(1, path.parent), ValueError, "folder"),
        (lambda path: sampan.save(1, 3), ValueError, "not int 3"),
        (lambda path: sampan.load(path), ValueError, "model: it does not exist"),
        (lambda path: sampan.load(path.parent), ValueError, "folder"),
        (lambda path: sampan.load(path, colour=1), ValueError, "no option colour"),
        (lambda path: sampan.load(None), TypeError, "binary file"),
        (lambda path: sampan.load(io.StringIO()), TypeError, "binary file"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, call, error, message):
    with pytest.raises(error, match=message):
        call(tmp_path / "model")
    assert not list(tmp_path.iterdir())
