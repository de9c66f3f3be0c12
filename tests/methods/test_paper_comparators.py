import numpy as np
import pytest

from benchmarks import camns_cases as cases
from benchmarks import camns_peers as peers
from benchmarks.camns_table import print_table
from bss_gui.methods.scoring import correlation_score


@pytest.mark.parametrize("n, channels", [(2, 2), (3, 3), (3, 7), (4, 4)])
def test_nlca_recovers_dependent_sources_that_have_pure_samples(rng, n, channels):
    sources = np.hstack([rng.random((n, 500)) + 2 * rng.random(500), np.eye(n)])
    found = peers.nlca(rng.random((channels, n)) @ sources, n)
    assert correlation_score(sources, found) > 0.99999


@pytest.mark.parametrize("n, channels", [(2, 2), (3, 3), (3, 7)])
def test_non_negative_ica_recovers_independent_sources_that_reach_zero(rng, n, channels):
    sources = rng.exponential(size=(n, 5000))
    found = peers.non_negative_ica(rng.random((channels, n)) @ sources, n)
    assert correlation_score(sources, found) > 0.999


def test_the_table_puts_each_figure_beside_the_published_one(rng, capsys):
    print_table(cases.blobs(rng, 3, 2, (40, 40)), runs=2)
    line = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("| nLCA"))
    cells = line.strip("| ").split(" | ")
    assert (cells[1], cells[2], cells[4]) == ("1.0000 ± 0.0000", "0.9811", "0.9116")
