import copy
import io

import pytest

import sampan
from sampan import nn, optimizer
from sampan.utils import unique_name


def layers(*widths):
    return nn.LayerList([nn.Linear(width, width) for width in widths])


def train(opt, params):
    for _ in range(2):
        sum((param.astype("float32") - i).square().sum() for i, param in enumerate(params, 1)).backward()
        opt.step()
        opt.clear_grad()


def through_a_file(state):
    file = io.BytesIO()
    sampan.save(state, file)
    file.seek(0)
    return sampan.load(file)


def plain_tensors():
    return [sampan.to_tensor([1.0, 2.0], stop_gradient=False) for _ in range(3)]


def namesakes():
    with unique_name.guard():
        first = layers(2)
    with unique_name.guard():
        return first.parameters() + layers(2).parameters()


def copies():
    layer = nn.Linear(2, 2)
    return nn.LayerList([copy.deepcopy(layer) for _ in range(3)]).parameters()


def with_frozen_start():
    model = layers(2, 2, 2)
    for param in model[0].parameters():
        param.stop_gradient = True
    return model.parameters()


def partly_named():
    params = layers(2, 2).parameters()
    params[0].name = "head_weights"
    return params


def halves():
    model = layers(2, 2)
    model.to(dtype="bfloat16")
    return model.parameters()


EVERY = slice(None)
MODELS = {
    "twelve alike": (lambda: layers(*[2] * 12).parameters(), EVERY),
    "reversed": (lambda: layers(2, 2, 2).parameters()[::-1], EVERY),
    "unused head": (lambda: layers(2, 3, 2, 2).parameters(), slice(6)),
    "frozen start": (with_frozen_start, slice(2, None)),
    "plain tensors": (plain_tensors, EVERY),
    "namesakes": (namesakes, EVERY),
    "deep copies": (copies, EVERY),
    "partly named": (partly_named, EVERY),
    "halves": (halves, EVERY),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("kind", "options"), [("Momentum", {"name": "mine"}), ("AdamW", {"amsgrad": True})])
def test_a_rebuilt_model_resumes_exactly(kind, options, model):
    make, used = MODELS[model]

    def build():
        params, schedule = make(), optimizer.lr.ExponentialDecay(0.1, 0.5)
        return params, schedule, getattr(optimizer, kind)(schedule, parameters=params, multi_precision=True, **options)

    params, schedule, opt = build()
    train(opt, params[used])
    schedule.step()
    new_params, _, resumed = build()
    for param, new_param in zip(params, new_params, strict=True):
        new_param.set_value(param)
    resumed.set_state_dict(through_a_file(opt.state_dict()))
    assert len(resumed.state_dict()) == len(opt.state_dict())
    train(opt, params[used])
    train(resumed, new_params[used])
    assert [param.tolist() for param in new_params] == [param.tolist() for param in params]


def state_of(model, kind=optimizer.Adam, used=EVERY):
    opt = kind(0.1, parameters=model.parameters())
    train(opt, model.parameters()[used])
    return opt.state_dict()


def test_names_that_overlap_by_chance_do_not_decide():
    with unique_name.guard():
        state = state_of(layers(2, 2))
    with unique_name.guard():
        opt = optimizer.Adam(parameters=layers(2, 2, 2).parameters()[2:])
    opt.set_state_dict(state)
    assert opt.state_dict()["linear_1.b_0_moment1_0"].tolist() == state["linear_0.b_0_moment1_0"].tolist()
    assert state["linear_0.b_0_moment1_0"].tolist() != state["linear_1.b_0_moment1_0"].tolist()


def test_the_state_is_copied():
    model = layers(2)
    state = state_of(model)
    before = {key: value.tolist() for key, value in state.items()}
    opt = optimizer.Adam(parameters=model.parameters())
    opt.set_state_dict(state)
    train(opt, model.parameters())
    assert {key: value.tolist() for key, value in state.items()} == before


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (lambda: state_of(layers(2, 2), used=slice(2)), "more than one way"),
        (lambda: state_of(layers(2, 2, 2)), "no way"),
        (lambda: state_of(layers(2, 3)), r"has shape \[3, 3\], not \[2, 2\]"),
        (lambda: state_of(nn.Embedding(2, 2)), "no way"),
        (lambda: state_of(layers(2, 2), optimizer.Momentum), "no moment1"),
        (lambda: layers(2, 2).state_dict(), "not those of an optimizer"),
    ],
)
def test_state_that_does_not_surely_fit_is_refused_and_changes_nothing(state, message):
    params = layers(2, 2).parameters()
    opt = optimizer.Adam(parameters=params)
    train(opt, params)
    before = opt.state_dict()
    with pytest.raises(AssertionError, match=message):
        opt.set_state_dict(state())
    assert all(value is before[key] for key, value in opt.state_dict().items())
    assert opt.state_dict().keys() == before.keys()


def test_a_missing_schedule_is_refused():
    with pytest.raises(AssertionError, match="LR_Scheduler"):
        optimizer.SGD(optimizer.lr.StepDecay(0.1, 1), layers(2).parameters()).set_state_dict({})


def test_a_parameter_without_saved_state_is_reported():
    model = layers(2, 2)
    opt = optimizer.Adam(parameters=model.parameters())
    opt.set_state_dict(state_of(model, used=slice(3)))
    with pytest.warns(UserWarning, match=f"nothing for {model[1].bias.name},"):
        train(opt, model.parameters())
