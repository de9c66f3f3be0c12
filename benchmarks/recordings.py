"""MCCA beside FastICA on public recordings and scans, as Markdown.

Reads the public test data in the folder that BSS_GUI_TEST_DATA names.
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import signal

import bss_gui
from benchmarks.camns_cases import field
from benchmarks.mcca import fast_ica
from benchmarks.measuring import data_folder, print_header, print_row
from bss_gui.methods.scoring import correlation_score

ECG_RATE, EEG_RATE = 1000, 128
MISSING_ECG = -32768
Separator = Callable[[np.ndarray, float], np.ndarray]


def band_passed(values: np.ndarray, band: tuple[float, float], rate: float) -> np.ndarray:
    return signal.sosfiltfilt(signal.butter(3, band, "band", fs=rate, output="sos"), values)


def beats_found(sources: np.ndarray, beats: np.ndarray) -> float:
    """The best source's F1 score for beats within 50 ms, by a plain peak picker."""
    scores, traces = [], band_passed(sources, (10, 60), ECG_RATE)
    for trace in (*traces, *-traces):
        peaks = signal.find_peaks(trace, distance=300)[0]
        peaks = peaks[trace[peaks] > 0.4 * np.median(trace[peaks])]
        hits = (np.abs(peaks[:, None] - beats).min(0, initial=999) <= 50).sum()
        scores.append(2 * hits / (len(peaks) + len(beats)))
    return float(max(scores))


def foetal_beats(folder: Path, separator: Separator) -> float:
    file, scores = np.load(folder / "abdominal_ecg/records.npz"), []
    for name in (name for name in file if not name.endswith("_beats")):
        values = np.where(file[name] == MISSING_ECG, np.nan, file[name])
        scores.append(beats_found(separator(values, ECG_RATE), file[f"{name}_beats"]))
    return float(np.mean(scores))


def blinks_left(folder: Path, name: str) -> float:
    """In the difference of the channels above and below an eye, once one source is removed."""
    data = bss_gui.load(folder / "eeglab/eeglab_data.set")
    eyes = band_passed(data.values[0] - data.values[1], (1, 10), EEG_RATE)
    sources = SEPARATORS[name](data.values, EEG_RATE)
    blink = np.abs(np.corrcoef(eyes, band_passed(sources, (1, 10), EEG_RATE))[0, 1:]).argmax()
    weights = np.linalg.lstsq(np.vstack([sources, np.ones(data.n_samples)]).T, data.values.T)[0]
    left = eyes - (weights[blink, 0] - weights[blink, 1]) * band_passed(
        sources[blink], (1, 10), EEG_RATE
    )
    is_blink = np.abs(eyes) > 9 * np.median(np.abs(eyes))
    return float(left[is_blink].std() / eyes[is_blink].std())


def by(method: str) -> Separator:
    return lambda x, rate: bss_gui.separate(bss_gui.Dataset(x, sample_rate=rate), method).sources


SEPARATORS: dict[str, Separator] = {
    "FastICA": lambda values, _: fast_ica(np.nan_to_num(values)),
    "Linear MCCA": by("mcca"),
    "Kernel MCCA": by("kernel-mcca"),
}


def recordings(folder: Path) -> None:
    print_header("Recording", *SEPARATORS)
    print_row("Foetal beats, F1", *(f"{foetal_beats(folder, s):.3f}" for s in SEPARATORS.values()))
    print_row("Blinks left", *(f"{blinks_left(folder, name):.3f}" for name in SEPARATORS))


def saturated_enhancement() -> tuple[np.ndarray, np.ndarray]:
    """Two compartments' concentrations through the spoiled gradient-echo signal at 10°."""
    rng, minutes = np.random.default_rng(0), np.arange(1, 21) / 4
    maps = np.array([np.maximum(field(rng, width, (160, 160)) + 1, 0) for width in (2, 5)])
    millimolar = np.tensordot(np.array([2 * np.exp(-minutes), 0.15 * minutes]).T, maps, 1)
    recovery = np.exp(-0.005 * (1 + 4.5 * millimolar))
    frames = (1 - recovery) / (1 - np.cos(np.radians(10)) * recovery)
    return maps, rng.normal(frames, 0.005)


def scans(folder: Path) -> None:
    """The chosen model's correlation with the tissues, and the best of each kind of candidate."""
    print_header("Scan", "Sources", "Chosen", "Its score", "Best linear", "Best sound nonlinear")
    cases = {"Saturated enhancement, generated": (*saturated_enhancement(), None)}
    for path in sorted(folder.glob("scans/*.npz")):
        file = np.load(path)
        cases[path.stem] = file.get("tissues"), file["values"], file.get("scored")
    for name, (tissues, values, scored) in cases.items():
        result = bss_gui.separate(values, "kernel-mcca")
        fit, samples = result.fit, result.prepared.samples(slice(None))
        best: dict[bool, list[float]] = {True: [], False: []}
        for each in () if tissues is None else fit.candidates:
            if not each.is_rejected:
                score = correlation_score(tissues, each.model.apply(samples), scored)
                best[each.model.mixing is not None].append(score)
        own = [] if tissues is None else [correlation_score(tissues, result.sources, scored)]
        figures = (f"{max(scores):.2f}" if scores else "" for scores in (own, *best.values()))
        print_row(name, str(len(result.sources)), fit.summary, *figures)


def an_hour() -> None:
    """Of 64 channels at 500 Hz, with drift. It takes 3 GB."""
    rng, length = np.random.default_rng(0), 1_800_000
    sources = np.empty((64, length), np.float32)
    for row, pole in zip(sources, np.linspace(0.3, 0.98, 64), strict=True):
        row[:] = signal.lfilter([1], [1, -pole], rng.laplace(size=length))
    values = rng.standard_normal((64, 64), np.float32) @ sources
    del sources
    values += np.sin(np.arange(length, dtype=np.float32) / 900) * np.float32(40)
    print_header("An hour of 64 channels", "Processor seconds")
    for name in reversed(SEPARATORS):
        start = time.process_time()
        fast_ica(values) if name == "FastICA" else SEPARATORS[name](values, 500)
        print_row(name, f"{time.process_time() - start:.1f}")


if __name__ == "__main__":
    if folder := data_folder():
        recordings(folder)
        scans(folder)
    an_hour()
