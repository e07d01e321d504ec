"""Paddle's command line for starting a job, carried out by `mpiexec`."""

from __future__ import annotations

import argparse
import os
import sys

from sampan import _rank
from sampan.device import _HAS_CUDA, _count_gpus
from sampan.distributed._group import get_world_size
from sampan.distributed._mpiexec import find_command, local_job

_ELSEWHERE = "start a job on several machines with `mpiexec sampan run SCRIPT` or `srun sampan run SCRIPT`"
_NO_DEVICES = "Sampan runs on the CPU; give --nproc_per_node"
_NO_SERVERS = "Sampan has only collective jobs"
_NO_RESTARTS = "a job that fails is ended; start it again from its checkpoint"
# Paddle's other options: the values that ask for nothing, and why any other is refused.
_REFUSED = {
    "nnodes": (["1"], _ELSEWHERE),
    "rank": (["0", "-1"], _ELSEWHERE),
    "ips host": (["127.0.0.1", "localhost"], _ELSEWHERE),
    "master": ([], _ELSEWHERE),
    "xpus npus" if _HAS_CUDA else "devices gpus xpus npus selected_gpus": ([""], _NO_DEVICES),
    "run_mode": (["collective"], _NO_SERVERS),
    "servers trainers server_num trainer_num": ([], _NO_SERVERS),
    "max_restart": (["0"], _NO_RESTARTS),
    "elastic_level": (["-1", "0"], _NO_RESTARTS),
}


def _parse() -> tuple[argparse.ArgumentParser, argparse.Namespace]:
    parser = argparse.ArgumentParser(
        prog="sampan run -m paddle.distributed.launch",
        description="Run a program in several processes on this machine, which share out its cores.",
    )
    parser.add_argument("--nproc_per_node", type=int, metavar="N", help="how many (default: one for each GPU, or 1)")
    if _HAS_CUDA:
        parser.add_argument("--gpus", "--devices", "--selected_gpus", metavar="0,1", help="the GPUs (default: all)")
    parser.add_argument("--log_dir", metavar="FOLDER", help="also add each rank's output to FOLDER/workerlog.RANK")
    parser.add_argument("--job_id", default="default", help="the value of PADDLE_JOB_ID")
    parser.add_argument("--log_level", help="accepted; the launcher itself prints only failures")
    parser.add_argument("-m", dest="is_module", action="store_true", help="PROGRAM is the name of a module")
    for name in " ".join(_REFUSED).split():
        parser.add_argument(f"--{name}", help=argparse.SUPPRESS)
    parser.add_argument(
        "program", nargs=argparse.PARSER, metavar="PROGRAM", help="a Python file or a command, and its arguments"
    )
    options = parser.parse_args()
    for names, (harmless, reason) in _REFUSED.items():
        for name in names.split():
            if (value := getattr(options, name)) not in (None, *harmless):
                parser.error(f"--{name} {value}: {reason}")
    if _HAS_CUDA and options.gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = options.gpus
    if options.nproc_per_node is None:
        options.nproc_per_node = max(_count_gpus(), 1)
    return parser, options


def _command(program: str, is_module: bool) -> list[str]:
    """Return what each rank runs, but for the program's arguments."""
    if not is_module and not program.endswith(".py") and (found := find_command(program)):
        return [found]
    if not is_module and not os.path.exists(program):
        raise FileNotFoundError(f"there is no file {program!r}")
    return [sys.executable, "-m", "sampan", "run", *["-m"] * is_module, program]


def launch() -> None:
    """Run the program that `sys.argv` names, in as many ranks as it says. This process becomes the job."""
    parser, options = _parse()
    if get_world_size() > 1:
        parser.error("this process is already a rank of a job; under mpiexec or srun, use `sampan run SCRIPT`")
    os.environ["PADDLE_JOB_ID"] = options.job_id
    try:
        command = [*_command(options.program[0], options.is_module), *options.program[1:]]
        if options.log_dir is not None:
            os.makedirs(options.log_dir, exist_ok=True)
            os.environ[_rank.LOG_VARIABLE] = options.log_dir
        sys.stdout.flush()
        if options.nproc_per_node != 1:
            command, environment = local_job(options.nproc_per_node, command)
            os.execve(command[0], command, environment)
        _rank.set_variables(0, 1, 0, 1)
        _rank.start_log()
        os.execv(command[0], command)
    except (ImportError, OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
