"""Rewrites the table in docs/compatibility.md of how many of Paddle's public names Sampan has.

python tools/coverage_table.py
"""

import importlib
import re
from pathlib import Path
from typing import Any

from sampan._check.lookup import exists

DOCUMENT = Path(__file__).parents[1] / "docs" / "compatibility.md"
MARKED = re.compile(r"(?<=<!-- coverage -->\n).*?(?=<!-- /coverage -->)", re.DOTALL)
MODULES = """amp audio autograd callbacks cuda device device.cuda distributed distribution fft geometric inference io
    jit linalg metric nn nn.functional nn.initializer nn.utils onnx optimizer optimizer.lr profiler quantization
    regularizer signal sparse static static.nn text utils vision vision.datasets vision.models vision.ops
    vision.transforms"""
FEW = 20


def public_names(paddle: Any) -> dict[str, list[str]]:
    """Return the real Paddle's public names, by their module or class."""
    modules = ["paddle", *(f"paddle.{name}" for name in MODULES.split())]
    classes = {"paddle.Tensor": paddle.Tensor, "paddle.nn.Layer": paddle.nn.Layer}
    names = {module: importlib.import_module(module).__all__ for module in modules}
    names |= {name: [member for member in dir(cls) if not member.startswith("_")] for name, cls in classes.items()}
    return {owner: sorted(set(names[owner])) for owner in sorted(names)}


def table(public: dict[str, list[str]]) -> str:
    """Compare public names with Sampan's, in Markdown."""
    lines = ["| Module | Present | Missing |", "|---|---:|---|"]
    for owner, names in public.items():
        missing = [f"`{name}`" for name in names if not exists(f"{owner}.{name}")]
        listed = "all" if len(missing) == len(names) else ", ".join(missing) if len(missing) <= FEW else len(missing)
        lines.append(f"| `{owner}` | {len(names) - len(missing)} of {len(names)} | {listed} |")
    return "\n".join(lines) + "\n"


def updated(document: str, public: dict[str, list[str]]) -> str:
    """Return a document with a fresh table between its markers."""
    result, count = MARKED.subn(lambda _: table(public), document)
    if count != 1:
        raise ValueError("the document must have one pair of markers, <!-- coverage --> and <!-- /coverage -->")
    return result


if __name__ == "__main__":
    real = importlib.import_module("paddle")
    if real.__name__ != "paddle":
        raise SystemExit("this needs the real Paddle, and `import paddle` gave Sampan")
    DOCUMENT.write_text(updated(DOCUMENT.read_text("utf-8"), public_names(real)), "utf-8")
