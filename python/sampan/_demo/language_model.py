"""Train a word-level LSTM language model (Zaremba, Sutskever and Vinyals, 2014).

This is a plain Paddle program: `sampan demo` runs it on Sampan, and `python language_model.py` on PaddlePaddle.
In a job of several processes, each takes some of a batch's sequences, and the result is that of one.
"""

import argparse
import contextlib
import dataclasses
import itertools
import math
import random
import re
import shlex
import signal
import sys
import time
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import paddle
import paddle.distributed as dist
import paddle.nn.functional as F
from numpy.typing import NDArray
from paddle import Tensor, nn
from tqdm import tqdm

END, UNKNOWN = "<eos>", "<unk>"
END_ID, UNKNOWN_ID = 0, 1
MAX_CHARACTERS = 50_000_000
WEIGHTS_FILE, PROGRESS_FILE = "model.pdparams", "progress.pdopt"

Ids = NDArray[np.int64]
State = list[tuple[Tensor, Tensor]]  # Each layer's output and memory.


class BadInput(Exception):
    """A fault in the options, the text or the checkpoint, which the user can put right."""


@dataclass(frozen=True)
class Settings:
    """The defaults are the small Penn Treebank configuration."""

    hidden: int = field(default=200, metadata={"help": "width of the embedding and of each layer"})
    layers: int = field(default=2, metadata={"help": "LSTM layers"})
    vocabulary: int = field(default=10_000, metadata={"help": f"most words to know; the others become {UNKNOWN}"})
    batch: int = field(default=20, metadata={"help": "sequences in a step"})
    window: int = field(default=20, metadata={"help": "words of each sequence in a step"})
    epochs: int = field(default=13, metadata={"help": "passes over the text"})
    steady_epochs: int = field(default=4, metadata={"help": "epochs at rate 1; each later one halves the rate"})
    seed: int = field(default=0, metadata={"help": "seed of the weights and of the sample"})


QUICK = Settings(hidden=128, layers=1, vocabulary=1500, window=10, epochs=8, steady_epochs=5)


# The model


class Cell(nn.Layer):
    """One step of an LSTM."""

    def __init__(self, width: int, attr: paddle.ParamAttr) -> None:
        super().__init__()
        self.gates = nn.Linear(2 * width, 4 * width, attr, attr)

    def forward(self, x: Tensor, output: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        write, new, keep, read = paddle.split(self.gates(paddle.concat([x, output], axis=1)), 4, axis=1)
        memory = F.sigmoid(keep) * memory + F.sigmoid(write) * paddle.tanh(new)
        return F.sigmoid(read) * paddle.tanh(memory), memory


class LanguageModel(nn.Layer):
    """Scores every word of the vocabulary as the next one."""

    def __init__(self, words: int, width: int, layers: int) -> None:
        super().__init__()
        attr = paddle.ParamAttr(initializer=nn.initializer.Uniform(-0.1, 0.1))
        self.width = width
        self.embedding = nn.Embedding(words, width, weight_attr=attr)
        self.cells = nn.LayerList([Cell(width, attr) for _ in range(layers)])
        self.decoder = nn.Linear(width, words, attr, attr)

    def blank_state(self, batch: int) -> State:
        zeros = paddle.zeros([batch, self.width])
        return [(zeros, zeros)] * len(self.cells)

    def forward(self, ids: Tensor, state: State) -> tuple[Tensor, State]:
        """Map ids [time, batch] to scores [time * batch, words], and to the state after them, cut from the graph."""
        sequence, final = paddle.unbind(self.embedding(ids)), []
        for layer, cell in enumerate(self.cells):
            output, memory = state[layer]
            for position, x in enumerate(sequence):
                output, memory = cell(x, output, memory)
                sequence[position] = output
            final.append((output.detach(), memory.detach()))
        return self.decoder(paddle.concat(sequence)), final

    def loss(self, window: Tensor, state: State) -> tuple[Tensor, State]:
        """Return the mean loss of guessing each word of a window from those before it."""
        scores, state = self(window[:-1], state)
        return F.cross_entropy(scores, window[1:].flatten()), state

    @paddle.jit.to_static(full_graph=True)
    def write_line(self, state: State, longest: int = 40, temperature: float = 0.6) -> tuple[Tensor, State]:
        """Draw words [length, 1] until one ends the line. The graph holds the whole loop, and decides when to stop."""
        line = word = paddle.full([1, 1], END_ID, "int64")
        ended = paddle.to_tensor(False)
        while not ended:
            scores, state = self(word, state)
            scores[:, UNKNOWN_ID] = -math.inf
            word = paddle.multinomial(F.softmax(scores / temperature))
            line = paddle.concat([line, word])
            ended = word[0, 0] == END_ID or paddle.shape(line)[0] > longest
        return line, state


class Objective(nn.Layer):
    """A model whose forward pass is its loss, since that pass is what `DataParallel` follows."""

    def __init__(self, model: LanguageModel, loss: Callable[..., tuple[Tensor, State]]) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, window: Tensor, state: State) -> tuple[Tensor, State]:
        return self.loss(window, state)


# The text


def read(path: Path) -> str:
    not_text = BadInput(f"{path} is not UTF-8 text: save it as UTF-8")
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise not_text from None
    if "\0" in text:
        raise not_text
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"{path} is too long: the limit is {MAX_CHARACTERS:,} characters")
    if not text.strip():
        raise BadInput(f"{path} is empty")
    return unicodedata.normalize("NFC", text)


def python_manual() -> str:
    """Return the prose of Python's built-in help, a sentence a line, shuffled, with no sentence twice."""
    from pydoc_data.topics import topics

    paragraphs = [" ".join(text.split()) for text in "\n\n".join(topics.values()).split("\n\n")]
    prose = [re.sub(r'["*]', "", text) for text in paragraphs if re.fullmatch(r"[A-Z][^=|]*\.", text)]
    pieces = {piece for text in prose for piece in re.split(r"(?<=\.) (?=[A-Z])", text)}
    sentences = sorted(piece for piece in pieces if not re.search(r"[\[\]{}<>'\u201c]", piece))
    random.Random(0).shuffle(sentences)
    return "\n".join(sentences)


def split_words(text: str, pattern: str) -> list[str]:
    lines = (re.findall(pattern, line) for line in text.split("\n"))
    return [sys.intern(word) for line in lines if line for word in (*line, END)]


@dataclass
class Corpus:
    """A vocabulary, and the parts of a text as indices into it: "train", "valid" and perhaps "test"."""

    words: list[str]
    parts: dict[str, Ids]

    @classmethod
    def load(cls, data: Path | None, settings: Settings) -> "Corpus":
        if data and data.is_dir():
            parts = {name: split_words(read(data / f"ptb.{name}.txt"), r"\S+") for name in ("train", "valid", "test")}
        else:
            # Each mark of punctuation counts as a word, and so does each Chinese character.
            letters = r"[^\W\u4e00-\u9fff]+"
            pattern = rf"{UNKNOWN}|{letters}(?:['\u2019.-]{letters})*(?:\(\))?|\S"
            text = split_words((read(data) if data else python_manual()).lower(), pattern)
            cut = len(text) - max(len(text) // 10, 2)
            parts = {"train": text[:cut], "valid": text[cut:]}

        if len(parts["train"]) < (needed := settings.batch * (settings.window + 1)):
            raise BadInput(
                f"{data or 'the text'} is too short: it has {len(parts['train'])} words to train on, and one step "
                f"takes {needed}; give more text, or a smaller --batch or --window"
            )
        common = (word for word, _ in Counter(parts["train"]).most_common() if word not in (END, UNKNOWN))
        words = [END, UNKNOWN, *common][: settings.vocabulary]
        index = {word: position for position, word in enumerate(words)}
        ids = {name: [index.get(word, index[UNKNOWN]) for word in part] for name, part in parts.items()}
        return cls(words, {name: np.array(part, np.int64) for name, part in ids.items()})


def windows(ids: Ids, batch: int, length: int) -> list[Ids]:
    """Cut the text into `batch` columns, and those into windows of `length` words and the word that follows them."""
    columns = ids[: len(ids) // batch * batch].reshape(batch, -1).T.copy()
    return [columns[start : start + length + 1] for start in range(0, len(columns) - 1, length)]


# Training


@contextlib.contextmanager
def uninterrupted() -> Iterator[list[bool]]:
    """Hold Ctrl-C back until the block is over. The list gets an item when it is pressed."""
    pressed: list[bool] = []
    previous = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, previous)
    if pressed:
        signal.raise_signal(signal.SIGINT)


def from_all(own: Any) -> list[Any]:
    """Return every process's value."""
    if dist.get_world_size() == 1:
        return [own]
    every: list[Any] = []
    dist.all_gather_object(every, own)
    return every


class Trainer:
    """A model, and how far it has come through its text."""

    def __init__(self, data: Path | None, settings: Settings) -> None:
        self.data, self.settings = data, settings
        rank, ranks = dist.get_rank(), dist.get_world_size()
        if ranks > settings.batch:
            raise BadInput(f"{ranks} processes need a --batch of at least {ranks}, not {settings.batch}")
        self.columns = slice(settings.batch * rank // ranks, settings.batch * (rank + 1) // ranks)
        self.sequences = self.columns.stop - self.columns.start
        self.corpus = Corpus.load(data, settings)
        self.batches = windows(self.corpus.parts["train"], settings.batch, settings.window)
        if len(self.batches[-1]) <= settings.window:
            self.batches.pop()

        paddle.seed(settings.seed)
        self.model = LanguageModel(len(self.corpus.words), settings.hidden, settings.layers)
        self.optimizer = paddle.optimizer.SGD(1.0, self.model.parameters(), grad_clip=nn.ClipGradByGlobalNorm(5.0))
        # Only training repeats one length of window often enough for a graph to pay.
        self.converted_loss = paddle.jit.to_static(self.model.loss, full_graph=True)
        objective = Objective(self.model, self.converted_loss)
        self.objective = paddle.DataParallel(objective) if ranks > 1 else objective
        self.state = self.model.blank_state(self.sequences)
        self.losses: list[float] = []  # Of every step so far, as a mean over its words.

    def step(self) -> None:
        epoch, position = divmod(len(self.losses), len(self.batches))
        if position == 0:
            self.state = self.model.blank_state(self.sequences)
        loss, self.state = self.objective(paddle.to_tensor(self.batches[position][:, self.columns]), self.state)
        share = self.sequences / self.settings.batch
        # The mean over the batch of the sum over time, once the processes' gradients are averaged.
        (loss * (self.settings.window * share * dist.get_world_size())).backward()
        self.optimizer.set_lr(0.5 ** max(epoch + 1 - self.settings.steady_epochs, 0))
        self.optimizer.step()
        self.optimizer.clear_grad(set_to_zero=False)
        self.losses.append(sum(from_all(float(loss) * share)))

    def train(self, max_steps: int, folder: Path) -> float:
        """Go on to the last epoch or to `max_steps`, saving after each epoch. Return the words a second."""
        per_epoch, first, seconds = len(self.batches), len(self.losses), 0.0
        last = max(first, min(max_steps, self.settings.epochs * per_epoch))
        quiet = dist.get_rank() > 0
        bar = tqdm(
            range(first, last), None, last, leave=False, mininterval=0.25, disable=quiet, unit="step", initial=first
        )
        with uninterrupted() as pressed, bar:
            for step in bar:
                if any(from_all(bool(pressed))):  # All processes stop after the same step.
                    raise KeyboardInterrupt
                start = time.perf_counter()
                self.step()
                seconds += time.perf_counter() - start
                bar.set_postfix_str(f"loss {self.losses[-1]:.2f}", refresh=False)
                if (step + 1) % per_epoch == 0:
                    self.save(folder)
                if (step + 1) % per_epoch == 0 and not quiet:
                    bar.write(
                        f"epoch {(step + 1) // per_epoch:2}/{self.settings.epochs}  "
                        f"train perplexity {np.exp(np.mean(self.losses[-per_epoch:])):7.2f}  "
                        f"valid perplexity {self.perplexity('valid'):7.2f}"
                    )
                    sys.stdout.flush()
        return (last - first) * self.settings.batch * self.settings.window / seconds if seconds else 0.0

    @paddle.no_grad()
    def perplexity(self, part: str) -> float:
        ids = self.corpus.parts[part]
        # Each column starts with no context, so published test figures read the text as one.
        batch = 1 if part == "test" else min(self.settings.batch, math.ceil(len(ids) / 100))
        state, total, count = self.model.blank_state(batch), 0.0, 0
        for window in windows(ids, batch, max(400 // batch, 1)):
            loss, state = self.model.loss(paddle.to_tensor(window), state)
            total += float(loss) * window[1:].size
            count += window[1:].size
        return float(np.exp(total / count))

    @paddle.no_grad()
    def sample(self, lines: int = 4) -> Iterator[str]:
        paddle.seed(self.settings.seed)
        state = self.model.blank_state(1)
        for _ in range(lines):
            line, state = self.model.write_line(state)
            words = [self.corpus.words[word] for word in line.flatten().tolist() if word != END_ID]
            yield re.sub(r" (?=[.,;:!?)])|(?<=\() ", "", " ".join(words))

    def checksum(self) -> int:
        return zlib.crc32(self.corpus.parts["train"].tobytes())

    def save(self, folder: Path) -> None:
        """Write the checkpoint. Plain SGD has no state to save, and its rate follows from the step."""
        states = from_all(np.array([[output.numpy(), memory.numpy()] for output, memory in self.state]))
        if dist.get_rank() > 0:
            return
        progress: dict[str, Any] = {
            "data": str(self.data.absolute()) if self.data else "",
            "settings": dataclasses.asdict(self.settings),
            "words": self.corpus.words,
            "checksum": self.checksum(),
            "state": np.concatenate(states, axis=2),
            "losses": np.array(self.losses),
        }
        with uninterrupted():
            # Both are written before either is replaced, so that a full disk leaves the last pair whole.
            paddle.save(self.model.state_dict(), str(folder / f"{WEIGHTS_FILE}.new"))
            paddle.save(progress, str(folder / f"{PROGRESS_FILE}.new"))
            for name in (WEIGHTS_FILE, PROGRESS_FILE):
                (folder / f"{name}.new").replace(folder / name)

    @classmethod
    def resume(cls, folder: Path, data: Path | None, chosen: dict[str, int]) -> "Trainer":
        try:
            weights = paddle.load(str(folder / WEIGHTS_FILE))
            progress = paddle.load(str(folder / PROGRESS_FILE), return_numpy=True)
            shapes = {name: weight.shape for name, weight in weights.items()}
            settings, text = Settings(**progress["settings"]), (progress["words"], progress["checksum"])
            data = data or (Path(progress["data"]) if progress["data"] else None)
            state = [(paddle.to_tensor(output), paddle.to_tensor(memory)) for output, memory in progress["state"]]
            losses = progress["losses"].tolist()
        except Exception as error:  # A damaged pickle can raise anything.
            raise BadInput(f"{folder} holds no checkpoint of this program ({type(error).__name__}: {error})") from None

        for name, value in chosen.items():
            if name != "epochs" and value != (saved := getattr(settings, name)):
                raise BadInput(f"{folder} was trained with {flag(name)} {saved}, and cannot go on with {value}")
        trainer = cls(data, dataclasses.replace(settings, **chosen))
        if text != (trainer.corpus.words, trainer.checksum()):
            raise BadInput(f"{folder} was trained on another text than {data or 'the manual of this Python'}")
        if shapes != {name: weight.shape for name, weight in trainer.model.state_dict().items()}:
            raise BadInput(f"{folder / WEIGHTS_FILE} holds the weights of another model")
        trainer.model.set_state_dict(weights)
        trainer.state = [(output[trainer.columns], memory[trainer.columns]) for output, memory in state]
        trainer.losses = losses
        return trainer


# The command line


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_options() -> Any:
    parser = argparse.ArgumentParser(
        prog="sampan demo",
        description="Train a word-level LSTM language model. Ctrl-C saves a checkpoint and stops.",
    )
    parser.add_argument(
        "--data",
        type=Path,
        metavar="PATH",
        help="a UTF-8 text file, whose last tenth is held out, or a folder with ptb.train.txt, ptb.valid.txt and "
        "ptb.test.txt (default: Python's built-in manual)",
    )
    parser.add_argument(
        "--save", type=Path, metavar="FOLDER", help="a new folder for the checkpoint (default: sampan-demo-N)"
    )
    parser.add_argument(
        "--resume", type=Path, metavar="FOLDER", help="go on from this checkpoint; without --save, update it"
    )
    parser.add_argument("--steps", type=int, default=sys.maxsize, metavar="N", help="stop after step N of the run")
    parser.add_argument("--eager", action="store_true", help="run op by op, without paddle.jit.to_static")
    for setting in dataclasses.fields(Settings):
        defaults = f"default: {getattr(QUICK, setting.name)}; for a PTB folder: {setting.default}"
        parser.add_argument(flag(setting.name), type=int, metavar="N", help=f"{setting.metadata['help']} ({defaults})")

    options = parser.parse_args()
    for name, value in vars(options).items():
        least = {"steps": 0, "steady_epochs": 0, "seed": 0, "vocabulary": 3}.get(name, 1)
        most = {"hidden": 4096, "layers": 32}.get(name, sys.maxsize)
        if type(value) is int and not least <= value <= most:
            parser.error(f"{flag(name)} must be from {least} to {most}, not {value}")
    return options


def checkpoint_folder(save: Path | None, resume: Path | None) -> Path:
    if resume and (save is None or save.resolve() == resume.resolve()):
        return resume
    numbered = (Path(f"sampan-demo-{number}") for number in itertools.count(1))
    folder = save or next(path for path in numbered if not path.exists())
    if any((folder / name).exists() for name in (WEIGHTS_FILE, PROGRESS_FILE)):
        raise BadInput(f"{folder} already holds a checkpoint: go on from it with --resume, or --save elsewhere")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def run(options: Any) -> None:
    paddle.jit.enable_to_static(not options.eager)
    is_first, ranks = dist.get_rank() == 0, dist.get_world_size()
    if ranks > 1:
        dist.init_parallel_env()
    chosen = {name: value for name in dataclasses.asdict(QUICK) if (value := getattr(options, name)) is not None}
    if options.resume:
        trainer = Trainer.resume(options.resume, options.data, chosen)
    else:
        defaults = Settings() if options.data and options.data.is_dir() else QUICK
        trainer = Trainer(options.data, dataclasses.replace(defaults, **chosen))
    corpus = trainer.corpus
    folder = from_all(checkpoint_folder(options.save, options.resume) if is_first else None)[0]
    say = print if is_first else lambda *_, **__: None
    say(
        f"Training a {trainer.settings.layers}-layer LSTM of width {trainer.settings.hidden} on {paddle.__name__}: "
        f"{len(corpus.parts['train']):,} words of {trainer.data or 'the Python manual'}, "
        f"vocabulary {len(corpus.words):,}, {'in eager mode' if options.eager else 'through to_static'}"
        + (f", in {ranks} processes" if ranks > 1 else ""),
        flush=True,
    )

    try:
        speed = trainer.train(options.steps, folder)
    except KeyboardInterrupt:
        trainer.save(folder)
        say(f"Stopped after step {len(trainer.losses)}. To go on: --resume {shlex.quote(str(folder))}", flush=True)
        from_all(None)  # The first process to leave ends the job, so all wait for the checkpoint.
        raise
    trainer.save(folder)
    if not is_first:
        return
    print(f"\nCheckpoint: {folder} (step {len(trainer.losses)}; --resume goes on from it)")
    if speed:
        print(f"Speed: {speed:,.0f} words a second")
    held_out = "test" if "test" in corpus.parts else "valid"
    print(f"Held-out ({held_out}) perplexity: {trainer.perplexity(held_out):.2f}")
    print("Sample:", *trainer.sample(), sep="\n  ")


def main() -> None:
    try:
        run(parse_options())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except (BadInput, OSError, MemoryError) as error:
        sys.exit(f"sampan demo: {str(error) or 'out of memory'}")


if __name__ == "__main__":
    main()
