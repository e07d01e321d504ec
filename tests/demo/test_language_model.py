"""Runs the demo as its users do, on Sampan and on the real Paddle, and reads the checkpoints that it leaves."""

import os
import random
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sampan

COMMANDS = {
    "sampan": [sys.executable, "-m", "sampan", "demo"],
    "paddle": [sys.executable, Path(sampan.__file__).parent / "_demo/language_model.py"],
}
ENVIRONMENT = os.environ | {"SAMPAN_ALIAS": "0", "OMP_NUM_THREADS": "1"}

# 40 steps to an epoch, so that 100 steps carry the state, reset it and halve the rate.
SMALL = ["--hidden=64", "--layers=2", "--batch=4", "--window=5", "--epochs=3", "--steady-epochs=1", "--seed=7"]


def sentences(count, seed=0):
    """Return lines of four words, with two free choices of three each: at best a perplexity of 9 ** (1 / 5), 1.55."""
    dice = random.Random(seed)
    subjects, verbs = ["cat", "café", "dog"], ["runs", "sits", "eats"]
    return "".join(f"the {dice.choice(subjects)} {dice.choice(verbs)} .\n" for _ in range(count))


def launch(*arguments, on="sampan", cwd=None):
    command = [*COMMANDS[on], *arguments]
    return subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, timeout=120)


def demo(*arguments, on="sampan", cwd=None):
    process = launch(*arguments, on=on, cwd=cwd)
    assert process.returncode == 0, process.stderr
    assert f" on {on}: " in process.stdout
    return process.stdout


def refusal(*arguments, cwd):
    process = launch(*arguments, cwd=cwd)
    assert process.returncode in (1, 2) and "Traceback" not in process.stderr, process.stderr
    return process.stderr


def weights(folder):
    return {name: value.numpy() for name, value in sampan.load(str(folder / "model.pdparams")).items()}


def progress(folder):
    return sampan.load(str(folder / "progress.pdopt"), return_numpy=True)


def perplexity(report):
    return float(re.search(r"Held-out \(\w+\) perplexity: (.+)", report)[1])


def sample(report):
    return [line.strip() for line in report.partition("Sample:\n")[2].splitlines()]


def assert_same_run(one, other):
    np.testing.assert_equal(weights(one), weights(other))
    np.testing.assert_array_equal(progress(one)["losses"], progress(other)["losses"])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A folder with a text, and Sampan's checkpoints on it after 0, 50 and 100 steps."""
    folder = tmp_path_factory.mktemp("runs")
    (folder / "text.txt").write_text(sentences(180), encoding="utf-8")
    for steps in (0, 50, 100):
        demo(*SMALL, "--data=text.txt", f"--steps={steps}", f"--save={steps}", cwd=folder)
    return folder


def test_starts_with_paddles_weights_and_follows_its_loss(runs, tmp_path):
    demo(*SMALL, "--data", runs / "text.txt", "--steps=0", "--save=start", on="paddle", cwd=tmp_path)
    np.testing.assert_equal(weights(tmp_path / "start"), weights(runs / "0"))

    demo("--resume=start", "--steps=100", "--save=end", on="paddle", cwd=tmp_path)
    ours, theirs = progress(runs / "100")["losses"], progress(tmp_path / "end")["losses"]
    assert len(ours) == 100 and ours[-1] < ours[0] / 2
    np.testing.assert_allclose(ours, theirs, rtol=1e-3)


def test_each_framework_resumes_the_others_checkpoint(runs, tmp_path):
    demo("--resume", runs / "50", "--steps=70", "--save", tmp_path, on="paddle")
    demo("--resume", tmp_path, "--steps=100")
    np.testing.assert_allclose(progress(tmp_path)["losses"], progress(runs / "100")["losses"], rtol=1e-3)


@pytest.mark.parametrize("start", ["0", "50"])
def test_resuming_equals_an_unbroken_run(runs, tmp_path, start):
    demo("--resume", runs / start, "--steps=100", "--save", tmp_path)
    assert_same_run(tmp_path, runs / "100")


def test_a_graph_and_eager_mode_give_the_same_losses_and_sample(runs, tmp_path):
    converted = demo("--resume", runs / "100", "--steps=100", "--save", tmp_path / "converted")
    eager = demo("--resume", runs / "0", "--steps=100", "--save", tmp_path / "eager", "--eager")
    assert "through to_static" in converted and "in eager mode" in eager
    np.testing.assert_allclose(progress(tmp_path / "eager")["losses"], progress(runs / "100")["losses"], rtol=1e-5)
    assert sample(converted) == sample(eager) and all(sample(eager))


def test_the_step_and_the_samples_loop_are_graphs(runs):
    (runs / "inspect_graphs.py").write_text("""
from pathlib import Path
from sampan._demo.language_model import END_ID, UNKNOWN_ID, Trainer

trainer = Trainer.resume(Path("0"), None, {})
trainer.step()
assert trainer.converted_loss.get_traced_count() == 1

model = trainer.model
lines = [model.write_line(model.blank_state(1), 9)[0].flatten().tolist()[1:] for _ in range(30)]
assert len(set(map(len, lines))) > 2 and max(map(len, lines)) == 9
assert all(END_ID not in line[:-1] and (line[-1] == END_ID or len(line) == 9) for line in lines)
assert not any(UNKNOWN_ID in line for line in lines)
assert model.write_line.get_traced_count() == 1 and "while" in str(model.write_line.main_program)
""")
    subprocess.run([sys.executable, "-m", "sampan", "run", "inspect_graphs.py"], cwd=runs, check=True, timeout=120)


def test_ctrl_c_leaves_a_checkpoint_that_goes_on(runs, tmp_path):
    options = [*SMALL, "--data", runs / "text.txt", "--epochs=1000000"]
    with subprocess.Popen(
        [*COMMANDS["sampan"], *options, "--save", tmp_path / "broken"],
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job inherits "ignore".
    ) as process:
        try:
            next(line for line in process.stdout if "valid perplexity" in line)
            process.send_signal(signal.SIGINT)
            output = process.communicate(timeout=30)[0]
        finally:
            process.kill()
    assert process.returncode == 130 and "--resume" in output and "Traceback" not in output

    steps = f"--steps={len(progress(tmp_path / 'broken')['losses']) + 10}"
    demo("--resume", tmp_path / "broken", steps)
    demo(*options, steps, "--save", tmp_path / "whole")
    assert_same_run(tmp_path / "broken", tmp_path / "whole")


def test_default_text_and_folders(tmp_path):
    report = demo("--steps=60", cwd=tmp_path)
    assert "Checkpoint: sampan-demo-1" in report and "words a second" in report
    assert perplexity(report) < len(progress(tmp_path / "sampan-demo-1")["words"]) / 3
    assert len(report.partition("Sample:")[2].split()) > 4
    assert "Checkpoint: sampan-demo-2" in demo("--steps=0", "--hidden=4", cwd=tmp_path)


def test_ptb_folder(tmp_path):
    for seed, part in enumerate(("train", "valid", "test")):
        (tmp_path / f"ptb.{part}.txt").write_text(sentences(200, seed), encoding="utf-8")
    demo("--data=.", "--steps=0", "--save=small", cwd=tmp_path)
    assert progress(tmp_path / "small")["settings"] == dict(
        hidden=200, layers=2, vocabulary=10_000, batch=20, window=20, epochs=13, steady_epochs=4, seed=0
    )
    assert all(0.05 < abs(weight).max() <= 0.1 for weight in weights(tmp_path / "small").values())

    report = demo("--data=.", *SMALL, "--layers=1", "--epochs=5", cwd=tmp_path)
    assert report.count("valid perplexity") == 5 and "(test)" in report and 1.5 < perplexity(report) < 1.7
    assert re.fullmatch(r"(\s+the (cat|café|dog) (runs|sits|eats)\.)+\s", report.partition("Sample:")[2])


def test_text_as_people_save_it(runs, tmp_path):
    (tmp_path / "文本 1.txt").write_text(sentences(180), encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "gaps.txt").write_text(sentences(180).replace("\n", " \n\n").replace("é", "e\u0301"), encoding="utf-8")
    for name in ("文本 1.txt", "gaps.txt"):
        demo(*SMALL, "--data", name, "--steps=50", "--save", f"{name}.run", cwd=tmp_path)
        assert_same_run(tmp_path / f"{name}.run", runs / "50")


def test_vocabulary_is_bounded(runs, tmp_path):
    demo(*SMALL, "--data", runs / "text.txt", "--vocabulary=4", "--steps=1", "--save", tmp_path)
    assert progress(tmp_path)["words"] == ["<eos>", "<unk>", "the", "."]


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (b"", ["--data=absent.txt"], "No such file or directory: 'absent.txt'"),
        (b"", ["--data=."], "ptb.train.txt"),
        (b" \n\n", ["--data=text"], "text is empty"),
        (b"a few words", ["--data=text"], "text is too short"),
        ("café".encode("latin-1"), ["--data=text"], "text is not UTF-8"),
        ("words".encode("utf-16"), ["--data=text"], "text is not UTF-8"),
        ("words".encode("utf-16-le"), ["--data=text"], "text is not UTF-8"),
        (b"", ["--hidden=0"], "--hidden must be from 1"),
        (b"", ["--layers=1000000"], "--layers must be from 1 to 32"),
        (b"", ["--save=text"], "File exists: 'text'"),
        (b"", ["--resume=absent"], "absent holds no checkpoint"),
    ],
)
def test_bad_input(tmp_path, content, arguments, message):
    (tmp_path / "text").write_bytes(content)
    assert message in refusal(*arguments, cwd=tmp_path)
    assert os.listdir(tmp_path) == ["text"]


def test_checkpoints_that_do_not_fit(runs, tmp_path):
    before = (runs / "50/model.pdparams").read_bytes()
    (tmp_path / "other.txt").write_text(sentences(180, seed=1), encoding="utf-8")
    assert "already holds a checkpoint" in refusal("--save", runs / "50", cwd=tmp_path)
    assert "trained with --hidden 64" in refusal("--resume", runs / "50", "--hidden=8", cwd=tmp_path)
    assert "another text" in refusal("--resume", runs / "50", "--data=other.txt", cwd=tmp_path)
    assert (runs / "50/model.pdparams").read_bytes() == before

    (tmp_path / "progress.pdopt").write_bytes((runs / "50/progress.pdopt").read_bytes())
    (tmp_path / "model.pdparams").write_bytes(before[:100])
    assert "holds no checkpoint" in refusal("--resume=.", cwd=tmp_path)
    sampan.save(sampan.nn.Linear(2, 2).state_dict(), str(tmp_path / "model.pdparams"))
    assert "weights of another model" in refusal("--resume=.", cwd=tmp_path)
