"""Decoding a sequence one step at a time, with beam search or a decoder of one's own."""

from __future__ import annotations

import contextlib
import math
from collections import namedtuple
from collections.abc import Callable
from typing import Any

from sampan import utils
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import callee, to_float
from sampan._types import dtype as DType
from sampan.nn._scan import scan
from sampan.nn.functional.extension import _choose_rows, gather_tree
from sampan.tensor.creation import _positions

__all__ = ["BeamSearchDecoder", "dynamic_decode"]


class Decoder:
    """What `dynamic_decode` drives."""

    def initialize(self, inits: Any) -> tuple[Any, Any, Tensor]:
        """Return the first inputs, the first states, and which sequences are finished."""
        raise NotImplementedError

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, Any, Any, Tensor]:
        """Return this step's outputs, the next states, the next inputs, and which sequences are finished."""
        raise NotImplementedError

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Tensor) -> tuple[Any, Any]:
        """Revise the outputs, `[time, batch, ...]`, and the last states. A decoder need not define this."""
        raise NotImplementedError

    @property
    def tracks_own_finished(self) -> bool:
        """Whether `step` has the last word on what is finished. Otherwise, what has once finished stays so."""
        return False


# What one step chose for each beam.
OutputWrapper = namedtuple("OutputWrapper", "scores predicted_ids parent_ids")
# Where each beam stands.
StateWrapper = namedtuple("StateWrapper", "cell_states log_probs finished lengths")


class BeamSearchDecoder(Decoder):
    """Keeps the `beam_size` likeliest sequences. `embedding_fn` feeds the cell, and `output_fn` makes its logits."""

    OutputWrapper, StateWrapper = OutputWrapper, StateWrapper

    # The cost of what must not be chosen.
    kinf = 1e9

    def __init__(
        self,
        cell: Any,
        start_token: int,
        end_token: int,
        beam_size: int,
        embedding_fn: Callable[[Tensor], Any] | None = None,
        output_fn: Callable[[Any], Tensor] | None = None,
    ) -> None:
        if beam_size < 1:
            raise invalid(f"BeamSearchDecoder: beam_size must be positive, but is {beam_size}")
        self.cell, self.embedding_fn, self.output_fn = cell, embedding_fn, output_fn
        self.start_token, self.end_token, self.beam_size = start_token, end_token, beam_size

    @staticmethod
    def tile_beam_merge_with_batch(x: Tensor, beam_size: int) -> Tensor:
        """Repeat each row of `x` once for each beam."""
        return ops.flatten(ops.stack([x] * beam_size, 1), 0, 1)

    def _split_batch_beams(self, x: Tensor) -> Tensor:
        return ops.reshape(x, [x.shape[0] // self.beam_size, self.beam_size, *x.shape[1:]])

    def _merge_batch_beams(self, x: Tensor) -> Tensor:
        return ops.flatten(x, 0, 1)

    def _expand_to_beam_size(self, x: Tensor) -> Tensor:
        return ops.stack([x] * self.beam_size, 1)

    def _mask_probs(self, probs: Tensor, finished: Tensor) -> Tensor:
        """Let a finished beam go on with the end token alone, at no cost."""
        only_end = ops.cast(_positions(probs.shape[-1]) != self.end_token, probs.dtype) * -self.kinf
        return ops.where(ops.unsqueeze(finished, [2]), only_end, probs)

    def _gather(self, x: Tensor, indices: Tensor, batch_size: Any) -> Tensor:
        return ops.index_get(x, [ops.unsqueeze(_positions(indices.shape[0]), [1]), indices], 0)

    def _embedded(self, ids: Tensor) -> Any:
        return ids if self.embedding_fn is None else callee(self.embedding_fn)(ids)

    def initialize(self, initial_cell_states: Any) -> tuple[Any, Any, Tensor]:
        """Start all beams from the start token. Only the first counts, or they would all choose alike."""
        self.batch_size = ops.full((), utils.flatten(initial_cell_states)[0].shape[0], DType.INT64)
        self.start_token_tensor = ops.full([1], self.start_token, DType.INT64)
        self.end_token_tensor = ops.full([1], self.end_token, DType.INT64)
        cell_states = utils.map_structure(self._expand_to_beam_size, initial_cell_states)
        lengths = ops.full(utils.flatten(cell_states)[0].shape[:2], 0, DType.INT64)
        log_probs = ops.cast(lengths + _positions(self.beam_size) > 0, DType.FLOAT32) * -self.kinf
        finished = lengths > 0
        states = self.StateWrapper(cell_states, log_probs, finished, lengths)
        return self._embedded(lengths + self.start_token), states, finished

    def _beam_search_step(self, time: Tensor, logits: Tensor, next_cell_states: Any, beam_state: Any) -> Any:
        self.vocab_size = logits.shape[-1]
        choices = self._mask_probs(ops.log_softmax(logits, -1), beam_state.finished)
        totals = ops.flatten(choices + ops.unsqueeze(beam_state.log_probs, [2]), 1, 2)
        scores, best = ops.topk(totals, self.beam_size, 1, True)
        parents, tokens = best // self.vocab_size, best % self.vocab_size
        cell_states, finished, lengths = utils.map_structure(
            lambda x: self._gather(x, parents, self.batch_size),
            (next_cell_states, beam_state.finished, beam_state.lengths),
        )
        lengths = lengths + ops.cast(~finished, lengths.dtype)
        states = self.StateWrapper(cell_states, scores, finished | (tokens == self.end_token), lengths)
        return self.OutputWrapper(scores, tokens, parents), states

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, Any, Any, Tensor]:
        """Run the cell on all beams, and keep the best continuations."""
        merged = utils.map_structure(self._merge_batch_beams, (inputs, states.cell_states))
        outputs, cell_states = utils.map_structure(self._split_batch_beams, tuple(self.cell(*merged, **kwargs)))
        logits = outputs if self.output_fn is None else callee(self.output_fn)(outputs)
        chosen, states = self._beam_search_step(time, logits, cell_states, states)
        return chosen, states, self._embedded(chosen.predicted_ids), states.finished

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Tensor) -> tuple[Any, Any]:
        """Return the ids along each beam's path, and the last states."""
        return gather_tree(outputs.predicted_ids, outputs.parent_ids), final_states

    @property
    def tracks_own_finished(self) -> bool:
        """True, because beams change places."""
        return True


def dynamic_decode(
    decoder: Decoder,
    inits: Any = None,
    max_step_num: int | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Step until all sequences are finished, or step number `max_step_num`, counted from 0, is done.

    Return the outputs of all steps, the last states, and with `return_length` the lengths. With `impute_finished`,
    a finished sequence keeps its states.
    """
    inputs, states, finished = callee(decoder.initialize)(inits)
    last = math.inf if max_step_num is None else to_float(max_step_num)

    def step(time: int, carried: Any) -> tuple[Any, Any, Tensor]:
        inputs, states, finished, lengths = carried
        now = ops.full([1], time, DType.INT64)
        output, new_states, inputs, ended = callee(decoder.step)(now, inputs, states, **kwargs)
        if decoder.tracks_own_finished:
            lengths, states, finished = getattr(new_states, "lengths", lengths), new_states, ended
        else:
            # The step that finishes a sequence adds nothing to its length, nor to its imputed states.
            finished = finished | ended
            lengths = lengths + ops.cast(~finished, DType.INT64)
            states = _choose_rows(finished, states, new_states) if impute_finished else new_states
        goes_on = ops.any(~finished, [], False) & ops.full((), time < last, DType.BOOL)
        return output, (inputs, states, finished, lengths), goes_on

    outputs, (_, states, _, lengths) = scan(
        step, (inputs, states, finished, ops.full(finished.shape, 0, DType.INT64)), 0
    )
    with contextlib.suppress(NotImplementedError):
        outputs, states = callee(decoder.finalize)(outputs, states, lengths)
    if not output_time_major:
        outputs = utils.map_structure(lambda x: ops.transpose(x, [1, 0, *range(2, x.ndim)]), outputs)
    return (outputs, states, lengths) if return_length else (outputs, states)
