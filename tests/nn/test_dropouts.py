import pytest

import sampan
from calls import Call, normal
from sampan import nn
from sampan.nn import functional as F

IMAGES, VOLUMES = normal(3, 4, 2, 5), normal(3, 4, 2, 2, 5)


@pytest.mark.parametrize(
    "call",
    [
        Call("nn.functional.dropout", IMAGES, 0.4, [1, 3]),
        Call("nn.functional.dropout1d", IMAGES[0], 0.3),
        Call("nn.functional.dropout1d", IMAGES[0, 0]),
        Call("nn.functional.dropout2d", IMAGES, 0.3),
        Call("nn.functional.dropout2d", IMAGES, data_format="NHWC"),
        Call("nn.functional.dropout3d", VOLUMES, 1.0),
        Call("nn.functional.dropout3d", VOLUMES, data_format="NDHWC"),
        Call("nn.functional.alpha_dropout", IMAGES, 0.3),
        Call("nn.functional.alpha_dropout", IMAGES.astype("float64"), 1),
        Call("nn.functional.feature_alpha_dropout", IMAGES, 0.6),
    ],
    ids=repr,
)
def test_a_seed_gives_paddles_masks(oracle, call):
    oracle.agrees(call.result_and_gradients)


@pytest.mark.parametrize("name", ["Dropout2D", "Dropout3D", "AlphaDropout", "FeatureAlphaDropout"])
def test_layers_drop_only_while_training(oracle, name):
    def program(paddle):
        layer, x = getattr(paddle.nn, name)(0.4), paddle.to_tensor(VOLUMES if "3" in name else IMAGES)
        dropped = layer(x)
        layer.eval()
        return dropped, layer(x)

    oracle.agrees(program)


def test_dropout1d_in_place():
    x = sampan.ones([64, 3])
    assert F.dropout1d(x, inplace=True) is x
    assert {tuple(row) for row in x.tolist()} == {(0, 0, 0), (2, 2, 2)}


def test_paddles_module_paths():
    assert F.common.dropout is F.dropout
    assert F.common.cosine_similarity is F.cosine_similarity
    assert nn.layer.common.Dropout is nn.Dropout
    assert F.loss.ctc_loss is F.ctc_loss


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (Call("nn.functional.dropout1d", IMAGES), RuntimeError, "2-D or 3-D"),
        (Call("nn.functional.dropout2d", VOLUMES), ValueError, "dropout2d: the input must be 4-D"),
        (Call("nn.functional.dropout3d", VOLUMES, data_format="NCHW"), ValueError, "data_format"),
        (Call("nn.functional.alpha_dropout", IMAGES, 1.5), ValueError, "from 0 to 1"),
        (Call("nn.functional.alpha_dropout", IMAGES, "half"), TypeError, "a number"),
        (Call("nn.functional.feature_alpha_dropout", normal(3)), ValueError, "channels"),
    ],
    ids=repr,
)
def test_bad_arguments_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call.run(sampan)
