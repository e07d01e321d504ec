"""The best sequence of tags under a linear-chain model."""

from __future__ import annotations

import sampan
from sampan import nn
from sampan._C import Tensor
from sampan._errors import invalid
from sampan._tracing import convertible, differ, fails
from sampan.nn.functional.input import _largest


def viterbi_decode(
    potentials: Tensor,
    transition_params: Tensor,
    lengths: Tensor,
    include_bos_eos_tag: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the best scores [batch], and their tags [batch, longest], which are 0 past each of the `lengths`.

    `potentials` is [batch, time, tags], and `transition_params` [from, to]. If `include_bos_eos_tag`, its last row
    scores the first tag of a sequence, and the row before that scores the last.
    """
    shapes = [list(x.shape) for x in (potentials, transition_params, lengths)]
    if (
        potentials.ndim != 3
        or differ(shapes[1], [shapes[0][2]] * 2)
        or differ(shapes[2], shapes[0][:1])
        or fails(shapes[0][2] > include_bos_eos_tag, "there must be tags")
    ):
        raise invalid(f"viterbi_decode: it takes [batch, time, tags], [tags, tags] and [batch], but got {shapes}")
    if fails((lengths >= 0) & (lengths <= shapes[0][1]), "lengths must fit the potentials"):
        raise invalid(f"viterbi_decode: lengths must be from 0 to {shapes[0][1]}, but got {lengths.tolist()}")
    return _best_paths(potentials, transition_params, lengths, include_bos_eos_tag)


@convertible
def _best_paths(
    potentials: Tensor, transition_params: Tensor, lengths: Tensor, include_bos_eos_tag: bool
) -> tuple[Tensor, Tensor]:
    batch, steps, _ = potentials.shape
    longest = _largest(lengths, 0)
    if steps == 0 or longest == 0:
        return sampan.zeros([batch], potentials.dtype), sampan.zeros([batch, 0], "int64")

    lengths = lengths.unsqueeze(1)
    best = potentials[:, 0] + transition_params[-1] if include_bos_eos_tag else potentials[:, 0]
    origins = []
    for step in range(1, longest):
        moves = best.unsqueeze(2) + transition_params
        origins.append(moves.argmax(1))
        best = sampan.where(step < lengths, moves.max(1) + potentials[:, step], best)
    best = best + transition_params[-2] if include_bos_eos_tag else best

    tags = [best.argmax(1, keepdim=True)]
    for step in range(longest - 1, 0, -1):
        tags.append(sampan.where(step < lengths, origins[step - 1].take_along_axis(tags[-1], 1), tags[-1]))
    return best.max(1), sampan.concat(tags[::-1], 1) * (sampan.arange(longest) < lengths).astype("int64")


class ViterbiDecoder(nn.Layer):
    """`viterbi_decode` with fixed `transitions`."""

    def __init__(self, transitions: Tensor, include_bos_eos_tag: bool = True, name: str | None = None) -> None:
        super().__init__()
        self.transitions, self.include_bos_eos_tag, self.name = transitions, include_bos_eos_tag, name

    def forward(self, potentials: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Return the best scores and their tags."""
        return viterbi_decode(potentials, self.transitions, lengths, self.include_bos_eos_tag)
