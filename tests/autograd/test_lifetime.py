"""Long chains, interruption, and memory that must come back."""

import gc
import signal
import subprocess
import sys

import pytest

import sampan
from sampan import _C

CHAIN = """
import threading
import sampan

class Same(sampan.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        ctx.x = x
        return x + 0
    backward = staticmethod(lambda ctx, grad: grad)

def hooked(x):
    y = x + 0
    y.register_hook(lambda grad, held=x: None)
    return y

def written(x):
    x[0] = x[0] + 0
    return x

def run():
    x = sampan.to_tensor([1.0], stop_gradient=False)
    for backward in (False, True):
        y = x + 0
        for _ in range({length}):
            y = {step}
        if backward:
            y.backward()
        del y
    print(x.grad.item())

threading.stack_size(256 * 1024)
threading.Thread(target=run).start()
"""


@pytest.mark.parametrize(
    ("step", "length"), [("-y", 1_000_000), ("Same.apply(y)", 10_000), ("hooked(y)", 20_000), ("written(y)", 20_000)]
)
def test_a_long_chain_runs_backward_and_is_freed_on_a_small_stack(step, length):
    script = CHAIN.format(step=step, length=length)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "1.0\n", "")


def test_a_signal_stops_a_backward_pass():
    x = y = sampan.ones([100_000]).requires_grad_()
    for _ in range(2000):
        y = -y
    # The timer starts inside the pass, after which no Python code runs that could notice the signal.
    y.register_hook(lambda grad: signal.setitimer(signal.ITIMER_VIRTUAL, 0.002) and None)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            y.backward()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert x.grad is None and sampan.is_grad_enabled()


class Exp(sampan.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        ctx.result = x.exp()
        ctx.save_for_backward(x, ctx.result)
        return ctx.result

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensor()[1]


class Twice(sampan.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, cache):
        ctx.cache = cache
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        return grad * 2


def layer_output(x):
    return Exp.apply(x * 1)


def layer_added_to_its_input(x):
    y = x * 1
    y[:2] += Exp.apply(y * 1)[:2]
    return y


def views_and_writes(x):
    y = x * 1
    y[1:].multiply_(y[:-1])
    return y.tanh_()[::2]


def hooks_and_retained_gradient(x):
    y = x.exp()
    y.retain_grads()
    y.register_hook(lambda grad: grad * x)
    return y * y


def second_derivative(x):
    return sampan.grad(x.tanh(), x, create_graph=True)[0]


def gradient_written_while_recording(x):
    x.backward()
    x.grad.add_(x * x)
    return x


def hook_holds_its_tensor(x):
    y = x * 2
    y.register_hook(lambda grad: grad * y)
    return y


def leaf_hook_holds_its_tensor(x):
    x.register_hook(lambda grad: grad * x)
    return x * 2


def context_reaches_its_output(x):
    cache = {}
    cache["output"] = Twice.apply(x, cache)
    return cache["output"]


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize(
    ("build", "is_cycle"),
    [
        (layer_output, False),
        (layer_added_to_its_input, False),
        (views_and_writes, False),
        (hooks_and_retained_gradient, False),
        (second_derivative, False),
        (gradient_written_while_recording, False),
        (hook_holds_its_tensor, True),
        (leaf_hook_holds_its_tensor, True),
        (context_reaches_its_output, True),
    ],
)
def test_all_memory_comes_back(build, is_cycle, backward):
    gc.collect()
    gc.disable()
    try:
        before = _C.memory_usage()[0]
        for _ in range(3):
            result = build(sampan.ones([1000]).requires_grad_())
            assert _C.memory_usage()[0] > before
            if backward:
                result.backward()
        del result
        if is_cycle:
            gc.collect(0)
        assert _C.memory_usage()[0] == before
    finally:
        gc.enable()


def test_backward_frees_saved_tensors_while_the_result_lives():
    x = sampan.ones([10_000]).requires_grad_()
    x.backward()
    before = _C.memory_usage()[0]
    loss = x.exp().sin().tanh().sum()
    loss.backward()
    assert _C.memory_usage()[0] - before < 10_000


def test_the_collector_spares_a_hook_that_a_live_graph_needs():
    x = sampan.ones([2]).requires_grad_()
    loss = hook_holds_its_tensor(x).sum()
    gc.collect()
    loss.backward()
    assert x.grad.tolist() == [4, 4]
