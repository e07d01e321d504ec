import numpy as np

from ops.record import Bad, Draw, Record, seldom
from ops.records.nn import softmax


def weights(q, k, mask, factor, causal):
    scores = q @ k.swapaxes(-1, -2) * factor + (0 if mask is None else mask)
    return softmax(np.where(np.tri(*scores.shape[-2:]), scores, -np.inf) if causal else scores, -1)


def attention(q, k, v, mask, factor, causal):
    return weights(q, k, mask, factor, causal) @ v


def attention_grad(upstream, q, k, v, mask, factor, causal):
    if upstream.size == 0:
        return [np.zeros(x.shape) for x in (q, k, v)]
    shares, products = weights(q, k, mask, factor, causal), upstream @ v.swapaxes(-1, -2)
    scores = shares * (products - (shares * products).sum(-1, keepdims=True)) * factor
    return scores @ k, scores.swapaxes(-1, -2) @ q, shares.swapaxes(-1, -2) @ upstream


def sample(heads, queries, keys, width, value_width, mask=None, causal=False):
    """The arguments of `attention_grad`. All but the first are those of `attention`."""
    shapes = (queries, value_width), (queries, width), (keys, width), (keys, value_width)
    factor = 0.4 / max(width, 1) ** 0.5
    return *(Draw(*heads, *shape) for shape in shapes), None if mask is None else Draw(*mask), factor, causal


SMALL = [
    sample([2, 3], 4, 5, 3, 2, mask=[2, 1, 4, 5]),
    sample([], 3, 3, 2, 4, causal=True),
    sample([2], 2, 5, 3, 3, mask=[5], causal=True),
    sample([2], 5, 2, 3, 3, causal=True),
    sample([2, 1, 2], 1, 4, 2, 1, mask=[2, 1, 1]),
    sample([0], 2, 3, 2, 2),
    sample([2], 0, 3, 2, 2),
    sample([2], 2, 0, 2, 2),
    sample([2], 2, 3, 0, 2),
    sample([2], 2, 3, 2, 0),
]


def sized(n):
    square = min(n, 300)
    return [
        sample([2], 3, n, 4, 2, mask=[n]),
        *seldom(n, sample([], n, 3, 2, 4), sample([2], 2, 3, n, n), sample([1], square, square, 2, 2, causal=True)),
    ]


Q, K, V = Draw(2, 3, 4), Draw(2, 5, 4), Draw(2, 5, 2)

RECORDS = {
    "attention": Record(
        attention,
        [each[1:] for each in SMALL],
        [
            Bad((Draw(4), Draw(4), Draw(4), None, 1.0, False), "do not suit each other"),
            Bad((Q, Draw(2, 5, 3), V, None, 1.0, False), "do not suit each other"),
            Bad((Q, K, Draw(1, 5, 2), None, 1.0, False), "do not suit each other"),
            Bad((Q, K, V, Draw(5, 3), 1.0, False), "a mask of shape [5, 3]"),
            Bad((Q, K, V, np.ones([3, 5], bool), 1.0, False), "bool"),
        ],
        lambda n: [each[1:] for each in sized(n)],
        ulps=32,
    ),
    # The gradient of a softmax is a difference of two terms, which may be close.
    "attention_grad": Record(attention_grad, SMALL, [Bad((Q, Q, K, V, None, 1.0, False), "[2, 3, 4]")], sized, ulps=64),
}
