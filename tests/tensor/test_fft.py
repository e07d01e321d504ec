import pickle

import numpy as np
import pytest

import sampan
from calls import INTS, Call, normal

REAL = normal(3, 4, 5, dtype="float64")
COMPLEX = REAL + 1j * normal(3, 4, 5, seed=1)
STEMS = {"fft": COMPLEX, "ifft": COMPLEX, "rfft": REAL, "irfft": COMPLEX, "hfft": COMPLEX, "ihfft": REAL}
VARIANTS = [
    ("", ()),
    ("", (7, 1, "ortho")),
    ("", (2, 0, "forward")),
    ("2", ()),
    ("2", ([4, 3], [2, 0], "forward")),
    ("n", ()),
    ("n", ([3, 6], None, "ortho")),
]

SIGNAL, WINDOW = normal(2, 40, dtype="float64"), np.hanning(12)[1:-1]
SPECTRA = normal(2, 7, 5, dtype="float64") + 1j * normal(2, 7, 5, seed=1)

DIFFERENTIABLE = [
    *(Call(f"fft.{stem}{suffix}", x, *options) for stem, x in STEMS.items() for suffix, options in VARIANTS),
    *(Call(f"fft.{name}", REAL, axes) for name in ("fftshift", "ifftshift") for axes in (None, [0, 2])),
    *(
        Call("signal.frame", x, 7, 3, axis)
        for x, axis in [(SIGNAL, -1), (SIGNAL.T, 0), (SIGNAL[0], 0), (SIGNAL[0], -1)]
    ),
    *(Call("signal.overlap_add", x, 3, axis) for x in (REAL, REAL[0]) for axis in (0, -1)),
    Call("fft.fft", input=REAL, dim=0),
    Call("fft.irfft", REAL.astype("float32")),
    Call("signal.stft", SIGNAL, 12),
    Call("signal.stft", SIGNAL[0], 13, 5, 10, WINDOW, pad_mode="constant", normalized=True),
    Call("signal.stft", SIGNAL, 10, window=WINDOW, center=False, onesided=False),
    Call("signal.stft", SIGNAL * (1 + 2j), 8),
    Call("signal.istft", SPECTRA, 12),
    Call("signal.istft", SPECTRA[0], 12, 4, 10, WINDOW, normalized=True, length=15),
    Call("signal.istft", SPECTRA[:, :6], 6, 2, center=False, onesided=False),
    Call("signal.istft", SPECTRA[:, :6], 6, 2, onesided=False, return_complex=True),
]

OTHERS = [
    *(Call(f"fft.{name}", *args) for name in ("fftfreq", "rfftfreq") for args in [(5, 0.3), (6, 2, "float64"), (1,)]),
    *(Call(f"fft.{name}", x) for name in ("fft", "rfft") for x in (INTS, normal(0, 3), normal(3, 0))),
    Call("fft.irfft", normal(1)),
    Call("signal.frame", INTS, 2, 1),
    Call("signal.overlap_add", INTS, 1),
]


@pytest.mark.parametrize("call", DIFFERENTIABLE, ids=repr)
def test_result_and_gradients_match_paddle(oracle, call):
    oracle.agrees(call.result_and_gradients)


@pytest.mark.parametrize("call", OTHERS, ids=repr)
def test_result_matches_paddle(oracle, call):
    oracle.agrees(call.result)


@pytest.mark.parametrize("n_fft", [12, 13])
def test_istft_undoes_stft(n_fft):
    options = {"n_fft": n_fft, "hop_length": 3, "win_length": 10, "window": sampan.to_tensor(WINDOW)}
    restored = sampan.to_tensor(SIGNAL).stft(**options).istft(**options, length=40)
    np.testing.assert_allclose(restored.numpy(), SIGNAL, atol=1e-12)


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
def test_a_shift_along_one_axis(name):
    Call(f"fft.{name}", REAL, 0).gives(getattr(np.fft, name)(REAL, 0))


def test_a_transform_pickles_by_its_name():
    assert pickle.loads(pickle.dumps(sampan.fft.irfft2)) is sampan.fft.irfft2


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (Call("fft.fft", REAL, 0), ValueError, "fft: needs a positive length"),
        (Call("fft.ifft", REAL, 1.5), ValueError, "ifft: expected integers"),
        (Call("fft.fft", REAL, 2**50), ValueError, "number of points"),
        (Call("fft.fft", REAL, axis=3), ValueError, "no axis 3"),
        (Call("fft.fft", REAL, norm=None), ValueError, "norm must be"),
        (Call("fft.rfft", COMPLEX), RuntimeError, "takes real numbers"),
        (Call("fft.fft2", REAL, axes=[0, 1, 2]), ValueError, "pairs"),
        (Call("fft.fftn", REAL, axes=[0, 0]), ValueError, "different axes"),
        (Call("fft.fftn", REAL, [2], [0, 1]), ValueError, "for each of the axes"),
        (Call("fft.fftfreq", 4, 0), ValueError, "d not 0"),
        (Call("signal.frame", SIGNAL, 41, 1), ValueError, "at least 41 samples"),
        (Call("signal.frame", SIGNAL, 4, 0), ValueError, "hop_length must be a positive integer"),
        (Call("signal.frame", SIGNAL, 4, 1, 1), ValueError, "axis must be 0 or -1"),
        (Call("signal.overlap_add", SIGNAL, 3), ValueError, "no shorter than the hop"),
        (Call("signal.stft", SIGNAL, 41), AssertionError, "n_fft=41"),
        (Call("signal.stft", SIGNAL, 12, window=WINDOW), AssertionError, r"window of shape \[12\]"),
        (Call("signal.stft", SIGNAL, 12, pad_mode="edge"), AssertionError, "pad_mode"),
        (Call("signal.stft", SIGNAL * 1j, 12, onesided=True), AssertionError, "one-sided"),
        (Call("signal.istft", SPECTRA, 16), AssertionError, "9 frequencies"),
        (Call("signal.istft", SPECTRA, 12, 13), AssertionError, "hop_length"),
        (Call("signal.istft", SPECTRA, 12, return_complex=True), AssertionError, "both sides"),
        (Call("signal.istft", SPECTRA, 12, window=np.zeros(12)), ValueError, "no weight"),
    ],
    ids=repr,
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call.run(sampan)
