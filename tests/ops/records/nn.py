import numpy as np

from ops.record import Bad, Draw, Given, Record, binary, index, unary

LABELS = index([[0, 3, -100], [2, 2, 1]])


def log_softmax(x, axis):
    shifted = x - np.max(x, axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.sum(np.exp(shifted), axis, keepdims=True))


def softmax(x, axis):
    return np.exp(log_softmax(x, axis))


def cross_entropy(logits, label, ignored):
    picked = np.take_along_axis(log_softmax(logits, -1), np.where(label == ignored, 0, label)[..., None], -1)
    return np.where(label == ignored, 0, -picked[..., 0])


def cross_entropy_grad(upstream, logits, label, ignored):
    upstream, label = upstream[..., None], label[..., None]
    grad = softmax(logits, -1) * upstream - np.where(label == np.arange(logits.shape[-1]), upstream, 0)
    return np.where(label == ignored, 0, grad)


def rows(reference, inputs, *, more=(), bad=()):
    """An op along an axis. `inputs` gives its tensors for a shape, and the length of that axis."""
    shapes = [((2, 5), -1), ((3, 2, 4), 0), ((2, 3, 4), 1), ((0, 3), 1), ((3, 0), 1)]
    return Record(
        reference,
        [*((*inputs(shape, shape[axis] or 1), axis) for shape, axis in shapes), (*inputs((), 1), 0), *more],
        [Bad((*inputs((2, 3), 3), 2), "axis 2 is out of range"), *bad],
        sized=lambda n: [(*inputs((3, n), n), 1), (*inputs((3, n), 3), 0)],
    )


def scores(shape, n):
    return [Draw(*shape)]


def probabilities(shape, n):
    return Draw(*shape), Draw(*shape, within=(0.5 / n, 1.5 / n))


def log_probabilities(shape, n):
    return Draw(*shape), Draw(*shape, within=(-np.log(n) - 1, -np.log(n)))


def with_labels(reference, upstream):
    def sample(shape, label, ignored=-100):
        return *([Draw(*label.shape)] if upstream else []), Draw(*shape), label, ignored

    return Record(
        reference,
        [
            sample((2, 3, 4), LABELS),
            sample((2, 3), index([1, 2]), 1),
            sample((4,), index(2)),
            sample((0, 3), index([])),
        ],
        [
            *(Bad(sample((1, 3), index([label])), f"label {label} is out of range", IndexError) for label in (3, -1)),
            Bad(sample((2, 3), index([0, 1, 2])), "need labels of shape [2], not [3]"),
            Bad(sample((1, 3), index([0], "int32")), "must be int64"),
            Bad(sample((), index(0)), "0-D"),
        ],
        sized=lambda n: [sample((3, n), index([0, n - 1, n // 2])), sample((n, 3), np.arange(n) % 3)],
    )


FAR_APART = [(Given([[1000, 999, -1000], [-500, -501, -502]]), 1)]
UNLIKE = [Bad((Draw(2, 3), Draw(3), 0), "shapes [2, 3] and [3] must be equal")]

RECORDS = {
    "relu": unary(lambda x: np.where(x < 0, 0, x)),
    "relu_grad": binary(lambda upstream, y: np.where(y > 0, upstream, 0)),
    "apply_mask": binary(lambda x, mask: np.where(mask == 0, 0, x * mask)),
    "softmax": rows(softmax, scores, more=FAR_APART),
    "softmax_grad": rows(lambda g, y, axis: y * (g - np.sum(g * y, axis, keepdims=True)), probabilities, bad=UNLIKE),
    "log_softmax": rows(log_softmax, scores, more=FAR_APART),
    "log_softmax_grad": rows(
        lambda g, y, axis: g - np.exp(y) * np.sum(g, axis, keepdims=True), log_probabilities, bad=UNLIKE
    ),
    "softmax_cross_entropy": with_labels(cross_entropy, upstream=False),
    "softmax_cross_entropy_grad": with_labels(cross_entropy_grad, upstream=True),
}
