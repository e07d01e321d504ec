"""Branches, loops and the arrays that they fill."""

import contextlib

import paddle

from .marks import report, rule

RULES = {
    "layers.cond(pred, true_fn=None, false_fn=None, name=None)": "paddle.static.nn.cond(pred, true_fn, false_fn)",
    "layers.case(pred_fn_pairs, default=None, name=None)": "paddle.static.nn.case(pred_fn_pairs, default=default)",
    "layers.switch_case(branch_index, branch_fns, default=None, name=None)": (
        "paddle.static.nn.switch_case(branch_index, branch_fns, default=default)"
    ),
    "layers.while_loop(cond, body, loop_vars, is_test=False, name=None)": (
        "paddle.static.nn.while_loop(cond, body, loop_vars, is_test=is_test)"
    ),
    "layers.create_array(dtype)": "paddle.tensor.create_array(dtype)",
    "layers.array_write(x, i, array=None)": "paddle.tensor.array_write(x, i, array=array)",
    "layers.array_read(array, i)": "paddle.tensor.array_read(array, i)",
    "layers.array_length(array)": "paddle.tensor.array_length(array)",
}


@rule("layers.tensor_array_to_tensor")
def tensor_array_to_tensor(input, axis=1, name=None, use_stack=False):
    """Join the tensors of an array, and return their lengths along that axis too."""
    return paddle.tensor.manipulation.tensor_array_to_tensor(input, axis=axis, use_stack=use_stack)


@rule("layers.increment")
def increment(x, value=1.0, in_place=True):
    """Add to a tensor of one element, or to a copy of it."""
    return paddle.increment(x if in_place else paddle.assign(x), value=value)


@rule("layers.Print")
def print_tensor(
    input,
    first_n=-1,
    message=None,
    summarize=20,
    print_tensor_name=True,
    print_tensor_type=True,
    print_tensor_shape=True,
    print_tensor_lod=True,
    print_phase="both",
):
    """Print a tensor whenever the program computes it."""
    return paddle.static.Print(
        input,
        first_n=first_n,
        message=message,
        summarize=summarize,
        print_tensor_name=print_tensor_name,
        print_tensor_type=print_tensor_type,
        print_tensor_shape=print_tensor_shape,
        print_tensor_lod=print_tensor_lod,
        print_phase=print_phase,
    )


@rule("layers.While")
def while_block(cond, is_test=False, name=None):
    """Repeat the ops of `with loop.block():` for as long as the variable `cond` is true."""
    report(
        "in Paddle 3.3 a While block gives wrong gradients, and what a block inside it assigns is lost when it ends",
        "if you train through this loop or nest another block in it, use paddle.static.nn.while_loop",
    )
    return paddle.static.nn.control_flow.While(cond, is_test=is_test)


@rule("layers.Switch")
class Switch:
    """Runs the first `with switch.case(condition):` block whose condition holds, or else the default one."""

    def __init__(self, name=None):
        self._is_open = paddle.full([1], True, "bool")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        return False

    @contextlib.contextmanager
    def case(self, condition):
        """Add a block. It is a loop of at most one round, which is the only kind of block that `with` can open."""
        condition = paddle.reshape(condition, [1])
        runs = paddle.logical_and(self._is_open, condition)
        self._is_open = paddle.logical_and(self._is_open, paddle.logical_not(condition))
        with paddle.static.nn.control_flow.While(runs).block():
            yield
            paddle.assign(paddle.full([1], False, "bool"), runs)

    def default(self):
        """Add the block that runs if no other has."""
        return self.case(paddle.full([1], True, "bool"))


@rule("layers.IfElse")
class IfElse:
    """Sends each row of a batch through one of two blocks, as a column of conditions says."""

    def __init__(self, cond, name=None):
        cond = paddle.flatten(cond)
        self._rows = {True: paddle.nonzero(cond).flatten(), False: paddle.nonzero(paddle.logical_not(cond)).flatten()}
        self._outputs, self._side = {True: [], False: []}, None

    def true_block(self):
        """Open the block for the rows whose condition holds."""
        self._side = True
        return contextlib.nullcontext()

    def false_block(self):
        """Open the block for the other rows."""
        self._side = False
        return contextlib.nullcontext()

    def input(self, x):
        """Return the rows of `x` that go through the open block."""
        return paddle.gather(x, self._rows[self._side])

    def output(self, *outs):
        """Add results of the open block."""
        self._outputs[self._side].extend(outs)

    def __call__(self):
        """Return the results, with their rows in the first order."""
        if not (self._outputs[True] and self._outputs[False]):
            return self._outputs[True] or self._outputs[False]
        order = paddle.argsort(paddle.concat([self._rows[True], self._rows[False]]))
        return [paddle.gather(paddle.concat(pair), order) for pair in zip(self._outputs[True], self._outputs[False])]
