"""Whatever is public is promised for good, so it must be Paddle's, with Paddle's parameters."""

import functools
import importlib
import inspect
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1] / "python" / "sampan"
FILES = (file.relative_to(ROOT).with_suffix("").parts for file in ROOT.rglob("*.py"))
PATHS = ("".join(f".{part}" for part in parts if part != "__init__") for parts in FILES)
MODULES = sorted({".Tensor", *(path for path in PATHS if "._" not in path)})
# Paddle offers some tensor functions only as methods, and others only as functions.
TENSOR_FUNCTIONS = ["", ".tensor", ".Tensor"]


def parameters(value):
    """The names that may be given by position, or None if the signature says nothing."""
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in found):
        return None
    return [parameter.name for parameter in found if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]


def extends(ours, theirs):
    return ours[: len(theirs)] == theirs


def find(paddle, path):
    try:
        return importlib.import_module(paddle.__name__ + path)
    except ImportError:
        return functools.reduce(lambda owner, name: getattr(owner, name, None), path.split(".")[1:], paddle)


def surface(owner, names):
    members = {name: getattr(owner, name) for name in names if name[0] != "_"}
    return {name: parameters(value) for name, value in members.items() if not isinstance(value, types.ModuleType)}


def is_inner(module):
    """Whether this is one of the files that a package gathers its names from."""
    return module.__name__.count(".") > 1 and not hasattr(module, "__path__")


def promised(owner):
    """The names in `__all__`, or else all of them, apart from what an inner module only imports."""
    if hasattr(owner, "__all__"):
        return owner.__all__
    if is_inner(owner):
        return [name for name, value in vars(owner).items() if callable(value) and inspect.getmodule(value) is owner]
    return dir(owner)


def places(owner, path):
    """Where Paddle may have a name that Sampan has in `path`, nearest first."""
    packages = [path.rsplit(".", depth)[0] for depth in range(1, path.count(".") + 1)] if is_inner(owner) else []
    has_tensor_functions = path in (*TENSOR_FUNCTIONS, ".framework") or path.startswith(".tensor.")
    return [path, *packages, *(TENSOR_FUNCTIONS if has_tensor_functions else ())]


def listed_from(path):
    """The names that the table of Paddle's other paths takes from `path`. Its own test holds it against Paddle."""
    from sampan._compat.exports import EXPORTS

    return {word for sources in EXPORTS.values() for word in sources.get(path[1:], "").split()}


@pytest.fixture(scope="module")
def paddles(oracle):
    return oracle.run(lambda paddle: {path: surface(owner := find(paddle, path), dir(owner)) for path in MODULES})


@pytest.mark.parametrize("path", MODULES)
def test_public_names_are_paddles(paddles, path):
    import sampan

    owner = find(sampan, path)
    ours = surface(owner, promised(owner))
    nearby = places(owner, path)
    allowed = {name for place in nearby for name in paddles[place]} | listed_from(path) | {"alias_paddle"}
    assert sorted(ours.keys() - allowed) == []

    # An inner module that Paddle lacks is held against its package.
    theirs = next(filter(None, map(paddles.get, nearby)), {})
    shared = [name for name in ours if ours[name] is not None and theirs.get(name) is not None]
    skip = 1 if path == ".Tensor" else 0
    assert not {
        name: (ours[name], theirs[name]) for name in shared if not extends(ours[name][skip:], theirs[name][skip:])
    }
