import os
import re
import sys
from unittest import mock

import numpy as np
import pytest


def rows(paddle, count=10):
    features = np.random.RandomState(count).randn(count, 4).astype("float32")
    return paddle.io.Subset([(row, row[:3].argmax(keepdims=True)) for row in features], range(count))


def classifier(paddle, rate=0.1, metrics=True, **options):
    model = paddle.Model(paddle.nn.Linear(4, 3))
    optimizer = paddle.optimizer.Momentum(rate, parameters=model.parameters())
    gauges = paddle.metric.Accuracy((1, 2)) if metrics else None
    model.prepare(optimizer, paddle.nn.CrossEntropyLoss(), gauges, **options)
    return model


def diary(paddle):
    """Return a callback that notes every event, with the rate, and after a batch its logs."""

    def note(name):
        def method(self, *args):
            logs = {key: args[1][key] for key in ("step", "batch_size", "loss")} if "batch_end" in name else {}
            self.events.append([name, *args[:-1], logs, self.model._optimizer.get_lr()])

        return method

    base = paddle.callbacks.Callback
    return type("Diary", (base,), {"events": [], **{name: note(name) for name in dir(base) if name[:3] == "on_"}})()


@pytest.fixture
def paddle():
    import sampan

    sampan.seed(0)
    return sampan


@pytest.mark.parametrize(
    ("rate", "options"),
    [
        ("0.1", "batch_size=4, epochs=2, eval_data=rows(paddle, 5)"),
        ("0.1", "batch_size=[4, 2], epochs=3, eval_freq=2, drop_last=True, shuffle=False, eval_data=rows(paddle, 5)"),
        ("StepDecay(0.1, 2)", "batch_size=2, epochs=2, accumulate_grad_batches=2"),
        ("StepDecay(0.1, 1)", "batch_size=5, epochs=3, callbacks=[LRScheduler(False, True)]"),
        ("0.1", "batch_size=4, epochs=9, num_iters=5"),
        ("0.1", "batch_size=4, num_iters=2"),
        ("1e-3", "batch_size=9, epochs=9, eval_data=data, callbacks=[EarlyStopping(patience=2, min_delta=0.5)]"),
        ("0.1", "batch_size=9, epochs=9, eval_data=data, callbacks=[EarlyStopping('acc_top1', baseline=1)]"),
    ],
)
def test_fit_follows_paddle(oracle, rate, options):
    def program(paddle):
        names = {**vars(paddle.optimizer.lr), **vars(paddle.callbacks)}
        names.update(paddle=paddle, rows=rows, data=rows(paddle))
        model, events, given = classifier(paddle, eval(rate, names)), diary(paddle), eval(f"dict({options})", names)
        given["callbacks"] = [events, *given.get("callbacks", [])]
        model.fit(rows(paddle), verbose=0, **given)
        return events.events, model.parameters(), model.evaluate(rows(paddle, 7), 3, verbose=0, num_iters=2)

    oracle.agrees(program)


def test_the_rate_falls_on_a_plateau_when_paddles_does(oracle):
    def program(paddle):
        data, events = rows(paddle), diary(paddle)
        plateau = paddle.callbacks.ReduceLROnPlateau("acc_top2", 0.5, 2, min_delta=1, cooldown=2, min_lr=0.03)
        classifier(paddle).fit(data, data, 10, 9, verbose=0, callbacks=[events, plateau])
        # Only the rates: Paddle reports the new one, but goes on training with the old.
        return [event[-1] for event in events.events]

    oracle.agrees(program)


@pytest.mark.parametrize("metrics", [False, True])
def test_single_batches_and_prediction(oracle, metrics):
    def program(paddle):
        model = classifier(paddle, metrics=metrics)
        x, y = paddle.rand([6, 4]), np.arange(6).reshape(6, 1) % 3
        results = [model.train_batch([x], [y], update) for update in (False, True, True)]
        results += [model.eval_batch([x.numpy()], [y]), model.predict_batch(x)]
        return results, [model.predict(rows(paddle), 4, stack_outputs=stack, verbose=0) for stack in (False, True)]

    oracle.agrees(program)


@pytest.mark.parametrize("specs", [False, True])
def test_several_inputs_outputs_and_losses(oracle, specs):
    def program(paddle):
        class Pair(paddle.nn.Layer):
            def __init__(self):
                super().__init__()
                self.linear = paddle.nn.Linear(2, 2)

            def forward(self, left, right):
                return self.linear(left), self.linear(right)

        spec = paddle.static.InputSpec
        model = paddle.Model(Pair(), [spec([None, 2], name="left"), spec([None, 2], name="right")] if specs else None)
        optimizer = paddle.optimizer.SGD(0.1, parameters=model.parameters())
        model.prepare(optimizer, lambda a, b, target: [(a - target).square().mean(), b.abs().mean()])
        batches = [{key: paddle.rand([3, 2]) for key in "cab"} for _ in range(2)]
        model.fit(batches, verbose=0)
        return model.evaluate(batches, verbose=0), model.predict(batches, verbose=0, stack_outputs=True)

    oracle.agrees(program)


def test_a_stream_can_be_fitted(paddle):
    class Stream(paddle.io.IterableDataset):
        def __iter__(self):
            return iter(rows(paddle).dataset)

    events = diary(paddle)
    classifier(paddle).fit(Stream(), batch_size=4, epochs=5, num_iters=4, callbacks=events)
    assert [event[2]["batch_size"] for event in events.events if event[0] == "on_train_batch_end"] == [4, 4, 2, 4]


def test_early_stopping_with_no_patience_goes_on_while_it_improves(paddle):
    events = diary(paddle)
    data = rows(paddle)
    classifier(paddle, 0.01).fit(data, data, 10, 3, callbacks=[events, paddle.callbacks.EarlyStopping()])
    assert [event[0] for event in events.events].count("on_epoch_end") == 3


@pytest.mark.parametrize("amp", [None, "O1", {"level": "O2", "init_loss_scaling": 8.0}])
def test_training_resumes_from_a_checkpoint(paddle, tmp_path, amp):
    data, model = rows(paddle), classifier(paddle, amp_configs=amp)
    before = model.evaluate(data, 10)["loss"]
    stopper = paddle.callbacks.EarlyStopping(patience=9)
    model.fit(data, data, 5, 4, save_dir=tmp_path / "é", save_freq=2, shuffle=False, callbacks=stopper)
    assert {name.split(".")[0] for name in os.listdir(tmp_path / "é")} == {"0", "2", "best_model", "final"}
    resumed = classifier(paddle, amp_configs=amp)
    resumed.load(tmp_path / "é" / "2")
    resumed.fit(data, batch_size=5, shuffle=False)
    assert resumed.evaluate(data, 10) == model.evaluate(data, 10)
    assert model.evaluate(data, 10)["loss"] < before


def test_load_checks_each_parameter(paddle, tmp_path):
    source = paddle.Model(paddle.nn.Linear(4, 3))
    source.network.bias.set_value(paddle.ones([3]))
    source.save(tmp_path / "v1.5")
    model = paddle.Model(paddle.nn.Linear(5, 3))
    with pytest.raises(ValueError, match=r"weight has shape \[5, 3\], but \[4, 3\]"):
        model.load(tmp_path / "v1.5")
    assert model.network.bias.tolist() == [0, 0, 0]
    with pytest.warns(UserWarning, match="weight"):
        model.load(tmp_path / "v1.5.pdparams", skip_mismatch=True)
    assert model.network.bias.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("verbose", "pattern"),
    [
        (0, r"\A\Z"),
        (1, r"(?s)Epoch 1/1\n.*3/3 .*loss: [\d.]+ - acc_top1: .*Eval samples: 10\n"),
        (2, r"Epoch 1/1\nstep 2/3 - loss: .*ms/step\nstep 3/3 - loss: .*\nEval begin...\n"),
        (3, r"avg_reader_cost: .* - avg_batch_cost: .* - ips: "),
    ],
)
def test_progress(paddle, capsys, verbose, pattern):
    classifier(paddle).fit(rows(paddle), rows(paddle), 4, log_freq=2, verbose=verbose)
    assert re.search(pattern, capsys.readouterr().out)


def test_visualdl_and_wandb_get_each_value(paddle, monkeypatch):
    visualdl, wandb = mock.Mock(), mock.Mock(run=None)
    monkeypatch.setitem(sys.modules, "visualdl", visualdl)
    monkeypatch.setitem(sys.modules, "wandb", wandb)
    callbacks = [paddle.callbacks.VisualDL("logs"), paddle.callbacks.WandbCallback("boats", tags=["a"])]
    classifier(paddle, metrics=False).fit(rows(paddle), rows(paddle), 5, callbacks=callbacks)

    writer, run = visualdl.LogWriter.return_value, wandb.init.return_value
    written = [call.kwargs for call in writer.add_scalar.mock_calls]
    assert [(each["tag"], each["step"]) for each in written] == [("train/loss", 1), ("train/loss", 2), ("eval/loss", 0)]
    assert run.log.mock_calls[1] == mock.call({"train/step": 2, "train/loss": written[1]["value"]})
    assert wandb.init.call_args.kwargs["tags"] == ["a"]
    assert (writer.close.call_count, run.finish.call_count) == (1, 1)


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("model.prepare(loss=3)", TypeError),
        ("model.prepare(metrics=3)", AssertionError),
        ("model.prepare(amp_configs='O3')", ValueError),
        ("model.prepare(amp_configs={'level': 'O1', 'use_fp16_guard': True})", ValueError),
        ("model.prepare() or model.fit(data)", AssertionError),
        ("model.fit()", AssertionError),
        ("model.fit(data, accumulate_grad_batches=0)", AssertionError),
        ("model.fit(data, num_iters=0)", AssertionError),
        ("model.load('absent')", AssertionError),
        ("model.save('graph', training=False)", RuntimeError),
        ("model.summary()", AssertionError),
        ("LRScheduler(True, True)", ValueError),
        ("ReduceLROnPlateau(factor=1)", ValueError),
    ],
)
def test_bad_arguments(paddle, source, error):
    with pytest.raises(error):
        eval(source, {"model": classifier(paddle), "data": rows(paddle), **vars(paddle.callbacks)})
