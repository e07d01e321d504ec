import numpy as np
import pytest

import sampan
from calls import Call, normal


def einsum(equation, *shapes):
    return Call("einsum", equation, *(normal(*shape, seed=i) for i, shape in enumerate(shapes)))


CHAIN = [normal(3), normal(3, 9), normal(9, 2), normal(2, 7), normal(7)]
X, Y = normal(2, 3, 4), normal(3, 2, 4)

DIFFERENTIABLE = [
    einsum("ij,jk", (2, 3), (3, 4)),
    einsum("b h i d, b h j d -> b h i j", (2, 3, 4, 5), (2, 3, 6, 5)),
    einsum("Bij,Bjk->bki", (2, 3, 4), (2, 4, 5)),
    einsum("i...,j...", (2, 5, 4), (3, 4)),
    einsum("...i,i", (2, 3), (3,)),
    einsum("ij,jk,kl->li", (2, 3), (3, 4), (4, 5)),
    einsum("ij->j", (2, 3)),
    einsum("ii", (3, 3)),
    einsum("i->ii", (3,)),
    einsum("ba", (2, 3)),
    einsum(",", (), ()),
    *(Call("linalg.multi_dot", chain) for chain in (CHAIN, CHAIN[1:], CHAIN[:-1], CHAIN[1:3])),
    *(Call("tensordot", X, X, axes) for axes in (0, 3, [0, 2], [[1]], [], [[-1], [2]])),
    *(Call("tensordot", X, Y, axes) for axes in ([[0, 1, 2], [1, 0]], [[0], [1], [7]], np.array([[1], [0]]))),
    Call("tensordot", X, normal(3, 1, 2)),
]


@pytest.mark.parametrize("call", DIFFERENTIABLE, ids=repr)
def test_result_and_gradients_match_paddle(oracle, call):
    oracle.agrees(call.result_and_gradients, atol=1e-5)


def test_random_equations_against_numpy():
    rng = np.random.default_rng(0)
    for _ in range(400):
        lengths = dict(zip("abcde", rng.choice([0, 1, 2, 2, 3, 3, 4], 5), strict=True))
        terms = ["".join(rng.choice(list(lengths), rng.integers(5))) for _ in range(rng.integers(1, 5))]
        arrays = []
        for term in terms:
            own = {label: 1 if length and rng.random() < 0.15 else length for label, length in lengths.items()}
            arrays.append(rng.integers(-3, 4, [own[label] for label in term]))
        labels = sorted(set("".join(terms)))
        equation = ",".join(terms) + "->" + "".join(rng.permutation(labels)[: rng.integers(len(labels) + 1)])
        result = sampan.einsum(equation, *map(sampan.to_tensor, arrays))
        np.testing.assert_array_equal(result.numpy(), np.einsum(equation, *arrays), equation, strict=True)
        assert result.is_contiguous()


def test_the_result_has_its_own_memory():
    x = sampan.ones([2, 2])
    sampan.einsum("ij->ij", x).zero_()
    assert x.all()


def test_the_order_avoids_a_product_too_large_for_memory():
    column = sampan.ones([1_000_000, 1], "float64")
    assert sampan.linalg.multi_dot([column, column.T, column])[0].item() == 1e6
    assert sampan.einsum("i,j,i,j", *[column[:, 0]] * 4).item() == 1e12


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (einsum("ij,jk", (2, 3), (2, 3)), ValueError, "einsum: shapes .* the lengths 3 and 2"),
        (einsum("ij,jk", (2, 3)), AssertionError, "has 2 operands, but got 1"),
        (einsum("ijk", (2, 3)), AssertionError, r"labels shape \[2, 3\] with 'ijk'"),
        (einsum("ijk...", (2, 3)), AssertionError, "labels shape"),
        (einsum("i1", (2, 3)), AssertionError, "only letters"),
        (einsum("...i...", (2, 3)), AssertionError, "at most one"),
        (einsum("i->i->i", (2,)), AssertionError, "only letters"),
        (einsum("i...->i", (2, 3)), AssertionError, "in its output too"),
        (einsum("ij->k", (2, 3)), ValueError, "'k' only in its output"),
        (einsum(""), AssertionError, "got 0"),
        (Call("einsum", "i", [1, 2]), ValueError, "expected a Tensor"),
        (Call("tensordot", X, Y, -1), AssertionError, "number of axes"),
        (Call("tensordot", X, Y, [0]), AssertionError, "agree in axes"),
        (Call("tensordot", X, X, [0, 0]), ValueError, "repeat"),
        (Call("tensordot", X, X, [5]), IndexError, "no axis 5"),
        (Call("linalg.multi_dot", CHAIN[:1]), ValueError, "chain of two or more"),
        (Call("linalg.multi_dot", CHAIN[::-1]), ValueError, "chain of two or more"),
    ],
    ids=repr,
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call.run(sampan)
