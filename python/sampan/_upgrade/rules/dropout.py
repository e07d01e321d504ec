"""Dropout. In dynamic mode it followed `train()` and `eval()`, whatever `is_test` said."""

import paddle
import paddle.nn as nn
import paddle.nn.functional as F

from .marks import report, rule


class Process:
    """Whether dropout outside any Layer is on. In 1.x, `eval()` on one Layer switched the whole process."""

    training = True


def dropout_mode(implementation):
    """Return today's name for one of the two ways to scale."""
    return "upscale_in_train" if implementation == "upscale_in_train" else "downscale_in_infer"


def is_training(is_test, layer=None):
    """Tell whether dropout is on, in the present mode."""
    if is_test is False or paddle.in_dynamic_mode():
        return True if layer is None else layer.training
    return not is_test


@rule("layers.dropout")
def dropout(
    x, dropout_prob, is_test=False, seed=None, name=None, dropout_implementation="downgrade_in_infer", *, layer=None
):
    """Zero elements at random. In dynamic mode, only while `layer` is training."""
    if seed is not None:
        report("a seed for one op is gone; it drew the same mask on every call", "call paddle.seed once instead")
    training = is_training(is_test, layer)
    return F.dropout(x, p=dropout_prob, training=training, mode=dropout_mode(dropout_implementation))


@rule("dygraph.Dropout")
def Dropout(p=0.5, seed=None, dropout_implementation="downgrade_in_infer", is_test=False):
    del is_test
    if seed is not None:
        report("a seed for one op is gone; it drew the same mask on every call", "call paddle.seed once instead")
    return nn.Dropout(p, mode=dropout_mode(dropout_implementation))
