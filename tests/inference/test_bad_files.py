"""A model file is untrusted: each fault gets an error that names the file and the cause, from every loader."""

import json
import random
import subprocess
import sys

import numpy as np
import pytest

import sampan
from sampan import inference

X = np.ones((2, 3), "float32")
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 4692937\n"
FILES = [("mlp", "model.json"), ("mlp", "model.pdiparams"), ("old", "model.pdmodel"), ("old", "model.pdiparams")]
LOADERS = [
    sampan.jit.load,
    lambda path: inference.create_predictor(inference.Config(path)),
    lambda path: sampan.static.load_inference_model(path, None),
]
REFUSALS = (ValueError, RuntimeError)


def assert_refused(folder, file, cause):
    for load in LOADERS:
        with pytest.raises(REFUSALS, match=cause) as caught:
            load(folder / "model")
        assert str(folder / file) in str(caught.value)


def edit_program(folder, edit):
    content = json.loads((folder / "model.json").read_bytes())
    edit(content["program"]["regions"][0]["blocks"][0]["ops"])
    (folder / "model.json").write_text(json.dumps(content))


def run(folder):
    return inference.create_predictor(inference.Config(folder / "model")).run([X])[0].numpy()


def inspect(*arguments):
    command = [sys.executable, "-m", "sampan", "inspect", *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(("name", "file"), FILES)
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty|cut short"),
        (POINTER, "Git LFS"),
        (POINTER.replace(b"\n", b"\r\n"), "Git LFS"),
        (b"<!DOCTYPE html>", "web page"),
    ],
)
def test_another_kind_of_file(copy_of, name, file, content, cause):
    folder = copy_of(name, "my models/模型")
    (folder / file).write_bytes(content)
    assert_refused(folder, file, cause)


@pytest.mark.parametrize(("name", "file"), FILES)
def test_a_missing_file(copy_of, name, file):
    folder = copy_of(name)
    (folder / file).unlink()
    for load in LOADERS:
        with pytest.raises(REFUSALS, match=str(folder / "model")):
            load(folder / "model")


@pytest.mark.parametrize(("name", "file"), FILES)
def test_a_truncated_file(copy_of, name, file):
    folder = copy_of(name)
    whole = (folder / file).read_bytes()
    # A Paddle 2 program ends with a table of versions, which it can do without.
    for length in range(1, len(whole) // 2 if file.endswith("pdmodel") else len(whole), len(whole) // 60):
        (folder / file).write_bytes(whole[:length])
        assert_refused(folder, file, "truncated|cut short")


@pytest.mark.parametrize(("name", "file"), FILES)
def test_a_corrupt_file_is_refused_or_runs(copy_of, name, file):
    folder, draw, refused = copy_of(name), random.Random(0), 0
    whole = (folder / file).read_bytes()
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[draw.randrange(len(whole))] = draw.choice([draw.randrange(256), draw.choice(b"0123456789-")])
        (folder / file).write_bytes(damaged)
        try:
            layer = sampan.jit.load(folder / "model")
        except REFUSALS as error:
            assert str(folder) in str(error)
            refused += 1
            continue
        try:
            layer(X), run(folder)
        except (*REFUSALS, TypeError, IndexError):
            refused += 1
    assert 30 < refused < 300


@pytest.mark.parametrize("name", ["mlp", "old"])
@pytest.mark.parametrize("other", ["image", "pair", "methods"])
def test_another_models_parameters(saved, copy_of, name, other):
    folder = copy_of(name)
    (folder / "model.pdiparams").write_bytes((saved / other / "model.pdiparams").read_bytes())
    assert_refused(folder, "model.pdiparams", "another model")


def test_more_parameters_than_the_model_has(copy_of):
    folder = copy_of("mlp")
    (folder / "model.pdiparams").write_bytes((folder / "model.pdiparams").read_bytes() * 2)
    assert_refused(folder, "model.pdiparams", "another model")


def test_the_files_in_the_wrong_order(saved):
    with pytest.raises(REFUSALS, match=r"holds no parameters.*model\.json"):
        inference.create_predictor(inference.Config(saved / "mlp/model.pdiparams", saved / "mlp/model.json"))


@pytest.mark.parametrize(
    "record",
    [
        b"\xff\xff\xff\x7f",  # The length of the description.
        b"\xff\xff\xff\xff",
        b"\x09\0\0\0\x08\x05\x10\x80\x80\x80\x80\x80\x20",  # 2**40 elements.
        b"\x0d\0\0\0\x08\x05\x10" + b"\xff" * 9 + b"\x01",  # -1 of them.
        b"\x17\0\0\0\x08\x05" + b"\x10\x80\x80\x80\x80\x80\x20" * 3,  # More than 64 bits count.
    ],
)
def test_an_absurd_record(copy_of, record):
    folder = copy_of("mlp")
    (folder / "model.pdiparams").write_bytes(bytes(16) + record + bytes(64))
    assert_refused(folder, "model.pdiparams", None)


@pytest.mark.parametrize("shape", [[2**40], [2**40] * 3, [1] * 1000])
def test_an_absurd_parameter(copy_of, shape):
    folder = copy_of("mlp")
    edit_program(folder, lambda ops: ops[0]["O"]["TT"]["D"].__setitem__(1, shape))
    assert_refused(folder, "model.", None)


def test_absurd_nesting(copy_of):
    folder = copy_of("mlp")
    text = (folder / "model.json").read_text()
    opening = '{"#": "1.if", "A": [], "I": [], "O": [], "regions": [{"blocks": [{"args": [], "ops": ['
    for deep in ("[" * 10**6 + "]" * 10**6, '{"a":' * 10**5 + "1" + "}" * 10**5, opening * 10**4 + "]}]}]}" * 10**4):
        (folder / "model.json").write_text(text.replace('"ops":[', f'"ops":[{deep},', 1))
        assert_refused(folder, "model.json", "nest|deep")


def test_unknown_ops_are_listed_at_once(copy_of):
    folder, old = copy_of("mlp"), copy_of("old", "old")
    text = (folder / "model.json").read_text()
    (folder / "model.json").write_text(text.replace("1.tanh", "1.warp").replace("1.matmul", "1.fold_space"))
    assert_refused(folder, "model.json", "fold_space.*warp")
    data = (old / "model.pdmodel").read_bytes()
    (old / "model.pdmodel").write_bytes(
        data.replace(b"\x1a\x04relu", b"\x1a\x04warp").replace(b"\x1a\x09matmul_v2", b"\x1a\x09fly_or_no")
    )
    assert_refused(old, "model.pdmodel", "fly.*warp")
    status, report, errors = inspect(folder)
    assert (status, report.splitlines()[-1], errors) == (1, "Sampan lacks: fold_space, warp", "")


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: "\ufeff" + text,
        lambda text: json.dumps(json.loads(text), indent=2).replace("\n", "\r\n") + "\r\n\r\n",
        lambda text: "\ufeff\r\n " + json.dumps(json.loads(text, object_pairs_hook=lambda items: dict(items[::-1]))),
    ],
)
def test_json_as_editors_save_it(saved, copy_of, rewrite):
    folder = copy_of("mlp")
    (folder / "model.json").write_bytes(rewrite((folder / "model.json").read_text()).encode())
    np.testing.assert_array_equal(run(folder), run(saved / "mlp"))


def test_inspect(copy_of):
    folder = copy_of("pair", "my models/模型")
    (folder / "model.pdiparams").unlink()
    status, report, errors = inspect(folder / "model")
    lines = [" ".join(line.split()) for line in report.splitlines()]
    assert (status, errors) == (0, "") and lines[0].startswith(f"{folder}/model.json: ")
    assert lines[2:5] == ["Inputs", "x float32 [-1, 3]", "ids int64 [-1]"] and lines[-1] == "Sampan has every op."
    expected = {"fetch_name_2 float32 [-1, 2]", "linear_0.w_0 float32 [3, 4]", "matmul 2", "embedding 1"}
    assert expected | {"Parameters: 9 tensors, 52 elements, 208 bytes"} <= set(lines)


def test_inspect_gives_an_error_in_one_line(tmp_path):
    (tmp_path / "pointer.json").write_bytes(POINTER)
    for name, cause in [("pointer.json", "Git LFS"), ("no\nsuch", "no"), ("", "")]:
        status, report, errors = inspect(tmp_path / name)
        assert (status, report, errors.count("\n")) == (2, "", 1) and str(tmp_path) in errors and cause in errors
    assert inspect()[0] == 2
