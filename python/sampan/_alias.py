"""Makes `import paddle` give Sampan."""

import contextlib
import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any


def _own_name(alias: str) -> str:
    return "sampan" + alias.removeprefix("paddle")


class Importer:
    """Finds and loads `paddle.x.y` as the module object `sampan.x.y`."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name == "pip" and "paddle" in sys.modules:
            # Before Python 3.12, setuptools cannot be imported after pip. Programs that import both, as PaddleNLP
            # does, count on Paddle having imported setuptools first.
            with contextlib.suppress(ImportError):
                importlib.import_module("setuptools")
        if name.partition(".")[0] != "paddle" or (own := importlib.util.find_spec(_own_name(name))) is None:
            return None
        spec = ModuleSpec(name, cls, origin=own.origin)  # type: ignore[arg-type]
        spec.submodule_search_locations = own.submodule_search_locations
        return spec

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        """Let Python make a placeholder, so that it is not Sampan's module whose `__spec__` it overwrites."""

    @staticmethod
    def exec_module(placeholder: ModuleType) -> None:
        importlib.import_module(_own_name(placeholder.__name__))
        # All at once: importing a submodule later would rebind it in its package, over a function of the same name.
        for name, module in sys.modules.copy().items():
            if name.partition(".")[0] == "sampan":
                alias = "paddle" + name.removeprefix("sampan")
                if sys.modules.get(alias, placeholder) is placeholder:
                    sys.modules[alias] = module

    @staticmethod
    def get_code(name: str) -> CodeType | None:
        """Serve `python -m paddle.x`."""
        own: Any = importlib.util.find_spec(_own_name(name))
        return own.loader.get_code(own.name)


def alias_paddle() -> None:
    """Make `import paddle`, and every `paddle.x.y`, give Sampan's modules.

    Child processes inherit the alias through `PYTHONPATH`, unless their environment has `SAMPAN_ALIAS=0`.
    """
    if (loaded := sys.modules.get("paddle")) not in (None, sys.modules["sampan"]):
        raise RuntimeError(f"alias_paddle: call it before the first `import paddle`, which has already given {loaded}")
    if Importer not in sys.meta_path:
        sys.meta_path.insert(0, Importer)

    hook = os.path.join(os.path.dirname(__file__), "_inherit")
    others = os.environ["PYTHONPATH"].split(os.pathsep) if os.environ.get("PYTHONPATH") else []
    os.environ["PYTHONPATH"] = os.pathsep.join([hook, *(entry for entry in others if entry != hook)])
