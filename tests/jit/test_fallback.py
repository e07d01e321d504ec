"""Side effects: none is lost or repeated by default, and a full graph refuses those that it would freeze."""

import collections
import contextlib
import copy
import dataclasses
import functools
import io
import itertools
import logging
import math
import random
import sys
import threading
import time
import traceback
import warnings

import numpy as np
import pytest
from sampan.jit.dy2static.utils import Dygraph2StaticException

import sampan
from sampan import nn
from sampan.jit import to_static

pytestmark = pytest.mark.filterwarnings("error")

X = sampan.to_tensor([1.0, 2.0])


class World:
    def __init__(self):
        random.seed(1)
        np.random.seed(1)
        sampan.seed(1)
        self.count, self.items, self.table, self.last = 0, [], {}, None
        self.numbers, self.generator, self.rng = itertools.count(), (n for n in range(9)), np.random.default_rng(1)
        self.file, self.logger = io.StringIO(), logging.Logger("test")
        self.lines = io.StringIO("a\nbb\nccc\n")
        self.logger.addHandler(logging.StreamHandler(self.file))


def counts(w, x):
    w.count += 1  # here
    return x * w.count


def appends(w, x):
    w.last = x + sampan.rand([2])
    w.items.append(1)  # here
    return w.last


def writes(w, x):
    w.items.append(1)
    w.file.write("a")  # here
    return x


def cleans_up(w, x):
    try:
        w.file.write("a")  # here
    finally:
        w.file.write("b")
    return x


def swallows(w, x):
    with contextlib.suppress(BaseException):
        x = x + x.numpy().tolist()[0]  # here
    return x


def logs(w, x):
    w.logger.warning("a")  # here
    return x


def draws(w, x):
    return x * random.random()  # here


def draws_from_numpy(w, x):
    factor = np.random.rand()  # here
    return x * float(factor)


def draws_from_a_generator(w, x):
    return x * w.rng.random()  # here


def advances(w, x):
    return x * next(w.numbers)  # here


def iterates(w, x):
    for n in w.generator:  # here
        return x * n


def reads_lines(w, x):
    for line in w.lines:  # here
        return x * len(line)


def makes_a_layer(w, x):
    if w.last is None:
        w.last = nn.Linear(2, 2)  # here
    return w.last(x)


def seeds(w, x):
    sampan.seed(3)  # here
    return x


def reads_the_clock(w, x):
    return x * (time.time() > 0)  # here


FROZEN = [draws, draws_from_numpy, draws_from_a_generator, advances, iterates, reads_the_clock, swallows]


def outcome(function):
    w = World()
    results = [function(w, X).tolist() for _ in range(3)]
    drawn = random.random(), np.random.rand(), w.rng.random(), sampan.rand([1]).item()
    return results, w.count, w.items, w.file.getvalue(), next(w.numbers), next(w.generator), drawn


@pytest.mark.parametrize(
    "function", [counts, appends, writes, cleans_up, logs, seeds, reads_lines, makes_a_layer, *FROZEN]
)
def test_what_a_graph_cannot_repeat_runs_eagerly(function):
    with pytest.warns(UserWarning, match="runs eagerly") as caught:
        result = outcome(to_static(function))
    assert result == outcome(function)
    assert len(caught) == 1 and caught[0].filename == __file__
    assert __file__ in str(caught[0].message) and str(caught[0].message).endswith("# here")


@pytest.mark.parametrize("function", FROZEN)
def test_a_full_graph_refuses_what_it_would_freeze(function):
    with pytest.raises(Dygraph2StaticException, match=r"test_fallback.py\", line \d+\n.*# here$"):
        to_static(function, full_graph=True)(World(), X)


@functools.lru_cache
def halved(n):
    return n / 2


@dataclasses.dataclass
class Options:
    size: int = 2


LOCK = threading.Lock()
PURE = {
    "math": lambda: math.sqrt(4),
    "numpy": lambda: float(np.prod(np.arange(1, 3)) + np.linalg.norm([0.0])),
    "seeded": lambda: int(np.random.default_rng(0).integers(2, 3)),
    "collections": lambda: collections.Counter("aa")["a"] * collections.OrderedDict(a=1).pop("a"),
    "copy": lambda: copy.deepcopy([[2]])[0][0],
    "itertools": lambda: next(itertools.count(2)),
    "generator": lambda: sum(n for n in (1, 1)),
    "functools": lambda: functools.reduce(max, [1, halved(4)]),
    "dataclasses": lambda: dataclasses.replace(Options()).size,
    "import": lambda: __import__("colorsys").ONE_THIRD * 6,
    "lock": lambda: (LOCK.acquire(), LOCK.release(), 2)[2],
    "layer": lambda: nn.ReLU()(sampan.full([], 2.0)),
}


@pytest.mark.parametrize("case", PURE)
def test_pure_code_becomes_a_graph(case):
    two = PURE[case]
    function = to_static(lambda x: x * two())
    assert function(X).tolist() == function(X).tolist() == [2, 4]
    assert function._cache.traces == 1


def test_warnings_do_not_prevent_a_graph():
    function = to_static(lambda x: warnings.warn("old", DeprecationWarning, stacklevel=1) or x * 2)
    with pytest.warns(DeprecationWarning, match="old"):
        assert function(X).tolist() == [2, 4]


def test_a_memoized_function_keeps_no_symbolic_tensor():
    noise = functools.cache(lambda: sampan.rand([2]))
    function = to_static(lambda x: x * noise())
    with pytest.warns(UserWarning, match="cache"):
        assert function(X).tolist() == function(X).tolist() == (X * noise()).tolist()


def test_in_a_full_graph_effects_happen_while_tracing():
    calls = 0

    def effects(w, x):
        nonlocal calls
        calls += 1
        w.count = w.count + 1
        w.table["n"] = w.table.get("n", 0) + 1
        w.items.append(x.shape)
        w.file.write("a")
        return x * 2

    w, function = World(), to_static(effects, full_graph=True)
    for x in X, X, X[:1], X:
        assert function(w, x).tolist() == (x * 2).tolist()
    assert (calls, w.count, w.table, w.items, w.file.getvalue()) == (2, 2, {"n": 2}, [[2], [1]], "aa")


def test_in_a_full_graph_state_that_is_read_stays_right():
    def alternates(w, x):
        w.count = 1 - w.count
        return x * w.count

    assert outcome(to_static(counts, full_graph=True)) == outcome(counts)
    assert outcome(function := to_static(alternates, full_graph=True)) == outcome(alternates)
    assert function.get_traced_count() == 2


@pytest.mark.parametrize("full", [True, False])
def test_errors_keep_their_type_and_leave_nothing_symbolic(full):
    def fails(w, x):
        w.last = x * 2
        return x.reshape([w.count])

    w, function = World(), to_static(fails, full_graph=full)
    w.count = 3
    with pytest.raises(ValueError, match="reshape") as caught:
        function(w, X)
    assert "return x.reshape([w.count])" in [frame.line for frame in traceback.extract_tb(caught.tb)]
    assert w.last is None or w.last.tolist() == [2, 4]
    w.count = 2
    assert function(w, X).tolist() == [1, 2] and function._cache.traces == 1


@pytest.mark.parametrize("make", [lambda x: lambda: x, lambda x: iter([x]).__next__, lambda x: (y for y in [x])])
def test_results_never_hide_a_symbolic_tensor(make):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = to_static(lambda x: make(x * 2))(X)
    assert (result() if callable(result) else next(result)).tolist() == [2, 4]


def test_a_profiler_and_a_tracer_are_put_back():
    def hook(*event):
        return None

    profiler, tracer = sys.getprofile(), sys.gettrace()
    sys.setprofile(hook)
    try:
        with pytest.warns(UserWarning, match="eagerly"):
            to_static(writes)(World(), X)
        assert sys.getprofile() is hook and sys.gettrace() is tracer
    finally:
        sys.setprofile(profiler)


@contextlib.contextmanager
def debugged():
    """Follow this file's lines and look at their variables, as pdb does. Gives the names of the functions seen."""
    seen, before = set(), sys.gettrace()

    def follow(frame, event, argument):
        if frame.f_code.co_filename == __file__ and frame.f_locals is not None:
            seen.add(frame.f_code.co_name)
            return follow

    sys.settrace(follow)
    try:
        yield seen
        assert sys.gettrace() is follow
    finally:
        sys.settrace(before)


def shrinks(x):
    steps = 0
    while x.sum() > 1:
        x, steps = x / 2 if steps % 2 else x - 1, steps + 1
    return x, steps


@pytest.mark.parametrize("full_graph", [True, False])
def test_a_function_converts_under_a_debugger(full_graph):
    function = to_static(shrinks, full_graph=full_graph)
    with debugged() as seen:
        results = [function(X * scale) for scale in (0.0, 1.0, 9.0)]
    expected = [shrinks(X * scale) for scale in (0.0, 1.0, 9.0)]
    assert [(x.tolist(), steps) for x, steps in results] == [(x.tolist(), steps) for x, steps in expected]
    assert function._cache.traces == 1 and "shrinks" in seen


@pytest.mark.parametrize("function", [cleans_up, advances, draws])
def test_no_effect_is_lost_under_a_debugger(function):
    with debugged(), pytest.warns(UserWarning, match="runs eagerly"):
        result = outcome(to_static(function))
    assert result == outcome(function)


@pytest.mark.parametrize("around", [contextlib.nullcontext, debugged])
def test_an_iterator_in_a_closure_is_not_frozen(around):
    numbers = itertools.count(1)
    function = to_static(lambda x: x * next(numbers))
    with around(), pytest.warns(UserWarning, match="iterator in numbers"):
        assert [function(X).tolist() for _ in range(2)] == [[1, 2], [2, 4]]
