import copy

import numpy as np
import pytest

import sampan
from sampan.nn import initializer

RANDOM = [
    lambda i: None,
    lambda i: i.Constant(0.5),
    lambda i: i.Normal(1.0, 2.0),
    lambda i: i.NormalInitializer(seed=3),
    lambda i: i.TruncatedNormal(0.5, 0.5, 0.0, 1.5),
    lambda i: i.Uniform(-0.1, 0.3),
    lambda i: i.UniformInitializer(seed=3),
    lambda i: i.XavierNormal(),
    lambda i: i.XavierNormal(fan_out=7, gain=2.0),
    lambda i: i.XavierUniform(fan_in=3, gain=2.0),
    lambda i: i.KaimingNormal(),
    lambda i: i.KaimingNormal(mode="fan_out", nonlinearity="tanh"),
    lambda i: i.KaimingUniform(5, 0.2, "leaky_relu"),
    lambda i: i.MSRAInitializer(),
]


def drawn(paddle, make, dtype):
    paddle.seed(1)
    shapes = [[], [3], [3, 4], [2, 3, 2, 2]]
    return [paddle.create_parameter(shape, dtype, default_initializer=make(paddle.nn.initializer)) for shape in shapes]


@pytest.mark.parametrize("make", RANDOM)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_same_seed_gives_paddles_values(oracle, make, dtype):
    oracle.agrees(lambda paddle: drawn(paddle, make, dtype))


@pytest.mark.parametrize("make", RANDOM)
@pytest.mark.parametrize("dtype", [sampan.float16, sampan.bfloat16])
def test_halves_are_float32_rounded(make, dtype):
    for half, full in zip(drawn(sampan, make, dtype), drawn(sampan, make, "float32"), strict=True):
        assert half.dtype is dtype and half.tolist() == full.astype(dtype).tolist()


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda i: i.Assign([[1, 2]]), [1, 2]),
        (lambda i: i.Assign(np.arange(3.0)), [1]),
        (lambda i: i.Dirac(), [2, 3, 3]),
        (lambda i: i.Dirac(2), [6, 2, 2, 3]),
        (lambda i: i.Bilinear(), [2, 1, 4, 4]),
        (lambda i: i.Bilinear(), [1, 2, 5, 5]),
        (lambda i: i.XavierUniform(), [0, 2]),
    ],
)
def test_initializing_a_parameter_that_exists(oracle, make, shape):
    def program(paddle):
        parameter = paddle.create_parameter(shape, "float32")
        make(paddle.nn.initializer)(parameter)
        return parameter, parameter.stop_gradient

    oracle.agrees(program)


def test_complex_normal(oracle):
    oracle.agrees(lambda p: p.create_parameter([3], "complex64", attr=p.nn.initializer.Normal(1 + 1j, 0.5)))


def test_uniform_sets_a_diagonal():
    diagonal = initializer.UniformInitializer(0.0, 0.0, diag_num=2, diag_step=3, diag_val=5.0)
    assert sampan.create_parameter([2, 3], "float32", attr=diagonal).tolist() == [[5, 0, 0], [0, 5, 0]]


def test_gains(oracle):
    names = ["sigmoid", "conv2d", "conv3d_transpose", "tanh", "relu", "leaky_relu", "selu"]
    oracle.agrees(lambda p: [p.nn.initializer.calculate_gain(name, slope) for name in names for slope in (None, 0.3)])


def test_precedence_of_initializers(oracle):
    def program(paddle):
        i = paddle.nn.initializer
        i.set_global_initializer(i.Constant(1.0), i.Constant(2.0))
        try:
            return [
                paddle.create_parameter([1], "float32", attr=attr, is_bias=bias, default_initializer=i.Constant(3.0))
                for attr in (None, i.Constant(4.0))
                for bias in (False, True)
            ]
        finally:
            i.set_global_initializer(None)

    oracle.agrees(program)


FIELDS = ["name", "trainable", "stop_gradient", "persistable", "optimize_attr", "need_clip", "do_model_average"]


@pytest.mark.parametrize(
    "make",
    [
        lambda p: p.create_parameter([2], "float32"),
        lambda p: p.create_parameter([2], "float32", name="given", is_bias=True),
        lambda p: p.create_parameter([2], "float32", name="given", attr=p.ParamAttr()),
        lambda p: p.create_parameter([2], "float32", attr="given"),
        lambda p: p.create_parameter([p.to_tensor(2)], "int64", attr=p.nn.initializer.Constant(3)),
        lambda p: p.nn.Linear(1, 2, p.ParamAttr(learning_rate=0.1, trainable=False, need_clip=False)).weight,
        lambda p: p.nn.Linear(1, 2, p.regularizer.L2Decay(0.1), True).bias,
        lambda p: p.nn.Layer("scope", "float64").create_parameter([1], attr=""),
        lambda p: p.nn.Parameter(p.to_tensor([1.0]), requires_grad=False),
        lambda p: p.nn.Parameter.from_tensor(p.to_tensor([1.0]), name="given"),
        lambda p: p.nn.Parameter(),
    ],
)
def test_attributes(oracle, make):
    def program(paddle):
        with paddle.utils.unique_name.guard("x"):
            parameter = make(paddle)
        fields = [getattr(parameter, field) for field in FIELDS]
        return parameter, fields[1:] if "_eager" in parameter.name else fields

    oracle.agrees(program)


def test_repr_and_sharing(oracle):
    def program(paddle):
        data = paddle.to_tensor([1.0, 2.0])
        parameter = paddle.nn.Parameter(data)
        data.add_(data)
        return repr(parameter), str(parameter), isinstance(parameter * 2, paddle.nn.Parameter), data.stop_gradient

    oracle.agrees(program)


def test_a_copy_has_its_own_name():
    parameter = sampan.create_parameter([1], "float32", attr=sampan.ParamAttr(learning_rate=0.5))
    other = copy.deepcopy(parameter)
    assert type(other) is sampan.nn.Parameter and other.name != parameter.name
    assert other.optimize_attr == {"learning_rate": 0.5}


def test_unique_names(oracle):
    def program(paddle):
        names = paddle.utils.unique_name
        with names.guard():
            seen = [names.generate("a"), names.generate("a"), names.generate("b")]
            old = names.switch()
            seen.append(names.generate("a"))
            names.switch(*old)
            with names.guard(b"in_"):
                seen.append(names.generate("a"))
            return [*seen, names.generate("a")]

    oracle.agrees(program)


def create(shape=(2, 2), dtype="float32", **options):
    return sampan.create_parameter(shape, dtype, **options)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: create([2, -1]), AssertionError, r"\[2, -1\]"),
        (lambda: create([1.5]), TypeError, "integer"),
        (lambda: create(dtype="int32"), TypeError, "needs an initializer"),
        (lambda: create(attr=3), TypeError, "not a ParamAttr"),
        (lambda: [create(name="twice"), create(name="twice")], ValueError, "twice"),
        (lambda: create(attr=initializer.Dirac()), AssertionError, r"\[2, 2\]"),
        (lambda: create(attr=initializer.Bilinear()), ValueError, r"\[2, 2\]"),
        (lambda: setattr(create(), "trainable", 1), ValueError, "bool"),
        (lambda: sampan.nn.Parameter(3), TypeError, "int 3"),
        (lambda: initializer.Uniform(1, 0), AssertionError, "less than low"),
        (lambda: initializer.KaimingNormal(mode="both"), ValueError, "both"),
        (lambda: initializer.KaimingNormal(3, mode="fan_out"), ValueError, "fan_in=3"),
        (lambda: initializer.Assign(3), TypeError, "int 3"),
        (lambda: initializer.calculate_gain("swish"), ValueError, "swish"),
        (lambda: initializer.set_global_initializer(3), TypeError, "int 3"),
    ],
)
def test_bad_input(call, error, message):
    with sampan.utils.unique_name.guard(), pytest.raises(error, match=message):
        call()
