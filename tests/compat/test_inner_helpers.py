import sys

import numpy as np
import pytest

import sampan


def test_helpers_agree(oracle):
    def program(paddle):
        x, io, static = paddle.rand([2, 3, 4, 5]), paddle.framework.io, paddle.static
        with (
            static.amp.fp16_guard(),
            static.name_scope("a"),
            static.device_guard("gpu:0"),
            paddle.utils.unique_name.guard(),
        ):
            helper = paddle.framework.LayerHelper("scale", input=x, bias_attr=False)
            weight = helper.create_parameter(helper.param_attr, [2, 3], helper.input_dtype())
        boxes = "anchor_sizes", [32.0, 50.0], "aspect_ratios", [0.5, 1.0, 2.0], "stride", [16.0, 8.0]
        nest = {"a": [1, (np.ones(2), "x")]}
        dense = io._parse_every_object(nest, io._transformed_from_lodtensor, io._to_LodTensor)["a"][1][0]
        return [
            [weight, weight.name, helper.bias_attr, np.array(dense)],
            paddle._legacy_C_ops.argsort(x, "axis", 1, "descending", True),
            paddle._legacy_C_ops.anchor_generator(x, *boxes, "variances", [0.1, 0.1, 0.2, 0.2], "offset", 0.5),
        ]

    oracle.agrees(program)


@pytest.mark.parametrize("normalized", [False, True])
def test_edit_distance_agrees(oracle, normalized):
    def program(paddle):
        rows, lengths = [paddle.randint(0, 3, [20, n]) for n in (6, 5)], [paddle.randint(n, 6, [20]) for n in (0, 1)]
        return paddle.nn.functional.loss.edit_distance(*rows, normalized, None, *lengths)

    oracle.agrees(program)


def test_refusals():
    ids = sampan.ones([1, 2], "int64")
    with pytest.raises(ValueError, match="lengths must be from 0 to 2"):
        sampan.nn.functional.loss.edit_distance(ids, ids, input_length=sampan.to_tensor([3]))
    with pytest.raises(ValueError, match="'cpu:0'"), sampan.static.device_guard("cpu:0"):
        pass
    with pytest.raises(NotImplementedError, match="not nms"):
        sampan.framework.LayerHelper("nms").append_op(type="nms", inputs={}, outputs={})
    with pytest.raises(ValueError, match="no Boxes"):
        sampan.framework.LayerHelper("nms").append_op(type="matrix_nms", inputs={"Boxes": ids}, outputs={})


def test_async_save_takes_a_copy_and_reports_failures(tmp_path):
    x = sampan.ones([2])
    for _ in range(3):
        sampan.async_save({"x": x}, tmp_path / "x")
        x += 1
    sampan.async_save(x, tmp_path)
    with pytest.raises(ValueError, match="names a folder"):
        sampan.clear_async_save_task_queue()
    assert sampan.load(tmp_path / "x")["x"].tolist() == [3, 3]
    sampan.clear_async_save_task_queue()


def test_hub(tmp_path):
    source = 'dependencies = ["math"]\nSCALE = 2\ndef _hidden(): ...\ndef net(n=1):\n    "Doc."\n    return n * SCALE\n'
    (tmp_path / "hubconf.py").write_text(source)
    hub, path = sampan.hub, sys.path.copy()
    assert hub.list(tmp_path, "local") == ["net"] and hub.help(tmp_path, "net", "local") == "Doc."
    assert hub.load(tmp_path, "net", "local", n=3) == 6 and sys.path == path
    with pytest.raises(RuntimeError, match="but not 'other'"):
        hub.load(tmp_path, "other", "local")
    with pytest.raises(ValueError, match="source must be"):
        hub.list(tmp_path, "other")
    (tmp_path / "hubconf.py").write_text('dependencies = ["a_package_that_is_absent"]')
    with pytest.raises(RuntimeError, match="not installed"):
        hub.list(tmp_path, "local")
