"""An error in a converted function points at the lines that the user wrote."""

import traceback

import pytest

from jit.rewriting import converted
from sampan.jit._tracebacks import cleaned, user_line

FAILING = """
    import json
    def helper(n):
        while True:
            return (
                "text"
                .upper()
                .index("?")
            )
    def f(n):
        for i in range(2):
            if (i and
                    n == 0):
                return n == 0 and helper(n)
            if n == 1:
                json.loads("{")
        if n == 2:
            return [k or (lambda j: 1 / j)(k) for k in range(2)]
        if n == 3:
            assert n < 0, "negative"
        if n == 4:
            return f(0)
        try:
            if n: {}[n]
        except KeyError:
            if n == 5:
                raise
            for _ in None: pass
    """


@pytest.mark.parametrize("n", range(7))
def test_a_cleaned_traceback_is_that_of_eager_mode(n, load, either_mode):
    def frames(error):
        return error and [
            (frame.filename, frame.name, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)
        ]

    def failure(function):
        try:
            function(n)
        except Exception as error:
            return error

    module = load(FAILING)
    expected, error = failure(module.f), failure(converted(module.f))
    assert user_line(error) == user_line(expected)
    assert cleaned(error) is error
    assert frames(error) == frames(expected)
    assert frames(error.__context__) == frames(expected.__context__)


def test_the_users_line_is_outside_the_standard_library(load):
    module = load(FAILING)
    with pytest.raises(ValueError) as caught:
        converted(module.f)(1)
    assert user_line(caught.value) == (module.__spec__.origin, 16, 'json.loads("{")')
    assert user_line(ValueError()) is None
