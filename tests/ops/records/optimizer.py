import numpy as np

from ops.record import Bad, Draw, Given, Record


def sgd(param, gradient, rate, grad_scale, l2):
    return param - rate * (gradient * grad_scale + (param * l2 if l2 else 0))


def momentum(param, gradient, velocity, rate, mu, nesterov, grad_scale, l2):
    gradient = gradient * grad_scale + (param * l2 if l2 else 0)
    velocity = mu * velocity + gradient
    return param - rate * (gradient + mu * velocity if nesterov else velocity), velocity


def adam(param, gradient, mean, square, peak, power1, power2, rate, beta1, beta2, epsilon, decay, grad_scale, l2):
    gradient = gradient * grad_scale + (param * l2 if l2 else 0)
    mean = beta1 * mean + (1 - beta1) * gradient
    square = beta2 * square + (1 - beta2) * gradient**2
    squares = [square] if peak is None else [square, np.maximum(square, peak)]
    step = mean / (1 - power1.item()) / (np.sqrt(squares[-1] / (1 - power2.item())) + epsilon)
    return param * (1 - rate * decay) - rate * step, mean, *squares, power1 * beta1, power2 * beta2


def update(reference, variants):
    """`variants` gives, for a shape, lists of the arguments that follow the parameter and its gradient."""

    def samples(*shape):
        return [(Draw(*shape), Draw(*shape), *rest) for rest in variants(shape)]

    rest = variants((3,))[0]
    bad = [
        Bad((Draw(3), Draw(4), *rest), "shapes [3] and [4] must be equal"),
        Bad((Draw(3), np.ones(3), *rest), "float32 and float64 must be the same"),
    ]
    return Record(reference, [*samples(3, 4), *samples(), *samples(0, 2)], bad, sized=samples)


def adam_variants(shape):
    mean, square, powers = Draw(*shape), Draw(*shape, within=(0.5, 2)), (Given([0.5]), Given([0.75]))
    return [
        (mean, square, None, *powers, 0.1, 0.9, 0.999, 1e-8, 0, 1, 0),
        (mean, square, square, *powers, 0.1, 0.8, 0.9, 0.1, 0.3, 0.5, 0.2),
    ]


RECORDS = {
    "sgd_": update(sgd, lambda shape: [(0.1, 1, 0), (0.1, 0.5, 0.2)]),
    "momentum_": update(
        momentum, lambda shape: [(Draw(*shape), 0.1, 0.9, False, 1, 0), (Draw(*shape), 0.1, 0.9, True, 0.5, 0.2)]
    ),
    "adam_": update(adam, adam_variants),
}
