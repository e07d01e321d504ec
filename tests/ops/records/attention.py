import numpy as np

from ops.record import Bad, Draw, Record, seldom
from ops.records.nn import softmax


def swapped(*tensors):
    return [x.swapaxes(-2, -3) for x in tensors]


def weights(q, k, mask, factor, causal):
    scores = q @ k.swapaxes(-1, -2) * factor + (0 if mask is None else mask)
    return softmax(np.where(np.tri(*scores.shape[-2:]), scores, -np.inf) if causal else scores, -1)


def attention(q, k, v, mask, factor, causal):
    q, k, v = swapped(q, k, v)
    return swapped(weights(q, k, mask, factor, causal) @ v)[0]


def attention_grad(upstream, q, k, v, mask, factor, causal):
    if upstream.size == 0:
        return [np.zeros(x.shape) for x in (q, k, v)]
    upstream, q, k, v = swapped(upstream, q, k, v)
    shares, products = weights(q, k, mask, factor, causal), upstream @ v.swapaxes(-1, -2)
    scores = shares * (products - (shares * products).sum(-1, keepdims=True)) * factor
    return swapped(scores @ k, scores.swapaxes(-1, -2) @ q, shares.swapaxes(-1, -2) @ upstream)


def sample(heads, queries, keys, width, value_width, mask=None, causal=False):
    """The arguments of `attention_grad`. All but the first are those of `attention`."""
    shapes = (queries, value_width), (queries, width), (keys, width), (keys, value_width)
    factor = 0.4 / max(width, 1) ** 0.5
    tensors = (Draw(*heads[:-1], length, heads[-1], columns) for length, columns in shapes)
    return *tensors, None if mask is None else Draw(*mask), factor, causal


SMALL = [
    sample([2, 3], 4, 5, 3, 2, mask=[2, 1, 4, 5]),
    sample([1], 3, 3, 2, 4, causal=True),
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
        *seldom(n, sample([1], n, 3, 2, 4), sample([2], 2, 3, n, n), sample([1], square, square, 2, 2, causal=True)),
    ]


Q, K, V = Draw(3, 2, 4), Draw(5, 2, 4), Draw(5, 2, 2)

RECORDS = {
    "attention": Record(
        attention,
        [each[1:] for each in SMALL],
        [
            Bad((Draw(2, 4), Draw(2, 4), Draw(2, 4), None, 1.0, False), "do not suit each other"),
            Bad((Q, Draw(5, 2, 3), V, None, 1.0, False), "do not suit each other"),
            Bad((Q, K, Draw(5, 1, 2), None, 1.0, False), "do not suit each other"),
            Bad((Q, K, V, Draw(5, 3), 1.0, False), "a mask of shape [5, 3]"),
            Bad((Q, K, V, np.ones([3, 5], bool), 1.0, False), "bool"),
        ],
        lambda n: [each[1:] for each in sized(n)],
        ulps=32,
    ),
    # The gradient of a softmax is a difference of two terms, which may be close.
    "attention_grad": Record(attention_grad, SMALL, [Bad((Q, Q, K, V, None, 1.0, False), "[3, 2, 4]")], sized, ulps=64),
}
