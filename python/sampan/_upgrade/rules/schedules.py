"""Learning-rate decays. Most moved on by themselves with each update, and must now be stepped."""

import math

import paddle

from .marks import method, rule

RULES = {
    "layers.piecewise_decay(boundaries, values)": "paddle.optimizer.lr.PiecewiseDecay(boundaries, values)",
    "layers.noam_decay(d_model, warmup_steps, learning_rate=1.0)": (
        "paddle.optimizer.lr.NoamDecay(d_model, warmup_steps, learning_rate=learning_rate, last_epoch=0)"
    ),
    "layers.polynomial_decay(learning_rate, decay_steps, end_learning_rate=0.0001, power=1.0, cycle=False)": (
        "paddle.optimizer.lr.PolynomialDecay("
        "learning_rate, decay_steps, end_lr=end_learning_rate, power=power, cycle=cycle)"
    ),
    "dygraph.StepDecay(learning_rate, step_size, decay_rate=0.1)": (
        "paddle.optimizer.lr.StepDecay(learning_rate, step_size, gamma=decay_rate)"
    ),
    "dygraph.MultiStepDecay(learning_rate, milestones, decay_rate=0.1)": (
        "paddle.optimizer.lr.MultiStepDecay(learning_rate, milestones, gamma=decay_rate)"
    ),
    "dygraph.LambdaDecay(learning_rate, lr_lambda)": "paddle.optimizer.lr.LambdaDecay(learning_rate, lr_lambda)",
}


def rate_at(schedule, update):
    """Return the rate that a schedule which has not been stepped, or a number, gives for an update."""
    if not isinstance(schedule, paddle.optimizer.lr.LRScheduler):
        return schedule
    first = schedule.last_epoch
    schedule.last_epoch += update
    rate = schedule.get_lr()
    schedule.last_epoch = first
    return rate


def step_schedule(optimizer):
    """Move an optimizer's learning rate on after an update, if it has a schedule that counts updates."""
    schedule, lr = optimizer._learning_rate, paddle.optimizer.lr
    counts_epochs = isinstance(schedule, (lr.StepDecay, lr.MultiStepDecay, lr.ReduceOnPlateau))
    if paddle.in_dynamic_mode() and isinstance(schedule, lr.LRScheduler) and not counts_epochs:
        optimizer.last_rate = schedule()
        schedule.step()


def scaled(schedule, factor):
    """Return a multiple of a schedule, or of a number."""
    if not isinstance(schedule, paddle.optimizer.lr.LRScheduler):
        return schedule * factor
    return paddle.optimizer.lr.LambdaDecay(factor, lambda update: rate_at(schedule, update))


def counting(schedule, begin, step):
    """Return a schedule that starts at `begin`, and moves `step` with each update."""
    if begin == 0 and step == 1:
        return schedule
    return paddle.optimizer.lr.LambdaDecay(1.0, lambda update: rate_at(schedule, begin + update * step))


@rule("layers.exponential_decay")
def exponential_decay(learning_rate, decay_steps, decay_rate, staircase=False):
    if staircase:
        return paddle.optimizer.lr.LambdaDecay(learning_rate, lambda step: decay_rate ** (step // decay_steps))
    return paddle.optimizer.lr.LambdaDecay(learning_rate, lambda step: decay_rate ** (step / decay_steps))


@rule("layers.natural_exp_decay")
def natural_exp_decay(learning_rate, decay_steps, decay_rate, staircase=False):
    if staircase:
        return paddle.optimizer.lr.LambdaDecay(
            learning_rate, lambda step: math.exp(-decay_rate * (step // decay_steps))
        )
    return paddle.optimizer.lr.NaturalExpDecay(learning_rate, gamma=decay_rate / decay_steps)


@rule("layers.inverse_time_decay")
def inverse_time_decay(learning_rate, decay_steps, decay_rate, staircase=False):
    if staircase:
        return paddle.optimizer.lr.LambdaDecay(learning_rate, lambda step: 1 / (1 + decay_rate * (step // decay_steps)))
    return paddle.optimizer.lr.InverseTimeDecay(learning_rate, gamma=decay_rate / decay_steps)


@rule("layers.cosine_decay")
def cosine_decay(learning_rate, step_each_epoch, epochs):
    return paddle.optimizer.lr.LambdaDecay(
        learning_rate, lambda step: (math.cos(step // step_each_epoch * math.pi / epochs) + 1) / 2
    )


@rule("dygraph.LinearLrWarmup")
def LinearLrWarmup(learning_rate, warmup_steps, start_lr, end_lr, begin=1, step=1, dtype="float32"):
    """Warm up from zero, as dynamic mode did whatever `start_lr` was. The schedule after it counts from the start."""
    del dtype

    def rate(update):
        count = begin + update * step
        return (end_lr - start_lr) * count / warmup_steps if count < warmup_steps else rate_at(learning_rate, update)

    return paddle.optimizer.lr.LambdaDecay(1.0, rate)


@rule("layers.linear_lr_warmup")
def linear_lr_warmup(learning_rate, warmup_steps, start_lr, end_lr):
    """Warm up. The schedule after it counts from the start."""
    if paddle.in_dynamic_mode():
        return LinearLrWarmup(learning_rate, warmup_steps, start_lr, end_lr)

    def rate(update):
        warming = start_lr + (end_lr - start_lr) * update / warmup_steps
        return warming if update < warmup_steps else rate_at(learning_rate, update)

    return paddle.optimizer.lr.LambdaDecay(1.0, rate)


@rule("dygraph.PiecewiseDecay")
def PiecewiseDecay(boundaries, values, begin, step=1, dtype="float32"):
    del dtype
    return counting(paddle.optimizer.lr.PiecewiseDecay(boundaries, values, last_epoch=begin - 1), 0, step)


@rule("dygraph.NoamDecay")
def NoamDecay(d_model, warmup_steps, begin=1, step=1, dtype="float32", learning_rate=1.0):
    del dtype
    schedule = paddle.optimizer.lr.NoamDecay(d_model, warmup_steps, learning_rate=learning_rate, last_epoch=begin - 1)
    return counting(schedule, 0, step)


@rule("dygraph.ExponentialDecay")
def ExponentialDecay(learning_rate, decay_steps, decay_rate, staircase=False, begin=0, step=1, dtype="float32"):
    del dtype
    return counting(exponential_decay(learning_rate, decay_steps, decay_rate, staircase), begin, step)


@rule("dygraph.NaturalExpDecay")
def NaturalExpDecay(learning_rate, decay_steps, decay_rate, staircase=False, begin=0, step=1, dtype="float32"):
    del dtype
    return counting(natural_exp_decay(learning_rate, decay_steps, decay_rate, staircase), begin, step)


@rule("dygraph.InverseTimeDecay")
def InverseTimeDecay(learning_rate, decay_steps, decay_rate, staircase=False, begin=0, step=1, dtype="float32"):
    del dtype
    return counting(inverse_time_decay(learning_rate, decay_steps, decay_rate, staircase), begin, step)


@rule("dygraph.CosineDecay")
def CosineDecay(learning_rate, step_each_epoch, epochs, begin=0, step=1, dtype="float32"):
    del dtype
    return counting(cosine_decay(learning_rate, step_each_epoch, epochs), begin, step)


@rule("dygraph.PolynomialDecay")
def PolynomialDecay(
    learning_rate, decay_steps, end_learning_rate=0.0001, power=1.0, cycle=False, begin=0, step=1, dtype="float32"
):
    del dtype
    schedule = paddle.optimizer.lr.PolynomialDecay(
        learning_rate, decay_steps, end_lr=end_learning_rate, power=power, cycle=cycle
    )
    return counting(schedule, begin, step)


@rule("dygraph.ReduceLROnPlateau")
def ReduceLROnPlateau(
    learning_rate, mode="min", decay_rate=0.1, patience=10, verbose=False, threshold=0.0001, threshold_mode="rel",
    cooldown=0, min_lr=0, eps=1e-08, dtype="float32",
):  # fmt: skip
    del dtype
    return paddle.optimizer.lr.ReduceOnPlateau(
        learning_rate, mode=mode, factor=decay_rate, patience=patience, threshold=threshold,
        threshold_mode=threshold_mode, cooldown=cooldown, min_lr=min_lr, epsilon=eps, verbose=verbose,
    )  # fmt: skip


@method("Schedule.epoch")
def next_epoch(schedule, epoch=None):
    return schedule.step() if epoch is None else schedule.step(epoch)


@rule("dygraph.LearningRateDecay")
class LearningRateDecay(paddle.optimizer.lr.LRScheduler):
    """The base of a schedule whose `step` returns the rate for `step_num`."""

    def __init_subclass__(cls):
        if "step" in vars(cls):
            cls.get_lr = cls.step
            del cls.step

    def __init__(self, begin=0, step=1, dtype="float32"):
        self.begin, self.step_size, self.dtype, self.last_epoch = begin, step, dtype, 0

    @property
    def step_num(self):
        return self.begin + self.last_epoch * self.step_size

    def create_lr_var(self, lr):
        return paddle.to_tensor([lr], self.dtype)

    def __call__(self):
        rate = self.get_lr()
        return rate.item() if isinstance(rate, paddle.Tensor) else rate

    def step(self, epoch=None):
        self.last_epoch += 1

    def state_keys(self):
        self.keys = ["last_epoch"]
