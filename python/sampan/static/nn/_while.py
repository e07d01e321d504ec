"""The loop whose body is a `with` block, and whose state is the variables and arrays that the block overwrites."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._graph.lists import Splice, item_type, pack
from sampan._graph.trace import Trace, Type, active
from sampan._types import dtype as DType
from sampan.framework.mode import building_program

_NO_ITEMS = Type((), DType.FLOAT32, is_list=True)


def _forget_elements(trace: Trace) -> None:
    """The block is traced only once, so it must not rely on the first value of anything that it may overwrite."""
    known = [x for x in gc.get_objects() if type(x) is Tensor and trace.holds(x) and not x._is_symbolic]
    trace.tracer.enter(trace.tracer.add_block())
    trace.tracer.set_results(known)
    trace.tracer.leave()


def _type_of(array: list[Tensor]) -> Type:
    return item_type(array)[0] if array else _NO_ITEMS


class While:
    """Repeats the ops of `with loop.block():` for as long as `cond` is true. One of them must `assign` to it."""

    def __init__(self, cond: Tensor, is_test: bool = False, name: str | None = None) -> None:
        if not building_program():
            raise invalid("While: only static mode has blocks; use Python's `while`", AssertionError)
        if not isinstance(cond, Tensor) or cond.dtype != DType.BOOL or any(n != 1 for n in cond.shape):
            raise invalid(f"While: the condition must be a Tensor of one bool, not {describe(cond)}", TypeError)
        self.cond_var = cond

    @contextlib.contextmanager
    def block(self) -> Iterator[None]:
        """Record the body."""
        trace = active()
        tracer, watched = trace.tracer, len(trace.roots)
        arrays = [root for root, _ in trace.roots if type(root) is list]
        before, types = [array.copy() for array in arrays], [*map(_type_of, arrays)]
        _forget_elements(trace)
        first = [self._test(), *map(pack, arrays, types)]
        tracer.enter(body := tracer.add_block())
        try:
            params = tracer.add_params(types, first[1:])
            for array, param in zip(arrays, params, strict=True):
                array[:] = [Splice(param, None, is_typed=bool(array))]
            yield
            types = [*map(_type_of, arrays)]
            last = [*map(pack, arrays, types)]
            tracer.set_results([self._test(), *last])
        finally:
            tracer.leave()
            del trace.roots[watched:]  # The arrays that the block made end with it.
        results = tracer.add_control(first, [body], types)
        for array, items, param, after, result in zip(arrays, before, params, last, results, strict=True):
            array[:] = items if after is param else [Splice(result, None)]

    def _test(self) -> Tensor:
        return ops.assign(ops.reshape(self.cond_var, ()))
