import math

import numpy as np

from ops.record import Bad, Draw, Given, Record, index

BOXES = np.array([[0.25, 0.5, 3.5, 2.75], [-3, -2, 9, 2], [2, 1, 2.25, 1.5], [20, 20, 22, 23]])
IMAGES = index([1, 0, 1, 0])


def averaging(low, high, bins, length, samples, aligned):
    """The weights [bins, pixels] along one side of a box."""
    width = (high - low if aligned else max(high - low, 1)) / bins
    count = samples if samples > 0 else math.ceil(width)
    at = (low - aligned / 2 + (np.arange(bins * count) + 0.5) * width / count).reshape(bins, count, 1)
    return (np.maximum(1 - abs(at.clip(0, length - 1) - np.arange(length)), 0) * (at >= -1) * (at <= length)).mean(1)


def aligning(boxes, images, shape, size, *settings):
    """The weights [boxes, bins down, bins across, batch, height, width]."""
    weights = np.zeros((len(boxes), *size, shape[0], *shape[2:]))
    for own, (left, top, right, bottom), image in zip(weights, boxes, images, strict=True):
        rows = averaging(top, bottom, size[0], shape[2], *settings)
        own[:, :, image] = np.einsum("ih,jw->ijhw", rows, averaging(left, right, size[1], shape[3], *settings))
    return weights


def roi_align(x, boxes, images, size, *settings):
    return np.einsum("rijnhw,nchw->rcij", aligning(boxes, images, x.shape, size, *settings), x)


def roi_align_grad(upstream, boxes, images, shape, *settings):
    return np.einsum("rijnhw,rcij->nchw", aligning(boxes, images, shape, upstream.shape[2:], *settings), upstream)


def roi_argmax(x, boxes, images, size):
    def pixels(low, high, part, parts, length):
        count = max(high - low + 1, 1)
        return range(max(low + part * count // parts, 0), min(low + math.ceil((part + 1) * count / parts), length))

    result = np.full((len(boxes), x.shape[1], *size), -1)
    for box, channel, i, j in np.ndindex(result.shape):
        left, top, right, bottom = np.trunc(boxes[box] + np.sign(boxes[box]) / 2).astype(int)
        rows, columns = pixels(top, bottom, i, size[0], x.shape[2]), pixels(left, right, j, size[1], x.shape[3])
        if flat := [row * x.shape[3] + column for row in rows for column in columns]:
            result[box, channel, i, j] = flat[x[images[box], channel].ravel()[flat].argmax()]
    return result


def nms(boxes, groups, threshold, decay, extra):
    def overlap(a, b):
        sides = np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])
        shared = np.prod(sides + extra) * (sides >= 0).all()
        return shared / (np.prod(a[2:] - a[:2] + extra) + np.prod(b[2:] - b[:2] + extra) - shared)

    groups = np.zeros(len(boxes)) if groups is None else groups
    marks, limits = np.zeros(len(boxes), bool), dict.fromkeys(groups, threshold)
    for i, (box, group) in enumerate(zip(boxes, groups, strict=True)):
        marks[i] = all(overlap(box, other) <= limits[group] for other in boxes[marks & (groups == group)])
        if marks[i] and limits[group] > 0.5:
            limits[group] *= decay
    return marks


CROWD = Given([[0, 0, 4, 4], [1, 0, 5, 4], [2, 0, 6, 4], [0, 0, 4, 3], [9, 9, 10, 10], [9, 9, 10, 11]])
SETTINGS = [(-1, True), (2, False), (0, False)]
NO_BOXES = np.zeros((0, 4)), index([])

RECORDS = {
    "roi_align": Record(
        roi_align,
        [
            *((Draw(2, 3, 4, 5), BOXES, IMAGES, [2, 3], *settings) for settings in SETTINGS),
            (Draw(2, 3, 4, 5), *NO_BOXES, [2, 2], 2, True),
        ],
        [
            Bad((Draw(1, 3, 4, 5), BOXES, IMAGES, [2, 2], 2, True), "image 1 is out of range", IndexError),
            Bad((Draw(2, 3, 4, 5), BOXES, IMAGES[:2], [2, 2], 2, True), "4 boxes need one int64 each"),
            Bad((Draw(2, 3, 4, 5), BOXES, IMAGES, [2, 2], 10**6, True), "at most 1024 samples"),
        ],
        extremes=False,
    ),
    "roi_align_grad": Record(
        roi_align_grad,
        [
            *((Draw(4, 3, 2, 3), BOXES, IMAGES, [2, 3, 4, 5], *settings) for settings in SETTINGS),
            (Draw(0, 3, 2, 2), *NO_BOXES, [2, 3, 4, 5], 2, True),
        ],
        [Bad((Draw(4, 2, 2, 3), BOXES, IMAGES, [2, 3, 4, 5], 2, True), "must have shape [4, 3, 2, 3]")],
        extremes=False,
    ),
    "roi_argmax": Record(
        roi_argmax,
        [(Draw(2, 3, 4, 5), BOXES, IMAGES, [2, 4]), (Draw(2, 3, 0, 5), BOXES.astype("float16"), IMAGES, [1, 1])],
        [Bad((Draw(2, 3, 4, 5), BOXES, IMAGES, [2, 0]), "2 positive lengths")],
    ),
    "nms": Record(
        nms,
        [
            (CROWD, None, 0.5, 1, 0),
            (CROWD, index([0, 1, 1, 0, 0, 7]), 0.55, 1, 1),
            (CROWD, None, 0.9, 0.8, 0),
            (Draw(0, 4), None, 0.5, 1, 0),
        ],
        [Bad((Draw(2, 3), None, 0.5, 1, 0), "of shape [count, 4]")],
        extremes=False,
    ),
}
