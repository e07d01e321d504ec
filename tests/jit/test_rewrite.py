"""Converted functions mean what they meant before. These have no tensors, so that Python itself is the reference."""

import ast
import contextlib
import inspect
import random
import subprocess
import sys
import textwrap

import pytest

from jit.rewriting import converted
from sampan.jit._rewrite import convert, source_of


def outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except Exception as error:
        return type(error), str(error)


# Each defines `f`, which is called with 0 to 3.
PROGRAMS = {
    "elif": """
        def f(n):
            "A docstring."
            if n == 0: y = "a"
            elif n == 1: return
            elif n == 2: return "c"
            else: y = "d"
            return y
        """,
    "falls off the end": """
        def f(n):
            for i in range(n):
                if i == 2: return i
        """,
    "loop else": """
        def f(n):
            log = []
            for i in range(3):
                while i < n:
                    i += 1
                    if i == 2: break
                else:
                    if n == 0: continue
                    break
                log.append(i)
            else:
                log.append("else")
            return log, i
        """,
    "loop targets": """
        def f(n):
            box = [0, 0]
            for box[0], (a, *b) in enumerate(["ab", "cde"] * n): box[1] += len(b)
            return box
        """,
    "global": """
        total = 0
        def f(n):
            if n:
                global total, new
                total += n
                new = n
            if n == 2: del new
            return total, "new" in globals()
        """,
    "nonlocal": """
        def make(count=0):
            def f(n):
                nonlocal count
                def bump():
                    nonlocal n, count
                    if n: n, count = n + 1, count + 1
                for _ in range(2):
                    bump()
                    count += n
                return n, peek()
            peek = lambda: count
            return f
        f = make()
        """,
    "del": """
        def f(n):
            y = 1
            if n: del y
            try: return y
            except NameError: return "deleted"
        """,
    "annotations": """
        y = z = "global"
        def f(n: int):
            a: missing(1) = 0
            if n:
                y: missing(2) = n
                z: int
                a: int = 5
                f.note: missing = a
            try: return (a, y) if n < 2 else z
            except NameError: return "unbound"
        """,
    "postponed annotations": """
        from __future__ import annotations
        def f(n: Missing) -> Missing:
            if n:
                def g(x: list[Missing] = n or 1) -> a or b: pass
                return g.__annotations__, g.__defaults__
        """,
    "evaluated annotations": """
        def f(n):
            def g(x: list[int]): pass
            return g.__annotations__
        """,
    "walrus": """
        def f(n):
            a = b = c = d = None
            while (n := n - 1) > 0 and (a := n):
                e = [b := i for i in range(n) if (d := i)]
            x = (c := 1) if n else (c := 2)
            assert n < 0 or (c := c + 1), (a := "failed")
            return a, b, c, d, x, -5 < n < (g := 9), g
        """,
    "imports": """
        import math
        def f(n):
            if n:
                import os.path, json as j
                from string import digits as d, hexdigits
            else:
                return math.sqrt(4)
            return os.sep, j.dumps(n), d, hexdigits
        """,
    "classes": """
        def f(n):
            if n >= 0:
                class A:
                    size: int = n + 1
                    big = size > 1 and size
                    if big: items = [i for i in range(size)]
                    def get(self, k=size or 5):
                        if k > 2: return [k]
                        return k
                class B(A):
                    def get(self):
                        for _ in "a": return n and super().get()
            return A.big, B().get(), B.__qualname__, B.get.__qualname__, B.get.__name__, A.__annotations__
        """,
    "super and private names": """
        class Base:
            def get(self, n): return [n]
        class _Child(Base):
            __scale = 3
            def get(this, n, *, __offset=1):
                __y = 0
                def inner():
                    if n: return this.__scale
                for __i in range(n):
                    if __i: __y = super().get(__i) + [__class__.__name__, __offset]
                return __y, n and super().get(inner()), (lambda: __class__.__scale)()
        f = _Child().get
        """,
    "with": """
        import contextlib
        def f(n):
            with contextlib.nullcontext(n) as a, contextlib.suppress(ZeroDivisionError):
                if a == 1: return "one"
                for i in range(2):
                    with contextlib.nullcontext((i, 6 // a)) as (b, c):
                        if c == 3: break
                return b, c
            return "suppressed"
        """,
    "try": """
        def f(n):
            log = []
            for i in range(3):
                try:
                    if i == n: continue
                    log.append(1 // (n - 1))
                except ZeroDivisionError as error:
                    if i: break
                    log.append(str(error))
                else:
                    log.append("else")
                finally:
                    for j in range(3):
                        if j == 2: break
                        log.append(j)
            return log
        """,
    "raise again": """
        def f(n):
            try: [][n]
            except IndexError as error:
                if n == 1: raise
                if n == 2: raise KeyError(n) from error
                return n
        """,
    "exit in finally": """
        def f(n):
            for i in range(3):
                try:
                    if n: return 1 // (n - 1)
                finally:
                    if i < n and n < 3: continue
            return "end"
        """,
    "an error cancels a return": """
        import contextlib
        def f(n):
            try:
                try:
                    if n == 0: return "early"
                finally: 1 // n
            except ZeroDivisionError: n = 9
            with contextlib.suppress(ZeroDivisionError):
                try:
                    if n < 3: return "late"
                finally: 1 // (n - 1)
            return n
        """,
    "StopIteration": """
        def f(n):
            items = iter(range(n))
            try:
                while True:
                    for _ in "ab": last = n and next(items) or next(items)
            except StopIteration: return "stopped"
        """,
    "match": """
        def f(n):
            for value in [[1, 2, 3], {"k": 1, "l": 2}, 2.5, None][n:]:
                match value:
                    case [a, *b] if a and b: continue
                    case {"k": a, **b}: break
                    case float(a) as b:
                        if a: return b
                    case _: a = b = 0
            return a, b
        """,
    "comprehensions": """
        def f(n):
            i = "kept"
            if n >= 0:
                table = {i: [j or i for j in range(i) if not j == 1] for i in range(n)}
                later = (k and n for k in table)
            n += 1
            return i, table, list(later)
        """,
    "late binding": """
        def f(n):
            getters = []
            for i in range(n): getters.append(lambda d=i: (i, d))
            return [get() for get in getters]
        """,
    "inner generators": """
        import asyncio
        def f(n):
            def count():
                for i in range(n):
                    if i: got = i > 1 and (yield i)
            async def slowly():
                for i in count(): yield i
            async def total():
                if n: return n and [i async for i in slowly()], n and await asyncio.sleep(0, n)
            return list(count()), asyncio.run(total())
        """,
    "order of evaluation": """
        def f(n):
            log = []
            def see(x):
                log.append(x)
                return x
            a = see(0) < see(n) <= see(2) != see(n) in see([1]) is not see(None)
            b = see(n) and see(n - 1) or see(n - 2) and see("")
            c = see("yes") if not see(n) else see("no")
            see(log)[see(0)] += see(1)
            return a, b, c, 0 < n < 3, n not in (1, 2), n is None, len(log), log[:9]
        """,
    "subscripts and unpacking": """
        def f(n):
            x = list(range(6))
            x[n], x[-1] = x[1:3]
            del x[::4]
            same = [a, *b] = x
            return x, a, b, same is x, dict[str, int], {(1, 2): 3}[1, 2]
        """,
    "assert": """
        def f(n):
            assert n != 1
            assert n != 2, f"{n!r:>{n + 2}} and {'é'!a}{n=}"
            assert n != 3, [1 // (n - 0)]
        """,
    "print": """
        import io
        def f(n):
            out = io.StringIO()
            print(f"{n:0{n}d} {{}} {n or 'none'!r}", f"plain", f"", *"ab", sep=f"{n}", file=out)
            return out.getvalue()
        """,
    "locals": """
        def f(n, k=2):
            first = dict(locals())
            for i in range(n): y = i and eval("k + i")
            return first, n and sorted(vars()), y if n else abs(k)
        """,
    "names like the generated ones": """
        _jit, then_1 = "mine", "too"
        def f(n, _flow="flow", item="item"):
            for body_1 in range(n):
                if body_1: return _jit, then_1, _flow, item, body_1
        """,
    "recursion": """
        def f(n):
            if n < 2: return 1
            return n * f(n - 1)
        """,
    "every kind of parameter": """
        def f(n, /, a=1, *b, c=lambda: 2, **d):
            if n: a, b, c, d = b, a, d, c()
            return a, b, d
        """,
    "text that cannot be dedented": '''
        if True:
            def f(n):
                if n:
        # a comment
                    return """a
          b
        c""" \\
        * n
        ''',
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_keeps_its_meaning(name, load, either_mode):
    def outcomes(prepare):
        module = load(PROGRAMS[name])
        names = set(vars(module))
        function = prepare(getattr(module.f, "__func__", module.f))
        if inspect.ismethod(module.f):
            function = function.__get__(module.f.__self__)
        results = [outcome(function, n) for n in range(4)]
        return results, set(vars(module)) - names

    expected = outcomes(lambda function: function)
    assert any(isinstance(result, str) for result in expected[0])
    assert outcomes(converted) == expected


class RandomProgram:
    """The text of a function of nested control flow, whose conditions come from the iterator `coins`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = [f"def f{seed}(coins, log):", " x = 0"]
        self.suite(1, False)
        self.lines.append(self.random.choice([" return x", " log(x)"]))

    def suite(self, depth, in_loop, may_exit=True):
        for _ in range(self.random.randint(1, 3)):
            self.statement(depth, in_loop, may_exit)

    def statement(self, depth, in_loop, may_exit):
        def clause(header, in_loop=in_loop, may_exit=may_exit, chance=1.0):
            if written := self.random.random() < chance:
                self.lines.append(" " * depth + header)
                self.suite(depth + 1, in_loop, may_exit)
            return written

        test = self.random.choice(["next(coins)", "not next(coins)", "next(coins) and x % 3 or next(coins)"])
        kinds = ["if", "if", "for", "while", "try", "with"] if self.random.random() < 1.1 - depth / 4 else []
        match self.random.choice(kinds or ["simple"]):
            case "if":
                clause(f"if {test}:")
                clause("else:", chance=0.4)
            case "for" | "while" as kind:
                clause("for x in range(x, x + 2):" if kind == "for" else "while next(coins):", in_loop=True)
                clause("else:", chance=0.3)
            case "try":
                clause("try:")
                if handled := clause("except KeyError:", chance=0.7):
                    clause("else:", chance=0.4)
                clause("finally:", in_loop=False, may_exit=False, chance=0.3 if handled else 1)
            case "with":
                clause(f"with {', '.join(['Manager(coins, log)'] * self.random.randint(1, 2))}:")
            case _:
                simple = [f"x += {len(self.lines)}", f"log(({len(self.lines)}, x))"] * 3 + ["raise KeyError(x)"]
                simple += ["return x"] * may_exit + ["break", "continue"] * 2 * in_loop
                self.lines.append(" " * depth + self.random.choice(simple))


class Manager(contextlib.AbstractContextManager):
    """May swallow an error, or raise one of its own."""

    def __init__(self, coins, log):
        self.coins, self.log = coins, log

    def __exit__(self, kind, *_):
        self.log(kind)
        if next(self.coins) and next(self.coins):
            raise KeyError("on exit")
        return next(self.coins)


def test_random_control_flow_keeps_its_meaning(load, either_mode):
    def run(function, seed):
        flips, log = random.Random(seed), []
        return outcome(function, iter(lambda: flips.random() < 0.5, None), log.append), log

    for seed in range(100):
        text = "\n".join(RandomProgram(seed).lines)
        module = load(text, f"random{seed}")
        module.Manager = Manager
        function = getattr(module, f"f{seed}")
        rewritten = convert(function)
        assert rewritten is not function
        for coins in range(12):
            assert run(rewritten, coins) == run(function, coins), text


def test_the_rewritten_text(load):
    module = load("""
        @(lambda function: function)
        def f(x, limit=3):
            for i in range(limit):
                if x[i] and not i:
                    return i
                y = i
            return y
        """)
    assert source_of(module.f).replace("\n\n", "\n") == textwrap.dedent("""\
        def f(x, limit=3):
            i: ...
            y: ...
            with _jit.Flow(lambda: (x, limit, i, y)) as _flow:
                def body_1(item):
                    nonlocal i
                    i = item
                    def then_1():
                        return _flow.returns(i)
                    _flow.branch(_jit.and_(_jit.view(x)[i], lambda: _jit.not_(i)), then_1)
                    def rest_1():
                        nonlocal y
                        y = i
                    _flow.proceed(rest_1)
                _flow.each(_jit.call(range)(limit), body_1)
                def rest_2():
                    return _flow.returns(y)
                _flow.proceed(rest_2)
                return _flow.result()
        """).replace("lambda:", ast.unparse(ast.parse("lambda: 0"))[:-2])


def test_many_early_returns_do_not_nest(load):
    module = load("def f(n):\n" + "".join(f" if n == {i}: return {-i}\n" for i in range(400)))
    assert converted(module.f)(399) == -399


def test_closures_share_code_and_cells_and_defaults():
    def make(count):
        def bump(step=[1], *, times=2):  # noqa: B006
            nonlocal count
            count += step[0] * times
            return count

        return bump

    first, second = make(0), make(10)
    one, two = converted(first), converted(second)
    assert one.__code__ is two.__code__
    assert one.__defaults__[0] is first.__defaults__[0]
    assert one.__globals__ is globals()
    assert [one(), first(), one(times=1), two()] == [2, 4, 5, 12]


def test_asserts_vanish_when_python_optimizes(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from sampan.jit._rewrite import convert\n"
        "def f(n):\n    if n: assert 1 / 0\n    return n\n"
        "print(convert(f) is not f, convert(f)(2))"
    )
    assert subprocess.check_output([sys.executable, "-O", script], text=True).split() == ["True", "2"]
