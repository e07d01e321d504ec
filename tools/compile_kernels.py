"""Compiles GPU kernels with NVRTC, as the back end would: compile_kernels.py FOLDER ARCHITECTURE...

It needs a build with CUDA, but no GPU.
"""

import itertools
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sampan import _C


def compiles(source: Path, architecture: int) -> bool:
    """Compile one kernel, and print why not."""
    try:
        return _C.cuda.compile(source.read_text(encoding="utf-8"), architecture).startswith(b"\x7fELF")
    except OSError as error:
        print(f"{source}: {error}", flush=True)
        return False


def main(folder: str, *architectures: str) -> int:
    """Compile each file of a folder for each architecture."""
    sources = sorted(Path(folder).glob("*.cu"))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = itertools.product(sources, map(int, architectures))
        failures = list(pool.map(lambda job: compiles(*job), jobs)).count(False)
    print(f"NVRTC: {len(sources)} kernels for sm_{' and sm_'.join(architectures)}, {failures} failures")
    return 1 if failures or not sources else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
