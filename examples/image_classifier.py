"""Trains a small convolutional network with `paddle.Model`.

sampan run examples/image_classifier.py            # noisy digits, drawn on the spot
sampan run examples/image_classifier.py --mnist    # handwritten digits, downloaded once
"""

import argparse

import numpy as np
import paddle
from paddle import nn

# A seven-segment display: where each segment lies in a box of 18 by 10 pixels, and which ones each digit lights.
SEGMENTS = {
    "a": np.s_[:2, :],
    "b": np.s_[:10, 8:],
    "c": np.s_[8:, 8:],
    "d": np.s_[16:, :],
    "e": np.s_[8:, :2],
    "f": np.s_[:10, :2],
    "g": np.s_[8:10, :],
}
DIGITS = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]


class Digits(paddle.io.Dataset):
    """Digits at random places in noisy images of MNIST's size."""

    def __init__(self, count: int, seed: int) -> None:
        generator = np.random.default_rng(seed)
        self.labels = generator.integers(10, size=(count, 1))
        self.images = generator.normal(scale=0.3, size=(count, 1, 28, 28)).astype("float32")
        for [image], [label] in zip(self.images, self.labels, strict=True):
            top, left = generator.integers([10, 18])
            for segment in DIGITS[label]:
                image[top : top + 18, left : left + 10][SEGMENTS[segment]] += generator.uniform(0.7, 1)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        return self.images[index], self.labels[index]

    def __len__(self) -> int:
        return len(self.labels)


def stage(inputs: int, outputs: int, pool: nn.Layer) -> nn.Layer:
    """Return a convolution with its normalisation, activation and pooling."""
    return nn.Sequential(
        nn.Conv2D(inputs, outputs, 3, padding=1, bias_attr=False), nn.BatchNorm2D(outputs), nn.ReLU(), pool
    )


def main() -> None:
    """Train, and report the accuracy on images that training never saw."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--mnist", action="store_true", help="use MNIST")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--save-dir", help="a folder for checkpoints")
    options = parser.parse_args()

    paddle.seed(0)
    if options.mnist:
        transform = paddle.vision.transforms.ToTensor()
        train, test = (paddle.vision.datasets.MNIST(mode=mode, transform=transform) for mode in ("train", "test"))
    else:
        train, test = Digits(2048, seed=0), Digits(512, seed=1)

    network = nn.Sequential(
        stage(1, 16, nn.MaxPool2D(2)),
        stage(16, 32, nn.MaxPool2D(2)),
        stage(32, 64, nn.AdaptiveMaxPool2D(1)),
        nn.Flatten(),
        nn.Linear(64, 10),
    )
    batch_size = 32
    schedule = paddle.optimizer.lr.CosineAnnealingDecay(0.01, T_max=options.epochs * len(train) // batch_size)
    optimizer = paddle.optimizer.AdamW(schedule, parameters=network.parameters())

    model = paddle.Model(network)
    model.summary((1, 1, 28, 28))
    model.prepare(optimizer, nn.CrossEntropyLoss(), paddle.metric.Accuracy())
    model.fit(train, batch_size=batch_size, epochs=options.epochs, save_dir=options.save_dir, verbose=1)
    print(f"Test accuracy: {model.evaluate(test, batch_size=256, verbose=0)['acc']:.1%}")


if __name__ == "__main__":
    main()
