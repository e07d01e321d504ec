"""The tensors inside a Python value, and the value again for other tensors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from sampan._C import Tensor
from sampan._graph.containers import BUILT_IN
from sampan._graph.forms import Fixed, Form, Forms
from sampan._graph.places import is_a
from sampan._graph.trace import Type, current


class Template(NamedTuple):
    """A value without its tensors."""

    form: Form

    def fill(self, leaves: Iterable[Any]) -> Any:
        """Return the value as eager mode would have it, for what a graph has computed."""
        return self.form.realize(iter(leaves))

    def rebuild(self, leaves: Iterable[Tensor]) -> Any:
        """Return the value for other symbolic tensors."""
        return self.form.build(iter(leaves))

    def types(self) -> list[Type]:
        """Describe the tensors."""
        return self.form.types()


def flatten(value: Any) -> tuple[list[Any], Template]:
    """Split any nest of containers, tensors and values of the active trace."""
    trace = current()
    forms = Forms(trace.snapshot.reached if trace and trace.snapshot else lambda item: not is_a(item, BUILT_IN))
    form = forms.expose(Fixed(value))
    return form.leaves(value, forms), Template(form)
