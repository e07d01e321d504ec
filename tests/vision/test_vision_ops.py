"""`vision.ops`. In a case, `x(...)` is a random tensor of that shape, and `boxes(...)` holds random boxes."""

import math

import numpy as np
import pytest
from PIL import Image

import sampan
from image_cases import evaluate_with_gradients
from sampan import to_tensor
from sampan.vision import ops as V


def names(paddle):
    rng = np.random.default_rng(0)

    def uniform(*shape, low=0, high=1):
        return paddle.to_tensor(rng.uniform(low, high, shape).astype("float32"))

    def boxes(*shape, side=10):
        corners = uniform(*shape, 2, low=-0.1, high=0.6)
        return paddle.concat([corners, corners + uniform(*shape, 2, low=0.05, high=0.6)], -1) * side

    def ints(*values):
        return paddle.to_tensor(values, "int32")

    def truth():
        """Boxes for YOLO in cells of their own, and a row of padding."""
        centres = paddle.to_tensor([[[0.1, 0.3], [0.6, 0.9], [0.85, 0.4], [0.3, 0.6]]] * 2)
        return paddle.concat([centres, uniform(2, 4, 2) * paddle.to_tensor([[1.0], [0.5], [0], [0.2]])], 2)

    labels = paddle.to_tensor(rng.integers(0, 3, 40))
    return {"V": paddle.vision.ops, "C": paddle._C_ops, "L": paddle._legacy_C_ops, **locals()}


ANCHORS = [10, 13, 16, 30, 33, 23, 30, 61, 62, 45]
CASES = [
    *(
        f"V.roi_align(x(2, 3, 9, 11), boxes(5, side=22), ints(2, 3), (3, 2), 0.5, {samples}, {aligned})"
        for samples in (-1, 2)
        for aligned in (False, True)
    ),
    "V.roi_pool(x(2, 3, 19, 21), boxes(30, side=50), ints(12, 18), (7, 3), 0.5)",
    "V.psroi_pool(x(2, 12, 9, 11), boxes(9, side=24), ints(4, 5), (2, 3), 0.5)",
    *(
        f"repr(layer := V.{name}(2, 0.5)), layer(x(2, 8, 6, 6), boxes(3), ints(0, 3))"
        for name in ("RoIAlign", "RoIPool", "PSRoIPool")
    ),
    "V.deform_conv2d(x(2, 3, 5, 6), 2 * x(2, 18, 3, 4), x(4, 3, 3, 3), x(4))",
    "V.deform_conv2d(x(2, 4, 5, 6), x(2, 24, 3, 2), x(6, 2, 2, 3), None, 2, [1, 1], [1, 2], 2, 2, x(2, 12, 3, 2))",
    "V.deform_conv2d(x(1, 2, 4, 4), (o := x(1, 18, 4, 4)) - o.detach(), x(2, 2, 3, 3), padding=1)",
    "V.DeformConv2D(4, 2, 2, groups=2)(x(1, 4, 3, 3), x(1, 8, 2, 2), x(1, 4, 2, 2))",
    "list((layer := V.ConvNormActivation(2, 3, 5)).state_dict()), layer(x(2, 2, 4, 4))",
    "V.ConvNormActivation(2, 3, stride=2, norm_layer=None, activation_layer=None, dilation=2)(x(1, 2, 5, 5))",
    "V.nms(boxes(40))",
    "V.nms(boxes(40), 0.2, uniform(40))",
    "V.nms(boxes(40), 0.2, uniform(40), labels, [0, 2])",
    "V.nms(boxes(40), 0.2, uniform(40), labels, [0, 1, 2], 5)",
    "V.nms(boxes(0), 0.2, uniform(0))",
    "V.matrix_nms(boxes(2, 30), uniform(2, 3, 30), 0.3, 0.2, 12, 15, return_index=True)",
    "V.matrix_nms(boxes(2, 30), uniform(2, 3, 30), 0.3, 0.4, -1, -1, True, 1.5, -1, False, False, False)",
    "V.matrix_nms(boxes(2, 30), uniform(2, 3, 30), 2, 0.2, 12, 15, return_index=True)",
    "C.multiclass_nms3(boxes(2, 30), uniform(2, 3, 30), None, 0.2, 12, 9, 0.3, True, 1.0, 0)",
    "C.multiclass_nms3(boxes(2, 30), uniform(2, 3, 30), None, 0.2, -1, -1, 0.7, False, 0.9, -1)",
    "C.multiclass_nms3(boxes(30, 3), uniform(30, 3), ints(10, 20), 0.2, 12, 14, 0.3, True, 1.0, -1)",
    "C.multiclass_nms3(boxes(2, 30), uniform(2, 3, 30), None, 2.0, 12, 9, 0.3, True, 1.0, 0)",
    "C.matrix_nms(boxes(2, 30), uniform(2, 3, 30), 0.3, 12, 15, 0.2, True, 1.5, -1, False)",
    "C.box_coder(boxes(3), None, boxes(5), 'encode_center_size', True, 0, [0.1, 0.1, 0.2, 0.2])",
    "C.box_coder(boxes(3), uniform(3, 4), uniform(3, 5, 4), 'decode_center_size', False, 1, [])",
    "C.distribute_fpn_proposals(boxes(30, side=900), ints(12, 18), 2, 5, 4, 224, True)",
    "L.multiclass_nms3(boxes(2, 30), uniform(2, 3, 30), None, 'score_threshold', 0.2, 'keep_top_k', 9, 'nms_top_k', 8)",
    "L.matrix_nms(boxes(2, 30), uniform(2, 3, 30), 'score_threshold', 0.3, 'keep_top_k', 9, 'nms_top_k', 12)",
    "L.box_coder(boxes(3), None, boxes(5), 'code_type', 'encode_center_size', 'variance', [0.1, 0.1, 0.2, 0.2])",
    "L.prior_box(uniform(1, 1, 3, 4), uniform(1, 3, 9, 13), 'min_sizes', [2.0], 'aspect_ratios', [2.0],"
    "'variances', [0.1, 0.2, 0.3, 0.4], 'step_w', 2.0, 'step_h', 3.0)",
    "L.distribute_fpn_proposals(boxes(30, side=900), ints(12, 18), 4, 4, 'min_level', 2, 'max_level', 5,"
    "'refer_level', 4, 'refer_scale', 224)",
    "L.generate_proposals_v2(uniform(1, 3, 4, 5), uniform(1, 12, 4, 5), T([[30.0, 40]]), boxes(4, 5, 3, side=30),"
    "uniform(4, 5, 3, 4), 'pre_nms_topN', 30, 'post_nms_topN', 9, 'nms_thresh', 0.5, 'min_size', 2.0, 'eta', 1.0)",
    "V.box_coder(boxes(3), uniform(3, 4, low=0.5), boxes(5))",
    "V.box_coder(boxes(3), [0.1, 0.1, 0.2, 0.2], boxes(5), box_normalized=False)",
    "V.box_coder(boxes(3), uniform(3, 4), uniform(5, 3, 4), 'decode_center_size', False)",
    "V.box_coder(boxes(3), uniform(3, 4), uniform(3, 5, 4), 'decode_center_size', axis=1)",
    "V.box_coder(boxes(3), [1.0, 1, 2, 2], uniform(3, 5, 4), 'decode_center_size', axis=1)",
    "V.prior_box(uniform(1, 1, 3, 4), uniform(1, 3, 9, 13), [2.0, 4.0], clip=True)",
    "V.prior_box(uniform(1, 1, 3, 4), uniform(1, 3, 9, 13), 2.0, [5.0], [2.0, 0.5, 3.0], flip=True, steps=[2.0, 3.0])",
    "V.prior_box(uniform(1, 1, 2, 2), uniform(1, 3, 9, 9), [2, 3], [5, 6], 2.0, min_max_aspect_ratios_order=True)",
    *(
        f"V.distribute_fpn_proposals(boxes(30, side=900), 2, 5, 4, 224, {offset}, ints(12, 0, 18))"
        for offset in (False, True)
    ),
    *(
        "V.generate_proposals(uniform(2, 3, 4, 5), x(2, 12, 4, 5).detach(), T([[30.0, 40], [25, 20]]),"
        f" boxes(4, 5, 3, side=40), uniform(4, 5, 3, 4), {options}, return_rois_num=True)"
        for options in ("40, 10, 0.5, 4", "0, 0, 0.8, 0.1, 0.9, True", "0, 5, 0", "min_size=99")
    ),
    f"V.yolo_box(x(2, 21, 3, 4).detach(), ints([90, 120], [50, 60]), {ANCHORS[:6]}, 2, 0.4, 32)",
    f"V.yolo_box(x(2, 24, 3, 3).detach(), ints([9, 12], [5, 6]), {ANCHORS[:6]}, 2, 0.4, 8, False, '', 1.2, True, 0.3)",
    *(
        f"V.yolo_loss(x(2, 24, 4, 4), truth(), ints([0, 2, 1, 1], [2, 2, 0, 1]), {ANCHORS}, {options})"
        for options in ("[0, 1, 3], 3, 0.3, 16", "[4, 2, 3], 3, 0.5, 16, uniform(2, 4), False, None, 1.1")
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_values_and_gradients(oracle, case):
    oracle.agrees(lambda paddle: evaluate_with_gradients(case, paddle, names), atol=2e-5)


def test_nms_honours_top_k_without_categories():
    boxes = to_tensor([[0.0, 0, 1, 1], [2, 2, 3, 3], [4, 4, 5, 5]])
    assert V.nms(boxes, scores=to_tensor([1.0, 3, 2]), top_k=2).tolist() == [1, 2]


def test_true_boxes_in_one_cell_each_add_to_the_gradient():
    def gradient(count):
        x = sampan.full([1, 7, 1, 1], 0.3).requires_grad_()
        truth, labels = sampan.full([1, count, 4], 0.4), sampan.zeros([1, count], "int32")
        return sampan.grad(V.yolo_loss(x, truth, labels, [4, 4], [0], 2, 0.5, 8), x)[0].numpy().ravel()

    np.testing.assert_allclose(gradient(2), gradient(1) * [2, 2, 2, 2, 1, 2, 2], rtol=1e-6)


@pytest.mark.parametrize("pool", [V.roi_align, V.roi_pool, V.psroi_pool])
def test_regions_that_are_huge_or_not_numbers(pool):
    boxes = to_tensor([[-1e30, -1e30, 1e30, 1e30], [math.nan] * 4, [0, 0, math.inf, math.inf], [3, 3, 1, 1]])
    result = pool(sampan.ones([1, 4, 4, 4]), boxes, to_tensor([4]), 2)
    assert result.shape[0] == 4
    assert ((result >= 0) & (result <= 1 + 1e-6)).all()


@pytest.mark.parametrize(
    ("stored", "mode", "expected"),
    [("RGB", "unchanged", [200, 100, 50]), ("RGB", "gray", [124]), ("L", "unchanged", [124]), ("L", "rgb", [124] * 3)],
)
def test_reading_a_jpeg(tmp_path, stored, mode, expected):
    path = tmp_path / "图 1.jpg"
    Image.new("RGB", (5, 4), (200, 100, 50)).convert(stored).save(path, quality=100)
    data = V.read_file(str(path))
    assert bytes(data.tolist()) == path.read_bytes()
    image = V.decode_jpeg(data, mode)
    assert (image.dtype, image.shape) == (sampan.uint8, [len(expected), 4, 5])
    np.testing.assert_allclose(image[:, 0, 0].tolist(), expected, atol=1)
    for length in (0, 20, len(data) - 10):
        with pytest.raises(ValueError, match="cannot be read as a JPEG"):
            V.decode_jpeg(data[:length])


@pytest.mark.parametrize(
    ("case", "error", "text"),
    [
        ("V.roi_align(x(1, 1, 4, 4), boxes(2), ints(1), 2)", ValueError, "roi_align: .* add up to the 2 boxes"),
        ("V.roi_pool(x(1, 1, 4, 4), boxes(2), ints(1, 1), 2)", ValueError, r"shape \[1\]"),
        ("V.roi_pool(x(1, 1, 4, 4), boxes(2), ints(2), 2.0)", TypeError, "output_size"),
        ("V.psroi_pool(x(1, 6, 4, 4), boxes(2), ints(2), 2)", ValueError, "6 channels"),
        ("V.nms(x(3, 5))", ValueError, r"shape \[any, 4\]"),
        ("V.nms(boxes(40), 0.3, uniform(40), labels)", AssertionError, "categories"),
        ("V.deform_conv2d(x(1, 2, 4, 4), x(1, 18, 4, 4), x(2, 2, 3, 3))", ValueError, r"\[1, 18, 2, 2\]"),
        ("V.deform_conv2d(x(1, 2, 4, 4), x(1, 18, 2, 2), x(2, 2, 3, 3), stride=0)", ValueError, "stride"),
        ("V.box_coder(boxes(3), None, boxes(2, 4), 'decode_center_size')", ValueError, "target_box"),
        ("V.prior_box(x(1, 1, 2, 2), x(1, 1, 4, 4), [1.0, 2.0], [3.0])", ValueError, "pair up"),
        ("V.yolo_box(x(1, 7, 2, 2), ints([9, 9]), [1, 2], 3, 0.1, 8)", ValueError, r"\[any, 8, any, any\]"),
        ("V.distribute_fpn_proposals(boxes(2), 1, 10**9, 4, 224)", AssertionError, "levels"),
        ("V.read_file('no such file')", FileNotFoundError, "no such file"),
    ],
)
def test_bad_arguments(case, error, text):
    with pytest.raises(error, match=text):
        evaluate_with_gradients(case, sampan, names)
