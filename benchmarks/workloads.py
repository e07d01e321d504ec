"""Each workload's default sizes, and the multiply-adds of its matrix products and direct convolutions in one step.

Training takes three products for each of the forward pass, or two where the input needs no gradient.
"""

import inspect
from collections.abc import Iterator


def small_ops(size: int = 16) -> int:
    """1,000 ops on tiny tensors: the cost of a call."""
    return 0


def matmul(size: int = 1024) -> int:
    """The product of two square matrices."""
    return size**3


def ptb_tiny(vocab: int = 1000, hidden: int = 10, layers: int = 1, steps: int = 3, batch: int = 4) -> int:
    """`ptb` at a size that is all overhead."""
    return ptb(vocab, hidden, layers, steps, batch)


def ptb(vocab: int = 10000, hidden: int = 200, layers: int = 2, steps: int = 20, batch: int = 20) -> int:
    """Training an LSTM language model whose cell is written out in ops, with its time loop in Python."""
    return 3 * batch * steps * (layers * 8 * hidden**2 + hidden * vocab)


def bilstm(hidden: int = 128, steps: int = 50, batch: int = 32) -> int:
    """Training a tagger of two bidirectional `nn.LSTM` layers with AdamW."""
    gates = 2 * 4 * hidden
    return batch * steps * (2 * gates * hidden + 3 * (gates * 4 * hidden + 2 * hidden * 16))


def mlp(width: int = 512, batch: int = 128) -> int:
    """Training three linear layers with AdamW."""
    return batch * (2 * 784 * width + 3 * (width**2 + width * 10))


def transformer(width: int = 256, tokens: int = 128, batch: int = 8) -> int:
    """Training four encoder layers with AdamW."""
    layer, first_projections = 12 * width**2 + 2 * tokens * width, 3 * width**2
    return batch * tokens * (3 * (4 * layer + width * 16) - first_projections)


def pinn(width: int = 32, points: int = 1024) -> int:
    """Training on the residual of u'' = sin(x), which takes third derivatives."""
    # Only the square layers count. Each has one product in u, one more in u', and two more in u''.
    return 3 * points * 3 * 4 * width**2


def resnet18_train(size: int = 96, batch: int = 16) -> int:
    """Training ResNet-18 with momentum."""
    return batch * _training(*_resnet(size, 10, [2, 2, 2, 2], bottleneck=False))


def mobilenet_train(size: int = 96, batch: int = 16) -> int:
    """Training MobileNetV2 with momentum."""
    return batch * _training(*_mobilenet(size, 10))


def resnet50_infer(size: int = 224, batch: int = 1) -> int:
    """Classifying with ResNet-50."""
    return batch * sum(_resnet(size, 1000, [3, 4, 6, 3], bottleneck=True))


def mobilenet_infer(size: int = 224, batch: int = 1) -> int:
    """Classifying with MobileNetV2."""
    return batch * sum(_mobilenet(size, 1000))


def ocr_detect(height: int = 640, width: int = 640) -> int:
    """Finding text on a page with PP-OCRv4. Its arithmetic is not counted."""
    return 0


def ocr_recognise(width: int = 320, batch: int = 6) -> int:
    """Reading lines of text with PP-OCRv4. Its arithmetic is not counted."""
    return 0


def _training(stem: int, *layers: int) -> int:
    return 2 * stem + 3 * sum(layers)


def _strided(size: int, stride: int) -> int:
    return -(-size // stride)


def _resnet(size: int, classes: int, depths: list[int], bottleneck: bool) -> Iterator[int]:
    yield _strided(size, 2) ** 2 * 49 * 3 * 64
    size, channels = _strided(size, 4), 64
    for stage, depth in enumerate(depths):
        width = 64 << stage
        outputs = 4 * width if bottleneck else width
        for block in range(depth):
            before, size = size, _strided(size, 2 if stage and not block else 1)
            if bottleneck:
                yield before**2 * channels * width + size**2 * width * (9 * width + outputs)
            else:
                yield size**2 * 9 * width * (channels + width)
            if channels != outputs:
                yield size**2 * channels * outputs
            channels = outputs
    yield channels * classes


def _mobilenet(size: int, classes: int) -> Iterator[int]:
    size, channels = _strided(size, 2), 16
    yield size**2 * 9 * 3 * 32
    yield size**2 * 32 * (9 + channels)
    for outputs, depth, stride in [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]:
        for block in range(depth):
            before, size = size, _strided(size, 1 if block else stride)
            yield 6 * channels * (before**2 * channels + size**2 * (9 + outputs))
            channels = outputs
    yield 1280 * (size**2 * channels + classes)


EAGER_ONLY = [small_ops, matmul]
MODELS = [ptb_tiny, ptb, bilstm, mlp, transformer, pinn]
MODELS += [resnet18_train, mobilenet_train, resnet50_infer, mobilenet_infer]
ALL = {function.__name__: function for function in EAGER_ONLY + MODELS}
KNOWN = ALL | {function.__name__: function for function in (ocr_detect, ocr_recognise)}


class Workload:
    """One of the above, at the sizes in `NAME[:key=int,...]`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.name, _, options = text.partition(":")
        if self.name not in KNOWN:
            raise SystemExit(f"{text}: the workloads are {', '.join(KNOWN)}")
        self.sizes = {key: each.default for key, each in inspect.signature(KNOWN[self.name]).parameters.items()}
        for key, _, value in (option.partition("=") for option in options.split(",") if option):
            if key not in self.sizes or not value.isdecimal() or not int(value):
                raise SystemExit(f"{text}: the sizes of {self.name} are {', '.join(self.sizes)}: positive integers")
            self.sizes[key] = int(value)
        self.flops = 2 * KNOWN[self.name](**self.sizes)
        self.has_graph = KNOWN[self.name] in MODELS
