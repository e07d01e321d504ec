"""Teaches a small encoder-decoder Transformer to sort digits.

sampan run examples/transformer.py
"""

import argparse

import paddle
import paddle.nn.functional as F
from paddle import nn

DIGITS = 10
START = DIGITS  # The token from which the decoder begins.


class Sorter(nn.Layer):
    """Reads a row of digits, and writes them out in order, one at a time."""

    def __init__(self, length: int, width: int = 48) -> None:
        super().__init__()
        self.tokens = nn.Embedding(DIGITS + 1, width)
        self.positions = nn.Embedding(length, width)
        self.transformer = nn.Transformer(
            width, 4, num_encoder_layers=1, num_decoder_layers=2, dim_feedforward=2 * width, dropout=0.0,
            normalize_before=True,
        )  # fmt: skip
        self.head = nn.Linear(width, DIGITS)

    def forward(self, digits: paddle.Tensor, written: paddle.Tensor) -> paddle.Tensor:
        """Score the digit that comes after each token written so far."""
        length = written.shape[1]
        target = self.tokens(written) + self.positions(paddle.arange(length))
        no_peeking = self.transformer.generate_square_subsequent_mask(length)
        # The order of the input does not matter, so it needs no positions.
        return self.head(self.transformer(self.tokens(digits), target, tgt_mask=no_peeking))

    @paddle.no_grad()
    def sort(self, digits: paddle.Tensor) -> paddle.Tensor:
        """Write the likeliest digit again and again."""
        written = paddle.full_like(digits[:, :1], START)
        for _ in range(digits.shape[1]):
            written = paddle.concat([written, self(digits, written)[:, -1:].argmax(-1)], axis=1)
        return written[:, 1:]


def main() -> None:
    """Train on fresh random rows, then sort some more."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--length", type=int, default=8, help="digits in a row")
    options = parser.parse_args()

    paddle.seed(0)
    model = Sorter(options.length)
    decay = paddle.optimizer.lr.CosineAnnealingDecay(5e-3, T_max=options.steps)
    schedule = paddle.optimizer.lr.LinearWarmup(decay, warmup_steps=20, start_lr=0.0, end_lr=5e-3)
    optimizer = paddle.optimizer.AdamW(schedule, parameters=model.parameters(), grad_clip=nn.ClipGradByGlobalNorm(1.0))

    for step in range(1, options.steps + 1):
        digits = paddle.randint(0, DIGITS, [32, options.length])
        answer = digits.sort(axis=1)
        written = paddle.concat([paddle.full_like(answer[:, :1], START), answer[:, :-1]], axis=1)
        loss = F.cross_entropy(model(digits, written), answer)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        schedule.step()
        if step == 1 or step % 50 == 0:
            print(f"step {step:4}  loss {loss.item():.4f}")

    model.eval()
    digits = paddle.randint(0, DIGITS, [256, options.length])
    output = model.sort(digits)
    for row in range(3):
        print(digits[row].tolist(), "->", output[row].tolist())
    print(f"Test accuracy: {(output == digits.sort(axis=1)).all(axis=1).astype('float32').mean().item():.1%}")


if __name__ == "__main__":
    main()
