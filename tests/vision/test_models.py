import hashlib
import importlib
import pickle

import numpy as np
import pytest

import sampan
from sampan.utils import download
from sampan.vision import models
from sampan.vision.models._utils import IntermediateLayerGetter

FUNCTIONS = [name for name in models.__all__ if name.islower()]
HEADLESS = {"num_classes": 0, "with_pool": False}

# A network, its arguments, and the side of the image.
CASES = [
    ("LeNet", {}, 28),
    ("LeNet", {"num_classes": 0}, 28),
    ("alexnet", {"num_classes": 0}, 67),
    ("vgg11", {"batch_norm": True, "num_classes": 0}, 32),
    ("resnet18", {"num_classes": 5}, 33),
    ("resnext50_32x4d", HEADLESS, 33),
    ("mobilenet_v1", {"scale": 0.3, "num_classes": 5}, 33),
    ("mobilenet_v2", {"scale": 0.35, "num_classes": 5}, 33),
    ("mobilenet_v3_small", {"scale": 0.75, "num_classes": 5}, 33),
    ("mobilenet_v3_large", {"scale": 0.35, **HEADLESS}, 33),
    ("densenet121", {"bn_size": 1, "dropout": 0.1, "num_classes": 5}, 32),
    ("googlenet", {"num_classes": 5}, 200),
    ("inception_v3", {"num_classes": 5}, 75),
    ("shufflenet_v2_x0_25", {"num_classes": 5}, 33),
    ("shufflenet_v2_swish", HEADLESS, 33),
    ("squeezenet1_0", {"num_classes": 5}, 48),
    ("squeezenet1_1", {"num_classes": 0}, 48),
    ("squeezenet1_1", {"num_classes": 5, "with_pool": False}, 48),
]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_layers_and_keys(oracle, name):
    def program(paddle):
        with paddle.LazyGuard():
            network = getattr(paddle.vision.models, name)()
        return str(network), [(key, list(value.shape)) for key, value in network.state_dict().items()]

    oracle.agrees(program)


@pytest.mark.parametrize(("name", "options", "side"), CASES)
def test_initial_weights_and_outputs(oracle, name, options, side):
    def program(paddle):
        network = getattr(paddle.vision.models, name)(**options)
        starts = [value.numpy().ravel()[-3:] for value in network.parameters()]
        x = paddle.randn([1, 1 if name == "LeNet" else 3, side, side])
        network.eval()
        outputs = network(x)
        # An untrained network's outputs can be of any size.
        return starts, [y / y.abs().max() for y in (outputs if isinstance(outputs, tuple) else [outputs])]

    oracle.agrees(program, atol=2e-5)


def test_alexnet_classifies(oracle):
    def program(paddle):
        network = paddle.vision.models.AlexNet(3)
        network.eval()
        return network(paddle.randn([1, 3, 224, 224]))

    oracle.agrees(program)


BLOCKS = [
    ("alexnet", "ConvPoolLayer", (4, 6, 3, 1, 1, 0.2, 2)),
    ("densenet", "ConvBNLayer", (4, 6, 3, 2, 1, 2, None)),
    ("densenet", "BNACConvLayer", (4, 6, 3)),
    ("densenet", "DenseBlock", (4, 2, 3, 5, 0)),
    ("densenet", "TransitionLayer", (4, 3)),
    ("googlenet", "ConvLayer", (4, 6, 4, 2, 2)),
    ("googlenet", "Inception", (4, 4, 2, 3, 4, 5, 6, 7)),
    ("squeezenet", "MakeFire", (4, 2, 3, 5)),
]


@pytest.mark.parametrize(("module", "name", "arguments"), BLOCKS)
def test_inner_blocks(oracle, module, name, arguments):
    def program(paddle):
        kind = getattr(importlib.import_module(f"{paddle.__name__}.vision.models.{module}"), name)
        layer = kind(*arguments)
        return str(layer), layer(paddle.randn([2, 4, 8, 8]))

    oracle.agrees(program, atol=1e-5)


def test_mobilenet_v3_of_other_blocks(oracle):
    def program(paddle):
        v3 = importlib.import_module(f"{paddle.__name__}.vision.models.mobilenetv3")
        rows = (16, 3, 32, 24, True, "relu", 2), (24, 5, 24, 24, False, None, 1)
        network = v3.MobileNetV3([v3.InvertedResidualConfig(*row, 0.75) for row in rows], 10, num_classes=0)
        return str(network), network(paddle.randn([2, 3, 16, 16]))

    oracle.agrees(program, atol=1e-5)


def test_intermediate_outputs(oracle):
    def program(paddle):
        getter = importlib.import_module(f"{paddle.__name__}.vision.models._utils").IntermediateLayerGetter
        network = paddle.vision.models.LeNet()
        x = paddle.randn([1, 1, 28, 28])
        return [getter(network, names)(x) for names in ({"features": "a"}, {"features": "a", "fc": "b"})]

    oracle.agrees(program, atol=1e-5)
    with pytest.raises(ValueError, match="head"):
        IntermediateLayerGetter(models.LeNet(), {"head": "a"})


def test_addresses_and_checksums(oracle):
    def program(paddle):
        import sys

        makers = [getattr(paddle.vision.models, name) for name in FUNCTIONS]
        return {key: row for make in makers for key, row in sys.modules[make.__module__].model_urls.items()}

    oracle.agrees(program)


def test_pretrained_weights_are_fetched_once(web, tmp_path, monkeypatch):
    trained = models.squeezenet1_1(num_classes=2).state_dict()
    sampan.save(trained, str(path := web.folder / "weights.pdparams"))
    monkeypatch.setattr(download, "WEIGHTS_HOME", str(tmp_path / "cache"))
    row = web.url + path.name, hashlib.md5(path.read_bytes()).hexdigest()
    monkeypatch.setitem(models.squeezenet.model_urls, "squeezenet1_1", row)
    for _ in range(2):
        for key, value in models.squeezenet1_1(pretrained=True, num_classes=2).state_dict().items():
            np.testing.assert_array_equal(value, trained[key])
        path.unlink(missing_ok=True)


@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (lambda: models.mobilenet_v2(True, 0.25), AssertionError, "mobilenetv2_0.25"),
        (lambda: models.vgg16(True, batch_norm=True, num_classes=0), AssertionError, "vgg16_bn"),
        (lambda: models.ResNet(models.resnet.BasicBlock, 20), KeyError, "depth"),
        (lambda: models.DenseNet(100), AssertionError, "layers"),
        (lambda: models.SqueezeNet("2"), AssertionError, "version"),
        (lambda: models.ShuffleNetV2(0.7), NotImplementedError, "scale"),
        (lambda: models.ShuffleNetV2(act="tanh"), RuntimeError, "act"),
    ],
)
def test_unknown_configurations(make, kind, message):
    with pytest.raises(kind, match=message):
        make()


def test_functions_can_be_pickled():
    for name in FUNCTIONS:
        assert pickle.loads(pickle.dumps(getattr(models, name))).__name__ == name
