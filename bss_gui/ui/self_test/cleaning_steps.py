"""Cleaning a recording, from the filters to the file."""

from dataclasses import replace

import numpy as np

import bss_gui
from bss_gui.core.dataset import Dataset
from bss_gui.core.event import Event
from bss_gui.ui.self_test.driver import Driver, require
from bss_gui.workflow.cleaning import save_cleaned


def cleaning(driver: Driver) -> str:
    rate, events = 250, (Event(2, 0.5, "flash"),)
    slow, fast, hum = np.sin(2 * np.pi * np.outer([7, 19, 50], np.arange(5000) / rate))
    channels = np.array([slow + 0.5 * fast + hum, 0.4 * slow - fast + hum])
    data = Dataset(channels, sample_rate=rate, events=events)
    result = driver.separate(data, "mcca", notch=(50,))
    source = int(np.abs(result.sources @ fast).argmax())
    document = driver.window.document
    assert document.run is not None
    document.replace_run(replace(document.run, removed=(source,)))
    driver.paint_every_view()
    driver.work(save_cleaned, result, [source], driver.folder / "cleaned.edf")
    cleaned = bss_gui.load(driver.folder / "cleaned.edf")
    left = float((cleaned.values[0] - slow).std())
    require(left < 0.15, f"{left:.2f} of the hum and the removed source is left")
    require(cleaned.events == events, "the events were lost")
    return "filtered, one source removed, saved as EDF and opened again"
