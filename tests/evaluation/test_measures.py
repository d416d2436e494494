import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from gleason_grader.evaluation.measures import PATCHES, SLIDES, Outcome, measure


def measured(pairs, scale=SLIDES):
    return measure([Outcome(truth, called, str(index)) for index, (truth, called) in enumerate(pairs)], scale)


@pytest.mark.parametrize(("team", "kappa"), [("team1", 0.778860), ("team2", 0.658356)])
def test_kappa_of_pandas_example_submissions(data, team, kappa):
    def grades(name):
        with (data / "tables" / f"diag_example_{name}.csv").open() as file:
            return {row["image_id"]: int(row["isup_grade"]) for row in csv.DictReader(file)}

    truth, called = grades("reference"), grades(team)
    assert measured([(truth[slide], called[slide]) for slide in truth])["quadratic_kappa"] == kappa


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=30))
def test_measures_agree_with_scikit_learn(pairs):
    pairs = [*pairs, (0, 1), (1, 1), (2, 0), (3, 3)]
    report, (truth, called) = measured(pairs, PATCHES), np.array(pairs).T
    expected = {
        "accuracy": metrics.accuracy_score(truth, called),
        "quadratic_kappa": metrics.cohen_kappa_score(truth, called, weights="quadratic"),
        "macro_f1": metrics.f1_score(truth, called, average="macro"),
        "weighted_precision": metrics.precision_score(truth, called, average="weighted", zero_division=0),
        "sensitivity": metrics.recall_score(truth > 0, called > 0),
        "specificity": metrics.recall_score(truth == 0, called == 0),
        "high_grade_sensitivity": metrics.recall_score(truth > 1, called > 1),
        "high_grade_specificity": metrics.recall_score(truth < 2, called < 2),
    }
    assert {name: report[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert report["classes"]["gp3"]["npv"] == pytest.approx(
        metrics.precision_score(truth != 1, called != 1), abs=1e-6
    )


def test_misses_are_counted_and_count_against():
    report = measured([(0, 0), (0, "suspicious"), (4, 4), (4, "failed"), (1, "not_gradable")])
    assert [report[key] for key in ("n", "suspicious", "failed", "not_gradable")] == [5, 1, 1, 1]
    assert (report["accuracy"], report["specificity"], report["sensitivity"]) == (0.4, 0.5, 0.333333)
    assert report["quadratic_kappa"] == measured([(0, 0), (0, 1), (4, 4), (4, 0), (1, 0)])["quadratic_kappa"]


def test_measure_of_nothing_is_none():
    report = measured([(0, 0)])
    assert (report["sensitivity"], report["quadratic_kappa"], report["specificity"]) == (None, None, 1)


def test_intervals_resample_slides_not_their_patches():
    def width(group):
        outcomes = [Outcome(1, int(index < 100), group(index)) for index in range(200)]
        low, high = measure(outcomes, PATCHES)["intervals_95"]["accuracy"]
        return high - low

    assert width(lambda index: str(index // 25)) > 3 * width(str)


def test_merged_scale_takes_5_for_4():
    assert measured([(3, 2), (2, 2), (0, 0)], PATCHES.merged())["accuracy"] == 1
