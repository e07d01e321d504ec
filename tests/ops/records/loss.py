"""The references list every alignment."""

import itertools

import numpy as np

from ops.record import Bad, Draw, Record, index


def ctc_paths(log_probs, sequence, row, time, blank):
    for path in itertools.product(range(log_probs.shape[-1]), repeat=time):
        if [label for label, _ in itertools.groupby(path) if label != blank] == row:
            yield [(frame, sequence, label) for frame, label in enumerate(path)]


def rnnt_paths(log_probs, sequence, row, time, blank):
    for emitting in itertools.combinations(range(time - 1 + len(row)), len(row)):
        places = [sum(step < now for step in emitting) for now in range(time + len(row))]
        yield [(sequence, now - at, at, row[at] if now in emitting else blank) for now, at in enumerate(places)]


def over(paths_of):
    def reference(log_probs, labels, input_lengths, label_lengths, blank, option):
        loss, derivative = np.zeros(len(labels)), np.zeros_like(log_probs)
        for i, row in enumerate(labels.tolist()):
            paths = list(paths_of(log_probs, i, row[: label_lengths[i]], input_lengths[i], blank))
            logs = [sum(log_probs[step] for step in path) for path in paths]
            loss[i] = -np.logaddexp.reduce(logs) if paths else 0
            for path, log in zip(paths, logs, strict=True):
                for step in path:
                    derivative[step] -= np.exp(log + loss[i])
        return loss, derivative

    return reference


def alignment(paths_of, shape, option, more, bad):
    def sample(labels=((1, 2), (2, 2), (1, 9)), times=(4, 3, 2), lengths=(2, 2, 1), blank=0):
        labels = index(labels).reshape(len(times), 2)
        return Draw(*shape(len(times))), labels, index(times), index(lengths), blank, option

    first = sample()
    return Record(
        over(paths_of),
        [first, sample([0, 1], [4], [2], 2), sample(lengths=[0, 1, 0]), sample([], [], []), sample(**more)],
        [
            Bad(sample(lengths=[2, 2, 2]), "label 9 is out of range for 3 classes", IndexError),
            Bad(sample(lengths=[3, 2, 1]), "a label length is 3"),
            Bad(sample(lengths=[2, -1, 1]), "a label length is -1"),
            Bad(sample(times=[5, 3, 2]), "an input length is 5"),
            Bad(sample(lengths=[2, 2]), "needs as many lengths, not shape [2]"),
            Bad(sample(blank=3), "blank is 3"),
            Bad((Draw(4, 3), *first[1:]), "but have shape [4, 3]"),
            Bad((first[0], index([1, 2, 1]), *first[2:]), "rows of labels"),
            Bad((first[0], first[1].astype("int32"), *first[2:]), "must be int64"),
            *(Bad((Draw(*shape), *sample(**options)[1:]), text) for shape, options, text in bad),
        ],
        extremes=False,
        second_gradient=False,
    )


RECORDS = {
    "ctc_loss": alignment(ctc_paths, lambda batch: (4, batch, 3), False, {"times": [1, 2, 0]}, []),
    "rnnt_loss": alignment(
        rnnt_paths,
        lambda batch: (batch, 4, 3, 3),
        0.0,
        {"times": [1, 1, 4]},
        [((3, 4, 2, 3), {}, "need scores of length 3"), ((3, 4, 3, 3), {"times": [4, 0, 1]}, "input length is 0")],
    ),
}
