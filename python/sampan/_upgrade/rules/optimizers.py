"""Optimizers, regularizers and gradient clipping."""

import paddle
import paddle.nn as nn

from .framework import is_old_graph, list_vars
from .marks import method, report, rule, surely
from .parameters import is_tensor

REPORTS = {
    """optimizer.DecayedAdagrad optimizer.DecayedAdagradOptimizer optimizer.Dpsgd optimizer.DpsgdOptimizer
    optimizer.Ftrl optimizer.FtrlOptimizer optimizer.LarsMomentum optimizer.LarsMomentumOptimizer""": (
        "this optimizer is gone",
        "choose another from paddle.optimizer, and tune its rate again",
    ),
    "optimizer.DGCMomentumOptimizer optimizer.PipelineOptimizer optimizer.RecomputeOptimizer": (
        "this is now a strategy of distributed training",
        "use the plain optimizer, and paddle.distributed.fleet",
    ),
    "optimizer.ExponentialMovingAverage optimizer.ModelAverage optimizer.LookaheadOptimizer": (
        "today's static graph cannot use it",
        "train in dynamic mode, with paddle.incubate.ModelAverage or LookAhead, or an average of your own",
    ),
    "dygraph_grad_clip.GradClipByGlobalNorm dygraph_grad_clip.GradClipByNorm dygraph_grad_clip.GradClipByValue": (
        "this clip of 1.7 is gone",
        "use nn.ClipGradByGlobalNorm, ClipGradByNorm or ClipGradByValue",
    ),
    "clip.ErrorClipByValue": ("it is gone", "clip the gradient in Tensor.register_hook"),
}  # fmt: skip


@rule("regularizer.L1Decay", "regularizer.L1DecayRegularizer")
def L1Decay(regularization_coeff=0.0):
    return paddle.regularizer.L1Decay(regularization_coeff)


@rule("regularizer.L2Decay", "regularizer.L2DecayRegularizer")
def L2Decay(regularization_coeff=0.0):
    return paddle.regularizer.L2Decay(regularization_coeff)


@rule("clip.GradientClipByGlobalNorm")
def GradientClipByGlobalNorm(clip_norm, group_name="default_group", need_clip=None):
    return nn.ClipGradByGlobalNorm(clip_norm, group_name=group_name)


@rule("clip.GradientClipByNorm")
def GradientClipByNorm(clip_norm, need_clip=None):
    return nn.ClipGradByNorm(clip_norm)


@rule("clip.GradientClipByValue")
def GradientClipByValue(max, min=None, need_clip=None):
    if not paddle.in_dynamic_mode():
        report("today's static graph cannot clip by value", "if this is static mode, clip by norm")
    return nn.ClipGradByValue(max, min=min)


@rule("clip.set_gradient_clip")
def set_gradient_clip(clip, param_list=None, program=None):
    """Note the clip that `prepared` gives to a program's optimizers."""
    (program or paddle.static.default_main_program()).gradient_clip = clip


class VariableRate(float):
    """Carries a learning rate that the graph computes through an optimizer's constructor, to `prepared`."""

    variable = None


def as_rate(learning_rate):
    """Return what an optimizer accepts, for a learning rate that may be a variable."""
    if not is_tensor(learning_rate):
        return learning_rate
    rate = VariableRate()
    rate.variable = learning_rate
    return rate


def prepared(optimizer):
    """Give an optimizer the clip of the present program, and the rate that this computes."""
    program = paddle.static.default_main_program()
    optimizer._grad_clip = optimizer._grad_clip or getattr(program, "gradient_clip", None)
    if isinstance(optimizer._learning_rate, VariableRate) and is_old_graph(program):
        optimizer._learning_rate = optimizer._learning_rate.variable
    elif isinstance(optimizer._learning_rate, VariableRate):
        optimizer._learning_rate_map[program] = optimizer._learning_rate.variable
    return optimizer


def by_name(variables, loss):
    """Return variables, of which some may be given by their names in the program of a loss."""
    if variables is None or paddle.in_dynamic_mode():
        return variables
    named = {var.name: var for var in list_vars(loss.block.program)}
    return [named[var] if isinstance(var, str) else var for var in variables]


def with_clip(optimizer, grad_clip):
    """Give an optimizer the clip that 1.7 passed to `minimize`."""
    if grad_clip is not None:
        optimizer._grad_clip = grad_clip
    return optimizer


@method("Optimizer.minimize")
def minimize(optimizer, loss, startup_program=None, parameter_list=None, no_grad_set=None, grad_clip=None):
    return with_clip(optimizer, grad_clip).minimize(
        loss,
        startup_program=startup_program,
        parameters=by_name(parameter_list, loss),
        no_grad_set=by_name(no_grad_set, loss),
    )


def minimize_in_own_program(optimizer, loss, *args, **kwargs):
    """Minimize a loss whose program is not the default one."""
    with paddle.static.program_guard(loss.block.program):
        return minimize(prepared(optimizer), loss, *args, **kwargs)


@method("Optimizer.clear_gradients")
def clear_gradients(optimizer):
    return optimizer.clear_grad()


@method("Optimizer.current_step_lr")
def current_step_lr(optimizer):
    """Return the rate of the last update. A schedule has since moved on to that of the next."""
    return optimizer.last_rate if hasattr(optimizer, "last_rate") else optimizer.get_lr()


@method("Optimizer._global_learning_rate")
def global_learning_rate(optimizer):
    """Return what `Executor.run` fetches the learning rate by."""
    rate = optimizer._learning_rate
    return rate if is_tensor(rate) else getattr(rate, "variable", optimizer.get_lr)


@rule("optimizer.SGD", "optimizer.SGDOptimizer")
def SGD(learning_rate, parameter_list=None, regularization=None, grad_clip=None, name=None):
    return paddle.optimizer.SGD(
        learning_rate, parameters=parameter_list, weight_decay=regularization, grad_clip=grad_clip
    )


@rule("optimizer.Momentum", "optimizer.MomentumOptimizer")
def Momentum(
    learning_rate, momentum, parameter_list=None, use_nesterov=False, regularization=None, grad_clip=None, name=None
):
    return paddle.optimizer.Momentum(
        learning_rate, momentum, parameters=parameter_list, use_nesterov=use_nesterov, weight_decay=regularization,
        grad_clip=grad_clip,
    )  # fmt: skip


@rule("optimizer.Adam", "optimizer.AdamOptimizer")
def Adam(
    learning_rate=0.001, beta1=0.9, beta2=0.999, epsilon=1e-08, parameter_list=None, regularization=None,
    grad_clip=None, name=None, lazy_mode=False,
):  # fmt: skip
    if surely(epsilon > 1e-6):
        report("epsilon now weighs less in the first steps", "check the start of training")
    if lazy_mode:
        report("a static graph now updates every row of a table", "if this is static mode, expect other numbers")
    return paddle.optimizer.Adam(
        learning_rate=learning_rate, beta1=beta1, beta2=beta2, epsilon=epsilon, parameters=parameter_list,
        weight_decay=regularization, grad_clip=grad_clip, lazy_mode=lazy_mode,
    )  # fmt: skip


@rule("optimizer.Adagrad", "optimizer.AdagradOptimizer")
def Adagrad(
    learning_rate, epsilon=1e-06, parameter_list=None, regularization=None, grad_clip=None, name=None,
    initial_accumulator_value=0.0,
):  # fmt: skip
    return paddle.optimizer.Adagrad(
        learning_rate, epsilon=epsilon, parameters=parameter_list, weight_decay=regularization, grad_clip=grad_clip,
        initial_accumulator_value=initial_accumulator_value,
    )  # fmt: skip


@rule("optimizer.Adamax", "optimizer.AdamaxOptimizer")
def Adamax(
    learning_rate=0.001, beta1=0.9, beta2=0.999, epsilon=1e-08, parameter_list=None, regularization=None,
    grad_clip=None, name=None,
):  # fmt: skip
    return paddle.optimizer.Adamax(
        learning_rate=learning_rate, beta1=beta1, beta2=beta2, epsilon=epsilon, parameters=parameter_list,
        weight_decay=regularization, grad_clip=grad_clip,
    )  # fmt: skip


@rule("optimizer.Adadelta", "optimizer.AdadeltaOptimizer")
def Adadelta(
    learning_rate, epsilon=1e-06, rho=0.95, parameter_list=None, regularization=None, grad_clip=None, name=None
):
    del learning_rate
    report("its steps differ now; 1.x ignored the learning rate, so that is set to 1", "check the training")
    return paddle.optimizer.Adadelta(
        1.0, epsilon=epsilon, rho=rho, parameters=parameter_list, weight_decay=regularization, grad_clip=grad_clip
    )


@rule("optimizer.RMSProp", "optimizer.RMSPropOptimizer")
def RMSProp(
    learning_rate, rho=0.95, epsilon=1e-06, momentum=0.0, centered=False, parameter_list=None, regularization=None,
    grad_clip=None, name=None,
):  # fmt: skip
    return paddle.optimizer.RMSProp(
        learning_rate, rho=rho, epsilon=epsilon, momentum=momentum, centered=centered, parameters=parameter_list,
        weight_decay=regularization, grad_clip=grad_clip,
    )  # fmt: skip


@rule("optimizer.LambOptimizer")
def Lamb(
    learning_rate=0.001, lamb_weight_decay=0.01, beta1=0.9, beta2=0.999, epsilon=1e-06, parameter_list=None,
    regularization=None, grad_clip=None, exclude_from_weight_decay_fn=None, name=None,
):  # fmt: skip
    report("Lamb now corrects the bias of its moments, so its first steps differ", "check the start of training")
    return paddle.optimizer.Lamb(
        learning_rate=learning_rate, lamb_weight_decay=lamb_weight_decay, beta1=beta1, beta2=beta2, epsilon=epsilon,
        parameters=parameter_list, grad_clip=grad_clip, exclude_from_weight_decay_fn=exclude_from_weight_decay_fn,
    )  # fmt: skip


def optimizer_named(name):
    """Return what makes the optimizer that 1.x had under a name."""
    makers = {"SGD": SGD, "Momentum": Momentum, "Adam": Adam, "Adagrad": Adagrad, "Adamax": Adamax, "RMSProp": RMSProp}
    return makers[name.removesuffix("Optimizer")]


def regularizer_named(name):
    """Return what makes the regularizer that 1.x had under a name."""
    return {"L1Decay": L1Decay, "L2Decay": L2Decay}[name.removesuffix("Regularizer")]
