"""Losses."""

import paddle
import paddle.nn.functional as F

from .elementwise import detached
from .marks import rule

RULES = {
    "layers.square_error_cost(input, label)": "F.square_error_cost(input, label)",
    "layers.log_loss(input, label, epsilon=0.0001, name=None)": "F.log_loss(input, label, epsilon=epsilon)",
    "layers.huber_loss(input, label, delta)": "F.smooth_l1_loss(input, label, reduction='none', delta=delta)",
    "layers.rank_loss(label, left, right, name=None)": ("sigmoid_cross_entropy_with_logits(left - right, label)"),
    "layers.margin_rank_loss(label, left, right, margin=0.1, name=None)": (
        "F.margin_ranking_loss(left, right, label, margin=margin, reduction='none')"
    ),
}


@rule("layers.softmax_with_cross_entropy")
def softmax_with_cross_entropy(
    logits, label, soft_label=False, ignore_index=-100, numeric_stable_mode=True, return_softmax=False, axis=-1
):
    """Return each sample's cross entropy, from logits. Soft labels get no gradient."""
    del numeric_stable_mode  # It is always stable now.
    target = detached(label) if soft_label else label
    return F.softmax_with_cross_entropy(
        logits, target, soft_label=soft_label, ignore_index=ignore_index, return_softmax=return_softmax, axis=axis
    )


@rule("layers.cross_entropy")
def cross_entropy(input, label, soft_label=False, ignore_index=-100):
    """Return each sample's cross entropy, from probabilities. Soft labels get no gradient."""
    if soft_label:
        return F.cross_entropy(input, detached(label), soft_label=True, use_softmax=False, reduction="none")
    return F.cross_entropy(input, label, ignore_index=ignore_index, use_softmax=False, reduction="none")


@rule("layers.sigmoid_cross_entropy_with_logits")
def sigmoid_cross_entropy_with_logits(x, label, ignore_index=-100, name=None, normalize=False):
    """Return each element's binary cross entropy. `normalize` divides by the number that are not ignored."""
    if not label.stop_gradient:
        label = detached(label)
    # F.binary_cross_entropy_with_logits has a wrong gradient where a logit is 0, as in a model that starts from zeros.
    losses, counted = F.softplus(x) - x * label, (label != ignore_index).astype(x.dtype)
    if normalize:
        counted = counted / paddle.clip(counted.sum(), min=1e-5)
    return losses * counted


@rule("layers.smooth_l1")
def smooth_l1(x, y, inside_weight=None, outside_weight=None, sigma=None):
    """Return a column with each sample's total smooth L1 loss."""
    if sigma is None and (inside_weight is None or outside_weight is None):
        return F.smooth_l1_loss(x, y, reduction="none").flatten(1).sum(1, keepdim=True)
    weighted, sharpness = inside_weight is not None and outside_weight is not None, 1.0 if sigma is None else sigma**2
    error = (x - y) * detached(inside_weight) if weighted else x - y
    losses = F.smooth_l1_loss(error, paddle.zeros_like(error), reduction="none", delta=1 / sharpness) * sharpness
    return (losses * detached(outside_weight) if weighted else losses).flatten(1).sum(1, keepdim=True)


@rule("layers.mse_loss", scalar=True)
def mse_loss(input, label):
    """Return the mean squared error."""
    return F.mse_loss(input, label)


@rule("layers.kldiv_loss", scalar="reduction != 'none'")
def kldiv_loss(x, target, reduction="mean", name=None):
    """Return the KL divergence, from log-probabilities and the probabilities to match."""
    if reduction == "batchmean":
        return F.kl_div(x, target, reduction="sum") / paddle.shape(x)[0].astype(x.dtype)
    return F.kl_div(x, target, reduction=reduction)


@rule("layers.label_smooth")
def label_smooth(label, prior_dist=None, epsilon=0.1, dtype="float32", name=None):
    """Mix one-hot labels with a uniform or a given distribution."""
    del dtype  # The result had the dtype of the labels whatever it said.
    return F.label_smooth(label, prior_dist=prior_dist, epsilon=epsilon)


@rule("layers.dice_loss", scalar=True)
def dice_loss(input, label, epsilon=1e-05, name=None):
    """Return one minus the mean Dice coefficient."""
    return F.dice_loss(input, label, epsilon=epsilon)


@rule("layers.npair_loss", scalar=True)
def npair_loss(anchor, positive, labels, l2_reg=0.002):
    """Return the N-pair loss of metric learning."""
    return F.npair_loss(anchor, positive, labels, l2_reg=l2_reg)


@rule("layers.bpr_loss")
def bpr_loss(input, label, name=None):
    """Return each sample's Bayesian personalized ranking loss: the mean over the classes that are wrong."""
    right = F.one_hot(paddle.squeeze(label, -1), input.shape[-1]).astype(input.dtype)
    losses = F.softplus(input - paddle.sum(input * right, axis=-1, keepdim=True))
    return paddle.sum(losses * (1 - right), axis=-1, keepdim=True) / (input.shape[-1] - 1)


@rule("layers.sigmoid_focal_loss")
def sigmoid_focal_loss(x, label, fg_num, gamma=2.0, alpha=0.25):
    """Return each element's focal loss over `fg_num`. Classes count from 1; 0 is the background, and -1 is ignored."""
    targets = (label == paddle.arange(1, x.shape[1] + 1, dtype=label.dtype)).astype(x.dtype)
    losses = F.sigmoid_focal_loss(x, targets, alpha=alpha, gamma=gamma, reduction="none")
    return losses * (label != -1).astype(x.dtype) / paddle.clip(fg_num.astype(x.dtype), min=1.0)


@rule("layers.teacher_student_sigmoid_loss")
def teacher_student_sigmoid_loss(input, label, soft_max_up_bound=15.0, soft_max_lower_bound=-15.0):
    """Add the binary cross entropies of a click and of a teacher's score, which `label` holds together.

    Below -1 there is neither, and up to 0 a click. From 0 it is the teacher's score, plus 1 if there was a click.
    """
    label = detached(label)
    is_high, is_taught = (label >= 1).astype(input.dtype), (label >= 0).astype(input.dtype)
    clicked = (label >= -1).astype(input.dtype) - is_taught + is_high
    softplus = F.softplus(input)
    losses = softplus - input * clicked + is_taught * (softplus - input * (label - is_high))
    is_inside = (input > soft_max_lower_bound) & (input < soft_max_up_bound)
    return paddle.where(is_inside, losses, detached(losses))
