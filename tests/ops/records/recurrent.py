import numpy as np

from ops.record import Bad, Draw, Record, seldom

# How many parts the state, the gates and the record have.
PARTS = {"lstm": (2, 4, 6), "gru": (1, 3, 5), "tanh": (1, 1, 2), "relu": (1, 1, 2)}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def step(cell, inputs, products, state):
    """Return the parts of the new state, and the activations."""
    total = inputs + products
    if cell == "lstm":
        write, keep, candidate, read = np.split(total, 4, 1)
        gates = [sigmoid(write), sigmoid(keep), np.tanh(candidate), sigmoid(read)]
        c = gates[1] * np.split(state, 2, 1)[1] + gates[0] * gates[2]
        return [gates[3] * np.tanh(c), c], gates
    if cell == "gru":
        reset, update, _ = np.split(sigmoid(total), 3, 1)
        recalled = np.split(products, 3, 1)[2]
        candidate = np.tanh(np.split(inputs, 3, 1)[2] + reset * recalled)
        return [(state - candidate) * update + candidate], [reset, update, candidate, recalled]
    h = np.tanh(total) if cell == "tanh" else np.maximum(total, 0)
    return [h], [h]


def step_back(cell, by_new, record, by_record):
    """Return the gradients of the inputs, of the products, and of the state apart from the products."""
    parts, extra = (np.split(x, PARTS[cell][2], 1) for x in (record, by_record))
    if cell == "lstm":
        _, c, write, keep, candidate, read = parts
        by_h, by_c = np.split(by_new, 2, 1)
        squashed = np.tanh(keep * c + write * candidate)
        by_c = by_c + by_h * read * (1 - squashed**2)
        by_gates = np.hstack([by_c * candidate, by_c * c, by_c * write, by_h * squashed]) + np.hstack(extra[2:])
        by_gates *= np.hstack([write * (1 - write), keep * (1 - keep), 1 - candidate**2, read * (1 - read)])
        return by_gates, by_gates, np.hstack([extra[0], extra[1] + by_c * keep])
    if cell == "gru":
        h, reset, update, candidate, recalled = parts
        by_candidate = (extra[3] + (by_new - by_new * update)) * (1 - candidate**2)
        by_reset = (extra[1] + by_candidate * recalled) * reset * (1 - reset)
        by_update = (extra[2] + by_new * (h - candidate)) * update * (1 - update)
        by_products = np.hstack([by_reset, by_update, extra[4] + by_candidate * reset])
        return np.hstack([by_reset, by_update, by_candidate]), by_products, extra[0] + by_new * update
    by_h = extra[1] + by_new
    by_total = by_h * (1 - parts[1] ** 2) if cell == "tanh" else np.where(parts[1] > 0, by_h, 0)
    return by_total, by_total, extra[0]


def recur_with_record(inputs, weight, bias, state, running, cell, axis, reverse):
    outputs, record, order = [], [], -1 if reverse else 1
    for time in range(inputs.shape[axis])[::order]:
        products = state[:, : weight.shape[1]] @ weight.T + (0 if bias is None else bias)
        new, gates = step(cell, inputs.take(time, axis), products, state)
        outputs.append(new[0])
        record.append(np.hstack([state, *gates]))
        state = np.where(True if running is None else running[:, [time]], np.hstack(new), state)
    return np.stack(outputs[::order], axis), state, np.stack(record[::order], axis)


def recur_grad(by_outputs, by_state, by_record, record, weight, running, cell, axis, reverse):
    inputs, products, order, width = [], [], 1 if reverse else -1, weight.shape[1]
    for time in range(record.shape[axis])[::order]:
        runs = True if running is None else running[:, [time]]
        by_new = np.where(runs, by_state, 0)
        by_new[:, :width] += by_outputs.take(time, axis)
        by_inputs, by_products, direct = step_back(cell, by_new, record.take(time, axis), by_record.take(time, axis))
        by_state = direct + np.where(runs, 0, by_state)
        by_state[:, :width] += by_products @ weight
        inputs.append(by_inputs)
        products.append(by_products if cell == "gru" else by_products[:, :0])
    return np.stack(inputs[::order], axis), np.stack(products[::order], axis), by_state


def sample(cell, steps, batch, width, axis=1, reverse=False, bias=False, masked=False):
    """The arguments of `recur`, and those of `recur_grad`."""
    states, gates, recorded = (parts * width for parts in PARTS[cell])
    leading = (batch, steps) if axis else (steps, batch)
    weight, state = Draw(gates, width, within=(-(width**-0.5), width**-0.5)), Draw(batch, states)
    running = np.arange(batch * steps).reshape(batch, steps) % 3 != 1 if masked else None
    rest = running, cell, axis, reverse
    record = Draw(*leading, recorded, within=(-1, 1) if gates == width else (0, 1))
    return (
        (Draw(*leading, gates), weight, Draw(gates) if bias else None, state, *rest),
        (Draw(*leading, width), state, Draw(*leading, recorded), record, weight, *rest),
    )


SMALL = [
    sample("lstm", 3, 2, 3),
    sample("gru", 4, 3, 2, axis=0, reverse=True, bias=True, masked=True),
    sample("lstm", 4, 3, 2, axis=0, reverse=True, bias=True, masked=True),
    sample("gru", 1, 1, 1),
    sample("tanh", 3, 2, 2, reverse=True),
    sample("relu", 2, 2, 3, masked=True),
    sample("gru", 2, 0, 2, bias=True, masked=True),
]


def sized(n):
    # The widest weight is too large for threads to split a small batch.
    widths = [sample(cell, 2, 7, min(n, 400), bias=cell == "gru") for cell in PARTS]
    return [
        *(widths if n < 20 else seldom(n, *widths)),
        *seldom(n, sample("lstm", 3, n, 2, masked=True), sample("gru", min(n, 100), 2, 2, axis=0)),
    ]


X, W, S = Draw(2, 3, 8), Draw(8, 2), Draw(2, 4)
BAD = [
    Bad((X, W, None, S, None, "elman", 1, False), "not 'elman'"),
    Bad((X, W, None, S, None, "lstm", 2, False), "must be 0 or 1, not 2"),
    Bad((Draw(2, 8), W, None, S, None, "lstm", 1, False), "3 axes"),
    Bad((Draw(2, 0, 8), W, None, S, None, "lstm", 1, False), "at least one step"),
    Bad((X, W, None, S, None, "gru", 1, False), "a weight of shape [8, 2] must be 3 square matrices"),
    Bad((Draw(2, 3, 0), Draw(0, 0), None, Draw(2, 0), None, "lstm", 1, False), "a weight of shape [0, 0]"),
    Bad((Draw(2, 3, 7), W, None, S, None, "lstm", 1, False), "[2, 3, 7] and [2, 3, 8]"),
    Bad((X, W, Draw(2), S, None, "lstm", 1, False), "[2] and [8]"),
    Bad((X, W, None, S, None, "lstm", 0, False), "[2, 4] and [3, 4]"),
    Bad((X, W, None, S, np.ones([3, 2], bool), "lstm", 1, False), "[3, 2] and [2, 3]"),
    Bad((X, W, None, S, np.ones([2, 3], int), "lstm", 1, False), "bool"),
]


def record_of(reference, which, bad):
    samples = [each[which] for each in SMALL]
    return Record(reference, samples, bad, lambda n: [each[which] for each in sized(n)], ulps=16)


RECORDS = {
    "recur": record_of(lambda *args: recur_with_record(*args)[:2], 0, BAD),
    "recur_with_record": record_of(recur_with_record, 0, BAD),
    "recur_grad": record_of(
        recur_grad, 1, [Bad((Draw(2, 3, 2), S, X, X, W, None, "lstm", 1, False), "[2, 3, 8] and [2, 3, 12]")]
    ),
}
