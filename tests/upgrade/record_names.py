"""Records the public names of Paddle 1.8.5, with their parameters: `python record_names.py`. See record.py."""

import inspect
import json

from paddle import fluid
from snippets import VALUES

MODULES = ["layers", "dygraph", "optimizer", "initializer", "io", "nets", "regularizer", "clip"]


def parameters(value):
    """Return each parameter's name, with its default if that is a literal."""
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    plain = (bool, int, float, str, list, type(None))
    return [f"{each.name}={each.default!r}" if isinstance(each.default, plain) else each.name for each in found]


if __name__ == "__main__":
    rows = [
        f"{json.dumps(f'{module}.{name}')}:{json.dumps(parameters(getattr(getattr(fluid, module), name)))}"
        for module in MODULES
        for name in sorted(set(getattr(fluid, module).__all__))
    ]
    (VALUES / "names.json").write_text("{\n" + ",\n".join(rows) + "\n}\n", "utf-8")
