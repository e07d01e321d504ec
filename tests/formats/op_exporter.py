"""Run by a real Paddle, 2 or 3: saves each case as a model in a folder, with the outputs that Paddle gives for it."""

import functools
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np
import paddle
from op_cases import INPUTS, cases_for, declared_shape

IS_OLD = paddle.__version__.startswith("2.")


def old_op(kind, results="Out", dtype="float32", **arguments):
    """Add one of Paddle 2's ops. `results` names slots, and a slot that is named again is a list."""
    block = paddle.static.default_main_program().current_block()
    names = results.split()
    made = [block.create_var(name=paddle.utils.unique_name.generate("result"), dtype=dtype) for _ in names]
    outputs = {name: [each for each, own in zip(made, names, strict=True) if own == name] for name in names}
    inputs = {name: value for name, value in arguments.items() if holds_tensor(value)}
    settings = {name.rstrip("_"): value for name, value in arguments.items() if name not in inputs}
    block.append_op(type=kind, inputs=inputs, outputs=outputs, attrs=settings)
    return [each for each, name in zip(made, names, strict=True) if not name.startswith(("XShape", "Mid", "OutS"))]


def holds_tensor(value):
    return any(isinstance(each, paddle.static.Variable) for each in flattened(value))


def flattened(value):
    return [each for item in value for each in flattened(item)] if isinstance(value, (list, tuple)) else [value]


def written(x, *places_and_values):
    x = x + 0
    for place, value in zip(places_and_values[::2], places_and_values[1::2], strict=True):
        x = paddle.static.setitem(x, place, value)
    return x


def grown(x, count):
    """An array that a loop has filled with multiples of `x`."""

    def step(i, items):
        paddle.tensor.array_write(x * i.astype(x.dtype), i, items)
        return i + 1, items

    first = paddle.full([1], 1, "int64")
    items = paddle.tensor.array_write(x, paddle.zeros([1], "int64"))
    return paddle.static.nn.while_loop(lambda i, _: i < count, step, [first, items])[1]


def popped(items, index):
    return paddle._pir_ops.array_pop(items, index), paddle.tensor.array_length(items)


def checked(condition, x):
    paddle.static.nn.control_flow.Assert(condition)
    return x * 2


class Names(dict):
    """What a case may name. An input is declared when it is first used."""

    def __init__(self, is_dynamic):
        super().__init__(P=paddle, F=paddle.nn.functional, L=paddle.linalg, V=paddle.vision.ops, C=paddle._C_ops)
        self.update(nn=paddle.nn, static=paddle.static.nn, T=paddle.tensor, at=np.s_, inf=np.inf, np=np)
        self.update(op=old_op, written=written, grown=grown, popped=popped, checked=checked)
        self.update(const=functools.partial(paddle.full, [1]), CPU=paddle.CPUPlace())
        self.inputs, self.is_dynamic = [], is_dynamic

    def __missing__(self, name):
        if name in INPUTS:
            self[name] = paddle.static.data(name, declared_shape(name, self.is_dynamic), str(INPUTS[name].dtype))
            self.inputs.append(name)
            return self[name]
        return getattr(paddle, name) if name != "range" and hasattr(paddle, name) else __builtins__.__dict__[name]


def build(expression, executor, is_dynamic):
    main, startup, names = paddle.static.Program(), paddle.static.Program(), Names(is_dynamic)
    with paddle.static.program_guard(main, startup), paddle.utils.unique_name.guard():
        outputs = [each for each in flattened(eval(expression, names)) if each is not None]
        if not names.inputs:
            outputs.append(names["x"] * 2)
    executor.run(startup)
    return main, {name: names[name] for name in names.inputs}, outputs


def export(case, prefix, executor, is_dynamic):
    saved, _, equivalent = case.partition(" => ")
    main, inputs, outputs = build(saved, executor, is_dynamic)
    paddle.static.save_inference_model(prefix, list(inputs.values()), outputs, executor, program=main)
    if equivalent:
        main, inputs, outputs = build(equivalent, executor, is_dynamic)
    results = executor.run(main, {name: INPUTS[name].copy() for name in inputs}, outputs, return_numpy=False)
    np.savez(prefix + ".npz", *map(np.array, results))


def main(folder):
    warnings.simplefilter("ignore")
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    for number, case in enumerate(cases_for(IS_OLD)):
        print(number, case, flush=True)
        # Some of Paddle's shape rules refuse unknown lengths.
        for is_dynamic in (True, False):
            try:
                with paddle.static.scope_guard(paddle.static.Scope()):
                    export(case, f"{folder}/{number}", executor, is_dynamic)
                break
            except Exception:
                Path(f"{folder}/{number}.error").write_text(traceback.format_exc())


if __name__ == "__main__":
    main(*sys.argv[1:])
