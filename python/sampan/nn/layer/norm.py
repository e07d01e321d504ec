"""Normalisation, as layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from sampan._C import Tensor
from sampan._errors import invalid
from sampan._types import HALVES, parse_dtype
from sampan.framework.dtype import get_default_dtype
from sampan.framework.parameter import ParamAttr
from sampan.nn import functional as F
from sampan.nn.functional._window import channels_first, channels_last, is_channels_last
from sampan.nn.functional.norm import _as_matrix, _batch_norm, _largest_singular_value, _over_last_axes
from sampan.nn.initializer import Constant, Normal
from sampan.nn.layer._family import spatial
from sampan.nn.layer.layers import Layer, _settings
from sampan.tensor._arguments import axis_of, integers
from sampan.tensor._define import aliases

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, PlaceLike

__all__ = [
    "BatchNorm", "BatchNorm1D", "BatchNorm2D", "BatchNorm3D", "GroupNorm", "InstanceNorm1D", "InstanceNorm2D",
    "InstanceNorm3D", "LayerNorm", "LocalResponseNorm", "SpectralNorm", "SyncBatchNorm",
]  # fmt: skip


class _Norm(Layer):
    # The number of spatial axes, where only one will do.
    _rank: ClassVar[int | None] = None

    def _affine(self, count: int, weight_attr: Any, bias_attr: Any, device: PlaceLike | None = None) -> tuple[Any, Any]:
        """Return a weight of ones and a bias of zeros, or None for one whose attribute is False."""
        self._weight_attr, self._bias_attr = weight_attr, bias_attr
        weight = self.create_parameter([count], weight_attr, self._dtype, False, Constant(1.0), device)
        return weight, self.create_parameter([count], bias_attr, self._dtype, True, None, device)

    def _check_input_dim(self, input: Tensor) -> None:
        if (rank := self._rank) and input.ndim != rank + 2 and (rank, input.ndim) != (1, 2):
            expected = "2D or 3D" if rank == 1 else f"{rank + 2}D"
            raise invalid(f"{type(self).__name__}: expected {expected} input, but its shape is {list(input.shape)}")


class _RunningNorm(_Norm):
    """Has running statistics, which are parameters that no optimizer trains, and are float32 at least."""

    def __init__(self, dtype: DTypeLike, momentum: float, epsilon: float, use_global_stats: bool | None) -> None:
        super().__init__(dtype="float32" if parse_dtype(dtype) in HALVES else dtype)
        self._momentum, self._epsilon, self._use_global_stats = momentum, epsilon, use_global_stats

    def _statistic(self, count: int, start: float, name: str | None, averaged: bool = True) -> Any:
        attr = ParamAttr(name, Constant(start), trainable=False, do_model_average=averaged)
        return self.create_parameter([count], attr, self._dtype)


class _BatchNormBase(_RunningNorm):
    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(get_default_dtype(), momentum, epsilon, use_global_stats)
        self._num_features, self._data_format, self._name = num_features, data_format, name
        self.weight, self.bias = self._affine(num_features, weight_attr, bias_attr)
        self._mean = self._statistic(num_features, 0.0, name and f"{name}_mean")
        self._variance = self._statistic(num_features, 1.0, name and f"{name}_variance")

    def _check_data_format(self, input: str) -> None:
        is_channels_last(input)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        return _batch_norm(
            input, self._mean, self._variance, self.weight, self.bias, self.training, self._use_global_stats,
            self._momentum, self._epsilon, self._data_format,
        )  # fmt: skip

    def extra_repr(self) -> str:
        layout = [] if self._data_format == "NCHW" else [f"data_format={self._data_format}"]
        main = f"num_features={self._num_features}, momentum={self._momentum}, epsilon={self._epsilon}"
        return _settings(main, *layout, name=self._name)


@spatial(1)
class BatchNorm1D(_BatchNormBase):
    """Standardises each channel of a batch of vectors or sequences. `functional.batch_norm` explains the options."""


@spatial(2)
class BatchNorm2D(_BatchNormBase):
    """Standardises each channel of a batch of images. `functional.batch_norm` explains the options."""


@spatial(3)
class BatchNorm3D(_BatchNormBase):
    """Standardises each channel of a batch of volumes. `functional.batch_norm` explains the options."""


class SyncBatchNorm(_BatchNormBase):
    """A batch norm of any rank whose batch, in training, is that of all the job's processes."""

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, momentum, epsilon, weight_attr, bias_attr, data_format, None, name)

    @aliases(input="x")
    def forward(self, input: Tensor) -> Tensor:
        """Return `input`, standardised."""
        from sampan.distributed import get_world_size
        from sampan.distributed._batch_norm import learn_together

        if not self.training or get_world_size() == 1:
            return super().forward(input)
        x = channels_first(input) if (last := is_channels_last(self._data_format)) else input
        y = learn_together(x, self._mean, self._variance, self.weight, self.bias, self._momentum, self._epsilon)
        return channels_last(y) if last else y

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Layer:
        """Return `layer` with each `BatchNorm1D`, `2D` and `3D` replaced by a `SyncBatchNorm` on the same tensors."""
        result = layer
        if isinstance(layer, _BatchNormBase):
            result = SyncBatchNorm(layer._num_features, layer._momentum, layer._epsilon, False, False)
            result._parameters.clear()
            settings = "_weight_attr", "_bias_attr", "_data_format", "_name", "training"
            for key in ("weight", "bias", "_mean", "_variance", *settings):
                setattr(result, key, getattr(layer, key))
        for name, child in list(layer._sub_layers.items()):
            result.add_sublayer(name, child if child is None else cls.convert_sync_batchnorm(child))
        return result


class BatchNorm(_RunningNorm):
    """The older batch norm, of any rank, followed by the activation that `act` names."""

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        param_attr: Any = None,
        bias_attr: Any = None,
        dtype: DTypeLike = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        super().__init__(dtype, momentum, epsilon, use_global_stats)
        self._act, self._is_test, self._trainable_statistics = act, is_test, trainable_statistics
        self.training = not is_test
        self._param_attr, self._data_layout, self._in_place = param_attr, data_layout, in_place
        self.weight, self.bias = self._affine(num_channels, param_attr, bias_attr)
        self._mean = self._statistic(num_channels, 0.0, moving_mean_name, do_model_average_for_mean_and_var)
        self._variance = self._statistic(num_channels, 1.0, moving_variance_name, do_model_average_for_mean_and_var)

    def forward(self, input: Tensor) -> Tensor:
        """Return `input`, standardised and activated."""
        use_global_stats = self._use_global_stats or (False if self._trainable_statistics else None)
        result = _batch_norm(
            input, self._mean, self._variance, self.weight, self.bias, self.training, use_global_stats,
            self._momentum, self._epsilon, self._data_layout,
        )  # fmt: skip
        if not self._act:
            return result
        if self._act not in _OLD_ACTIVATIONS and self._act not in F.activation.__all__:
            raise invalid(f"BatchNorm: act must name an activation, but is {self._act!r}")
        return (_OLD_ACTIVATIONS.get(self._act) or getattr(F, self._act))(result)


# Where the older names, or their defaults, are not those of `functional`.
_OLD_ACTIVATIONS = {
    "hard_swish": F.hardswish,
    "hard_sigmoid": lambda x: F.hardsigmoid(x, 0.2),
    "hard_shrink": F.hardshrink,
    "tanh_shrink": F.tanhshrink,
    "leaky_relu": lambda x: F.leaky_relu(x, 0.02),
}


class _InstanceNormBase(_Norm):
    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        if (weight_attr is False) != (bias_attr is False):
            raise invalid("InstanceNorm: weight_attr and bias_attr must both be False, or neither", AssertionError)
        self._num_features, self._epsilon, self._momentum = num_features, epsilon, momentum
        self._data_format = data_format
        self.scale, self.bias = self._affine(num_features, weight_attr, bias_attr)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        return F.instance_norm(input, None, None, self.scale, self.bias, True, 0, self._epsilon, self._data_format)

    def extra_repr(self) -> str:
        return f"num_features={self._num_features}, epsilon={self._epsilon}"


@spatial(1)
class InstanceNorm1D(_InstanceNormBase):
    """Standardises each channel of each sequence."""


@spatial(2)
class InstanceNorm2D(_InstanceNormBase):
    """Standardises each channel of each image."""


@spatial(3)
class InstanceNorm3D(_InstanceNormBase):
    """Standardises each channel of each volume."""


class GroupNorm(_Norm):
    """Standardises each group of channels of each sample."""

    @aliases(epsilon="eps")
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-5,
        *,
        affine: bool = True,
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype() if dtype is None else dtype)
        is_channels_last(data_format)
        self._num_groups, self._num_channels, self._epsilon = num_groups, num_channels, epsilon
        self._data_format, self._device = data_format, device
        weight_attr, bias_attr = (weight_attr, bias_attr) if affine else (False, False)
        self.weight, self.bias = self._affine(num_channels, weight_attr, bias_attr, device)
        for parameter in self.parameters():
            if parameter.optimize_attr["learning_rate"] == 0:
                parameter.stop_gradient = True

    def forward(self, input: Tensor) -> Tensor:
        """Return `input`, standardised."""
        return F.group_norm(input, self._num_groups, self._epsilon, self.weight, self.bias, self._data_format)

    def extra_repr(self) -> str:
        """Show the sizes and epsilon."""
        return f"num_groups={self._num_groups}, num_channels={self._num_channels}, epsilon={self._epsilon}"


class LayerNorm(_Norm):
    """Standardises the last axes, which have `normalized_shape`. Its parameters are flat."""

    @aliases(epsilon="eps")
    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        epsilon: float = 1e-5,
        *,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype() if dtype is None else dtype)
        self._normalized_shape, self._epsilon, self._device = integers(normalized_shape), epsilon, device
        weight_attr, bias_attr = (weight_attr, bias_attr if bias else False) if elementwise_affine else (False, False)
        self.weight, self.bias = self._affine(math.prod(self._normalized_shape), weight_attr, bias_attr, device)

    def forward(self, input: Tensor) -> Tensor:
        """Return `input`, standardised."""
        return _over_last_axes(input, self._normalized_shape, self.weight, self.bias, self._epsilon, True)

    def extra_repr(self) -> str:
        """Show the shape and epsilon."""
        return f"normalized_shape={self._normalized_shape}, epsilon={self._epsilon}"


class LocalResponseNorm(Layer):
    """Damps each channel by its neighbours. `functional.local_response_norm` explains the options."""

    def __init__(
        self,
        size: int,
        alpha: float = 1e-4,
        beta: float = 0.75,
        k: float = 1.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.size, self.alpha, self.beta, self.k, self.data_format, self.name = size, alpha, beta, k, data_format, name

    def forward(self, input: Tensor) -> Tensor:
        """Return `input`, damped."""
        return F.local_response_norm(input, self.size, self.alpha, self.beta, self.k, self.data_format)

    def extra_repr(self) -> str:
        """Show the options."""
        layout = [] if self.data_format == "NCHW" else [f"data_format={self.data_format}"]
        return _settings(f"size={self.size}, alpha={self.alpha}, beta={self.beta}, k={self.k}", *layout, name=self.name)


class SpectralNorm(Layer):
    """Divides a weight by an estimate of its largest singular value, with `dim` as the rows.

    Every call starts its power iteration from the same random vectors. `utils.spectral_norm` improves them as it goes.
    """

    def __init__(
        self,
        weight_shape: Sequence[int],
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._weight_shape, self._dim, self._power_iters, self._eps = integers(weight_shape), dim, power_iters, eps
        if min(self._weight_shape, default=0) < 1:
            raise invalid(f"SpectralNorm: a weight cannot have the shape {self._weight_shape}", AssertionError)
        rows = self._weight_shape[axis_of(dim, self._weight_shape, AssertionError)]
        self.weight_u, self.weight_v = (
            self.create_parameter([length], ParamAttr(trainable=False), dtype, False, Normal())
            for length in (rows, math.prod(self._weight_shape) // rows)
        )

    def forward(self, x: Tensor) -> Tensor:
        """Return the weight `x`, scaled."""
        matrix = _as_matrix(x, axis_of(self._dim, x.shape))
        return x / _largest_singular_value(matrix, self.weight_u, self.weight_v, self._power_iters, self._eps)[0]
