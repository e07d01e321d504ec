import pytest

import sampan


@pytest.mark.parametrize("marks", [True, False])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("lengths", [[6, 1, 3, 6], [2, 4, 4, 3], [1, 1], [5]])
def test_against_paddle(oracle, marks, dtype, lengths):
    def program(paddle):
        potentials, transitions = paddle.randn([len(lengths), 6, 5], dtype), paddle.randn([5, 5], dtype)
        return paddle.text.ViterbiDecoder(transitions, marks)(potentials, paddle.to_tensor(lengths))

    oracle.agrees(program)


def test_no_steps():
    scores, tags = sampan.text.viterbi_decode(sampan.ones([2, 0, 3]), sampan.ones([3, 3]), sampan.to_tensor([0, 0]))
    assert (scores.tolist(), tags.shape) == ([0, 0], [2, 0])


@pytest.mark.parametrize(
    ("potentials", "tags", "lengths"),
    [([2, 3], 3, [1, 1]), ([1, 2, 3], 4, [1]), ([1, 2, 3], 3, [3]), ([1, 2, 3], 3, [-1])],
)
def test_bad_shapes_and_lengths(potentials, tags, lengths):
    with pytest.raises(ValueError, match="viterbi_decode"):
        sampan.text.viterbi_decode(sampan.ones(potentials), sampan.ones([tags, tags]), sampan.to_tensor(lengths))
