"""Compiled kernels are kept on disk."""

import pytest

from cuda.gpu import run
from sampan import _C

PROGRAM = "import numpy; print(paddle.to_tensor(numpy.zeros(1)).exp().tolist())"


def files_in(folder):
    return {path: (path.stat().st_ino, path.read_bytes()) for path in folder.rglob("*") if path.is_file()}


def test_a_second_process_compiles_nothing_and_a_damaged_file_is_replaced(tmp_path):
    folder = tmp_path / "noyaux été"
    assert run(PROGRAM, SAMPAN_KERNEL_CACHE=str(folder)) == "[1.0]\n"
    first = files_in(folder)
    assert run(PROGRAM, SAMPAN_KERNEL_CACHE=str(folder)) == "[1.0]\n"
    assert len(first) == 1 and files_in(folder) == first
    [(path, (_, whole))] = first.items()
    for damaged in (whole[: len(whole) // 2], b""):
        path.write_bytes(damaged)
        assert run(PROGRAM, SAMPAN_KERNEL_CACHE=str(folder)) == "[1.0]\n"
        assert len(path.read_bytes()) > len(damaged)


@pytest.mark.parametrize("name", ["file/folder", ""], ids=["unwritable", "none"])
def test_kernels_run_without_it(tmp_path, name):
    (tmp_path / "file").touch()
    assert run(PROGRAM, SAMPAN_KERNEL_CACHE=name and str(tmp_path / name), HOME=str(tmp_path)) == "[1.0]\n"
    assert list(files_in(tmp_path)) == [tmp_path / "file"]


def test_the_compilers_complaint_is_shown():
    with pytest.raises(OSError, match=r"(?s)NVRTC cannot compile a kernel for sm_80:.*error.*missing"):
        _C.cuda.compile('extern "C" __global__ void sampan_broken() { missing(); }', 80)
