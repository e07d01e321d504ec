"""Joins each op's declaration to its record, and runs samples on Sampan and on the reference."""

import importlib
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from opgen import schema
from ops.record import DTYPE, Draw, Record
from sampan import _C

INTS = ["uint8", "int8", "int16", "int32", "int64"]
HALVES = ["float16", "bfloat16"]
FLOATS = [*HALVES, "float32", "float64"]
COMPLEXES = ["complex64", "complex128"]
INEXACT = FLOATS + COMPLEXES
DTYPES = ["bool", *INTS, *INEXACT]
# In a build with CUDA, new tensors go to the GPU, and so the same tests check its kernels.
ON_GPU = _C.default_device() >= 0
IS_SIMULATED = ON_GPU and _C.cuda.properties(0)[0] == "Simulated GPU"
# Where the largest error that NVIDIA documents for a function, in float32 or float64, leaves no room under its record.
# The reference may be out by one more, and a formula over `exp` or `erfc` by twice theirs.
CUDA_ULPS = {"exp": 2, "erf": 2, "asin": 2, "acos": 2, "atan": 2, "cosh": 2, "sinh": 3, "asinh": 3, "atanh": 3}
CUDA_ULPS |= {"atan2": 3, "tan": 4, "acosh": 4, "elementwise_pow": 4, "sigmoid": 5, "softplus": 5, "elu_grad": 5}
GROUPS = {"int": INTS, "float": FLOATS, "complex": COMPLEXES}


@dataclass
class Array:
    """A tensor's contents, with its dtype by name, since NumPy has no bfloat16."""

    values: np.ndarray
    dtype: str

    @classmethod
    def of(cls, values, dtype=None):
        """Round `values` to `dtype`. Floats are then held in double precision."""
        values = np.asarray(values)
        dtype = dtype or values.dtype.name
        return cls(_widened(_stored(values, dtype)), dtype)

    @classmethod
    def read(cls, x):
        return cls(_widened(_C.copy_out(x)), x.dtype.name.lower())

    def tensor(self, layout=None):
        stored = _stored(self.values, self.dtype)
        if not (layout and stored.ndim and stored.size):
            return _C.copy_in(stored)
        x = _C.share_in(layout(stored))
        if ON_GPU:
            memory = _C.ops.transfer(x._storage(), _C.default_device())
            x = _C.ops.as_strided(memory, x.shape, x.strides, x.offset // x.itemsize).detach()
        return x


def _stored(values, dtype):
    with np.errstate(all="ignore"):
        if dtype != "bfloat16":
            return np.array(values).astype(dtype, order="C")
        values = np.asarray(values, np.float64)
        step = _spacing(values, dtype)
        rounded = np.where(np.isfinite(values), np.round(values / step) * step, values).astype(np.float32, order="C")
        return np.asarray(rounded.view(np.uint32) >> 16).astype(np.uint16)


def _widened(stored):
    if stored.dtype == np.uint16:
        stored = np.asarray(stored.astype(np.uint32) << 16).view(np.float32)
    with np.errstate(invalid="ignore"):
        return stored.astype({"f": np.float64, "c": np.complex128}.get(stored.dtype.kind, stored.dtype))


def limits(dtype):
    """The gap after 1, the smallest normal number and the largest number."""
    if dtype == "bfloat16":
        return 2.0**-7, 2.0**-126, (2 - 2.0**-7) * 2.0**127
    info = np.finfo(dtype)
    return float(info.eps), float(info.tiny), float(info.max)


def _spacing(values, dtype):
    eps, tiny, huge = limits(dtype)
    return np.ldexp(eps, np.frexp(np.clip(abs(values), tiny, huge))[1] - 1)


def tensor(values, dtype=None):
    return Array.of(values, dtype).tensor()


def numbers(x):
    return Array.read(x).values


def assert_close(actual, expected, ulps, *, elementwise=False, note=""):
    """Compare two `Array`s. NaN and infinities must match, and so must the signs of elementwise zeros."""
    __tracebackhide__ = True
    a, e = actual.values, expected.values
    assert (actual.dtype, a.shape) == (expected.dtype, e.shape), note
    with np.errstate(all="ignore"):
        right = (a == e) | ((a != a) & (e != e))
        if expected.dtype in INEXACT and not right.all():
            scale = e if elementwise else np.max(abs(e), where=np.isfinite(e), initial=1)
            right |= abs(a - e) <= ulps * _spacing(scale, expected.dtype)
        if elementwise and expected.dtype in FLOATS:
            right &= (a != 0) | (e != 0) | (np.signbit(a) == np.signbit(e))
    if not right.all():
        first = tuple(map(int, np.argwhere(~right)[0]))
        note = note(first) if callable(note) else note
        pytest.fail(
            f"{(~right).sum()} of {a.size} {actual.dtype} differ; at {first}, {a[first]} is not {e[first]}. {note}"
        )


def each(kind, function, args):
    """Apply `function` to the arguments of one `kind`, inside lists too."""
    return [
        function(arg) if isinstance(arg, kind) else each(kind, function, arg) if isinstance(arg, list) else arg
        for arg in args
    ]


def as_list(results):
    return list(results) if isinstance(results, list | tuple) else [results]


@contextmanager
def threads(count):
    before = _C.num_threads()
    _C.set_num_threads(count)
    try:
        yield
    finally:
        _C.set_num_threads(before)


@dataclass
class Subject:
    """An op under test."""

    op: schema.Op
    record: Record

    def has(self, trait):
        return trait in self.op.traits

    @property
    def dtypes(self):
        """The dtypes that the op takes."""
        names = [name for group in self.op.dtypes for name in GROUPS.get(group, [group])] or DTYPES
        return [name for name in DTYPES if name in names or (self.has("to_float") and name not in INEXACT)]

    @property
    def tested_dtypes(self):
        """The declaration speaks of the first input. If the samples fix that, their other tensors take any dtype."""
        return DTYPES if isinstance(self.record.samples[0][0], np.ndarray) else self.dtypes

    @property
    def usual_dtype(self):
        return "float32" if "float32" in self.tested_dtypes else self.dtypes[-1]

    def arguments(self, sample, dtype):
        """Make `sample` concrete, with an `Array` for each tensor."""
        rng = np.random.default_rng(0)
        args = each(np.ndarray, Array.of, [dtype if arg is DTYPE else arg for arg in sample])
        return each(Draw, lambda draw: Array.of(draw.values(dtype, rng), dtype), args)

    def call(self, args):
        """Return the op's results or, if it has none, the inputs that it changes."""
        results = getattr(_C.ops, self.op.name)(*args)
        if results is None:
            return [arg for param, arg in zip(self.op.params, args, strict=True) if param.mutated and arg is not None]
        return as_list(results)

    def expected(self, args, dtype):
        if self.has("to_float") and dtype not in INEXACT:
            dtype = "float32"
            args = each(Array, lambda x: Array.of(x.values, dtype), args)
        with np.errstate(all="ignore"):
            results = as_list(self.record.reference(*each(Array, lambda x: x.values.copy(), args)))
        narrow = {
            "float64": {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype),
            "complex128": "complex128" if dtype in ("float64", "complex128") else "complex64",
        }
        return [x if isinstance(x, Array) else Array.of(x, narrow.get(np.asarray(x).dtype.name)) for x in results]

    def compare(self, results, args, dtype):
        """Check `results` against the reference."""
        __tracebackhide__ = True
        elementwise = self.has("elementwise")
        ulps = self.record.ulps
        if ON_GPU and not IS_SIMULATED and self.op.name in CUDA_ULPS:
            ulps = CUDA_ULPS[self.op.name] + 1
        if dtype in COMPLEXES:
            ulps += 4  # A complex operation is several real ones.
        elif dtype in HALVES and self.op.is_primitive:
            ulps = min(ulps, 1)  # A kernel works in float32, and rounds once.

        def inputs_at(position):
            if not elementwise:
                return each(Array, lambda x: x.values.shape, args)
            return each(Array, lambda x: np.broadcast_to(x.values, results[0].shape)[position].item(), args)

        for result, expected in zip(results, self.expected(args, dtype), strict=True):
            actual = Array.read(result)
            if self.record.underflows:
                lost = (actual.values == 0) & (abs(expected.values) < limits(expected.dtype)[1])
                expected.values = np.where(lost, 0, expected.values)
            assert_close(actual, expected, ulps, elementwise=elementwise, note=inputs_at)

    def check(self, args, dtype, layout=None):
        """Run the op, compare it with the reference, and see that it leaves its inputs alone."""
        __tracebackhide__ = True
        tensors = each(Array, lambda x: x.tensor(layout), args)
        self.compare(self.call(tensors), args, dtype)
        for param, before, after in zip(self.op.params, args, tensors, strict=True):
            if isinstance(before, Array) and not param.mutated:
                assert_close(Array.read(after), before, 0, note=f"{param.name} was changed")


DECLARED = {op.name: op for op in schema.load(Path(__file__).parents[2] / "ops")}
RECORDS = {
    path.stem: importlib.import_module(f"ops.records.{path.stem}").RECORDS
    for path in sorted(Path(__file__).with_name("records").glob("*.py"))
}
SUBJECTS = [
    Subject(op, RECORDS[op.family][name]) for name, op in DECLARED.items() if name in RECORDS.get(op.family, ())
]


def for_ops(wanted=lambda subject: True):
    """Run a test on each op that is `wanted`."""
    return pytest.mark.parametrize("subject", list(filter(wanted, SUBJECTS)), ids=lambda subject: subject.op.name)
