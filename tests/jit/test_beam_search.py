"""A beam search that stops once every beam has ended is one graph, however many steps that takes."""

import numpy as np
import pytest

import sampan as paddle
import sampan.nn.functional as F
from sampan import nn
from sampan.static import InputSpec

pytestmark = pytest.mark.filterwarnings("error")

WORDS, WIDTH, BEAMS, LONGEST, END = 7, 8, 3, 9, 0


class Decoder(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embedding, self.cell = nn.Embedding(WORDS, WIDTH), nn.GRUCell(WIDTH, WIDTH)
        self.scorer = nn.Linear(WIDTH, WORDS)

    def forward(self, context, patience):
        """Return each beam's words and score, and each step's best score. Ending gets likely after `patience` steps."""
        batch = context.shape[0]
        state = context.unsqueeze(1).tile([1, BEAMS, 1]).reshape([-1, WIDTH])
        words = paddle.ones([batch, BEAMS, 1], "int64")
        scores = paddle.to_tensor([[0.0] + [-1e9] * (BEAMS - 1)]).expand([batch, BEAMS])
        finished = paddle.zeros([batch, BEAMS], "bool")
        is_end = F.one_hot(paddle.to_tensor(END), WORDS)
        step, history = paddle.zeros([], "int64"), []
        while step < LONGEST:
            output, state = self.cell(self.embedding(words[:, :, -1].flatten()), state)
            logits = self.scorer(output) + is_end * 4 * (step - patience).astype("float32")
            odds = F.log_softmax(logits).reshape([batch, BEAMS, WORDS])
            odds = paddle.where(finished.unsqueeze(-1), (is_end - 1) * 1e9, odds)
            scores, best = paddle.topk((scores.unsqueeze(-1) + odds).flatten(1), BEAMS)
            parents, chosen = best // WORDS, best % WORDS
            state = paddle.gather(state, (parents + paddle.arange(batch).unsqueeze(1) * BEAMS).flatten())
            words = paddle.concat([paddle.take_along_axis(words, parents.unsqueeze(-1), 1), chosen.unsqueeze(-1)], -1)
            finished = paddle.take_along_axis(finished, parents, 1) | (chosen == END)
            history.append(scores[:, 0])
            if finished.all():
                break
            step += 1
        return words[:, :, 1:], scores, paddle.stack(history, 1)


def search(decoder, batch, patience):
    paddle.seed(patience)
    context = paddle.randn([batch, WIDTH])
    context.stop_gradient = False
    words, scores, history = decoder(context, paddle.to_tensor(patience))
    gradients = paddle.grad(scores.sum() + history.mean(), [context, *decoder.parameters()])
    return [x.numpy() for x in (words, scores, history, *gradients)]


@pytest.mark.parametrize("full_graph", [True, False])
@pytest.mark.parametrize("batches", [[2, 2, 2, 2], [1, 4, 2, 3]], ids=["fixed", "varying"])
def test_beam_search(full_graph, batches):
    paddle.seed(0)
    decoder, cases = Decoder(), list(zip(batches, [0, 3, 5, 50], strict=True))
    expected = [search(decoder, *case) for case in cases]
    lengths = [words.shape[-1] for words, *_ in expected]
    assert len(set(lengths)) == len(cases) and lengths[-1] == LONGEST

    specs = [InputSpec([None, WIDTH]), InputSpec([], "int64")] if len(set(batches)) > 1 else None
    paddle.jit.to_static(decoder, specs, full_graph=full_graph)
    for case, results in zip(cases, expected, strict=True):
        for got, result in zip(search(decoder, *case), results, strict=True):
            np.testing.assert_allclose(got, result, rtol=1e-5, atol=1e-6, strict=True)
    assert decoder.forward._cache.traces == 1
