"""Accuracy and speed of the measured maps on simulated scans, as Markdown."""

import time
from collections.abc import Iterator

import numpy as np
from scipy.optimize import least_squares

import bss_gui
from benchmarks import quantities_cases as cases
from benchmarks.measuring import cpu_seconds
from bss_gui.core.dataset import Dataset

VOXELS = 100_000


def decays() -> Iterator[tuple[str, str, str, Dataset, np.ndarray]]:
    """The title, model, map, scan and truth of each case, at a signal-to-noise ratio of 50."""
    rng = np.random.default_rng(0)
    t2, t1, d, f = rng.uniform([30, 300, 7e-4, 0.1], [150, 2000, 2e-3, 0.3], (VOXELS, 4)).T
    te, angles = np.arange(10, 130, 10)[:, None], np.array([2, 4, 8, 14, 20])[:, None]
    ti = np.array([100, 200, 400, 700, 1100, 1600, 2400, 4000])[:, None]
    b, low_b = np.c_[[0, 200, 500, 800]], np.c_[[0, 10, 20, 40, 80, 140, 200, 300, 500, 800]]
    echoes = cases.gradient_echo(1000 / t1, angles)
    ivim = (1 - f) * np.exp(-low_b * d) + f * np.exp(-low_b * 0.03)
    flows = np.linspace(10, 70, 100)
    frames, _, changes = cases.bolus(flows, 240 / flows)
    flows, darkened = np.tile(flows, VOXELS // 100), np.tile(np.exp(-0.1 * changes), VOXELS // 100)
    for title, model, name, kind, axis, clean, truth in (
        ("T2, 12 echoes", "t2", "t2", "echo_time", te, np.exp(-te / t2), t2),
        ("T1, 8 inversions", "t1", "t1", "inversion_time", ti, 1 - 1.9 * np.exp(-ti / t1), t1),
        ("T1, 5 angles", "t1", "t1", "flip_angle", angles, echoes / echoes.max(0), t1),
        ("ADC, 4 b-values", "adc", "adc", "b_value", b, np.exp(-b * d), d),
        ("IVIM f, 10 b-values", "ivim", "f", "b_value", low_b, ivim, f),
        ("DSC CBF, 60 frames", "dsc", "cbf", "time", frames[:, None], darkened, flows),
    ):
        known = {"repetition_time": cases.TR} if kind == "flip_angle" else {}
        data = cases.scan(cases.magnitude(rng, clean, 0.02), kind, axis[:, 0], **known)
        yield title, model, name, data, truth


def maps() -> None:
    print("| Map | Median error, % | CPU s for 100,000 voxels |\n|---|---|---|")
    artery = cases.bolus(np.ones(1), np.ones(1))[1]
    for title, model, name, data, truth in decays():
        given = {"artery": artery, "echo_time": 100} if model == "dsc" else {}
        start = time.process_time()
        found = bss_gui.quantify(data, model, np.ones(data.grid, bool), **given).maps[name]
        taken = time.process_time() - start
        print(f"| {title} | {cases.percent_off(found, truth):.1f} | {taken:.2f} |")


def kinetics() -> None:
    print("\n| Extended Tofts, AIF found | Ktrans map, % | Sources' Ktrans, % |\n|---|---|---|")
    for title, shape in {
        "Frames 5 s apart, SNR 20": {},
        "7% of voxels pure": {"mixed": True},
        "SNR 8": {"snr": 8},
        "Tissue 8 s late": {"delay": 8},
        "Frames 15 s apart": {"frame": 15},
        "Artery half blood": {"artery_share": 0.5},
    }.items():
        errors = []
        for seed in range(5):
            one = cases.perfusion(seed, **shape)
            found = bss_gui.quantify(bss_gui.separate(one.data, n_sources=3), "extended-tofts")
            tissue, sources = one.fractions[0] < 0.01, found.sources["ktrans"]
            nearest = [np.nanmin(abs(sources / each[0] - 1)) for each in (cases.FAST, cases.SLOW)]
            of_map = cases.percent_off(found.maps["ktrans"][tissue], one.ktrans[tissue])
            errors.append((of_map, 100 * np.mean(nearest)))
        print("| {} | {:.0f} | {:.0f} |".format(title, *np.median(errors, 0)))


def speed() -> None:
    one = cases.perfusion(size=320)
    curves, minutes = one.data.stored / one.data.stored[:6].mean(0) - 1, cases.FINE[::50] / 60
    data = cases.scan(curves, "time", 60 * minutes)
    given = {"is_concentration": True, "artery": one.plasma}
    ours = (
        cpu_seconds(lambda: bss_gui.quantify(data, "extended-tofts", **given), 3) / data.n_samples
    )

    def misfit(p: np.ndarray, curve: np.ndarray) -> np.ndarray:
        leak = np.convolve(one.plasma, np.exp(-p[1] * minutes))[: len(curve)] * minutes[1]
        return p[0] * leak + p[2] * one.plasma - curve

    some, start = curves[:, -1, :100].T, [0.2, 0.5, 0.03]
    loop = cpu_seconds(
        lambda: [least_squares(misfit, start, bounds=(0, 50), args=(c,)) for c in some], 3
    )
    print(
        f"\nExtended Tofts, 60 frames: {VOXELS * ours:.2f} CPU s for 100,000 voxels, "
        f"{loop / len(some) / ours:,.0f} times a loop of least_squares."
    )


if __name__ == "__main__":
    maps()
    kinetics()
    speed()
