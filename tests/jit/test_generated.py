"""Random programs with nested control flow on tensors give eager's values and gradients, through one trace."""

import importlib.util
import random
import warnings

import numpy as np
import pytest

import sampan as paddle

TENSORS = ["a", "b", "c"]


class Writer:
    """Writes a function of two vectors, a weight and a count. Its values stay bounded, and its loops end."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.loops = 0

    def pick(self, *options):
        text = self.random.choice(options)
        while "$" in text:
            text = text.replace("$", self.random.choice(TENSORS), 1)
        return text

    def value(self):
        return self.pick(
            "paddle.tanh($ * w + $)",
            "paddle.sin($) + 0.5 * $",
            "$ * 0.5 + k * 0.1",
            "paddle.zeros([3], 'float64')",
            "$",
            "$.flip(0) * 0.9",
            "($ if $.sum() > 0 else -$)",
            "paddle.tanh($ + total)",
            "paddle.tanh(state['h'] * $)",
            "paddle.tanh($ + items[-1])",
            "($ if last is None else last * 0.5)",
            "helper($, $)",
        )

    def test(self):
        def simple():
            return self.pick("$.sum() > 0", "$[0] < $[1]", "k % 2 == 0", "len(items) > 2", "n > 1", "not $.max() > 0.5")

        return self.pick(simple(), simple(), f"{simple()} and {simple()}", f"{simple()} or {simple()}")

    def simple(self):
        return self.pick(
            f"$ = {self.value()}",
            f"$ = {self.value()}",
            "a, b = b, a",
            "k += 1",
            "total = total * 0.5 + $",
            "last = $ + 1",
            "items.append($ * 2)",
            "state['h'] = $ * w",
            "out[k % 3] = $[0] * 2",
            "out[1:].add_($[:2])",
        )

    def statement(self, depth, in_loop):
        kind = self.random.choice(["simple"] * 3 + (["if", "if", "loop", "exit"] if depth else []))
        if kind == "simple":
            return [self.simple()]
        if kind == "exit":
            exits = ["break", "continue"] * in_loop + ["return $ * 3, k, paddle.stack(items), out"]
            return [f"if {self.test()}:", f"    {self.simple()}", f"    {self.pick(*exits)}"]
        if kind == "if":
            lines = [f"if {self.test()}:", *self.block(depth - 1, in_loop)]
        else:
            self.loops += 1
            i = f"i{self.loops}"
            lines = self.random.choice(
                [
                    [f"for {i} in range(n):", f"    k = k + {i}"],
                    [f"for {i} in range(2):"],
                    [f"for {i} in x[:n]:", f"    a = a + {i} * 0.1"],
                    [f"{i} = 0", f"while {i} < 3 and ({self.test()}):", f"    {i} += 1"],
                ]
            )
            lines += self.block(depth - 1, True)
        return lines + (["else:", *self.block(depth - 1, in_loop)] if self.random.random() < 0.4 else [])

    def block(self, depth, in_loop, most=2):
        statements = [self.statement(depth, in_loop) for _ in range(self.random.randint(1, most))]
        return [f"    {line}" for lines in statements for line in lines]

    def program(self):
        return "\n".join(
            [
                "import sampan as paddle",
                "def helper(p, q):",
                "    if p.mean() > q.mean():",
                "        return p - 0.5 * q",
                "    return q",
                "def program(x, y, w, n):",
                "    a, b, c, k, total, last = x, y, x * y, 0, 0, None",
                "    items, state, out = [x], {'h': y}, paddle.zeros([3], 'float64')",
                *self.block(3, False, 3),
                *self.block(2, False, 3),
                "    return a + b * c + total + state['h'], k, paddle.stack(items), out",
            ]
        )


def outcome(function, seed):
    rng = np.random.default_rng(seed)
    inputs = [paddle.to_tensor(rng.normal(size=3), stop_gradient=False) for _ in range(3)]
    value, count, items, out = function(*inputs, paddle.to_tensor(seed % 4))
    assert type(count) is int
    loss = (value * value).sum() + paddle.sin(items).sum() + out.sum()
    grads = paddle.grad(loss, inputs, allow_unused=True)
    return [count, *(None if x is None else x.numpy() for x in (value, items, out, *grads))]


@pytest.mark.parametrize("seed", range(60))
def test_a_random_program(seed, tmp_path):
    (path := tmp_path / "generated.py").write_text(source := Writer(seed).program())
    spec = importlib.util.spec_from_file_location("generated", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    converted = paddle.jit.to_static(module.program, full_graph=bool(seed % 3))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for inputs in range(12):
            for got, expected in zip(outcome(converted, inputs), outcome(module.program, inputs), strict=True):
                assert (got is None) == (expected is None), source
                if got is not None:
                    np.testing.assert_allclose(got, expected, rtol=1e-12, atol=1e-12, err_msg=source)
    assert converted._cache.traces == 1
