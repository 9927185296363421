import sys

import numpy as np
import pytest
from scipy.fft import dct

import biofw
from biofw import InputError
from biofw.api import Audio

NOISE = np.random.default_rng(0).normal(0, 0.1, 4321).astype(np.float32)
WINDOWS = {
    "povey": lambda size: np.hanning(size) ** 0.85,
    "hamming": np.hamming,
    "hanning": np.hanning,
    "blackman": np.blackman,
    "rectangular": np.ones,
}


def described(name, samples, its_rate=16000, **settings):
    clip = Audio(np.asarray(samples, np.float32), its_rate)
    return biofw.create("descriptor", name, **settings).apply([clip])[0]


def formula(samples, rate=16000, bands=80, window="povey", low=20, high=None):
    """Return each frame's log energy and its log-mel energies, by Kaldi's definitions."""
    size = int(rate * 0.025)
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float), size)[:: rate // 100]
    frames = frames - frames.mean(axis=1, keepdims=True)
    emphasised = frames - 0.97 * np.c_[frames[:, 0], frames[:, :-1]]
    padded = 2 ** int(np.ceil(np.log2(size)))
    power = abs(np.fft.rfft(emphasised * WINDOWS[window](size), padded)) ** 2
    bins, ends = (
        np.log(1 + np.asarray(hertz) / 700)
        for hertz in (np.fft.rfftfreq(padded, 1 / rate), [low, high or rate / 2])
    )
    edges = np.linspace(*ends, bands + 2)
    triangles = np.array([np.interp(bins, edges[at : at + 3], [0, 1, 0]) for at in range(bands)])
    return np.log((frames**2).sum(axis=1)), np.log(power @ triangles.T)


def tones(rate):
    """The same sound at any rate: 600 tones up to 20 kHz, less those that the rate cannot hold."""
    rng = np.random.default_rng(1)
    hertz, phases = np.linspace(30, 20000, 600), rng.uniform(0, 2 * np.pi, 600)
    kept, time = hertz < rate / 2, np.arange(rate // 10)[:, None] / rate
    return np.sin(2 * np.pi * hertz[kept] * time + phases[kept]).sum(axis=1) / 200


@pytest.mark.parametrize(
    "settings",
    [{"window": name} for name in WINDOWS]
    + [{"rate": rate} for rate in (8000, 11025, 22050, 44100, 48000)]
    + [{"bands": 40, "low": 100, "high": 7000}],
    ids=str,
)
def test_log_mel_is_kaldis_formula_on_kaldis_scale(settings):
    found = described("log-mel", NOISE, settings.get("rate", 16000), **settings)
    assert found == pytest.approx(formula(NOISE * 32768, **settings)[1], abs=0.01)


def test_the_scale_is_a_setting_and_long_clips_lose_nothing():
    long = np.tile(NOISE, 17)
    found = described("log-mel", long, scale="unit", bands=23)
    assert found == pytest.approx(formula(long, bands=23)[1], abs=0.01)


def test_mfcc_is_the_liftered_cosine_transform_after_the_energy():
    energy, bands = formula(NOISE * 32768, bands=23)
    cepstra = dct(bands, norm="ortho")[:, :13] * (1 + 11 * np.sin(np.pi * np.arange(13) / 22))
    assert described("mfcc", NOISE) == pytest.approx(np.c_[energy, cepstra[:, 1:]], abs=0.01)
    assert described("mfcc", NOISE / 50, energy=False) == pytest.approx(cepstra[:, 1:], abs=0.01)


def test_there_is_no_dither():
    faint = NOISE / 1e4
    assert np.array_equal(*(described("mfcc", faint, scale="unit") for _ in range(2)))


def test_quiet_frames_are_dropped_by_their_energy():
    fading = NOISE * np.geomspace(1, 1e-3, len(NOISE))
    energy, bands = formula(fading * 32768)
    kept = 10 * np.log10(np.exp(energy - energy.max())) >= -30
    assert 5 < kept.sum() < len(kept) - 5
    assert described("log-mel", fading, drop_quiet=30) == pytest.approx(bands[kept], abs=0.01)


@pytest.mark.parametrize(
    ("rate", "its_rate"),
    [(8000, 16000), (8000, 44100), (8000, 48000), (16000, 44100), (16000, 48000), (16000, 22050)],
)
def test_one_sound_gives_the_same_frames_from_any_higher_rate(rate, its_rate):
    settings = {"rate": rate, "bands": 30, "high": 0.475 * rate}
    native, converted = (described("log-mel", tones(r), r, **settings) for r in (rate, its_rate))
    assert converted[1:-1] == pytest.approx(native[1:-1], abs=0.02)


def test_a_lower_rate_fails_unless_it_is_asked_for():
    assert "8000 Hz is below the 'rate' of 16000" in described("mfcc", NOISE, 8000).reason
    found = described("log-mel", tones(8000), 8000, upsample=True, bands=20, high=3800)
    native = described("log-mel", tones(16000), bands=20, high=3800)
    assert found[1:-1] == pytest.approx(native[1:-1], abs=0.05)


@pytest.mark.parametrize(
    ("samples", "rate", "reason"),
    [
        (NOISE[:399], 16000, "shorter than one frame of 25 ms"),
        (NOISE[:1], 48000, "shorter than one frame"),
        (np.r_[np.zeros(400), 0.5], 16000, "frames are silent"),
        (NOISE * 1e25, 16000, "far past full scale"),
        (NOISE, 2**31 - 1, "not from 4000 to 768000"),
    ],
)
def test_a_clip_without_a_usable_frame_fails(samples, rate, reason):
    assert reason in described("mfcc", samples, rate).reason


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rate": 8000, "high": 7600}, "at most half of the 'rate': 4000 Hz"),
        ({"low": 8000}, "'low' must be below"),
        ({"bands": 200}, "too narrow"),
        ({"coefficients": 24}, "23 'bands' give at most"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        described("mfcc", NOISE, **settings)


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "kaldi_native_fbank", None)
    with pytest.raises(InputError, match=r"pip install 'biofw\[audio\]'"):
        described("mfcc", NOISE, bands=29)
