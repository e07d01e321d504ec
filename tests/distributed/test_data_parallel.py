"""Each rank trains its share of a batch, and also, by itself, a copy of the model on the whole batch."""

import copy

import numpy as np
import pytest
from sampan.distributed.fleet.utils import hybrid_parallel_util, recompute

import sampan as paddle
from distributed.harness import Job, assert_equal, assert_same_state
from sampan import distributed as dist
from sampan import nn
from sampan.distributed import _mpi, fleet
from sampan.distributed._objects import gathered
from sampan.nn import functional as F

job = Job(__file__, sizes=[2, 4])

BATCH = 8


def batch(step, shape=(4,)):
    dice = np.random.default_rng(step)
    return paddle.to_tensor(dice.standard_normal((BATCH, *shape), "float32")), paddle.to_tensor(
        dice.integers(0, 3, BATCH)
    )


def share(x):
    return x.chunk(dist.get_world_size())[dist.get_rank()]


def perceptron(width=8):
    return nn.Sequential(nn.Linear(4, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 3))


def convolutional():
    return nn.Sequential(nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.Tanh(), nn.Flatten(), nn.Linear(36, 3))


def replica_and_reference(make):
    """Return a model that has other weights in each rank, and a copy of rank 0's."""
    paddle.seed(0)
    reference = make()
    paddle.seed(dist.get_rank())
    return make(), reference


def momentum(model):
    return paddle.optimizer.Momentum(0.1, 0.9, model.parameters(), weight_decay=0.01)


def train(model, take=lambda x: x, steps=range(4), shape=(4,), optimizer=None):
    optimizer = optimizer or momentum(model)
    for step in steps:
        x, y = map(take, batch(step, shape))
        F.cross_entropy(model(x), y).backward()
        optimizer.step()
        optimizer.clear_grad()


def assert_same_gradients(model, reference):
    for x, expected in zip(model.parameters(), reference.parameters(), strict=True):
        assert (x.grad is None) == (expected.grad is None)
        if x.grad is not None:
            np.testing.assert_allclose(x.grad.numpy(), expected.grad.numpy(), rtol=0, atol=1e-5)


WRAPPINGS = [
    paddle.DataParallel,
    lambda model: paddle.DataParallel(model, comm_buffer_size=0, last_comm_buffer_size=0),
    lambda model: paddle.DataParallel(paddle.jit.to_static(model, full_graph=True)),
    lambda model: paddle.jit.to_static(paddle.DataParallel(model), full_graph=True),
    lambda model: paddle.DataParallel(paddle.jit.to_static(model)),
    lambda model: paddle.DataParallel(paddle.DataParallel(model)),
]


@job.test
def test_ranks_end_with_the_weights_of_one_process(rank, size):
    for wrap in WRAPPINGS:
        # The middle weight is large enough to be reduced where it lies.
        model, reference = replica_and_reference(lambda: perceptron(400))
        start = reference[2].weight.numpy()
        train(wrap(model), share), train(reference)
        assert_same_state(model, reference)
        assert len(set(gathered(b"".join(x.numpy().tobytes() for x in model.parameters())))) == 1
        assert abs(start - reference[2].weight.numpy()).max() > 1e-3


@job.test
def test_sync_batch_norm(rank, size):
    for wrap in WRAPPINGS[0], WRAPPINGS[2], WRAPPINGS[4]:
        model, reference = replica_and_reference(convolutional)
        model = nn.SyncBatchNorm.convert_sync_batchnorm(model)
        train(wrap(model), share, shape=(3, 5, 5)), train(reference, shape=(3, 5, 5))
        assert_same_state(model, reference)
        model.eval(), reference.eval()
        x = batch(9, (3, 5, 5))[0][: rank + 1]
        np.testing.assert_allclose(model(x).numpy(), reference(x).numpy(), atol=1e-5)


@job.test
def test_sync_batch_norm_of_unequal_batches_to_second_order(rank, size):
    def derivatives(layer, x, weights):
        x.stop_gradient = False
        y = layer(x)
        (first,) = paddle.grad((y.sin() * weights).sum(), x, create_graph=True)
        return y, first, *paddle.grad(first.square().sum(), x)

    x, weights = paddle.randn([sum(range(size)) * 2, 5, 3], "float64") + 100, paddle.randn([5, 3], "float64")
    own = slice(2 * sum(range(rank)), 2 * sum(range(rank + 1)))  # Rank 0 has no sample.
    layer, reference = (kind(3, data_format="NLC").astype("float64") for kind in (nn.SyncBatchNorm, nn.BatchNorm1D))
    for ours, whole in zip(
        derivatives(layer, x[own].clone(), weights), derivatives(reference, x, weights), strict=True
    ):
        np.testing.assert_allclose(ours.numpy(), whole[own].numpy(), atol=1e-9)
    assert_same_state(layer, reference)


@job.test
def test_buffers_come_from_rank_0(rank, size):
    model = nn.Linear(2, 2)
    model.register_buffer("steps", paddle.to_tensor(rank + 5))
    model.register_buffer("positions", (paddle.arange(3) + rank).expand([2, 3]), persistable=False)
    model.bias.no_sync = True
    model.bias.set_value(paddle.full([2], float(rank)))
    (paddle.DataParallel(model)(paddle.ones([1, 2])) * rank).sum().backward()
    assert (model.steps.item(), model.positions.tolist()) == (5, [[0, 1, 2]] * 2)
    assert model.bias.tolist() == model.bias.grad.tolist() == [rank] * 2
    assert_equal(model.weight.grad, np.full([2, 2], (size - 1) / 2))


@job.test
def test_buckets_begin_while_backward_runs(rank, size):
    model, x = perceptron(400), paddle.ones([1, 4])
    hidden = model[0](x * rank)
    paddle.DataParallel(model, comm_buffer_size=0, last_comm_buffer_size=0)

    def hook(_):
        # Only rank 0 looks, and the others must not end their pass before it has.
        if rank == 0:
            for routine in _mpi._routines.copy():
                routine.wait()
            seen.append(model[4].weight.grad.numpy())
        dist.barrier()

    seen = []
    hidden.register_hook(hook)
    model[1:](hidden).sum().backward()
    if rank == 0:
        assert_equal(model[4].weight.grad, seen[-1])
        assert seen[-1].any()  # Rank 0's own gradient is zero.


@job.test
def test_no_sync(rank, size):
    for wrap in WRAPPINGS[0], WRAPPINGS[3]:
        model, reference = replica_and_reference(lambda: perceptron(400))
        wrapper, alone = wrap(model), copy.deepcopy(reference)
        (x, y), (later_x, later_y) = batch(0), batch(1)
        with wrapper.no_sync():
            F.cross_entropy(wrapper(share(x)), share(y)).backward()
        F.cross_entropy(alone(share(x)), share(y)).backward()
        assert_same_gradients(model, alone)
        for _ in range(2):
            F.cross_entropy(wrapper(share(later_x)), share(later_y)).backward()
        (F.cross_entropy(reference(x), y) + 2 * F.cross_entropy(reference(later_x), later_y)).backward()
        assert_same_gradients(model, reference)


@job.test
def test_the_forward_pass_decides_and_gradients_can_be_averaged_by_hand(rank, size):
    wrapper = paddle.DataParallel(model := nn.Linear(1, 1))
    with wrapper.no_sync():
        y = wrapper(paddle.full([1, 1], float(rank)))
    y.backward()
    assert model.weight.grad.item() == rank
    hybrid_parallel_util.fused_allreduce_gradients(model.parameters(), None)
    assert model.weight.grad.item() == (size - 1) / 2
    assert paddle.grad(wrapper(paddle.full([1, 1], float(rank))), model.weight)[0].item() == rank


class Branches(nn.Layer):
    def __init__(self):
        super().__init__()
        self.never, self.heads = nn.Linear(4, 3), nn.LayerList([perceptron(400), perceptron()])

    def forward(self, x, head):
        return self.heads[head](x)


@job.test
def test_unused_parameters(rank, size):
    for options in ({"find_unused_parameters": True}, {"comm_buffer_size": 0, "last_comm_buffer_size": 0}):
        model, reference = replica_and_reference(Branches)
        wrapper, optimizers = paddle.DataParallel(model, **options), [momentum(model), momentum(reference)]
        # In the middle step all ranks take the same head.
        for step, head_of in enumerate([lambda r: r % 2, lambda r: 1, lambda r: int(r == 0)]):
            x, y = batch(step)
            F.cross_entropy(wrapper(share(x), head_of(rank)), share(y)).backward()
            scores = [reference(part, head_of(r)) for r, part in enumerate(x.chunk(size))]
            F.cross_entropy(paddle.concat(scores), y).backward()
            assert_same_gradients(model, reference)
            for optimizer in optimizers:
                optimizer.step(), optimizer.clear_grad(set_to_zero=False)
        assert_same_state(model, reference)


@job.test
def test_freezing_and_thawing(rank, size):
    model, reference = replica_and_reference(perceptron)
    for each in (model, reference):
        each[0].weight.stop_gradient = True
    wrapper = paddle.DataParallel(model)
    for frozen in (0, 2):
        for each in (model, reference):
            for index in (0, 2):
                each[index].weight.stop_gradient = index == frozen
        train(wrapper, share), train(reference)
    assert_same_state(model, reference)


@job.test
def test_tied_weights_an_embedding_and_other_dtypes(rank, size):
    class Tied(nn.Layer):
        def __init__(self):
            super().__init__()
            self.words, self.rare = nn.Embedding(3, 4), nn.Embedding(2000, 80)
            self.wide, self.narrow = (self.create_parameter([3], dtype=dtype) for dtype in ("float64", "float16"))

        def forward(self, x):
            ids = (x[:, 0].abs() * 500).astype("int64") % 2000
            scores = (x + self.words(ids % 3) + self.rare(ids)[:, :4]) @ self.words.weight.T
            return scores * self.wide.astype("float32") + 0 * self.narrow.astype("float32")

    def sgd(model):
        return paddle.optimizer.SGD(0.5, model.parameters(), grad_clip=nn.ClipGradByGlobalNorm(0.1))

    model, reference = replica_and_reference(Tied)
    train(paddle.DataParallel(model), share, optimizer=sgd(model)), train(reference, optimizer=sgd(reference))
    assert_same_state(model, reference)


@job.test
def test_recomputation_and_nested_passes(rank, size):
    class Nested(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x, layer):
            ctx.x, ctx.layer = x.detach(), layer
            return layer(x)

        @staticmethod
        def backward(ctx, grad):
            ctx.x.stop_gradient = False
            with paddle.enable_grad():
                ctx.layer(ctx.x).backward(grad)
            return ctx.x.grad

    class Twice(nn.Layer):
        def __init__(self, call):
            super().__init__()
            self.call, self.steps = call, perceptron(400)

        def forward(self, x):
            return self.steps[3:](self.call(self.steps[2], self.call(self.steps[2], self.steps[:2](x)).tanh()))

    for call in (recompute, lambda layer, x: Nested.apply(x, layer)):
        model, reference = replica_and_reference(lambda: Twice(lambda layer, x: layer(x)))
        model.call = call
        train(paddle.DataParallel(model, comm_buffer_size=0, last_comm_buffer_size=0), share), train(reference)
        assert_same_state(model, reference)


@job.test
def test_a_failed_pass_is_forgotten(rank, size):
    model, reference = replica_and_reference(lambda: perceptron(400))
    wrapper = paddle.DataParallel(model, comm_buffer_size=0, last_comm_buffer_size=0)
    hook = model[0].weight.register_hook(lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        wrapper(paddle.ones([1, 4])).sum().backward()
    hook.remove()
    model.clear_gradients()
    train(wrapper, share), train(reference)
    assert_same_state(model, reference)
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.deepcopy(wrapper)


@job.test
def test_a_group_and_fleet(rank, size):
    groups = [dist.new_group(range(first, size, 2)) for first in range(2)] if size > 2 else [dist.get_group()] * 2
    model, group = nn.Linear(1, 1), groups[rank % 2]
    model.weight.set_value(paddle.full([1, 1], float(rank)))
    paddle.DataParallel(model, group=group)(paddle.full([1, 1], float(rank))).backward()
    assert (model.weight.item(), model.weight.grad.item()) == (group.ranks[0], np.mean(group.ranks))

    fleet.init(is_collective=True)
    model, reference = replica_and_reference(perceptron)
    train(fleet.distributed_model(model), share, optimizer=fleet.distributed_optimizer(momentum(model)))
    train(reference)
    assert_same_state(model, reference)
    paddle.enable_static()
    with pytest.raises(NotImplementedError, match="static Program"):
        fleet.distributed_optimizer(paddle.optimizer.SGD())
    paddle.disable_static()


@job.test
def test_models_that_differ_raise_in_every_rank(rank, size):
    def frozen():
        (model := perceptron())[0].bias.stop_gradient = True
        return model

    for make, message in [
        (lambda: perceptron(9), r"0\.weight as trainable float32 of shape \[4, 9\]"),
        (lambda: perceptron().astype("float64"), r"0\.weight as trainable float64"),
        (lambda: perceptron()[:3], "no more tensors"),
        (frozen, r"0\.bias as float32"),
    ]:
        with pytest.raises(ValueError, match=f"models differ: rank 0 has .*, but rank {size - 1} has {message}"):
            paddle.DataParallel(make() if rank == size - 1 else perceptron())


class Samples(paddle.io.Dataset):
    def __init__(self, count):
        self.x = np.random.default_rng(count).standard_normal((count, 4), "float32")

    def __len__(self):
        return len(self.x)

    def __getitem__(self, index):
        return self.x[index], self.x[index, :3].argmax(keepdims=True)


@job.test
def test_the_sampler_shares_out_the_batches_of_one_process(rank, size):
    own = paddle.io.DistributedBatchSampler(Samples(24), BATCH // size, shuffle=True)
    whole = paddle.io.DistributedBatchSampler(Samples(24), BATCH, 1, 0, shuffle=True)
    for _ in range(2):
        assert [np.concatenate(parts).tolist() for parts in zip(*gathered(list(own)), strict=True)] == list(whole)


@job.test
def test_fit_evaluate_and_predict(rank, size):
    network, reference = replica_and_reference(perceptron)
    model, data, held_out = paddle.Model(network), Samples(32), Samples(13)
    model.prepare(momentum(network), nn.CrossEntropyLoss(), paddle.metric.Accuracy())
    model.fit(data, held_out, BATCH // size, epochs=2, verbose=0, save_dir="fit", accumulate_grad_batches=2)

    optimizer = momentum(reference)
    sampler = paddle.io.DistributedBatchSampler(data, BATCH, 1, 0, shuffle=True)
    for _ in range(2):
        for step, (x, y) in enumerate(paddle.io.DataLoader(data, batch_sampler=sampler)):
            F.cross_entropy(reference(x), y).backward()
            if step % 2:
                optimizer.step(), optimizer.clear_grad()
    assert_same_state(network, reference)
    model.load("fit/final")
    assert_same_state(network, reference)

    # The shares of 13 samples are filled with repeats, which must not count.
    scores, labels = reference(paddle.to_tensor(held_out.x)), held_out.x[:, :3].argmax(1)
    report = model.evaluate(held_out, BATCH // size, verbose=0)
    assert report["acc"] == pytest.approx(np.mean(scores.numpy().argmax(1) == labels))
    assert report["loss"] == pytest.approx([F.cross_entropy(scores[8:], paddle.to_tensor(labels[8:])).item()], 1e-5)
    (predicted,) = model.predict(held_out, BATCH // size, stack_outputs=True, verbose=0)
    np.testing.assert_allclose(predicted, scores.numpy(), atol=1e-5)


@job.test
def test_a_checkpoint_for_all_ranks(rank, size):
    model, reference = replica_and_reference(perceptron)
    dist.save_state_dict(model.state_dict(), "pieces")
    dist.load_state_dict(model.state_dict(), "pieces")
    assert_same_state(model, reference, 0)


if __name__ == "__main__":
    job.serve()
