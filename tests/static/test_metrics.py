"""What a program accumulates over its runs: metrics, and averages of its parameters."""

import numpy as np
import pytest

import sampan
from sampan import static
from sampan.nn.initializer import Constant


def batches(count):
    generator = np.random.RandomState(0)
    return [
        {"x": generator.rand(6, 2).astype("float32"), "label": generator.randint(0, 2, (6, 1))} for _ in range(count)
    ]


def inputs():
    return static.data("x", [-1, 2]), static.data("label", [-1, 1], "int64")


def area(feeds, curve):
    metric = sampan.metric.Auc(curve, 50)
    for feed in feeds:
        metric.update(feed["x"], feed["label"])
    return metric.accumulate()


@pytest.mark.parametrize(("curve", "slide_steps"), [("ROC", 1), ("ROC", 3), ("PR", 0)])
def test_auc_covers_all_runs_and_the_recent_ones(exe, curve, slide_steps):
    overall, recent, _ = static.auc(*inputs(), curve, 50, slide_steps=slide_steps)
    exe.run(static.default_startup_program())
    seen = []
    for feed in batches(5):
        seen.append(feed)
        results = exe.run(feed=feed, fetch_list=[overall, recent])
        assert [(result.shape, result.dtype) for result in results] == [((), np.float64)] * 2
        assert results == pytest.approx([area(seen, curve), area(seen[-slide_steps:], curve)])


def test_auc_has_paddles_variables_and_restarts_when_they_are_cleared(exe):
    overall, _, states = static.auc(*inputs(), num_thresholds=3)
    exe.run(static.default_startup_program())
    first, second = batches(2)
    values = [value.tolist() for value in exe.run(feed=first, fetch_list=[overall, *states])]
    assert values == [0.375, [0, 3, 1, 0, 0, 3, 1, 0, 1], [0, 1, 1, 0, 0, 1, 1, 0, 1], [[0, 3, 1, 0]], [[0, 1, 1, 0]]]
    for state in states:
        static.global_scope().find_var(state.name).get_tensor().set(np.zeros(state.shape, "int64"), sampan.CPUPlace())
    assert exe.run(feed=second, fetch_list=[overall]) == pytest.approx([7 / 18])


def test_a_batch_with_no_weight_is_not_counted(exe):
    (x, label), weight = inputs(), static.data("weight", [-1, 1])
    overall, _, states = static.auc(x, label, ins_tag_weight=weight)
    sums = static.ctr_metric_bundle(x[:, 1:], label, weight)
    exe.run(static.default_startup_program())
    results = exe.run(feed={**batches(1)[0], "weight": [[0.0]]}, fetch_list=[overall, *states[2:], *sums])
    assert not any(result.any() for result in results)


@pytest.mark.parametrize("score", [-0.5, 1.5, np.nan])
def test_auc_refuses_what_is_no_probability(exe, score):
    overall = static.auc(*inputs())[0]
    exe.run(static.default_startup_program())
    with pytest.raises(ValueError, match="from 0 to 1"):
        exe.run(feed={"x": [[0.0, score]], "label": [[1]]}, fetch_list=[overall])


@pytest.mark.parametrize("options", [{"curve": "DET"}, {"num_thresholds": 0}, {"slide_steps": -1}, {"topk": 2}])
def test_auc_refuses_bad_options(exe, options):
    with pytest.raises((ValueError, NotImplementedError), match="auc"):
        static.auc(*inputs(), **options)


def test_ctr_metric_bundle_sums_over_runs(exe):
    sums = static.ctr_metric_bundle(static.data("x", [-1, 1]), static.data("label", [-1, 1], "int32"))
    exe.run(static.default_startup_program())
    for runs in 1, 2:
        results = exe.run(feed={"x": [[0.25], [0.5]], "label": [[1], [0]]}, fetch_list=sums)
        np.testing.assert_allclose(results, runs * np.array([[0.8125], [1.25], [0.75], [1.1846359], [1], [2]]), 1e-6)


def test_accuracy_takes_any_batch(exe):
    accuracy = static.accuracy(*inputs())
    (feed,) = batches(1)
    for rows in 6, 1:
        x, label = feed["x"][:rows], feed["label"][:rows]
        expected = np.mean(x.argmax(1) == label[:, 0])
        assert exe.run(feed={"x": x, "label": label}, fetch_list=[accuracy]) == pytest.approx([expected])


def rising_weight(optimizer):
    """Return a weight that starts at 1, and that each run raises by the learning rate."""
    weight = static.nn.fc(sampan.ones([1, 1]), 1, weight_attr=Constant(1.0), bias_attr=False)
    optimizer.minimize(-weight.sum())
    return weight


@pytest.mark.parametrize(("steps", "averages"), [(None, [1, 2, 8 / 3]), (2, [1, 2, 2.8])])
def test_moving_averages_stand_in_for_parameters(exe, steps, averages):
    weight = rising_weight(sampan.optimizer.SGD(1.0))
    average = static.ExponentialMovingAverage(0.5, steps and sampan.full([1], steps))
    average.update()
    test = static.default_main_program().clone(for_test=True)
    exe.run(static.default_startup_program())

    def read():
        return exe.run(test, fetch_list=[weight])[0].item()

    for runs, expected in enumerate(averages):
        with average.apply(exe):
            assert read() == pytest.approx(expected)
        assert read() == 1 + runs
        with average.apply(exe, need_restore=False):
            pass
        assert read() == pytest.approx(expected)
        average.restore(exe)
        exe.run()


def test_moving_averages_need_a_program():
    with pytest.raises(RuntimeError, match="static mode"):
        static.ExponentialMovingAverage()


def test_mixed_precision_trains_as_usual_on_the_cpu(exe):
    with pytest.warns(UserWarning, match="accelerator"):
        optimizer = static.amp.decorate(sampan.optimizer.SGD(1.0), static.amp.CustomOpLists(), use_pure_fp16=True)
    weight = rising_weight(optimizer)
    exe.run(static.default_startup_program())
    optimizer.amp_init(sampan.CPUPlace())
    assert [exe.run(fetch_list=[weight])[0].item() for _ in range(2)] == [1, 2]
