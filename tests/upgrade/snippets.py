"""Short pieces of Paddle 1.x code, and how they are run. This file also works on Python 3.7, for record.py.

In a file under cases/, an unindented line is an expression, which runs in both modes unless `static: ` or `dynamic: `
comes first. A line `both NAME:`, `static NAME:` or `dynamic NAME:` opens the indented body of a function, which
returns its results. `program NAME:` opens a whole script, which leaves NumPy data in `result`.

`np`, `fluid`, `L` and `D` are imported. A name like `f234` is an input of shape [2, 3, 4], with the values that `DRAWS`
gives for its letter; `f234b` is another draw. In static mode its first length is unknown, unless it is written `F234`.

The gradients of a function's inputs are compared too, except for the letter `c`, and where 1.8.5 cannot compute them.
"""

import json
import re
import textwrap
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

CASES = Path(__file__).resolve().parent / "cases"
VALUES = Path(__file__).resolve().parents[1] / "data" / "upgrade"
IMPORTS = "import numpy as np\nimport paddle.fluid as fluid\nfrom paddle.fluid import dygraph as D, layers as L\n"
DRAWS = {
    "f": lambda random, shape: random.uniform(-3, 3, shape).astype("float32"),
    "d": lambda random, shape: random.uniform(-3, 3, shape),
    "p": lambda random, shape: random.uniform(0.05, 0.95, shape).astype("float32"),
    "c": lambda random, shape: random.uniform(0.05, 0.95, shape).astype("float32"),
    "i": lambda random, shape: random.randint(0, 3, shape).astype("int64"),
    "j": lambda random, shape: random.randint(0, 3, shape).astype("int32"),
    "n": lambda random, shape: (random.randint(1, 9, shape) * random.choice([-1, 1], shape)).astype("int64"),
    "b": lambda random, shape: random.uniform(size=shape) < 0.5,
}
INPUT = re.compile(r"\b[fdpcijnbFDPCIJNB][1-9]+[a-z]?\b")
MOST_NUMBERS = 8


@dataclass
class Case:
    mode: str
    name: str
    body: str

    @property
    def key(self):
        return f"{self.mode}: {self.name}"

    @property
    def inputs(self):
        return sorted(set(INPUT.findall(self.body)))

    @property
    def trained(self):
        return [name for name in self.inputs if name[0].lower() in "fdp"]

    def source(self, function="case"):
        if self.mode == "program":
            return self.body
        return f"def {function}({', '.join(self.inputs)}):\n{textwrap.indent(self.body, '    ')}"


def read_cases(path):
    for head, block in re.findall(r"^([^#\s].*)\n((?:(?: .*)?\n)*)", path.read_text("utf-8"), re.MULTILINE):
        if block.strip():
            mode, name = head.rstrip(":").split(" ", 1)
            body = textwrap.dedent(block).strip() + "\n"
        else:
            mode, name = re.match(r"(?:(static|dynamic): )?(.*)", head).groups("both")
            body = f"return {name}\n"
        for each in ["dynamic", "static"] if mode == "both" else [mode]:
            yield Case(each, name, body)


def read_values(path):
    return json.loads((VALUES / f"{path.stem}.json").read_text("utf-8"))


def draw(name):
    random = np.random.RandomState(zlib.crc32(name.lower().encode()))
    return DRAWS[name[0].lower()](random, [int(digit) for digit in name if digit.isdigit()])


def declared_shape(name):
    first, *rest = draw(name).shape
    return [first if name[0].isupper() else -1, *rest]


def leaves(value):
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, (list, tuple)) else [value]


def digest(array, most=MOST_NUMBERS):
    """Return an array's numbers or, if there are many, a few sums in which every position counts differently."""
    numbers = np.asarray(array, "float64").ravel()
    if numbers.size > most:
        numbers = np.random.RandomState(0).randn(3, numbers.size) @ numbers / numbers.size**0.5
    return [float(f"{n:.6g}") for n in numbers]


def summary(value, declared=None):
    array = np.asarray(value.numpy() if hasattr(value, "numpy") else value)
    found = {"dtype": str(array.dtype), "shape": list(array.shape), "numbers": digest(array)}
    return found if declared is None else dict(found, declared=list(declared))


def outcome(results, case=None, gradients=None):
    """Put together what is compared. An input that has no gradient gets zeros."""
    if gradients is None:
        return {"results": results}
    gradients = [0 * draw(case.trained[n]) if each is None else each for n, each in enumerate(gradients)]
    return {"results": results, "gradients": [digest(each, 3) for each in gradients]}


@dataclass
class Framework:
    """The parts of an API that run a case: `fluid`, `fluid.layers` and so on, or their successors."""

    static: Any
    ops: Any
    place: Any
    to_tensor: Any
    total: Any

    def objective(self, results):
        """Return a number to which each element of the float results matters differently, or None."""
        terms = [
            self.total(self.ops.sin(self.ops.cast(x, "float32") * 0.3 + float(k)))
            for k, x in enumerate(results)
            if not getattr(x, "stop_gradient", True) and re.search("fp|float", str(x.dtype).lower())
        ]
        return sum(terms[1:], terms[0]) if terms else None

    def run_dynamic(self, function, case, differentiate):
        inputs = {name: self.to_tensor(draw(name)) for name in case.inputs}
        for name in case.trained:
            inputs[name].stop_gradient = not differentiate
        results = leaves(function(*inputs.values()))
        summaries = [summary(result) for result in results]
        if not differentiate:
            return outcome(summaries)
        objective = self.objective(results)
        if objective is not None:
            objective.backward()
        return outcome(summaries, case, [inputs[name].gradient() for name in case.trained])

    def run_static(self, function, case, differentiate):
        static = self.static
        main, startup = static.Program(), static.Program()
        with static.program_guard(main, startup), static.scope_guard(static.Scope()):
            inputs = {name: static.data(name, declared_shape(name), draw(name).dtype) for name in case.inputs}
            for name in case.trained:
                inputs[name].stop_gradient = not differentiate
            results = leaves(function(*inputs.values()))
            objective = self.objective(results) if differentiate else None
            gradients = [None] * len(case.trained)
            if objective is not None:
                gradients = static.gradients(objective, [inputs[name] for name in case.trained]) or gradients
            executor = static.Executor(self.place)
            executor.run(startup)
            wanted = results + [each for each in gradients if each is not None]
            fetched = iter(executor.run(main, feed={name: draw(name) for name in inputs}, fetch_list=wanted))
            summaries = [summary(next(fetched), result.shape) for result in results]
            gradients = [None if each is None else next(fetched) for each in gradients]
            return outcome(summaries, case, gradients if differentiate else None)
