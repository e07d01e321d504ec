from concurrent.futures import ThreadPoolExecutor

import pytest

import sampan


def records():
    return not (sampan.to_tensor(1.0, stop_gradient=False) * 2).stop_gradient


def test_blocks_and_decorators_match_paddle(oracle):
    def program(paddle):
        x, seen = paddle.to_tensor([1.0], stop_gradient=False), []

        def look():
            seen.append((paddle.is_grad_enabled(), (x * 2).stop_gradient, x[0].stop_gradient))

        with paddle.no_grad():
            look()
            with paddle.enable_grad():
                look()
            with paddle.set_grad_enabled(True):
                look()
            paddle.enable_grad()(look)()
            look()
        for decorator in (paddle.no_grad(), paddle.enable_grad()):
            decorator(look)()
            look()
        return seen

    oracle.agrees(program)


def test_set_grad_enabled_acts_at_once_unless_it_decorates():
    decorated = sampan.set_grad_enabled(False)(records)
    assert records() and not decorated()
    with sampan.enable_grad():
        sampan.set_grad_enabled(False)
        assert not records()
    assert records()


def test_the_mode_is_restored_after_an_error_and_after_recursion():
    @sampan.no_grad()
    def descend(depth):
        return descend(depth - 1) if depth else 1 / 0

    with pytest.raises(ZeroDivisionError):
        descend(3)
    assert records() and descend.__name__ == "descend"


def test_a_decorated_generator_leaves_its_caller_alone():
    closed = []

    @sampan.no_grad()
    def steps():
        try:
            sent = yield records()
            yield sent, records()
        except KeyError:
            yield "caught", records()
        finally:
            closed.append(records())

    generator = steps()
    assert next(generator) is False and records()
    assert generator.send(7) == (7, False) and records()
    assert generator.throw(KeyError()) == ("caught", False)
    generator.close()
    assert closed == [False] and records()


def test_the_mode_belongs_to_the_thread():
    with ThreadPoolExecutor(1) as pool:
        with sampan.no_grad():
            assert pool.submit(records).result()
        pool.submit(sampan.set_grad_enabled, False).result()
        assert records() and not pool.submit(records).result()
