import numpy as np
import pytest

import sampan
from sampan.optimizer import lr

SCHEDULES = [
    ("NoamDecay", (16, 4), {"learning_rate": 2.0}),
    ("PiecewiseDecay", ([2, 5], [1, 0.5, 0.1, 0.01]), {}),
    ("NaturalExpDecay", (0.5, 0.1), {}),
    ("InverseTimeDecay", (0.5, 0.1), {}),
    ("ExponentialDecay", (1, 0.9), {}),
    ("StepDecay", (0.5, 3), {"gamma": 0.8}),
    ("MultiStepDecay", (0.5, (2, 3, 9)), {}),
    ("PolynomialDecay", (0.5, 6), {"power": 2.0}),
    ("PolynomialDecay", (0.5, 6), {"end_lr": 0.1, "cycle": True}),
    ("LinearWarmup", (0.5, 4, 0, 0.4), {}),
    ("LambdaDecay", (0.5, lambda epoch: 1 / (1 + epoch)), {}),
    ("MultiplicativeDecay", (0.5, lambda epoch: 1 - 0.01 * epoch), {}),
    ("CosineAnnealingDecay", (0.5, 5), {"eta_min": 0.1}),
    ("CosineAnnealingDecay", (0.5, 1), {}),
    ("CosineAnnealingWarmRestarts", (0.5, 3), {"eta_min": 0.1}),
    ("CosineAnnealingWarmRestarts", (0.5, 2), {"T_mult": 3}),
    ("OneCycleLR", (0.5, 24), {}),
    ("OneCycleLR", (0.5, 24), {"anneal_strategy": "linear", "three_phase": True, "divide_factor": 5}),
    ("OneCycleLR", (0.5, 24), {"phase_pct": 0.0}),
    ("CyclicLR", (0.1, 1, 3), {}),
    ("CyclicLR", (0.1, 1, 2, 5), {"mode": "triangular2"}),
    ("CyclicLR", (0.1, 1, 3), {"mode": "exp_range", "exp_gamma": 0.9}),
    ("CyclicLR", (0.1, 1, 3), {"scale_fn": lambda x: 1 / x}),
    ("CyclicLR", (0.1, 1, 3), {"scale_fn": lambda x: 1 / (1 + x), "scale_mode": "iterations"}),
]
LINEAR = ("LinearLR", (0.5, 6), {"start_factor": 0.2, "end_factor": 0.9})


def states(scheduler, epochs):
    seen = [scheduler.state_dict()]
    for epoch in epochs:
        scheduler.step(epoch)
        seen.append(scheduler.state_dict())
    return seen


@pytest.mark.parametrize(("kind", "args", "options"), [*SCHEDULES, LINEAR])
def test_steps_match_paddle(oracle, kind, args, options):
    oracle.agrees(lambda paddle: states(getattr(paddle.optimizer.lr, kind)(*args, **options), [None] * 24), 1e-9, 1e-12)


@pytest.mark.parametrize(("kind", "args", "options"), SCHEDULES)
def test_late_starts_and_jumps_match_paddle(oracle, kind, args, options):
    def program(paddle):
        return states(getattr(paddle.optimizer.lr, kind)(*args, **options, last_epoch=2), [None, 11, None, 0, None, 7])

    oracle.agrees(program, 1e-9, 1e-12)


@pytest.mark.parametrize(("kind", "args", "options"), [*SCHEDULES, LINEAR])
def test_a_schedule_resumes(kind, args, options):
    scheduler, resumed = (getattr(lr, kind)(*args, **options) for _ in range(2))
    resumed.set_state_dict(states(scheduler, [None] * 7)[-1])
    assert states(resumed, [None] * 9) == states(scheduler, [None] * 9)


def test_a_schedule_inside_a_warmup_matches_paddle(oracle):
    def program(paddle):
        lr = paddle.optimizer.lr
        scheduler, resumed = (lr.LinearWarmup(lr.CosineAnnealingDecay(1.0, 9), 3, 0.0, 1.0) for _ in range(2))
        before = states(scheduler, [None] * 6)
        resumed.set_state_dict(before[-1])
        return before, states(resumed, [None] * 3)

    oracle.agrees(program, 1e-9, 1e-12)


def test_warm_restarts_take_fractions_as_in_paddle(oracle):
    oracle.agrees(lambda paddle: states(paddle.optimizer.lr.CosineAnnealingWarmRestarts(1.0, 2, 2), [0.5, 6.25, None]))


@pytest.mark.parametrize(
    "options",
    [
        {"patience": 1},
        {"patience": 0, "cooldown": 2, "factor": 0.5, "min_lr": 0.2},
        {"patience": 1, "mode": "MAX", "threshold": 0.2},
        {"patience": 0, "threshold": 0.5, "threshold_mode": "abs", "epsilon": 0.01},
    ],
)
def test_plateaus_match_paddle(oracle, options):
    metrics = [5.0, 4.0, 4.5, 4.0, 3.9, 6.5, 1.0, 1.0, 1.0, 7.0, 1.0, -1.0, -1.0, -1.0]
    oracle.agrees(lambda paddle: states(paddle.optimizer.lr.ReduceOnPlateau(1.0, **options), metrics))


def test_a_plateau_takes_tensors_and_arrays_and_reports_cuts(capsys):
    scheduler = lr.ReduceOnPlateau(1.0, patience=0, factor=0.5, verbose=True)
    seen = states(scheduler, [sampan.to_tensor([2.0], stop_gradient=False), np.array(1.0), np.float32(3)])
    assert [state["best"] for state in seen] == [None, 2, 1, 1]
    assert capsys.readouterr().out == "Epoch 3: ReduceOnPlateau set learning rate to 0.5.\n"


def test_linear_lr_can_start_late_and_jump():
    scheduler = lr.LinearLR(1.0, 4, 0.5, last_epoch=1)
    assert [state["last_lr"] for state in states(scheduler, [9, 1])] == [0.75, 1.0, 0.625]


def test_one_cycle_may_begin_at_its_peak():
    assert lr.OneCycleLR(0.5, 10, phase_pct=0.1)() == 0.5


def test_a_subclass_can_add_state():
    class Counting(lr.LRScheduler):
        def get_lr(self):
            self.calls = getattr(self, "calls", 0) + 1
            return self.base_lr / self.calls

        def state_keys(self):
            self.keys = ["last_epoch", "last_lr", "calls"]

    resumed = Counting(1)
    resumed.set_dict(states(Counting(1), [None] * 2)[-1])
    assert states(resumed, [None])[-1] == {"last_epoch": 3, "last_lr": 0.25, "calls": 4}


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: lr.LRScheduler(), NotImplementedError, "get_lr"),
        (lambda: lr.StepDecay("1", 1), TypeError, "StepDecay: learning_rate must be int or float, not str '1'"),
        (lambda: lr.StepDecay(-1.0, 1), ValueError, "learning_rate"),
        (lambda: lr.StepDecay(1.0, 0), AssertionError, "step_size"),
        (lambda: lr.StepDecay(1.0, 1.5), TypeError, "step_size"),
        (lambda: lr.StepDecay(1.0, 1, 1.0), ValueError, "gamma"),
        (lambda: lr.StepDecay(1.0, 1).set_state_dict({"last_lr": 1}), RuntimeError, "lacks last_epoch"),
        (lambda: lr.NoamDecay(0, 1), ValueError, "d_model"),
        (lambda: lr.PiecewiseDecay([], [1]), ValueError, "boundaries"),
        (lambda: lr.PiecewiseDecay([1], [1]), ValueError, "values"),
        (lambda: lr.NaturalExpDecay(1.0, 0), AssertionError, "gamma"),
        (lambda: lr.ExponentialDecay(1.0, 1.0), AssertionError, "gamma"),
        (lambda: lr.PolynomialDecay(1.0, 1.5), AssertionError, "decay_steps"),
        (lambda: lr.LinearWarmup("1", 1, 0, 1), TypeError, "learning_rate"),
        (lambda: lr.LinearWarmup(1, 1, 1, 1), AssertionError, "end_lr"),
        (lambda: lr.MultiStepDecay(1.0, 1), TypeError, "milestones"),
        (lambda: lr.MultiStepDecay(1.0, [2, 2]), ValueError, "increasing"),
        (lambda: lr.LambdaDecay(1.0, 1), TypeError, "lr_lambda"),
        (lambda: lr.LinearLR(1.0, 1, 0), ValueError, "start_factor"),
        (lambda: lr.CosineAnnealingDecay(1.0, 1.5), TypeError, "T_max"),
        (lambda: lr.CosineAnnealingDecay(1.0, 0), AssertionError, "T_max"),
        (lambda: lr.CosineAnnealingWarmRestarts(1.0, 1, 0), ValueError, "T_mult"),
        (lambda: lr.CosineAnnealingWarmRestarts(1.0, 1).step(-1), ValueError, "epoch"),
        (lambda: lr.OneCycleLR(1, 9, phase_pct=0.5, three_phase=True), ValueError, "phase_pct"),
        (lambda: lr.OneCycleLR(1, 9).step(10), ValueError, "total_steps, 9"),
        (lambda: lr.CyclicLR(1, 2, 1, mode="square"), ValueError, "mode"),
        (lambda: lr.CyclicLR(1, 2, 1, 0), ValueError, "step_size_down"),
        (lambda: lr.ReduceOnPlateau(1.0, "least"), ValueError, "mode"),
        (lambda: lr.ReduceOnPlateau(1.0).step([1]), TypeError, "metrics"),
        (lambda: lr.ReduceOnPlateau(1.0).step(np.ones(2)), AssertionError, "one number"),
    ],
)
def test_bad_arguments_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
