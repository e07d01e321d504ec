"""Recurrent cells: layers that take one step of a sequence."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from sampan import utils
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import same_shape
from sampan.framework.dtype import _or_default
from sampan.nn.initializer import Constant, Uniform
from sampan.nn.layer.layers import Layer

if TYPE_CHECKING:
    from sampan._typing import DTypeLike


class RNNCellBase(Layer):
    """The base of cells, whose `forward(inputs, states)` returns the outputs and the new states."""

    def get_initial_states(
        self,
        batch_ref: Any,
        shape: Any = None,
        dtype: Any = None,
        init_value: float = 0.0,
        batch_dim_idx: int = 0,
    ) -> Any:
        """Return states that are nested as `shape` is, or `state_shape`, for the batch of `batch_ref`."""
        batch = utils.flatten(batch_ref)[0].shape[batch_dim_idx]
        try:
            dtypes = utils.flatten(self.state_dtype if dtype is None else dtype)
        except NotImplementedError:
            dtypes = [None]

        def filled(part: Any) -> Any:
            if isinstance(part, dict):
                return {key: filled(part[key]) for key in sorted(part)}
            if not all(isinstance(length, int) for length in part):
                return (list if isinstance(part, list) else tuple)(map(filled, part))
            lengths = part[1:] if part and part[0] == -1 else part
            return ops.full([batch, *lengths], init_value, _or_default(dtypes.pop(0) if dtypes[1:] else dtypes[0]))

        return filled(self.state_shape if shape is None else shape)

    @property
    def state_shape(self) -> Any:
        """The shape of each state, without the batch."""
        raise NotImplementedError(f"{type(self).__name__} must define state_shape")

    @property
    def state_dtype(self) -> DTypeLike:
        """The dtype of the states, or of each."""
        raise NotImplementedError(f"{type(self).__name__} must define state_dtype")


def _affine(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return ops.linear(x, ops.transpose(weight, (1, 0)), bias)


class _Cell(RNNCellBase):
    """A cell in two halves. `_project` needs no state, so a whole sequence can pass through it at once."""

    def __init__(self, gates: int, input_size: int, hidden_size: int, output_size: int, *attrs: Any) -> None:
        super().__init__()
        if hidden_size <= 0:
            raise invalid(f"{type(self).__name__}: hidden_size must be positive, but is {hidden_size}")
        self.input_size, self.hidden_size = input_size, hidden_size
        rows = gates * hidden_size
        self.weight_ih = self._parameter([rows, input_size], attrs[0])
        self.weight_hh = self._parameter([rows, output_size], attrs[1])
        self.bias_ih = self._parameter([rows], attrs[2])
        self.bias_hh = self._parameter([rows], attrs[3])

    def _parameter(self, shape: list[int], attr: Any) -> Any:
        """Make a weight or a bias. As in Paddle, one that is turned off is frozen, at 1 or at 0."""
        is_bias, bound = len(shape) == 1, 1 / math.sqrt(self.hidden_size)
        initializer = Constant(0.0 if is_bias else 1.0) if attr is False else Uniform(-bound, bound)
        parameter = self.create_parameter(shape, attr or None, is_bias=is_bias, default_initializer=initializer)
        parameter.stop_gradient |= attr is False
        return parameter

    def _project(self, inputs: Tensor) -> Tensor:
        first, second = self.bias_ih, self.bias_hh
        return _affine(inputs, self.weight_ih, second if first is None else first if second is None else first + second)

    def _step(self, projected: Tensor, states: Any) -> tuple[Tensor, Any]:
        raise NotImplementedError

    @property
    def _kind(self) -> str | None:
        """What `ops.recur` calls this cell, if it knows it."""
        raise NotImplementedError

    def _can_recur(self, projected: Tensor, states: Any, batch: int) -> bool:
        """Tell whether `_recur` suits arguments which `_step` might broadcast or promote."""
        return bool(self._kind and projected.ndim == 3) and all(
            part.dtype is projected.dtype and same_shape(part.shape, [batch, self.hidden_size]) is not False
            for part in utils.flatten(states)
        )

    def _recur(
        self, projected: Tensor, states: Any, running: Tensor | None, time: int, is_reverse: bool
    ) -> tuple[Tensor, Any]:
        """Take all the steps along axis `time` in one op."""
        kind, size = self._kind or "", self.hidden_size
        # A graph may find only as it runs that one state stands for the whole batch.
        parts = [ops.broadcast_to(part, [projected.shape[1 - time], size]) for part in utils.flatten(states)]
        first, bias = ops.concat(parts, 1), self.bias_hh if kind == "gru" else None
        outputs, last = ops.recur(projected, self.weight_hh, bias, first, running, kind, time, bool(is_reverse))
        return outputs, tuple(ops.split(last, (size, size), 1)) if kind == "lstm" else last

    def forward(self, inputs: Tensor, states: Any = None) -> tuple[Tensor, Any]:
        """Take a step from `states`, or from zeros. Return the output and the new states."""
        if states is None:
            states = self.get_initial_states(inputs, dtype=inputs.dtype)
        return self._step(self._project(inputs), states)

    @property
    def state_shape(self) -> Any:
        """The shape of the state, without the batch."""
        return (self.hidden_size,)

    def extra_repr(self) -> str:
        """Show the sizes."""
        return f"{self.input_size}, {self.hidden_size}"


class SimpleRNNCell(_Cell):
    """Elman's cell: the new state is `activation` of an affine map of the input and the old state."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        if activation not in ("tanh", "relu"):
            raise invalid(f"SimpleRNNCell: activation must be 'tanh' or 'relu', not {activation!r}")
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(1, input_size, hidden_size, hidden_size, *attrs)
        self.activation = activation

    @property
    def _kind(self) -> str:
        return self.activation

    def _step(self, projected: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        total = projected + ops.matmul(states, self.weight_hh, False, True)
        h = ops.tanh(total) if self.activation == "tanh" else ops.relu(total)
        return h, h

    def extra_repr(self) -> str:
        """Show the sizes, and an activation other than tanh."""
        return super().extra_repr() + ("" if self.activation == "tanh" else f", activation={self.activation}")


class LSTMCell(_Cell):
    """A long short-term memory, whose states are `(h, c)`. With `proj_size`, `h` is projected to that width.

    The weights' rows are for the input gate, the forget gate, the candidate and the output gate, in that order.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        if proj_size and not 0 < proj_size < hidden_size:
            raise invalid(f"LSTMCell: proj_size must be from 0 to {hidden_size - 1}, but is {proj_size}")
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(4, input_size, hidden_size, proj_size or hidden_size, *attrs)
        self.proj_size = proj_size
        if proj_size:
            self.weight_ho = self._parameter([hidden_size, proj_size], weight_hh_attr)

    @property
    def _kind(self) -> str | None:
        return None if self.proj_size else "lstm"

    def _step(self, projected: Tensor, states: Any) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        h, c = states
        gates = projected + ops.matmul(h, self.weight_hh, False, True)
        write, keep, candidate, read = ops.split(gates, (self.hidden_size,) * 4, -1)
        c = ops.sigmoid(keep) * c + ops.sigmoid(write) * ops.tanh(candidate)
        h = ops.sigmoid(read) * ops.tanh(c)
        if self.proj_size:
            h = ops.matmul(h, self.weight_ho, False, False)
        return h, (h, c)

    @property
    def state_shape(self) -> Any:
        """The shapes of `h` and `c`, without the batch."""
        return (self.proj_size or self.hidden_size,), (self.hidden_size,)


class GRUCell(_Cell):
    """A gated recurrent unit. The weights' rows are for the reset gate, the update gate and the candidate."""

    _kind = "gru"

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(3, input_size, hidden_size, hidden_size, *attrs)

    def _project(self, inputs: Tensor) -> Tensor:
        # The other bias must pass through the reset gate.
        return _affine(inputs, self.weight_ih, self.bias_ih)

    def _step(self, projected: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        size = self.hidden_size
        input_gates, fresh = ops.split(projected, (2 * size, size), -1)
        state_gates, recalled = ops.split(_affine(states, self.weight_hh, self.bias_hh), (2 * size, size), -1)
        reset, update = ops.split(ops.sigmoid(input_gates + state_gates), (size, size), -1)
        candidate = ops.tanh(fresh + reset * recalled)
        h = (states - candidate) * update + candidate
        return h, h
