"""Gives the alias to child processes: `alias_paddle` puts this folder on PYTHONPATH, and Python runs this at start-up.

Every child runs it, whatever its version and whether or not it has Sampan, so it imports nothing until it must.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec


class _LazyFinder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name.partition(".")[0] != "paddle":
            return None
        from importlib.util import find_spec

        # A folder that happens to be called sampan is found too, as a namespace package, which has no origin.
        if getattr(find_spec("sampan"), "origin", None) is None:
            return None
        from sampan._alias import Importer

        return Importer.find_spec(name)


if os.environ.get("SAMPAN_ALIAS") != "0":
    sys.meta_path.insert(0, _LazyFinder)

# Give way to the sitecustomize that this one hides. If there is none, `site` expects the ImportError.
sys.path.remove(os.path.dirname(__file__))
del sys.modules["sitecustomize"]
__import__("sitecustomize")
