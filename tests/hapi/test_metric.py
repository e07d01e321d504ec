import numpy as np
import pytest

import sampan
from sampan import metric


@pytest.mark.parametrize("topk", [(1,), (2,), (1, 3, 9)])
@pytest.mark.parametrize(
    ("shape", "labels"), [([9, 5], "index"), ([9, 5], "column"), ([9, 5], "one-hot"), ([3, 4, 5], "column")]
)
def test_accuracy(oracle, topk, shape, labels):
    def program(paddle):
        gauge = paddle.metric.Accuracy(topk, "hits")
        results = [gauge.name(), gauge.accumulate()]
        for _ in range(2):
            scores, truth = paddle.rand(shape), paddle.rand(shape)
            label = truth if labels == "one-hot" else truth.argmax(-1, keepdim=labels == "column")
            correct = gauge.compute(scores, label)
            results += [correct, gauge.update(correct), gauge.accumulate()]
        gauge.reset()
        return results, gauge.accumulate()

    oracle.agrees(program)


@pytest.mark.parametrize("source", ["Precision()", "Recall('r')", "Auc()", "Auc(num_thresholds=7)"])
def test_binary_metrics(oracle, source):
    def program(paddle):
        gauge = eval(source, vars(paddle.metric).copy())
        results = [gauge.name(), gauge.accumulate()]
        for convert in np.asarray, paddle.to_tensor:
            scores = np.append(paddle.rand([40]).numpy(), np.float32([0, 0.5, 1]))[:, None]
            labels = (paddle.rand([43, 1]).numpy() < scores + 0.1).astype("int64")
            gauge.update(convert(np.hstack([1 - scores, scores]) if "Auc" in source else scores), convert(labels))
            results.append(gauge.accumulate())
        gauge.reset()
        return results, gauge.accumulate()

    oracle.agrees(program)


def test_the_area_under_the_precision_recall_curve():
    gauge = metric.Auc("PR")
    gauge.update(np.array([[0.1, 0.9], [0.4, 0.6], [0.7, 0.3]]), np.array([1, 0, 1]))
    assert gauge.accumulate() == pytest.approx(0.5 * 1 + 0.5 * (1 / 2 + 2 / 3) / 2)


@pytest.mark.parametrize(("k", "dtype", "label_dtype"), [(1, "float32", "int64"), (3, "float64", "int32")])
def test_the_accuracy_function(oracle, k, dtype, label_dtype):
    def program(paddle):
        correct, total = paddle.to_tensor(0), paddle.to_tensor(0)
        label = paddle.rand([12, 5]).argmax(1, keepdim=True).astype(label_dtype)
        return paddle.metric.accuracy(paddle.rand([12, 5], dtype), label, k, correct, total), correct, total

    oracle.agrees(program)


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("accuracy(ones([4, 3]), ones([4], 'int64'))", ValueError),
        ("accuracy(ones([4, 3]), ones([4, 1], 'int64'), k=4)", ValueError),
        ("Accuracy().compute(ones([4, 3]), ones([1, 1]))", ValueError),
        ("Precision().update([1], [1])", ValueError),
        ("Recall().update(ones([2]), ones([3]))", ValueError),
        ("Auc().update(ones([1, 2]) * 2, ones([1]))", AssertionError),
        ("Auc().update(ones([1, 2]) * np.nan, ones([1]))", AssertionError),
        ("Auc('DET')", ValueError),
        ("Metric()", TypeError),
    ],
)
def test_bad_arguments(source, error):
    with pytest.raises(error):
        eval(source, {"ones": sampan.ones, **vars(metric)})
