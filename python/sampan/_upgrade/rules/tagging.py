"""Conditional random fields over padded sequences.

The first two rows of their parameter score a sequence's first and last tags, and the others each tag's successors.
"""

import paddle
import paddle.nn.functional as F

from .creation import length_of
from .elementwise import detached
from .marks import rule, unsupported
from .parameters import layer_name, parameter
from .recurrent import at_time, scan


def crf_transitions(kind, input, param_attr, length):
    """Return the scores of first tags, of last tags, and of pairs."""
    if length is None:
        unsupported("without their lengths the sequences were LoD tensors, which are gone", "pad them, and pass length")
    tags = input.shape[-1]
    scores = parameter(layer_name(kind), param_attr, [tags + 2, tags], input.dtype)
    return scores[0], scores[1], scores[2:]


@rule("layers.linear_chain_crf")
def linear_chain_crf(input, label, param_attr=None, length=None):
    """Return a column with the negative log-likelihood of each sequence's tags."""
    first, last, pairs = crf_transitions("linear_chain_crf", input, param_attr, length)
    length, times = paddle.reshape(length, [-1, 1]), paddle.arange(length_of(input, 1))
    tags = F.one_hot(paddle.flatten(label, 1), input.shape[-1]).astype(input.dtype)

    def extend(time, states):
        longer = paddle.logsumexp(states[0].unsqueeze(2) + pairs, axis=1) + at_time(input, time, 1)
        return [], [paddle.where((time > 0) & (time < length), longer, states[0])]

    _, (totals,) = scan(extend, [first + input[:, 0]], times)
    is_first, is_inside, is_last = (
        x.astype(input.dtype).unsqueeze(2) for x in (times == length * 0, times < length, times == length - 1)
    )
    arrivals = paddle.roll(tags, 1, axis=1) @ pairs * (1 - is_first) + first * is_first
    scores = paddle.sum((input + arrivals + last * is_last) * tags * is_inside, axis=[1, 2])
    return (paddle.logsumexp(totals + last, axis=1) - scores).unsqueeze(1) * (length > 0).astype(input.dtype)


@rule("layers.crf_decoding")
def crf_decoding(input, param_attr, label=None, length=None):
    """Return each sequence's best tags or, given labels, whether each is right. Both are padded with zeros."""
    input, first, last, pairs = map(detached, (input, *crf_transitions("crf_decoding", input, param_attr, length)))
    length, times = paddle.reshape(length, [-1, 1]), paddle.arange(length_of(input, 1))

    def extend(time, states):
        scores = states[0].unsqueeze(2) + pairs
        longer = paddle.max(scores, axis=1) + at_time(input, time, 1)
        return [paddle.argmax(scores, axis=1)], [paddle.where((time > 0) & (time < length), longer, states[0])]

    def go_back(time, states):
        before = paddle.index_sample(at_time(origins, time, 0), states[0])
        return states, [paddle.where(time < length, before, states[0])]

    (origins,), (best,) = scan(extend, [first + input[:, 0]], times)
    (path,), _ = scan(go_back, [paddle.argmax(best + last, axis=1, keepdim=True)], paddle.flip(times, 0))
    tags = paddle.flip(path, 0).squeeze(2).t()
    found = tags if label is None else (tags == paddle.flatten(label, 1)).astype("int64")
    return found * (times < length).astype("int64")
