"""What the rewriter's tests share."""

import ast

from sampan.jit._rewrite import convert, is_converted, source_of


def converted(function):
    result = convert(function)
    assert result is not function
    assert is_converted(result.__code__)
    ast.parse(source_of(function))
    return result
