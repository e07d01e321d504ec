"""Wrong and extreme arguments give a result or an exception: never a crash or a hang. `make sanitize` looks closer."""

import contextlib
import importlib
import inspect
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan as paddle
from ops.harness import DECLARED, DTYPES, SUBJECTS, Array, as_list, each
from sampan._C import ops

pytestmark = [pytest.mark.timeout(120, method="thread"), pytest.mark.filterwarnings("ignore")]

# Nothing between the small and the impossible, which would only be slow.
INTEGERS = [*range(-3, 5), 0, 1, 1, 2, 2, 3, 2**40, 2**62, 2**63 - 1, -(2**40), -(2**63)]
NUMBERS = [0.0, 0.5, 1.0, -1.0, 2.0, 1e-40, 1e30, float("nan"), float("inf"), float("-inf")]
SHAPES = [[], [0], [1], [3], [3], [2, 3], [2, 3], [3, 3], [0, 3], [3, 0], [2, 1, 3], [2, 3, 3], [2, 0, 3], [1, 1, 1, 1],
          [2, 3, 4, 4], [3, 3, 2, 2], [0, 3, 4, 4], [2, 0, 4, 4], [2, 3, 0, 4], [1, 3, 2, 3, 2], [0, 2**40], [2**40, 0],
          [2**40, 0, 0], [0, 2**40, 1, 1], [1, 0, 2**40, 1]]  # fmt: skip
MODULES = ["", ".linalg", ".fft", ".signal", ".nn.functional", ".vision.ops", ".incubate.nn.functional"]
# These change the state of the process, or take files, programs or models.
NOT_COMPUTATIONS = re.compile(
    r"set_|(en|dis)able_|.*(save|load|seed|alias_paddle|read_file|grad_enabled|summary|flops)"
)
# Whoever asks for 2**40 of these gets them.
ROUNDS = {"niter"}


def tensor(rng, dtypes=(*DTYPES, *["float32"] * 20), shape=None):
    dtype = rng.choice(dtypes)
    x = ops.full(
        rng.choice(SHAPES) if shape is None else shape, rng.choice(INTEGERS if "int" in dtype else NUMBERS), dtype
    )
    if x.ndim and rng.random() < 0.2:
        x = x[::-1]
    if "float" in dtype and rng.random() < 0.5:
        x.stop_gradient = False
        x = x.clone()
    return x


def integers(rng):
    return [rng.choice(INTEGERS) for _ in range(rng.randrange(5))]


def nearby(rng, kind, usual):
    """Another value for an argument of an op: often one that differs from the `usual` in a single number."""
    if isinstance(usual, paddle.Tensor) and rng.random() < 0.6:
        shape = [rng.choice([0, 1, n + 1]) if rng.random() < 0.3 else n for n in usual.shape]
        return tensor(rng, [usual.dtype.name.lower()], shape)
    if kind == "Ints" and usual and rng.random() < 0.7:
        return [rng.choice(INTEGERS) if rng.random() < 0.4 else n for n in usual]
    return {
        "Tensor": lambda: tensor(rng),
        "OptionalTensor": lambda: rng.choice([None, tensor(rng)]),
        "TensorList": lambda: [tensor(rng, ["int64", "float32"]) for _ in range(rng.randrange(4))],
        "Bool": lambda: not usual,
        "Int": lambda: rng.choice(INTEGERS),
        "Ints": lambda: integers(rng),
        "Float": lambda: rng.choice(NUMBERS),
        "Scalar": lambda: rng.choice([*NUMBERS, *INTEGERS, 1j, True]),
        "DType": lambda: rng.choice(DTYPES),
        "String": lambda: rng.choice(["", "add", "\N{SAILBOAT}"]),
    }[kind]()


def for_parameter(rng, parameter):
    """A value for a parameter of a public function, mostly of the type that it asks for."""
    wanted = rng.choice(re.split(r" \| ", str(parameter.annotation)))
    if rng.random() < 0.05:
        return rng.choice([None, "a", 1.5, True, [], {}, 2**70, tensor(rng)])
    if re.match(r"(Sequence|list|tuple|Iterable)\[Tensor", wanted):
        return [tensor(rng) for _ in range(rng.randrange(4))]
    if "Tensor" in wanted:
        whole = re.search("ind|label|length|num|shape|size|axis|count", parameter.name)
        return tensor(rng, ["int64", "int32"]) if whole else tensor(rng)
    if "DType" in wanted:
        return rng.choice(DTYPES)
    if wanted in ("bool", "float", "complex"):
        return rng.choice([False, True] if wanted == "bool" else NUMBERS)
    if wanted in ("str", "None") and parameter.default is not parameter.empty:
        return parameter.default
    return integers(rng) if re.search(r"Ints|\[|Shape|Size", wanted) and rng.random() < 0.7 else rng.choice(INTEGERS)


def differentiate(results):
    for result in as_list(results):
        if isinstance(result, paddle.Tensor) and not result.stop_gradient:
            result.backward(retain_graph=True)


def call_op(subject, rng):
    dtype = rng.choice([subject.usual_dtype, *subject.tested_dtypes])
    args = each(Array, Array.tensor, subject.arguments(rng.choice(subject.record.samples), dtype))
    for position in rng.sample(range(len(args)), min(rng.randint(1, 3), len(args))):
        args[position] = nearby(rng, subject.op.params[position].type.kind, args[position])
    try:
        differentiate(subject.call(args))
    except (ValueError, TypeError, IndexError, MemoryError, RuntimeError) as error:
        assert re.match(r"\(\w+\) ", str(error))


def call_function(function, rng):
    args, options = [], {}
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_POSITIONAL:
            args += [rng.choice([tensor(rng), rng.choice(INTEGERS)]) for _ in range(rng.randrange(3))]
        elif parameter.default is parameter.empty and parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            args.append(for_parameter(rng, parameter))
        elif parameter.kind is not parameter.VAR_KEYWORD and parameter.name not in ROUNDS and rng.random() < 0.3:
            options[parameter.name] = for_parameter(rng, parameter)
    with contextlib.suppress(Exception):
        differentiate(function(*args, **options))


def public_functions(path):
    module = importlib.import_module("sampan" + path)
    names = [name for name in dir(module) if name[0] != "_" and not NOT_COMPUTATIONS.match(name)]
    return [function for name in names if inspect.isfunction(function := getattr(module, name, None))]


# An example is a seed, and one call of everything: Hypothesis would spend longer on drawing than the calls take.
SEEDS = st.integers(0, 2**32)


@pytest.mark.parametrize("family", sorted({op.family for op in DECLARED.values()}))
@settings(max_examples=100)
@given(seed=SEEDS)
def test_ops(family, seed):
    for subject in SUBJECTS:
        if subject.op.family == family:
            call_op(subject, random.Random(f"{subject.op.name} {seed}"))


@pytest.mark.parametrize("path", MODULES)
@settings(max_examples=60)
@given(seed=SEEDS)
def test_public_functions(path, seed):
    for function in public_functions(path):
        call_function(function, random.Random(f"{function.__name__} {seed}"))
    assert (paddle.ones([2]) + 1).tolist() == [2, 2]
