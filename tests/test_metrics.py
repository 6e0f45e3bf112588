import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spoofkit.evaluation import metrics
from spoofkit.evaluation.leakage import threshold_for

LIVE, SPOOF = np.array([0.1, 0.2, 0.3, 0.6]), np.array([0.4, 0.5, 0.7, 0.9])
scores = st.lists(st.integers(0, 20), min_size=1, max_size=30).map(np.array)


def test_cases_worked_by_hand():
    assert metrics.tdr_at_fdr(LIVE, SPOOF, 0.002) == 0.5  # only 0.7 and 0.9 are above 0.6
    assert metrics.tdr_at_fdr(LIVE, SPOOF, 0.25) == 1.0  # 0.6 may be rejected
    assert metrics.auc(LIVE, SPOOF) == 14 / 16  # 0.6 beats 0.4 and 0.5
    assert metrics.equal_error_rate(LIVE, SPOOF) == 0.25  # at 0.4, one of four on each side
    assert metrics.ace(LIVE, SPOOF, 0.5) == (1 / 4 + 2 / 4) / 2
    assert metrics.best_threshold(LIVE, SPOOF) == pytest.approx(0.35)
    assert metrics.upper_bound(0, 59) == pytest.approx(1 - 0.05 ** (1 / 59))


def test_a_constant_score_catches_nothing():
    same = np.ones(5)
    assert metrics.tdr_at_fdr(same, same) == 0
    assert metrics.auc(same, same) == metrics.equal_error_rate(same, same) == 0.5


@given(scores, scores)
def test_auc_counts_pairs(live, spoof):
    wins = np.sign(spoof[:, None] - live).mean() / 2 + 0.5
    assert metrics.auc(live, spoof) == pytest.approx(wins)


@given(scores, scores, st.floats(0, 1))
def test_tdr_is_the_best_within_the_allowed_fdr(live, spoof, fdr):
    allowed = [t for t in range(-1, 21) if (live > t).sum() <= fdr * len(live) + 1e-9]
    assert metrics.tdr_at_fdr(live, spoof, fdr) == max(np.mean(spoof > t) for t in allowed)


def test_the_bootstrap_resamples_fingers_not_images():
    rng = np.random.default_rng(0)
    spoof = np.arange(20) >= 10
    values, fingers = rng.normal(spoof, 1), np.arange(20).astype(str)
    once = metrics.interval(metrics.auc, values, spoof, fingers)
    copied = metrics.interval(metrics.auc, *(x.repeat(9) for x in (values, spoof, fingers)))
    assert once[1] - once[0] > 0.1 and copied == pytest.approx(once)
    assert metrics.interval(metrics.auc, values, spoof, fingers, minus=values) == (0, 0)


def test_the_leakage_threshold_allows_for_the_number_of_comparisons():
    strangers = np.random.default_rng(0).exponential(5, 50_000)
    assert threshold_for(strangers, 10) == 40
    assert threshold_for(strangers, 10**6) == pytest.approx(5 * np.log(10**6 / 0.05), rel=0.1)
