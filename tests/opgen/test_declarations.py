"""The generator's reading of ops/*.yaml, and what it says about a wrong entry."""

import re

import pytest
import yaml

from opgen import schema
from opgen.__main__ import generate

GOOD = {"op": "twice(Tensor x, int axis=0)", "doc": "Double `x`."}


def declare(folder, family="math", **keys):
    (folder / f"{family}.yaml").write_text(yaml.safe_dump([GOOD | keys]))
    return folder


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"op": "twice"}, "`op` must read `name(Type parameter, ...)`"),
        ({"op": "twice(Matrix x)"}, "cannot read the parameter 'Matrix x'; the types are Tensor,"),
        ({"op": "twice(int axis, Tensor x)"}, "tensors come first"),
        ({"op": "twice(Tensor[] xs, Tensor y)"}, "tensors come first"),
        ({"traits": ["fast"]}, "unknown trait: fast"),
        ({"dtypes": ["float", "float8"]}, "unknown dtype: float8"),
        ({"grad": {"axis": "grad"}}, "unknown input in `grad`: axis"),
        ({"traits": ["composite"], "expr": "x + x"}, "a composite has no expr"),
        ({"gradient": {}}, "'gradient'"),
    ],
)
def test_a_wrong_entry_is_named_with_its_file(tmp_path, keys, message):
    with pytest.raises(schema.DeclarationError, match=rf"^math\.yaml: twice.*{re.escape(message)}"):
        schema.load(declare(tmp_path, **keys))


def test_an_op_declared_twice(tmp_path):
    with pytest.raises(schema.DeclarationError, match=r"^math\.yaml: twice.*: logic\.yaml declares it too"):
        schema.load(declare(declare(tmp_path), "logic"))


def test_a_gradient_saves_only_the_values_that_it_reads(tmp_path):
    [op] = schema.load(declare(tmp_path, op="f(Tensor x, Tensor y)", grad={"x": "reshape(grad * y * out, x.shape())"}))
    x, y, out = 1, 2, 1 << schema.OUTPUTS_BIT
    assert op.reads(op.inputs[0], values=False) == x | y | out
    assert op.reads(op.inputs[0], values=True) == y | out


def test_unchanged_output_is_not_written_again(tmp_path):
    output = tmp_path / "generated"

    def written():
        generate(declare(tmp_path), output)
        return {path: path.stat().st_mtime_ns for path in output.rglob("*.*")}

    first = written()
    assert output / "ops" / "math.cpp" in first
    assert written() == first
