"""Steps of the self-test for automatic preparation and known signatures."""

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.methods.preparation.account import steps_taken
from bss_gui.ui.self_test.driver import Driver, require
from bss_gui.workflow.examples import example
from bss_gui.workflow.signatures import known_signatures

OFFSET = 200


def automatic_preparation(driver: Driver) -> str:
    still = example("perfusion").values[::4]
    photons = np.random.default_rng(0).poisson(100 * still / still.max())
    done = driver.separate(Dataset(photons + OFFSET)).corrections
    levels = done.dark_levels
    require(levels is not None and np.allclose(levels, OFFSET, atol=3), "an offset was missed")
    return ", ".join(steps_taken(done))


def held_signature(driver: Driver) -> str:
    first = known_signatures(driver.separate(example("perfusion")))[:1]
    document = driver.window.document
    document.update(signatures=first)
    document.commands.separate()
    driver.settle()
    require(len(driver.result.fit.held) == 1, "the known signature was not held")
    return f"1 of {len(driver.result.sources)} signatures held"
