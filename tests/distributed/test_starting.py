import json
import os
import signal
import sys

import numpy as np
import pytest

import sampan
from distributed.harness import ENVIRONMENT, LAUNCH, MPIEXEC, SAMPAN, finish, run, start, succeed
from sampan import distributed as dist

# The variables are read before anything is imported.
REPORTER = """
import json, os, sys
found = {name[7:]: value for name, value in os.environ.items() if name.startswith("PADDLE_")}
import paddle
paddle.distributed.all_reduce(total := paddle.ones([1]))
found.update(total=total.item(), threads=paddle._C.num_threads(), words=sys.argv[1:])
print("@" + json.dumps(found))
print("a remark", file=sys.stderr)
"""
UNLIMITED = {name: value for name, value in ENVIRONMENT.items() if name != "OMP_NUM_THREADS"}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "报告 1.py").write_text(REPORTER)
    (tmp_path / "reporter.py").write_text(REPORTER)
    return tmp_path


def reports(output):
    found = [json.loads(line.partition("@")[2]) for line in output.splitlines() if "@{" in line]
    return sorted(found, key=lambda report: report["TRAINER_ID"])


@pytest.mark.parametrize(
    "command",
    [
        [*LAUNCH, "--nproc_per_node", "2", "--nnodes=1", "报告 1.py"],
        [*LAUNCH, "--nproc_per_node=2", "-m", "reporter"],
        [*MPIEXEC, "-n", "2", *SAMPAN, "run", "reporter.py"],
    ],
)
def test_ranks_know_their_place_and_share_the_cores(folder, command):
    words = ["-n", "a b", "--log_dir=$HOME", "-h", ":", "", "--"]
    found = reports(succeed(*command, *words[: 4 if command[0] == MPIEXEC[0] else None], cwd=folder, env=UNLIMITED))
    cores = int(succeed(*SAMPAN, "info", env=UNLIMITED).rpartition(" ")[2])
    assert len(found) == 2
    for rank, report in enumerate(found):
        assert (report["TRAINER_ID"], report["RANK_IN_NODE"], report["TRAINERS_NUM"]) == (str(rank), str(rank), "2")
        assert report["TRAINER_ENDPOINTS"].split(",")[rank] == report["CURRENT_ENDPOINT"]
        assert (report["total"], report["threads"]) == (2, max(cores // 2, 1))
        assert report["words"] == words[: 4 if command[0] == MPIEXEC[0] else None]


@pytest.mark.parametrize("count", [1, 2])
def test_logs_and_a_chosen_number_of_threads(folder, count):
    options = f"--nproc_per_node={count}", "--log_dir", "my logs", "--job_id=j"
    output = succeed(*LAUNCH, *options, "reporter.py", cwd=folder, env=ENVIRONMENT | {"OMP_NUM_THREADS": "3"})
    logs = [(folder / f"my logs/workerlog.{rank}").read_text() for rank in range(count)]
    assert [reports(log)[0] for log in logs] == reports(output) and all("a remark" in log for log in logs)
    assert {(report["threads"], report["JOB_ID"], report["total"]) for report in reports(output)} == {(3, "j", count)}


SLURM = {"SLURM_PROCID": "9", "SLURM_LOCALID": "1", "SLURM_NODEID": "2", "SLURM_STEP_TASKS_PER_NODE": "4(x2),3"}
OPEN_MPI = {
    f"OMPI_COMM_WORLD_{name}": value for name, value in dict(RANK="5", SIZE="6", LOCAL_RANK="1", LOCAL_SIZE="2").items()
}


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        (SLURM | {"SLURM_STEP_NUM_TASKS": "11"}, "9 11 1 3"),
        (SLURM | {"SLURM_STEP_NUM_TASKS": "11"} | OPEN_MPI, "5 6 1 2"),
        (SLURM | {"SLURM_NTASKS": "11"}, "0 1 None None"),  # A batch script itself, without srun.
    ],
)
def test_other_launchers_variables(variables, expected):
    program = """
import os
from sampan.distributed import get_rank, get_world_size
print(get_rank(), get_world_size(), os.getenv("PADDLE_RANK_IN_NODE"), os.getenv("PADDLE_LOCAL_SIZE"))
"""
    assert succeed(sys.executable, "-c", program, env=ENVIRONMENT | variables).strip() == expected


def test_a_launcher_that_is_not_this_mpis(folder):
    variables = ENVIRONMENT | SLURM | {"SLURM_STEP_NUM_TASKS": "11", "UCX_TLS": "self,sm"}
    status, output = run(*SAMPAN, "run", "reporter.py", cwd=folder, env=variables)
    assert status == 1 and "started 11 processes, but MPICH sees 1" in output, output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--nproc_per_node=0", "reporter.py"], "must be from 1"),
        (["--nproc_per_node=1000000", "reporter.py"], "must be from 1 to 1024"),
        (["--nproc_per_node=2", "absent.py"], "no file 'absent.py'"),
        (["--nnodes=2", "reporter.py"], "mpiexec sampan run"),
        (["--gpus=0,1", "reporter.py"], "give --nproc_per_node"),
        (["--log_dir=reporter.py", "reporter.py"], "File exists"),
    ],
)
def test_bad_options(folder, words, message):
    status, output = run(*LAUNCH, *words, cwd=folder)
    assert status == 2 and message in output and "Traceback" not in output, output


def test_without_mpi(folder):
    (folder / "sitecustomize.py").write_text("import sys; sys.modules['mpi4py'] = None")
    without = {"cwd": folder, "env": ENVIRONMENT | {"PYTHONPATH": str(folder)}}
    assert reports(succeed(*LAUNCH, "reporter.py", **without))[0]["total"] == 1
    for command in (
        [*LAUNCH, "--nproc_per_node=2", "reporter.py"],
        [*MPIEXEC, "-n", "2", *SAMPAN, "run", "reporter.py"],
        [sys.executable, "-c", "import sampan; sampan.distributed.spawn(print, nprocs=2)"],
    ):
        status, output = run(*command, **without)
        assert status != 0 and "sampan[mpi]" in output, output


def test_spawn(tmp_path):
    (tmp_path / "spawner.py").write_text("""
import time
import paddle, paddle.distributed as dist

def work(x, name):
    dist.init_parallel_env()
    dist.all_reduce(x)
    print(f"{name} {dist.get_rank()} has {x.item()}")

if __name__ == "__main__":
    assert dist.spawn(work, (paddle.to_tensor(3), "first"), nprocs=2, backend="gloo").join()
    assert not dist.spawn(time.sleep, [300], nprocs=2, join=False, daemon=True).join(0.5)
    dist.spawn(work, [paddle.to_tensor(4), "last"], 2, join=False)
""")
    output = succeed(*SAMPAN, "run", "spawner.py", cwd=tmp_path)
    assert all(f"first {rank} has 6" in output and f"last {rank} has 8" in output for rank in range(2)), output
    with pytest.raises(TypeError, match="must be picklable"):
        dist.spawn(lambda: None, nprocs=2)
    with pytest.raises(ValueError, match="from 1 to"):
        dist.spawn(print, nprocs=0)


def test_the_demo_gives_the_result_of_one_process(tmp_path):
    def checkpoint(name):
        files = (str(tmp_path / name / file) for file in ("model.pdparams", "progress.pdopt"))
        weights, progress = (sampan.load(file, return_numpy=True) for file in files)
        return weights | {key: progress[key] for key in ("losses", "state")}

    (tmp_path / "text.txt").write_text("".join(f"the {n % 7} is {n % 3} .\n" for n in range(40)))
    options = ["--data=text.txt", "--hidden=8", "--batch=5", "--window=3", "--epochs=1000000"]
    in_two = [*LAUNCH, "--nproc_per_node=2", "sampan", "demo"]

    # A background job inherits "ignore".
    process = start(
        *in_two,
        *options,
        "--save=broken",
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    next((line for line in process.stdout if "valid perplexity" in line), None)
    process.send_signal(signal.SIGINT)
    status, output = finish(process)
    assert status != 0 and "To go on: --resume broken" in output and "Traceback" not in output, output

    steps = f"--steps={len(checkpoint('broken')['losses']) + 5}"
    output = succeed(*in_two, "--resume=broken", steps, cwd=tmp_path)
    assert output.count("in 2 processes") == output.count("Sample:") == 1
    succeed(*in_two, *options, steps, "--save=whole", cwd=tmp_path)
    np.testing.assert_equal(checkpoint("broken"), checkpoint("whole"))

    # One process goes on from the checkpoint of two, which have taken 2 and 3 of the sequences.
    succeed(*in_two, *options, "--steps=6", "--save=two", cwd=tmp_path)
    succeed(*SAMPAN, "demo", "--resume=two", "--steps=10", cwd=tmp_path)
    succeed(*SAMPAN, "demo", *options, "--steps=10", "--save=one", cwd=tmp_path)
    for key, expected in checkpoint("one").items():
        np.testing.assert_allclose(checkpoint("two")[key], expected, rtol=0, atol=1e-5, err_msg=key)
    assert sorted(os.listdir(tmp_path)) == ["broken", "one", "text.txt", "two", "whole"]
