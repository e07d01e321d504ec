"""The layers that nearly every model has. As in Paddle, dropouts, padding and resizing are found here too."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.framework.dtype import get_default_dtype
from sampan.framework.parameter import _initialize
from sampan.nn import functional as F
from sampan.nn.functional.input import _padding_row
from sampan.nn.layer.distance import CosineSimilarity  # noqa: F401
from sampan.nn.layer.dropout import *  # noqa: F403
from sampan.nn.layer.layers import Layer, _settings
from sampan.nn.layer.padding import *  # noqa: F403
from sampan.nn.layer.vision import Fold, Unfold, Upsample, UpsamplingBilinear2D, UpsamplingNearest2D  # noqa: F401
from sampan.tensor._define import aliases
from sampan.tensor.manipulation import unflatten

__all__ = ["Bilinear", "Embedding", "Flatten", "Identity", "Linear", "Unflatten"]

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, IntsLike, PlaceLike


class Identity(Layer):
    """Stands in for another layer, whose arguments it accepts."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        """Return `input`."""
        return input


class Linear(Layer):
    """An affine map of the last axis. The weight has the shape `[in_features, out_features]`."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self._weight_attr = weight_attr
        self._bias_attr = bias_attr
        self.weight = self.create_parameter([in_features, out_features], attr=weight_attr)
        self.bias = self.create_parameter([out_features], attr=bias_attr, is_bias=True)
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        """Return `input @ weight + bias`."""
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        """Show the sizes and the dtype."""
        rows, columns = self.weight.shape
        return _settings(f"in_features={rows}, out_features={columns}, dtype={self._dtype}", name=self.name)


class Bilinear(Layer):
    """A bilinear form of two inputs for each output. The weight is `[out_features, in1_features, in2_features]`."""

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self._in1_features, self._in2_features, self._out_features = in1_features, in2_features, out_features
        self._weight_attr, self._bias_attr, self._name = weight_attr, bias_attr, name
        self.weight = self.create_parameter([out_features, in1_features, in2_features], attr=weight_attr)
        self.bias = self.create_parameter([1, out_features], attr=bias_attr, is_bias=True)

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        """Return `x1[n] @ weight[k] @ x2[n] + bias[0, k]` for each row `n` and output `k`."""
        return F.bilinear(x1, x2, self.weight, self.bias)

    def extra_repr(self) -> str:
        """Show the sizes and the dtype."""
        inputs = f"in1_features={self._in1_features}, in2_features={self._in2_features}"
        return _settings(inputs, f"out_features={self._out_features}, dtype={self._dtype}", name=self._name)


class Embedding(Layer):
    """A table of vectors, looked up by id. `functional.embedding` explains the options."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        *,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype() if dtype is None else dtype)
        self._size = [num_embeddings, embedding_dim]
        if num_embeddings <= 0 or embedding_dim <= 0:
            raise invalid(f"Embedding: both sizes must be positive, but they are {self._size}")
        if _weight is not None and _weight.shape != self._size:
            raise invalid(f"Embedding: the weight has shape {list(_weight.shape)}, not {self._size}", AssertionError)
        padding = _padding_row(padding_idx, num_embeddings)
        self._num_embeddings, self._embedding_dim, self._padding_idx = num_embeddings, embedding_dim, padding_idx
        self._max_norm, self._norm_type = max_norm, norm_type
        self._sparse, self._scale_grad_by_freq = sparse, scale_grad_by_freq
        self._weight_attr, self._name = weight_attr, name
        if _weight is None:
            self.weight = self.create_parameter(self._size, attr=weight_attr, dtype=dtype, device=device)
        else:
            self.weight = _weight
        if _freeze or _weight is not None:
            self.weight.stop_gradient = _freeze
        if padding >= 0:
            _initialize(self.weight, lambda table: table.detach()[padding].zero_())

    @aliases(x="input")
    def forward(self, x: Tensor) -> Tensor:
        """Return the vector of each id in `x`."""
        return F.embedding(
            x, self.weight, self._padding_idx, self._max_norm, self._norm_type, self._sparse, self._scale_grad_by_freq
        )

    def extra_repr(self) -> str:
        """Show the sizes and the options."""
        padding = "" if self._padding_idx is None else f", padding_idx={self._padding_idx}"
        sizes = f"{self._num_embeddings}, {self._embedding_dim}{padding}"
        return _settings(
            sizes, f"sparse={self._sparse}, scale_grad_by_freq={self._scale_grad_by_freq}", name=self._name
        )


class Flatten(Layer):
    """Merges the axes from `start_axis` to `stop_axis` into one."""

    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__()
        self.start_axis, self.stop_axis = start_axis, stop_axis

    def forward(self, input: Tensor) -> Tensor:
        """Return `input` with the axes merged."""
        return ops.flatten(input, self.start_axis, self.stop_axis)


class Unflatten(Layer):
    """Splits `axis` into axes of the lengths in `shape`."""

    def __init__(self, axis: int, shape: IntsLike, name: str | None = None) -> None:
        super().__init__()
        self.axis, self.shape, self.name = axis, shape, name

    def forward(self, input: Tensor) -> Tensor:
        """Return `input` with the axis split."""
        return unflatten(input, self.axis, self.shape)

    def extra_repr(self) -> str:
        """Show the options."""
        return _settings(f"axis={self.axis}, shape={self.shape}", name=self.name)
