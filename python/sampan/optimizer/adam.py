"""Adam (Kingma and Ba, 2015) and AdamW (Loshchilov and Hutter, 2019)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Real

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._types import HALVES, dtype
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._checkpoint import State
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import Optimizer, _Fused, _Parameters, _WeightDecay


def _is_sparse(param: Tensor) -> bool:
    return getattr(param, "_is_sparse_table", False)


class _Adaptive(Optimizer):
    """The moments of Adam and AdamW. Paddle has neither as a subclass of the other, and programs test for which."""

    _use_lowprecision_moment = False
    # Subclasses look their state up by these.
    _moment1_acc_str, _moment2_acc_str, _moment2_acc_max_str = "moment1", "moment2", "moment2_max"
    _beta1_pow_acc_str, _beta2_pow_acc_str = "beta1_pow_acc", "beta2_pow_acc"

    def _configure(self, beta1: float | Tensor, beta2: float | Tensor, epsilon: float | Tensor, amsgrad: bool) -> None:
        if not (0 <= float(beta1) < 1 and 0 <= float(beta2) < 1 and float(epsilon) >= 0):
            raise invalid(
                f"{type(self).__name__}: the betas must be in [0, 1) and epsilon at least 0, "
                f"but beta1 is {float(beta1)}, beta2 is {float(beta2)} and epsilon is {float(epsilon)}"
            )
        self._beta1, self._beta2, self._epsilon, self._amsgrad = beta1, beta2, epsilon, amsgrad
        self._default_dict = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}

    def _create_accumulators(self, block: object, parameters: Sequence[Tensor]) -> None:
        for param in parameters:
            wide = dtype.FLOAT32 if param.dtype in HALVES else param.dtype
            for name in ("moment1", "moment2", "moment2_max") if self._amsgrad else ("moment1", "moment2"):
                self._add_accumulator(name, param, param.dtype if self._use_lowprecision_moment else wide)
            # For a sparse gradient, Paddle corrects the bias one step ahead, and recipes were tuned with that.
            is_ahead = _is_sparse(param) and not self.regularization
            for name, beta in (("beta1_pow_acc", float(self._beta1)), ("beta2_pow_acc", float(self._beta2))):
                first = float(ops.full((), beta, wide).square()) if is_ahead else beta
                self._add_accumulator(name, param, wide, first, [1])

    def _rate_and_decay(self, param: Tensor, rate: float) -> tuple[float, float]:
        return rate, 0.0

    def _update(
        self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float, grad_scale: float, l2: float
    ) -> None:
        rate, decay = self._rate_and_decay(param, rate)
        ops.adam_(
            weight,
            grad,
            state["moment1"],
            state["moment2"],
            state["moment2_max"] if self._amsgrad else None,
            state["beta1_pow_acc"],
            state["beta2_pow_acc"],
            rate,
            float(self._beta1),
            float(self._beta2),
            float(self._epsilon),
            decay,
            grad_scale,
            l2,
        )

    def _fused_with(self, decay: float, adjust: Callable[[Tensor, float], object] | None) -> _Fused:
        keys = "moment1", "moment2", "moment2_max" if self._amsgrad else None, "beta1_pow_acc", "beta2_pow_acc"
        return "adam_", keys, (float(self._beta1), float(self._beta2), float(self._epsilon), decay), 1.0, adjust


class Adam(_Adaptive):
    """Step by the running mean of the gradient over the root of its running mean square.

    `weight_decay` is added to the gradient. `amsgrad` divides by the largest mean square so far. `lazy_mode` skips
    the rows of a sparse embedding that have no gradient. Updates are always fused, whatever `use_multi_tensor` says.
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-8,
        parameters: _Parameters | None = None,
        weight_decay: _WeightDecay | None = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._configure(beta1, beta2, epsilon, amsgrad)
        self._lazy_mode = lazy_mode
        self._multi_precision = multi_precision

    def _update(
        self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float, grad_scale: float, l2: float
    ) -> None:
        if not (self._lazy_mode and _is_sparse(param)):
            return super()._update(param, weight, grad, state, rate, grad_scale, l2)
        rows = (grad != 0).any(1).nonzero().flatten()
        tables = {name: x for name, x in state.items() if name.startswith("moment")} | {"weight": weight}
        parts = {name: x[rows] for name, x in tables.items()}
        super()._update(param, parts["weight"], grad[rows], {**state, **parts}, rate, grad_scale, l2)
        for name, x in tables.items():
            ops.copy_(x, x.index_put([rows], parts[name]))

    def _as_fused(self) -> _Fused | None:
        return None if self._lazy_mode else self._fused_with(0.0, None)


class AdamW(_Adaptive):
    """Adam that shrinks the weights by `learning_rate * weight_decay`, apart from the gradient.

    `apply_decay_param_fun(name)` says which parameters decay, and `lr_ratio(parameter)` multiplies their rates.
    `use_lowprecision_moment` keeps the moments of half parameters as halves.
    """

    _decouples_decay = True

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-8,
        parameters: _Parameters | None = None,
        weight_decay: float | Tensor = 0.01,
        use_lowprecision_moment: bool = False,
        lr_ratio: Callable[[Tensor], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        if not isinstance(weight_decay, (Real, Tensor)):
            raise invalid(f"AdamW: weight_decay must be a number or a Tensor, not {describe(weight_decay)}", TypeError)
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._configure(beta1, beta2, epsilon, amsgrad)
        self._weight_decay = self._default_dict["weight_decay"] = weight_decay
        self._use_lowprecision_moment = use_lowprecision_moment
        self._lr_ratio = lr_ratio
        self._apply_decay_param_fun = apply_decay_param_fun
        self._params_name: set[str] = set()  # Subclasses note here the parameters that they have decayed.
        self._lazy_mode = lazy_mode
        self._multi_precision = multi_precision

    def _rate_and_decay(self, param: Tensor, rate: float) -> tuple[float, float]:
        if self._lr_ratio is not None:
            rate *= self._lr_ratio(param)
        decays = self._apply_decay_param_fun is None or self._apply_decay_param_fun(param.name)
        return rate, float(self._weight_decay) if decays else 0.0

    def _as_fused(self) -> _Fused:
        is_uniform = self._lr_ratio is None and self._apply_decay_param_fun is None
        return self._fused_with(float(self._weight_decay), None if is_uniform else self._rate_and_decay)
