"""What a program needs from its surroundings: packages, a version and a working installation."""

from __future__ import annotations

import functools
import importlib
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any, cast

import sampan
from sampan._errors import describe
from sampan.tensor._define import F

_PACKAGES = {"PIL": "pillow", "cv2": "opencv-python", "sklearn": "scikit-learn", "yaml": "pyyaml"}


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    """Import an optional module, or say how to install it."""
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        root = module_name.partition(".")[0]
        advice = f"cannot import {module_name}: try `pip install {_PACKAGES.get(root, root)}`"
        raise ImportError(err_msg or advice, name=module_name) from error


def _version(text: str) -> list[int]:
    if not isinstance(text, str):
        raise TypeError(f"(InvalidType) a version must be a string, but got {describe(text)}")
    parts = text.split(".")
    if len(parts) > 4 or not all(part.isdecimal() for part in parts):
        raise ValueError(f"(InvalidArgument) a version must be up to four numbers, as in '3.3.1', but got {text!r}")
    return [*map(int, parts), 0, 0, 0][:4]


def require_version(min_version: str, max_version: str | None = None) -> None:
    """Raise unless the release of Paddle's API is within these limits, which are inclusive."""
    present = _version(sampan.__version__)
    if not _version(min_version) <= present <= (present if max_version is None else _version(max_version)):
        wanted = f"{min_version} or later" if max_version is None else f"{min_version} to {max_version}"
        raise RuntimeError(f"VersionError: the program needs Paddle {wanted}, and this is {sampan.__version__}")


def deprecated(update_to: str = "", since: str = "", reason: str = "", level: int = 0) -> Callable[[F], F]:
    """Mark a function as deprecated: in its docstring at level 0, with a warning too at 1, and with an error at 2."""

    def decorate(function: F) -> F:
        parts = (
            f'API "{function.__module__}.{function.__name__}" is deprecated{since and f" since {since}"}.',
            update_to and f'Use "{update_to}" instead.',
            reason and f"Reason: {reason}",
        )
        message = " ".join(filter(None, parts))
        function.__doc__ = f"Warning: {message}\n\n{function.__doc__ or ''}"

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if level == 2:
                raise RuntimeError(message)
            if not since or _version(since) <= _version(sampan.__version__):
                warnings.warn(message, FutureWarning, stacklevel=2)
            return function(*args, **kwargs)

        return cast(F, call) if level else function

    return decorate


def run_check() -> None:
    """Compute a product and its gradient, and report that the installation works."""
    x = sampan.to_tensor([[1.0, 2.0], [3.0, 4.0]], stop_gradient=False)
    with sampan.enable_grad():
        found = sampan.grad((x @ x).sum(), x)[0].tolist()
    if found != [[7.0, 11.0], [9.0, 13.0]]:
        raise RuntimeError(f"run_check: a gradient came out wrong, as {found}")
    print(f"Sampan works well on 1 {'GPU' if x.is_cuda else 'CPU'}.")
