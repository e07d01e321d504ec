import pickle
import random
import sys

import numpy as np
import pytest
from PIL import Image

import sampan
from archives import plain
from sampan.vision import transforms as T
from sampan.vision.transforms import functional as F

PIXELS = np.random.RandomState(0).randint(0, 256, (13, 18, 3)).astype("uint8")
CORNERS = "[[0, 0], [17, 0], [17, 12], [0, 12]], [[1, 2], [15, 0], [17, 9], [3, 12]]"

# What every kind of image can do, gray or not.
GEOMETRY = f"""
F.to_tensor(x)
T.ToTensor("HWC")(x)
F.resize(x, 7)
F.resize(x, 13)
T.Resize((20, 9), "nearest")(x)
F.resize(x, [5, 30], "bicubic")
F.pad(x, 2)
T.Pad((1, 2, 3, 4), 5)(x)
F.pad(x, [1, 2], padding_mode="edge")
F.pad(x, (3, 2), padding_mode="reflect")
F.crop(x, 2, 3, 5, 6)
F.crop(x, 10, 12, 5, 9)
T.CenterCrop(6)(x)
F.center_crop(x, (4, 7))
F.hflip(x)
F.vflip(x)
F.rotate(x, 31)
F.rotate(x, -50, "bilinear", fill=9)
F.rotate(x, 31, expand=True)
F.rotate(x, 31, center=(4, 9))
F.rotate(x, 31, "bilinear", True, (4, 9))
F.affine(x, 31, [1, 2], 1.2, [10, 5], "bilinear", fill)
F.affine(x, -20, (0, -3), 0.7, 10)
F.perspective(x, {CORNERS}, "bilinear", fill)
F.adjust_brightness(x, 1.3)
F.adjust_contrast(x, 0.6)
T.Transpose()(x)
T.RandomHorizontalFlip()(x)
T.RandomVerticalFlip(0.7)(x)
T.RandomCrop(8, padding=2)(x)
T.RandomCrop((13, 18))(x), random.random()
T.RandomCrop((15, 20), pad_if_needed=True, padding_mode="edge")(x)
T.RandomResizedCrop(8)(x)
T.RandomResizedCrop((5, 7), (2, 3), (0.5, 1))(x)
T.RandomResizedCrop(5, (2, 3), (2, 3))(x)
T.RandomRotation(40, "bilinear")(x)
T.RandomAffine(20, (0.2, 0.3), (0.8, 1.2), (1, 9, 3, 8), "bilinear")(x)
T.RandomAffine((5, 20), shear=5, interpolation="bilinear")(x)
T.RandomPerspective(0.9, 0.6, "bilinear")(x)
T.Compose([T.Resize(9), T.RandomCrop(7, keys=("image", "image"))])((x, x, 3))
"""
COLOUR = """
F.adjust_saturation(x, 1.4)
F.adjust_hue(x, 0.2)
F.adjust_hue(x, -0.4)
F.to_grayscale(x)
T.Grayscale(3)(x)
T.BrightnessTransform((0.5, 0.7))(x)
T.ContrastTransform(0)(x), random.random()
T.ColorJitter(0.4, 0.3, 0.2, 0.1)(x)
T.ColorJitter(hue=(0.1, 0.3), contrast=None)(x)
T.RandomErasing(0.9)(x)
T.RandomErasing(1, value=(1, 2, 3))(x)
T.RandomErasing(1, value="random")(x)
T.RandomErasing(1, (0.9, 1), (9, 10))(x)
T.Compose([T.ToTensor(), T.Normalize([0.1, 0.2, 0.3], 0.5)])(x)
"""
NOT_TENSORS = """
F.pad(x, 2, (1, 2, 3))
F.pad(x, (3, 2), padding_mode="symmetric")
F.resize(x, 7, "lanczos")
F.rotate(x, 90, expand=True)
F.rotate(x, 20, "bicubic", fill=[1, 2, 3])
F.normalize(x, [1, 2, 3], [4, 5, 6], "HWC", True)
T.Compose([T.Transpose(), T.Normalize(127.5, 127.5)])(x)
F.erase(x, 1, 2, 3, 4, np.array([7, 8, 9]))
"""
CENTRED = "F.affine(x, 31, [1, 2], 1.2, [10, 5], 'bilinear', center=(4, 9))"
KINDS = {
    "pil": GEOMETRY + COLOUR + NOT_TENSORS + CENTRED + "\nF.center_crop(x, 20)",
    "array": GEOMETRY + COLOUR + NOT_TENSORS,
    "tensor": GEOMETRY + COLOUR,
    # Paddle cannot turn the first, or crop the second.
    "gray pil": "\n".join(call for call in GEOMETRY.split("\n") if "rotat" not in call.lower()),
    "gray array": "\n".join(call for call in GEOMETRY.split("\n") if "crop" not in call.lower()),
}


def image(paddle, kind):
    pixels = PIXELS[..., 0].copy() if kind.startswith("gray") else PIXELS
    if kind == "tensor":
        return paddle.to_tensor(pixels.transpose(2, 0, 1).astype("float32") / 255)
    return Image.fromarray(pixels) if kind.endswith("pil") else pixels


@pytest.mark.parametrize(
    ("kind", "call"), [(kind, call) for kind, calls in KINDS.items() for call in calls.split("\n") if call]
)
def test_against_paddle(oracle, kind, call):
    def program(paddle):
        random.seed(1)
        np.random.seed(1)
        transforms = paddle.vision.transforms
        names = {"T": transforms, "F": transforms.functional, "x": image(paddle, kind), "np": np, "random": random}
        names["fill"] = 0 if kind.endswith("pil") else 7  # Paddle does not pass it on to Pillow.
        return plain([eval(call, names) for _ in range(4 if "Random" in call or "Jitter" in call else 1)])

    oracle.agrees(program, atol=2e-5)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.pad(x, (3, 2, 20, 1), padding_mode="symmetric"),
        lambda x: F.pad(x, 2, (1, 2, 3)),
        lambda x: F.center_crop(x, (20, 7)),
        lambda x: F.affine(x, 0, (3, -2), 1, 0, fill=7),
        lambda x: F.affine(x, 0, (3, -2), 1, 0, fill=[1.0, 2.0, 3.0]),
    ],
)
def test_the_kinds_agree_where_paddle_fails(call):
    expected = np.array(call(Image.fromarray(PIXELS)))
    tensor = sampan.to_tensor(PIXELS.transpose(2, 0, 1))
    np.testing.assert_array_equal(call(tensor).numpy().transpose(1, 2, 0), expected, strict=True)
    np.testing.assert_array_equal(call(tensor.unsqueeze(0))[0], call(tensor))
    np.testing.assert_array_equal(call(PIXELS), expected, strict=True)


@pytest.mark.parametrize("call", [T.CenterCrop(5), T.RandomRotation((30, 30), fill=(9,)), F.hflip, T.Resize(5)])
def test_one_channel_is_like_any_of_three(call):
    expected = call(PIXELS)[..., :1]
    np.testing.assert_array_equal(call(PIXELS[..., :1]), expected, strict=True)
    np.testing.assert_array_equal(call(PIXELS[..., 0]), expected[..., 0], strict=True)


def test_a_gray_picture_turns():
    turned = F.rotate(Image.fromarray(PIXELS[..., 0]), 30, fill=9)
    np.testing.assert_array_equal(turned, F.rotate(Image.fromarray(PIXELS), 30, fill=9).getchannel(0))


def test_affine_turns_about_a_given_centre():
    turned = F.affine(sampan.to_tensor(PIXELS.transpose(2, 0, 1)), 90, (0, 0), 1, 0, center=(4, 9))
    expected = F.affine(Image.fromarray(PIXELS), 90, (0, 0), 1, 0, center=(4, 9))
    np.testing.assert_array_equal(turned.transpose([1, 2, 0]), expected)
    np.testing.assert_array_equal(F.affine(PIXELS, 180, (0, 0), 1, 0, center=(8.5, 6)), PIXELS[::-1, ::-1])


def test_to_rgb_reverses_channels():
    planes = PIXELS.transpose(2, 0, 1)
    for x in planes, sampan.to_tensor(planes):
        np.testing.assert_array_equal(F.normalize(x, [0], [1], to_rgb=True), planes[::-1])


@pytest.mark.parametrize("mode", ["1", "P", "RGBA", "I", "F", "CMYK"])
def test_modes_survive(mode):
    x = Image.fromarray(PIXELS).convert(mode)
    padded = F.pad(x, 2, padding_mode="reflect")
    assert (padded.mode, padded.getpalette()) == (mode, x.getpalette())
    np.testing.assert_array_equal(F.to_tensor(F.center_crop(padded, (13, 18))), F.to_tensor(x))


def test_a_subclass_shares_its_parameters_between_keys():
    class Shift(T.BaseTransform[int, int]):
        def _get_params(self, inputs):
            return len(inputs)

        def _apply_image(self, x):
            return x + self.params

        def _apply_points(self, x):
            return x - self.params

    assert Shift(("image", "points"))((10, 20, "label")) == (13, 17, "label")
    assert Shift()(10) == 11


def test_gradients_pass_through_tensors():
    x = sampan.rand([3, 6, 6]).requires_grad_()
    T.Compose([T.ColorJitter(0.1, 0.1, 0.1, 0.1), T.RandomRotation(9, "bilinear"), T.Resize(4)])(x).sum().backward()
    assert x.grad.isfinite().all() and x.grad.abs().sum() > 0


def test_transforms_can_be_pickled():
    pipeline = T.Compose([T.RandomHorizontalFlip(1), T.BrightnessTransform((2, 2))])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pipeline))(PIXELS), pipeline(PIXELS))


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        ("F.hflip([1])", TypeError, "list"),
        ("F.hflip(sampan.ones([2, 2]))", RuntimeError, r"\[2, 2\]"),
        ("F.to_tensor(x, 'WHC')", ValueError, "data_format"),
        ("F.resize(x, (1, 2, 3))", TypeError, "size"),
        ("F.resize(x, -1)", ValueError, "size -1"),
        ("F.resize(x, 4, 'box')", KeyError, "interpolation"),
        ("F.pad(x, (1, 2, 3))", ValueError, "padding"),
        ("F.pad(x, -1)", ValueError, "negative"),
        ("T.RandomResizedCrop(3, ratio=(0, 1))(x)", ValueError, "ratio"),
        ("F.pad(x, '1')", TypeError, "padding"),
        ("F.pad(x, 1, padding_mode='wrap')", AssertionError, "wrap"),
        ("F.adjust_hue(x, 0.6)", ValueError, "hue_factor"),
        ("F.to_grayscale(x, 2)", ValueError, "1 or 3"),
        ("F.affine(x, 0, (0, 0), 0, 0)", ValueError, "scale"),
        ("F.perspective(x, [[0, 0]], [[0, 0]])", ValueError, "four"),
        ("T.RandomCrop(20)(x)", ValueError, "13 by 18"),
        ("T.RandomHorizontalFlip(2)", AssertionError, "prob"),
        ("T.BrightnessTransform(-1)", ValueError, "negative"),
        ("T.HueTransform((0, 1))", ValueError, "range"),
        ("T.RandomRotation(-1)", ValueError, "degrees"),
        ("T.RandomAffine(1, (2, 0))", ValueError, "translate"),
        ("T.RandomErasing(1, value=(1, 2))(x)", ValueError, "value"),
        ("T.Resize(3, keys=['points'])", NotImplementedError, "points"),
        ("T.Resize(3, keys=['mask'])(x)", NotImplementedError, "mask"),
        ("sampan.vision.set_image_backend('gl')", ValueError, "gl"),
    ],
)
def test_bad_arguments(call, kind, message):
    with pytest.raises(kind, match=message):
        eval(call, globals(), {"x": PIXELS})


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    assert T.Compose([T.RandomCrop(4, 1), T.RandomHorizontalFlip(1), T.ToTensor()])(PIXELS).shape == [3, 4, 4]
    with pytest.raises(ImportError, match="opencv-python"):
        F.resize(PIXELS, 3)
    with pytest.raises(ImportError, match=r"sampan\[vision\]"):
        sampan.vision.image_load("any.png")


@pytest.mark.parametrize("kind", ["pil", "cv2", "tensor"])
def test_the_module_of_each_kind_of_image(oracle, kind):
    def program(paddle):
        image = {"pil": Image.fromarray, "cv2": np.copy, "tensor": paddle.vision.to_tensor}[kind](PIXELS)
        return np.asarray(getattr(paddle.vision.transforms, f"functional_{kind}").adjust_brightness(image, 2))

    oracle.agrees(program)
