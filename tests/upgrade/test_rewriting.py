"""What the upgraded text looks like. test_numbers.py checks what it computes."""

import ast
import re
import textwrap
import types

import pytest

from sampan._upgrade import upgrade_source
from sampan._upgrade.plan import plan
from sampan._upgrade.project import Project
from sampan._upgrade.sources import Source, parse

HEAD = "import paddle.fluid as fluid\nfrom paddle.fluid import dygraph as D, layers as L\n"


def upgraded(code, head=HEAD):
    """Upgrade, and check that a second run changes nothing."""
    text = head + textwrap.dedent(code).lstrip("\n")
    done = upgrade_source(text)
    assert upgrade_source(done.code).code == done.code
    return done


def body(code):
    return re.sub(r"(?m)^(import (paddle.*|numpy as np|math)|paddle.enable_static\(\))\n", "", code).strip("\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("L.reduce_sum(input=x, dim=1, keep_dim=True, name='n')", "paddle.sum(x, axis=1, keepdim=True)"),
        ("L.fill_constant([2], 'int64', 1e3)", "paddle.full([2], 1e3, 'int64')"),
        ("L.matmul(a, b, alpha=0.5) ** 2", "(paddle.matmul(a, b) * 0.5) ** 2"),
        ("y = L.elementwise_add(a, b, act='relu')", "y = F.relu(paddle.add(a, b))"),
        ("y = L.elementwise_add(a, b, act=act)", "y = legacy.activate(paddle.add(a, b), act)"),
        ("L.elementwise_add((a), (b +  # sum\n  c),\n  act=None,\n)", "paddle.add(a, b +  # sum\n  c,\n)"),
        ("y = L.matmul(a,\n  b,  # right\n  alpha=2).T", "# right\ny = (paddle.matmul(a,\n  b) * 2).T"),
        ("y = (L.relu(x))", "y = (F.relu(x))"),
        ("y = L.cumsum(a or b, 0, True)", "y = legacy.cumsum(a or b, 0, True)"),
        ("L.leaky_relu(*arguments)", "legacy.leaky_relu(*arguments)"),
        ("D.Conv2D(1, 2, 3, **options)", "legacy.Conv2D(1, 2, 3, **options)"),
        ("L.fill_constant(shape(), dtype(), value())", "legacy.fill_constant(shape(), dtype(), value())"),
        ("D.Linear(1, 2, bias_attr=b(), param_attr=w())", "nn.Linear(1, 2, bias_attr=b(), weight_attr=w())"),
        ("f = L.relu, L.leaky_relu, getattr(L, 'tanh')", "f = F.relu, legacy.leaky_relu, paddle.tanh"),
        (
            "print(f'{L.mean(x).numpy()[0]:.2f} {L.ones([1], d)}')",
            "print(f'{paddle.mean(x).item():.2f} {paddle.ones([1], d)}')",
        ),
        (
            "print(f'{L.cross_entropy(p, y)}')",
            "print(f'{F.cross_entropy(p, y, use_softmax=False, reduction=\"none\")}')",
        ),
        ("print('模型', L.relu(x), '层', L.tanh(x))", "print('模型', F.relu(x), '层', paddle.tanh(x))"),
        ("isinstance(x, (D.Conv2D, D.BatchNorm))", "isinstance(x, (nn.Conv2D, nn.BatchNorm))"),
        ("ok = hasattr(L, 'relu'), hasattr(fluid, 'nothing')", "ok = True, False"),
        ("def f(L): return L.relu(x)", "def f(L): return L.relu(x)"),
        ("nets = fluid.nets\nnets.glu(x, 1)", "F.glu(x, axis=1)"),
        ("@D.no_grad\ndef f(): pass", "@paddle.no_grad()\ndef f(): pass"),
        ("@D.declarative\ndef f(): pass", "@paddle.jit.to_static\ndef f(): pass"),
        ("F = 1\nL.relu(F)", "F = 1\npaddle.nn.functional.relu(F)"),
        ("layer.sublayers(include_sublayers=False); L.relu(x)", "list(layer.children()); F.relu(x)"),
        (
            "model.clear_gradients(); adam.clear_gradients(); L.relu(x)",
            "model.clear_gradients(); adam.clear_grad(); F.relu(x)",
        ),
        ("L.relu(x).numpy()[0], unknown.numpy()[0]", "F.relu(x).numpy()[0], np.atleast_1d(unknown.numpy())[0]"),
    ],
)
def test_a_call_is_rewritten_in_place_or_goes_to_its_helper(old, new):
    assert body(upgraded(old + "\n").code) == new


def test_layout_and_comments_survive():
    done = upgraded("""
        conv = D.Conv2D(
            num_channels=3,  # colours
            num_filters=8,
            use_cudnn=False,  # slower here
            filter_size=3,
        )
        y = fluid.layers.reduce_mean(x,
                                     dim=1)
        z = fluid.layers.fc(x,
                            size=1)  # the head
        pool = D.Pool2D(
            pool_size=7, pool_type="avg", global_pooling=True)
    """)
    assert body(done.code) == textwrap.dedent("""\
        conv = nn.Conv2D(
            in_channels=3,  # colours
            out_channels=8,  # slower here
            kernel_size=3,
        )
        y = paddle.mean(x,
                        axis=1)
        z = legacy.fc(x,
                      size=1)  # the head
        pool = nn.AdaptiveAvgPool2D(1)""")


def test_a_lone_guard_goes_and_its_body_moves_out():
    done = upgraded('''
        def main(place):
            # Train.
            with D.guard(fluid.CPUPlace()):  # on one core
                text = """
                kept"""
                for x in [1,
                          2]: print(x)
                # The end.
            return text
    ''')
    assert body(done.code) == textwrap.dedent('''\
        def main(place):
            # Train.
            paddle.set_device(paddle.CPUPlace())
            # on one core
            text = """
                kept"""
            for x in [1,
                      2]: print(x)
            # The end.
            return text''')


def test_an_activation_moves_to_each_call_only_if_all_are_in_sight():
    code = """
        class Net(D.Layer):
            def __init__(self):
                self.a, self.b = None, D.Linear(1, 1, act="relu")
                self.c = D.Linear(1, 1, act="relu")
                self.d = D.Linear(1, 1, act="relu")
            def forward(self, x):
                return self.c(self.c(x)) + self.c.weight + apply(self.d, x)
    """
    lines = body(upgraded(code).code).splitlines()
    assert ["with_activation" in line for line in lines[2:5]] == [True, False, True]
    assert lines[-1].strip() == "return F.relu(self.c(F.relu(self.c(x)))) + self.c.weight + apply(self.d, x)"


def test_dropout_in_a_layer_follows_it_even_through_the_helper():
    code = """
        fluid.Executor()
        class Net(D.Layer):
            def forward(self, x):
                return L.dropout(x, 0.1), L.dropout(x, **self.options)
    """
    assert body(upgraded(code).code).endswith(
        'F.dropout(x, p=0.1, training=self.training, mode="downscale_in_infer"), '
        "legacy.dropout(x, **self.options, layer=self)"
    )


def test_the_layers_and_optimizers_of_1_6():
    done = upgraded("""
        class Net(D.Layer):
            def __init__(self, name_scope):
                self.pool, self.norm = D.Pool2D(self.full_name(), 2), D.BatchNorm(name_scope + "bn", 4)
                self.table = D.Embedding("words", size=[3, 2])
        with D.guard():
            net = Net("net")
            sgd = fluid.optimizer.SGD(0.1)
    """)
    assert "nn.MaxPool2D(2, stride=1), nn.BatchNorm(4)" in done.code and "legacy.EmbeddingOfColumn(size=" in done.code
    assert "SGD(0.1, parameters=net.parameters())" in done.code and not done.reports
    exec(
        done.helpers.replace("import paddle\n", "import sampan as paddle\n").replace(
            "import paddle.", "import sampan."
        ),
        names := {},
    )
    assert names["EmbeddingOfColumn"]([3, 2])(names["paddle"].zeros([4, 1], "int64")).shape == [4, 2]


def test_a_schedule_gets_a_name_and_is_stepped():
    done = upgraded("""
        with D.guard():
            sgd = fluid.optimizer.SGD(L.piecewise_decay([1], [2.0, 1.0]), model.parameters())
            while True: loss.backward(); sgd.minimize(loss)
    """)
    assert body(done.code) == textwrap.dedent("""\
        scheduler = paddle.optimizer.lr.PiecewiseDecay([1], [2.0, 1.0])
        sgd = paddle.optimizer.SGD(scheduler, parameters=model.parameters())
        while True:
            sgd.clear_grad()
            loss.backward()
            sgd.minimize(loss)
            scheduler.step()""")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "import os, paddle.fluid as fl  # both\nfl.CPUPlace()\n",
            "import os  # both\nimport paddle\npaddle.CPUPlace()\n",
        ),
        ("# Licence\n\nimport paddle.fluid\n\nx = 1\n", "# Licence\n\nx = 1\n"),
        ("import paddle.fluid\npaddle.batch(r, 1)\n", "import paddle\npaddle.batch(r, 1)\n"),
        ("from paddle.fluid.layers import *\nsum([abs(x)])\n", "import paddle\npaddle.add_n([paddle.abs(x)])\n"),
        ("from paddle.fluid.layers.nn import relu as r\nr(x)", "import paddle.nn.functional as F\nF.relu(x)"),
        (
            "def f():\n\tfrom paddle import fluid\n\treturn fluid.CPUPlace()\n",
            "def f():\n\timport paddle\n\treturn paddle.CPUPlace()\n",
        ),
        (
            "set_flags()\nimport paddle.fluid as fluid\nimport os\n\nfluid.Executor()\n",
            "set_flags()\nimport paddle\nimport os\n\npaddle.enable_static()\n\npaddle.static.Executor()\n",
        ),
        (
            "from paddle import fluid\ndef f():\n    fluid.CPUPlace()\n    import paddle.dataset\n",
            "def f():\n    import paddle\n    paddle.CPUPlace()\n    import paddle.dataset\n",
        ),
        (
            "try:\n    import paddle.fluid\nexcept ImportError:\n    x = 1\n",
            "try:\n    pass\nexcept ImportError:\n    x = 1\n",
        ),
    ],
)
def test_imports(old, new):
    assert upgraded(old, head="").code == new


@pytest.mark.parametrize(
    ("code", "line", "words"),
    [
        ("def f(x):\n    return L.dynamic_lstm(x, 4)", 2, "LoD"),
        ("x = 1\nfluid.core.AnalysisConfig", 2, "no rule"),
        ("def f(): L.data('x', [1], lod_level=1)", 1, "different lengths"),
        ("fluid.initializer.Uniform(diag_num=2)", 1, "`diag_num` has no counterpart"),
        ("fluid.initializer.Normal(seed=1)", 1, "seed"),
        ("D.Conv2D('name', 8, 3)", 1, "1.6"),
        ("L.relu(x, slope=1)", 1, "do not fit"),
        ("with D.guard():\n    fluid.optimizer.SGD(0.1)", 2, "needs its parameters"),
        ("with D.guard():\n    model.eval()\n    loss.backward()", 3, "eval"),
        ("def f(x): return L.dropout(x, 0.1)\nmodel.eval()", 1, "outside a Layer"),
        ("x = D.to_variable(a)\na[0] = 1", 2, "shares memory"),
        ("half = L.cast(x, 'int64') / 2", 1, "rounds down"),
        ("fluid.Executor()\nfluid.clip.GradientClipByValue(1)", 2, "by value"),
        ("fluid.embedding(x, [2, 2], True)\nfluid.optimizer.Adam()", 1, "dense"),
        ("fluid.Executor()\nprint('of ' + L.mean(x).name)", 2, "no longer has a name"),
    ],
)
def test_what_is_left_for_a_person_is_reported(code, line, words):
    (report,) = upgraded(code + "\n").reports
    assert report.line == line + HEAD.count("\n")
    assert words in report.reason and report.advice


def test_what_has_no_counterpart_leaves_its_file_importable_and_is_reported_again():
    done = upgraded("""
        table = fluid.DatasetFactory()
        a, b = L.dynamic_lstm(1, 4)
        class Cell(D.TreeConv):
            pass
        @fluid.framework.dygraph_only
        def decorated(): pass
        def encoder(x, cell=L.DynamicRNN()):
            return L.dynamic_gru(x, 4)
    """)
    legacy = types.ModuleType("legacy")
    exec(done.helpers, vars(legacy))
    exec(done.code.replace("import paddle_legacy as legacy", ""), names := {"legacy": legacy})
    for name in ["table", "b", "Cell", "decorated", "encoder"]:
        with pytest.raises(NotImplementedError, match="no counterpart"):
            names[name](1)
    assert "fluid" not in done.code + done.helpers
    assert len(upgrade_source(done.code).reports) == len(done.reports) == 6


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2)", "nn.Conv2D(1, 2, 3), nn.BatchNorm2D(2)"),
        (
            "nn.ConvTranspose2d(1, 2, 3), F.conv_transpose1d(x, w)",
            "nn.Conv2DTranspose(1, 2, 3), F.conv1d_transpose(x, w)",
        ),
        (
            "nn.AvgPool2d(3), F.avg_pool2d(x, 3)",
            "nn.AvgPool2D(3, exclusive=False), F.avg_pool2d(x, 3, exclusive=False)",
        ),
        ("nn.AvgPool2d(3, 1, 1, False, False)", "nn.AvgPool2D(3, 1, 1, False, exclusive=True)"),
        ("F.avg_pool2d(x, 3, count_include_pad=flag)", "F.avg_pool2d(x, 3, exclusive=not flag)"),
        ("nn.MaxPool2D(2, return_indices=True)", "nn.MaxPool2D(2, return_mask=True)"),
        ("nn.BatchNorm1d(2, track_running_stats=True, name='n')", "nn.BatchNorm1D(2, name='n')"),
        (
            "nn.InstanceNorm2d(2, 1e-5, 0.9, None, None, True, 'NCHW')",
            "nn.InstanceNorm2D(2, 1e-5, 0.9, None, None, data_format='NCHW')",
        ),
        ("nn.ReflectionPad2d(1), nn.Dropout2d()", 'nn.Pad2D(1, mode="reflect"), nn.Dropout2D()'),
        ("F.swish(x, beta=2)", "x * F.sigmoid(2 * x)"),
        ("paddle.manual_seed(1), paddle.reduce_all(x, 1)", "paddle.seed(1), paddle.all(x, axis=1)"),
        ("paddle.optimizer.lr_scheduler.NoamLR(1, 2)", "paddle.optimizer.lr.NoamDecay(1, 2)"),
        ("a, b = paddle.load(p); nn.MaxPool2d(2)", "a, b = legacy.load_dygraph(p); nn.MaxPool2D(2)"),
    ],
)
def test_the_names_of_the_beta(old, new):
    head = "import paddle\nimport paddle.nn as nn\nimport paddle.nn.functional as F\n"
    done = upgraded(old + "\n", head)
    assert (body(done.code), done.reports) == (new, [])


def test_statistics_that_the_beta_did_not_track_are_reported():
    assert upgraded("paddle.nn.BatchNorm2d(2, track_running_stats=False)", "import paddle\n").reports


@pytest.mark.parametrize(
    "code",
    [
        "import paddle\n# no fluid here\nprint(paddle.mean(x).numpy()[0], opt.clear_gradients(), m.set_dict(s))\n",
        "import paddle\npaddle.nn.Conv2d(1, 2, 3), paddle.nn.functional.avg_pool2d(x, 3), paddle.manual_seed(1)\n",
        "import fluid\nfluid.layers.relu(x).numpy()[0]\n",
        "",
    ],
)
def test_newer_code_is_left_alone(code):
    done = upgrade_source(code)
    assert (done.code, done.reports, done.helpers) == (code, [], "")


def test_values_that_are_made_of_themselves_do_not_take_for_ever():
    lines = "".join(
        f"    a = a + [b]\n    b = [L.mean(x).numpy()[0]] + b + a[{n}]\n    lr = lr * lr\n" for n in range(30)
    )
    code = f"with D.guard():\n  lr = L.noam_decay(1, 1)\n  while 1:\n{lines}    float(a[0][0])\n"
    assert upgraded(code + "    o = fluid.optimizer.SGD(lr, p)\n    o.minimize(x)\n").code.count(".item()") >= 30


def test_newer_code_that_reaches_into_fluid_keeps_its_mode():
    done = upgraded("paddle.nn.ReLU()(x).numpy()[0]\nfluid.Executor()\n", "import paddle\nfrom paddle import fluid\n")
    assert "enable_static" not in done.code and "fluid" not in done.code and "(x).numpy()[0]" in done.code


def test_the_tree_that_runs_in_memory_is_that_of_the_text(tmp_path):
    text = HEAD + textwrap.dedent("""
        import paddle.fluid.nets, os
        F = 1
        def train(place):
            with D.guard(place):
                fluid.default_main_program().random_seed = 1
                sgd = fluid.optimizer.SGD(L.noam_decay(1, 2), p)
                for x in data: L.mean(L.relu(x)).backward(); sgd.minimize(x)
                if x: from paddle.fluid import io
                return [L.mean(x).numpy()[0] for x in data]
    """)
    edits = plan(Project(tmp_path, [Source(tmp_path / "main.py", text, parse(text))]).modules[0])
    assert ast.unparse(edits.tree()) == ast.unparse(ast.parse(upgrade_source(text).code))
    compile(edits.tree(), "main.py", "exec")
