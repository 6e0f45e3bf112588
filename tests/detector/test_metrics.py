import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spoofkit.data.sets import Print, PrintSet
from spoofkit.detector import metrics
from spoofkit.evaluation import reports

LIVE, SPOOF = np.array([0.1, 0.2, 0.3, 0.6]), np.array([0.4, 0.5, 0.7, 0.9])
scores = st.lists(st.integers(0, 20), min_size=1, max_size=30).map(np.array)


def test_cases_worked_by_hand():
    assert metrics.tdr_at_fdr(LIVE, SPOOF, 0.002) == 0.5  # only 0.7 and 0.9 are above 0.6
    assert metrics.tdr_at_fdr(LIVE, SPOOF, 0.25) == 1.0  # 0.6 may be rejected
    assert metrics.bpcer_at_apcer(LIVE, SPOOF, 0.1) == 0.25  # catching 0.4 rejects 0.6
    assert metrics.bpcer_at_apcer(LIVE, SPOOF, 0.5) == 0.0  # 0.4 and 0.5 may be missed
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


@given(scores, scores, st.floats(0, 1))
def test_bpcer_is_the_lowest_within_the_allowed_apcer(live, spoof, apcer):
    allowed = [t for t in range(-1, 21) if (spoof <= t).sum() <= apcer * len(spoof) + 1e-9]
    lowest = min(np.mean(live > t) for t in allowed)
    assert metrics.bpcer_at_apcer(live, spoof, apcer) == pytest.approx(lowest)


def test_a_report_of_two_runs_worked_by_hand():
    materials = ["live"] * 4 + ["glue", "glue", "wax", "wax"]
    labels = ["live"] * 4 + ["spoof"] * 4
    rows = enumerate(zip(labels, materials, strict=True))
    prints = PrintSet("", tuple(Print(None, "", "", "test", *r, "", str(n)) for n, r in rows))
    runs = np.array([[*LIVE, *SPOOF], [0, 0, 0, 0, 1, 1, 1, 0.2]])
    assert reports.headline(runs, prints)[["TDR", "D-EER"]].tolist() == [75, 12.5]
    assert reports.headline(runs, prints, minus=runs).abs().max() == 0
    assert reports.det(runs, prints)[["0.2", "40"]].tolist() == [25, 0]
    assert "cannot resolve 0.2% or 1.0%" in reports.resolution(prints)


def test_the_bootstrap_resamples_fingers_not_images():
    rng = np.random.default_rng(0)
    spoof = np.arange(20) >= 10
    values, fingers = rng.normal(spoof, 1), np.arange(20).astype(str)
    once = metrics.interval(metrics.auc, values, spoof, fingers)
    copied = metrics.interval(metrics.auc, *(x.repeat(9) for x in (values, spoof, fingers)))
    assert once[1] - once[0] > 0.1 and copied == pytest.approx(once)
    assert metrics.interval(metrics.auc, values, spoof, fingers, minus=values) == (0, 0)
