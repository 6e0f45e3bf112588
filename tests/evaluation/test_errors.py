from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from spoofkit.data.sets import Print, PrintSet
from spoofkit.detector import metrics
from spoofkit.evaluation.errors import Errors, unit
from spoofkit.evaluation.testing import rates

SCORES = st.lists(st.integers(0, 12), min_size=1, max_size=40).map(lambda s: np.array(s, float))


def scored(each=1, per_subject=1, **scores):
    """Prints of these materials, `each` to a finger, and their scores."""

    def one(material, n):
        label, subject = "live" if material == "live" else "spoof", n // (each * per_subject)
        names = f"{material}{subject}", f"{material}{n // each}" + "f" * (per_subject > 1)
        return Print(Path(), "", "", "test", label, material, *names)

    items = tuple(one(m, n) for m, values in scores.items() for n in range(len(values)))
    return PrintSet("", items), np.concatenate(list(scores.values()), dtype=float)


@given(SCORES, SCORES, SCORES, st.integers(-1, 12))
def test_rates_equal_their_definitions(live, wax, glue, threshold):
    found = Errors(*scored(live=live, wax=wax, glue=glue), threshold).values() / 100
    spoof, levels = np.r_[wax, glue], np.arange(-1, 13)
    worst = np.array([max(np.mean(wax <= t), np.mean(glue <= t)) for t in levels])
    expected = {
        "APCER": worst[threshold + 1],
        "APCER: wax": np.mean(wax <= threshold),
        "BPCER": np.mean(live > threshold),
        "BPCER at 5% APCER": np.mean(live > levels[worst <= 0.05].max()),
        "BPCER at 10% APCER": np.mean(live > levels[worst <= 0.1].max()),
        "D-EER": metrics.equal_error_rate(live, spoof),
        "TDR at 0.2% FDR": metrics.tdr_at_fdr(live, spoof),
        "ACE": metrics.ace(live, spoof, threshold),
    }
    assert found[list(expected)].to_dict() == pytest.approx(expected)


def test_a_non_response_counts_in_no_other_rate():
    live, wax = [0.1, 0.2, 0.3], [0.25, 0.8, 0.9]
    plain = Errors(*scored(live=live, wax=wax), 0.5).values()
    found = Errors(*scored(live=[*live, np.nan], wax=[*wax, np.nan, np.nan]), 0.5).values()
    assert list(found[["BPNRR", "APNRR"]]) == [25, 40]
    assert found.drop(["BPNRR", "APNRR"]).equals(plain.drop(["BPNRR", "APNRR"]))


@pytest.mark.parametrize("wrong", [0, 7])
def test_independent_prints_get_the_exact_binomial_interval(wrong):
    table = rates(*scored(live=np.arange(50) < wrong, wax=np.ones(50)), 0.5)
    exact = 100 * np.array(binomtest(wrong, 50).proportion_ci())
    assert list(table.loc["BPCER", ["low", "high"]]) == pytest.approx(exact, rel=0.12)
    assert (table["low"] <= table["value"]).all() and (table["value"] <= table["high"]).all()


def test_copies_of_a_print_do_not_narrow_the_interval():
    live, wax = np.random.default_rng(0).normal([[0], [2]], size=(2, 30))
    once = rates(*scored(live=live, wax=wax), 1)
    often = rates(*scored(8, live=live.repeat(8), wax=wax.repeat(8)), 1)
    assert np.allclose(once, often)


def test_subjects_are_resampled_where_there_are_enough():
    sides = ({"live": np.zeros(n), "wax": np.ones(n)} for n in (20, 18))
    assert [unit(scored(per_subject=2, **side)[0]) for side in sides] == ["subject", "finger"]


def test_thinning_the_thresholds_barely_moves_a_rate():
    live, wax = np.random.default_rng(0).normal([[0], [3]], size=(2, 20_000))
    exact = Errors(*scored(live=live, wax=wax), 1.5)
    coarse = exact._thinned()
    assert len(coarse.kinds[0][1]) < 20_000
    assert list(coarse.values()) == pytest.approx(list(exact.values()), rel=0.01)
