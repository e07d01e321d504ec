"""The `sampan` command. It does without argparse: that is slow to import, and most arguments are another program's."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NoReturn

from sampan import _C, __version__
from sampan._run import run_module, run_script

USAGE = """\
usage: sampan run SCRIPT [ARGS...]      run a Paddle program on Sampan
       sampan run -m MODULE [ARGS...]   the same, for a module
       sampan run --profile [--trace FILE] ...
                                        the same, then print the time by op, and write a Chrome trace
       sampan run --upgrade ...         the same, for a program that was written for Paddle 1.x
       sampan upgrade PATH... [--write] show or apply what brings a Paddle 1.x program to Paddle 3.3
       sampan check PATH...             list the Paddle names that a project uses and Sampan lacks
       sampan inspect MODEL             show a saved model's inputs, outputs, parameters and ops
       sampan demo [OPTIONS...]         train an LSTM language model (see sampan demo --help)
       sampan info                      show the version, SIMD target, GPUs and threads
       sampan --version

Under `sampan run`, `import paddle` gives Sampan, in child processes too, unless they have SAMPAN_ALIAS=0."""


def _version() -> str:
    from importlib.metadata import version

    return f"sampan {version('sampan')}"


def _info() -> str:
    from sampan import device

    gpus = [device.cuda.get_device_name(number) for number in range(device.cuda.device_count())]
    return (
        f"{_version()}\n"
        f"Paddle API: {__version__}\n"
        f"Python: {sys.version.split()[0]}\n"
        f"SIMD target: {_C.simd_target()} (available: {', '.join(_C.simd_targets())})\n"
        f"GPUs: {', '.join(gpus) or ('none' if device.is_compiled_with_cuda() else 'none, in a build without CUDA')}\n"
        f"threads: {_C.num_threads()}"
    )


def _prepare_to_report() -> None:
    """Let a report hold any letters, and end quietly when its reader does."""
    import signal

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def _run(words: list[str], profile: bool = False, trace: str | None = None, upgrade: bool = False) -> None:
    run: Callable[[str, list[str], bool], None]
    match words:
        case ["--profile", *rest]:
            return _run(rest, True, trace, upgrade)
        case ["--trace", file, *rest] if not file.startswith("-"):
            return _run(rest, True, file, upgrade)
        case ["--upgrade", *rest]:
            return _run(rest, profile, trace, True)
        case ["-m", program, *arguments]:
            run = run_module
        case [program, *arguments] if not program.startswith("-"):
            run = run_script
        case _:
            _misuse()
    with _as_rank():
        if profile:
            from sampan.profiler._process import profile_until_exit

            profile_until_exit(trace)
        run(program, arguments, upgrade)


def _as_rank() -> AbstractContextManager[None]:
    """`import sampan` has loaded this module if a launcher has started the process."""
    rank = sys.modules.get("sampan._rank")
    return nullcontext() if rank is None else rank.supervised()


def _misuse() -> NoReturn:
    problem = f"cannot understand {' '.join(sys.argv[1:])!r}" if sys.argv[1:] else "a command is needed"
    print(f"sampan: {problem}\n\n{USAGE}", file=sys.stderr)
    sys.exit(2)


def main() -> None:
    """Carry out the command in `sys.argv`."""
    match sys.argv[1:]:
        case ["-h" | "--help"] | ["run" | "upgrade" | "check" | "inspect" | "info", "-h" | "--help"]:
            print(USAGE)
        case ["run", *words]:
            _run(words)
        case ["check", *paths] if paths and not any(path.startswith("-") for path in paths):
            from sampan._check import check

            _prepare_to_report()
            sys.exit(check(paths))
        case ["upgrade", *words] if (paths := [word for word in words if word != "--write"]) and not any(
            path.startswith("-") for path in paths
        ):
            from sampan._upgrade.command import main as upgrade

            _prepare_to_report()
            sys.exit(upgrade(paths, "--write" in words))
        case ["inspect", path] if not path.startswith("-"):
            from sampan._inspect import inspect

            _prepare_to_report()
            sys.exit(inspect(path))
        case ["demo", *arguments]:
            _run(["-m", "sampan._demo.language_model", *arguments])
        case ["info"]:
            print(_info())
        case ["--version"]:
            print(_version())
        case _:
            _misuse()
