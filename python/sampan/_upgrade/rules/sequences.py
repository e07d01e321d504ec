"""Sequences. Those that are padded have translations, and LoD tensors have none."""

import paddle
import paddle.nn.functional as F

from .creation import length_of
from .marks import rule, unsupported

REPORTS = {
    "layers.sequence_pool": (
        "it needs LoD tensors, which are gone",
        "pad to [batch, time, width], mask with F.sequence_mask(lengths), and reduce along axis 1",
    ),
    "layers.sequence_first_step": (
        "it needs LoD tensors, which are gone",
        "pad to [batch, time, width], and take x[:, 0]",
    ),
    "layers.sequence_last_step": (
        "it needs LoD tensors, which are gone",
        "pad to [batch, time, width], and take position lengths - 1 with paddle.take_along_axis",
    ),
    "layers.sequence_softmax": (
        "it needs LoD tensors, which are gone",
        "pad to [batch, time], add -1e9 where F.sequence_mask(lengths) is 0, and use F.softmax",
    ),
    "layers.sequence_conv": (
        "it needs LoD tensors, which are gone",
        "pad to [batch, time, width] with zeros, and use nn.Conv1D(data_format='NLC')",
    ),
    "layers.sequence_expand layers.sequence_expand_as": (
        "it needs LoD tensors, which are gone",
        "use paddle.repeat_interleave(x, lengths, axis=0)",
    ),
    "layers.sequence_pad": (
        "it needs LoD tensors, which are gone",
        "pad the sequences in the reader, and feed their lengths too",
    ),
    "layers.sequence_unpad": (
        "it needs LoD tensors, which are gone",
        "keep the padded tensor and its lengths, or take x[F.sequence_mask(length, dtype='bool')]",
    ),
    "layers.sequence_reverse layers.sequence_slice layers.sequence_concat layers.sequence_enumerate": (
        "it needs LoD tensors, which are gone",
        "pad to [batch, time, ...], compute the positions from the lengths, and use paddle.take_along_axis",
    ),
    "layers.sequence_reshape": (
        "it needs LoD tensors, which are gone",
        "use paddle.reshape(x, [-1, new_dim]), and scale the lengths to match",
    ),
    "layers.sequence_scatter": (
        "it needs LoD tensors, which are gone",
        "pad the indices, and the updates with zeros, and use paddle.put_along_axis(reduce='add')",
    ),
    "layers.lod_reset layers.lod_append": (
        "it needs LoD tensors, which are gone",
        "keep the sequences' lengths in a tensor of their own",
    ),
    "layers.reorder_lod_tensor_by_rank": (
        "it needs LoD tensors, which are gone",
        "use paddle.gather(x, paddle.argsort(lengths, descending=True))",
    ),
    "layers.im2sequence": (
        "it needs LoD tensors, which are gone",
        "F.unfold(...).transpose([0, 2, 1]) gives the same patches, as [batch, time, width]",
    ),
    "layers.filter_by_instag": (
        "it needs LoD tensors, which are gone",
        "pad the tags, and pick the rows where paddle.isin(tags, filter_tag).any(1)",
    ),
    "layers.ctc_greedy_decoder": (
        "Paddle 3.3 has no CTC decoder",
        "take paddle.argmax of each step, and drop repeats and blanks in Python",
    ),
    "layers.edit_distance": (
        "Paddle 3.3 has no public edit distance",
        "fetch the sequences, and compare them in Python",
    ),
    "layers.chunk_eval": (
        "Paddle 3.3 has no chunk metric",
        "fetch the tags, and score them with seqeval or paddlenlp.metrics.ChunkEvaluator",
    ),
}


@rule("layers.add_position_encoding")
def add_position_encoding(input, alpha, beta, name=None):
    """Mix a batch of sequences with the sines and cosines of their positions."""
    half = input.shape[2] // 2
    periods = 10000.0 ** (paddle.arange(half, dtype="float64") / (half - 1)) if half > 1 else 10000.0
    angles = paddle.arange(length_of(input, 1)).astype("float64").unsqueeze(1) / periods
    return alpha * input + beta * paddle.concat([paddle.sin(angles), paddle.cos(angles)], 1).astype(input.dtype)


@rule("layers.warpctc")
def warpctc(input, label, blank=0, norm_by_times=False, input_length=None, label_length=None):
    """Return a column with each padded sequence's CTC loss."""
    if input_length is None or label_length is None:
        unsupported(
            "without their lengths the sequences were LoD tensors, which are gone", "pad them, and pass both lengths"
        )
    lengths = paddle.flatten(input_length), paddle.flatten(label_length)
    return F.ctc_loss(input, label, *lengths, blank=blank, reduction="none", norm_by_times=norm_by_times).unsqueeze(1)
