"""The release of Paddle whose API Sampan implements, described as Paddle describes a build."""

from sampan import _C
from sampan import __version__ as full_version
from sampan.device import _HAS_CUDA

__all__ = ["cuda", "cuda_archs", "cudnn", "hip", "nccl", "show", "tensorrt", "xpu", "xpu_xccl", "xpu_xhpc", "xpu_xre"]

major, minor, patch = full_version.split(".")
rc = "0"
is_tagged = True
commit = "7688495538f4d6c1893f084dd238a402e8f68ab6"  # The one that Paddle tagged as this release.

# Programs compare with these strings to learn that a library is absent.
cuda_version = cudnn_version = cinn_version = xpu_xre_version = xpu_xccl_version = xpu_xhpc_version = "False"
nccl_version = "0"
tensorrt_version = "None"
with_mkl = "OFF"
hip = hip_version = None

if _HAS_CUDA:
    cuda_version = f"{_C.cuda.version // 1000}.{_C.cuda.version % 1000 // 10}"
    cudnn_version = f"{(_cudnn := _C.cuda.cudnn_version()) // 10000}.{_cudnn // 100 % 100}.{_cudnn % 100}"
    nccl_version = str(_C.cuda.nccl_version)


def cuda() -> str:
    """Return the version of CUDA in this build, or "False"."""
    return cuda_version


def cuda_archs() -> list[int]:
    """Return the CUDA architectures that this build has code for: none, as kernels are compiled when they run."""
    return []


def cudnn() -> str:
    """Return the version of cuDNN in this build, or "False"."""
    return cudnn_version


def nccl() -> str:
    """Return the version of NCCL in this build, or "0"."""
    return nccl_version


def tensorrt() -> str:
    """Return "None": Sampan does not use TensorRT."""
    return tensorrt_version


def mkl() -> str:
    """Return "OFF": Sampan does not use MKL."""
    return with_mkl


def cinn() -> str:
    """Return "False": Sampan does not use the CINN compiler."""
    return cinn_version


def xpu() -> str:
    """Return "False": Sampan has no XPU back end."""
    return "False"


xpu_xre = xpu_xccl = xpu_xhpc = xpu


def show() -> None:
    """Print the release and the versions of the libraries."""
    release = ("full_version", "major", "minor", "patch", "rc")
    libraries = ("cuda", "cudnn", "hip", "nccl", "xpu_xre", "xpu_xccl", "xpu_xhpc", "cinn")
    for name in release:
        print(f"{name}: {globals()[name]}")
    for name in libraries:
        print(f"{name}: {globals()[name + '_version']}")
    print(f"tensorrt_version: {tensorrt_version}\ncuda_archs: {cuda_archs()}")
