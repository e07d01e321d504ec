import os
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import sampan
from distributed.harness import LAUNCH, MPIEXEC, SAMPAN, run, succeed

FAULTY = """
import os, signal, subprocess, sys, threading, time
import sampan as paddle

def note(*pids):
    with open("pids", "a") as file:
        print(*pids, file=file, flush=True)

class Ids(paddle.io.Dataset):
    def __len__(self):
        return 1000

    def __getitem__(self, index):
        return os.getpid()

def main(fault):
    rank = paddle.distributed.get_rank()
    note(os.getpid(), os.getppid(), subprocess.Popen(["sleep", "300"]).pid)
    threading.Thread(target=time.sleep, args=[300 if "thread" in fault else 0]).start()
    if "early" not in fault:
        paddle.distributed.init_parallel_env()
        batches = iter(paddle.io.DataLoader(Ids(), num_workers=1))
        note(next(batches).item())
        paddle.distributed.barrier()
    if rank == 1:
        open("fault", "w").close()
        exec(fault)
    if rank == 2 or "early" in fault:
        time.sleep(300)
    paddle.distributed.all_reduce(paddle.ones([1]))

if __name__ == "__main__":
    if sys.argv[2:] == ["spawn"]:
        paddle.distributed.spawn(main, sys.argv[1:2], nprocs=3)
    else:
        main(sys.argv[1])
"""

STARTS = {
    "launch": lambda *words: [*LAUNCH, "--nproc_per_node=3", *words],
    "spawn": lambda *words: [sys.executable, *words, "spawn"],
    "mpiexec": lambda *words: [*MPIEXEC, "-n", "3", *SAMPAN, "run", *words],
    "python": lambda *words: [*MPIEXEC, "-n", "3", sys.executable, *words],
}
KILL = "os.kill(os.getpid(), signal.SIGKILL)"


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize(
    ("start", "fault", "message"),
    [
        ("launch", "1 / 0  # thread", "raised ZeroDivisionError"),
        ("launch", "1 / 0  # early", "raised ZeroDivisionError"),
        ("launch", KILL, "was killed by signal 9"),
        ("launch", "sys.exit(3)", "exited with status 3"),
        ("spawn", "1 / 0", "raised ZeroDivisionError"),
        ("spawn", f"{KILL}  # early", "was killed by signal 9"),
        ("mpiexec", KILL, "was killed by signal 9"),
        ("mpiexec", "os._exit(3)", "exited with status 3"),
        ("python", "1 / 0", "raised ZeroDivisionError"),
        ("python", "1 / 0  # early", "raised ZeroDivisionError"),
    ],
)
def test_a_fault_in_one_rank_ends_the_job(tmp_path, start, fault, message):
    (tmp_path / "faulty.py").write_text(FAULTY)
    status, output = run(*STARTS[start]("faulty.py", fault), cwd=tmp_path)
    deadline = (tmp_path / "fault").stat().st_mtime + 10
    report = f"rank 1 of 3, on {os.uname().nodename}, {message}"
    assert status != 0 and f"{'RuntimeError: spawn' if start == 'spawn' else 'sampan'}: {report}" in output, output
    assert "rank 0 of" not in output and "rank 2 of" not in output, output
    while any(map(is_alive, (tmp_path / "pids").read_text().split())) and time.time() < deadline:
        time.sleep(0.05)
    assert time.time() < deadline


@pytest.mark.parametrize(
    ("waiting", "step"),
    [
        ("model(paddle.ones([1, 1])).backward()", "the averaging of 2 gradients"),
        ("dist.recv(model._layers.bias, 1)", "recv"),
    ],
)
def test_nobody_waits_for_a_rank_that_has_finished(tmp_path, waiting, step):
    (tmp_path / "uneven.py").write_text(f"""
import paddle, paddle.distributed as dist
model = paddle.DataParallel(paddle.nn.Linear(1, 1))
if dist.get_rank() == 0:
    {waiting}
""")
    status, output = run(*LAUNCH, "--nproc_per_node=2", "uneven.py", cwd=tmp_path)
    assert status == 1 and f"rank 1 has ended, but rank 0 waits for it in {step}" in output, output


def test_models_that_differ_end_the_job_at_the_start(tmp_path):
    (tmp_path / "differ.py").write_text("""
import paddle
paddle.DataParallel(paddle.nn.Linear(2, 3 + paddle.distributed.get_rank()))
print("went on")
""")
    status, output = run(*LAUNCH, "--nproc_per_node=2", "differ.py", cwd=tmp_path)
    assert status == 1 and "rank 1 has weight as trainable float32 of shape [2, 4]" in output, output
    assert "went on" not in output


RESTARTABLE = """
import os, signal, sys
import numpy as np, paddle
from paddle import distributed as dist, nn

paddle.seed(dist.get_rank())
layers = nn.Linear(4, 400), nn.BatchNorm1D(400), nn.Dropout(0.2), nn.Linear(400, 400), nn.Linear(400, 1)
model = paddle.DataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(nn.Sequential(*layers)))
optimizer = paddle.optimizer.AdamW(0.01, parameters=model.parameters())
data = paddle.io.TensorDataset([paddle.to_tensor(np.random.default_rng(0).standard_normal((24, 4), "float32"))])
sampler = paddle.io.DistributedBatchSampler(data, 4, shuffle=True)
path, fatal_epoch, first = sys.argv[1], int(sys.argv[2]), 0
if os.path.exists(path):
    saved = paddle.load(path)
    model.set_state_dict(saved["model"]), optimizer.set_state_dict(saved["optimizer"])
    first = saved["epoch"] + 1
    print("from epoch", first)

for epoch in range(first, 4):
    sampler.set_epoch(epoch)
    paddle.seed(epoch * dist.get_world_size() + dist.get_rank())
    for (x,) in paddle.io.DataLoader(data, batch_sampler=sampler):
        (model(x) - x[:, :1]).square().mean().backward()
        optimizer.step(), optimizer.clear_grad()
        if (epoch, dist.get_rank()) == (fatal_epoch, 1):
            os.kill(os.getpid(), signal.SIGKILL)
    if dist.get_rank() == 0:
        paddle.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch}, path)
"""


def test_a_restarted_job_goes_on_as_if_it_had_not_stopped(tmp_path):
    (tmp_path / "train.py").write_text(RESTARTABLE)
    command = [*LAUNCH, "--nproc_per_node=3", "train.py"]
    succeed(*command, "whole", -1, cwd=tmp_path)
    status, output = run(*command, "broken", 2, cwd=tmp_path)
    assert status != 0 and f"signal {signal.SIGKILL:d}" in output
    assert "from epoch 2" in succeed(*command, "broken", -1, cwd=tmp_path)
    np.testing.assert_equal(*(sampan.load(str(tmp_path / name), return_numpy=True) for name in ("broken", "whole")))
