"""Runs clang-tidy on the project's own C++ files: tidy.py BUILD_FOLDER [PART_OF_A_PATH].

It costs several times the compiler, so a file that passed is not checked again until it or a header changes.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "sampan-tidy"


def output_of(*command: str, folder: Path = ROOT) -> str:
    """Run a command that must succeed."""
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def fingerprint(command: str, build: Path) -> str:
    """Digest all that decides the result: the linter, its settings, the flags and every included file."""
    arguments = shlex.split(command)
    del arguments[arguments.index("-o") : arguments.index("-o") + 2]
    included = shlex.split(output_of(*arguments, "-M", folder=build).replace("\\\n", ""))[1:]
    digest = hashlib.sha256((output_of("clang-tidy", "--version") + command.replace(str(ROOT), "")).encode())
    for path in (str(ROOT / ".clang-tidy"), *included):
        digest.update((build / path).read_bytes())
    return digest.hexdigest()


def passes(entry: dict[str, str]) -> bool:
    """Check one entry of the compilation database, and print what clang-tidy finds."""
    build = Path(entry["directory"])
    stamp = CACHE / fingerprint(entry["command"], build)
    if stamp.exists():
        return True
    # omp.h comes with the compiler.
    compiler_headers = output_of(shlex.split(entry["command"])[0], "-print-file-name=include").strip()
    command = ["clang-tidy", "--quiet", "-p", str(build), f"--extra-arg=-idirafter{compiler_headers}", entry["file"]]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main(build: str, part: str = "") -> int:
    """Check every file under src/ and tests/ whose path there has `part` in it."""
    entries = json.loads(Path(build, "compile_commands.json").read_text(encoding="utf-8"))
    paths = {os.path.relpath(entry["file"], ROOT): entry for entry in entries}
    own = [entry for path, entry in paths.items() if path.startswith(("src/", "tests/")) and part in path]
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))) as pool:
        failures = list(pool.map(passes, own)).count(False)
    print(f"clang-tidy: {failures} of {len(own)} files have findings")
    return 1 if failures or not own else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
