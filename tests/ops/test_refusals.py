"""Every op refuses what it cannot do, with its name and the reason."""

import re

import numpy as np
import pytest

from ops.harness import DTYPES, Array, each, for_ops
from ops.record import Draw


@for_ops(lambda subject: subject.dtypes != DTYPES)
def test_other_dtypes_are_refused(subject):
    first, *rest = subject.record.samples[0]
    for dtype in sorted(set(DTYPES) - set(subject.dtypes)):
        args = subject.arguments((Draw(*first.shape) if isinstance(first, np.ndarray) else first, *rest), dtype)
        with pytest.raises(RuntimeError, match=rf"^\(NotFound\) {subject.op.name}: {dtype} is not among"):
            subject.call(each(Array, Array.tensor, args))


@for_ops(lambda subject: subject.record.bad)
def test_bad_inputs(subject):
    for bad in subject.record.bad:
        dtype = bad.dtype or subject.usual_dtype
        with pytest.raises(bad.error, match=rf"^\(\w+\) {subject.op.name}: .*{re.escape(bad.text)}"):
            subject.call(each(Array, Array.tensor, subject.arguments(bad.sample, dtype)))


@for_ops()
def test_arguments_of_the_wrong_type(subject):
    args = each(Array, Array.tensor, subject.arguments(subject.record.samples[0], subject.usual_dtype))
    with pytest.raises(ValueError, match=f"{subject.op.name}: takes {len(args)} arguments"):
        subject.call(args[1:])
    for position, param in enumerate(subject.op.params):
        if param.type.kind != "DType":
            with pytest.raises(
                ValueError if param.is_tensor else TypeError,
                match=f"{subject.op.name}: argument '{param.name}' must be",
            ):
                subject.call([*args[:position], object(), *args[position + 1 :]])


def variations(param, arg):
    """Unlikely values for one argument."""
    integers = [-(2**63), -9, -1, 0, 1, 9, 2**63 - 1]
    shapes = [(), (0,), (1,), (3,), (0, 0), (3, 0), (1, 3), (2, 0, 3), (1, 1, 1, 1)]
    if isinstance(arg, Array):
        return [Array.of(np.ones(shape), arg.dtype) for shape in shapes]
    return {
        "TensorList": [[], *([Array.of(np.ones(shape, int))] * 2 for shape in shapes)],
        "Int": integers,
        "Ints": [[], *([n] * count for n in integers for count in (1, 2, 3))],
        "Float": [np.nan, np.inf, -np.inf, -1],
        "Scalar": [np.nan, np.inf, 1j, True, -(2**63)],
    }.get(param.type.kind, [])


@for_ops()
def test_unlikely_arguments_give_a_result_or_a_refusal(subject):
    args = subject.arguments(subject.record.samples[0], subject.usual_dtype)
    for position, param in enumerate(subject.op.params):
        for variation in variations(param, args[position]):
            try:
                subject.call(each(Array, Array.tensor, [*args[:position], variation, *args[position + 1 :]]))
            except (ValueError, TypeError, IndexError, MemoryError) as error:
                assert re.match(rf"\(\w+\) {subject.op.name}: ", str(error))
