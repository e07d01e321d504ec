"""Whatever is public is promised for good, so it must be Paddle's, with Paddle's parameters."""

import importlib
import inspect
import types

import pytest

MODULES = ["", ".autograd", ".device", ".linalg", ".nn", ".nn.functional", ".nn.initializer", ".nn.utils", ".optimizer",
           ".optimizer.lr", ".regularizer", ".Tensor"]  # fmt: skip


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


def surface(paddle, path):
    owner = paddle.Tensor if path == ".Tensor" else importlib.import_module(paddle.__name__ + path)
    names = getattr(owner, "__all__", None) if paddle.__name__ == "sampan" else None
    members = {name: getattr(owner, name) for name in names or dir(owner) if name[0] != "_"}
    return {name: parameters(value) for name, value in members.items() if not isinstance(value, types.ModuleType)}


@pytest.mark.parametrize("path", MODULES)
def test_public_names_are_paddles(oracle, path):
    import sampan

    ours = surface(sampan, path)
    theirs = oracle.run(lambda paddle: surface(paddle, path))
    # Paddle offers some tensor functions only as methods, and others only as functions.
    elsewhere = oracle.run(
        lambda paddle: [*surface(paddle, ""), *surface(paddle, ".tensor"), *surface(paddle, ".Tensor")]
    )
    allowed = {*theirs, *(elsewhere if path in ("", ".Tensor") else ()), "alias_paddle"}
    assert sorted(ours.keys() - allowed) == []

    shared = [name for name in ours if ours[name] is not None and theirs.get(name) is not None]
    skip = 1 if path == ".Tensor" else 0
    assert not {
        name: (ours[name], theirs[name]) for name in shared if not extends(ours[name][skip:], theirs[name][skip:])
    }
