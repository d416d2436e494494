import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gleason_grader.scoring.rules import Rule, Score, decided_by_convention, score

mixes = st.tuples(*[st.integers(0, 200)] * 3).filter(any).map(lambda a: dict(zip((3, 4, 5), a, strict=True)))


@pytest.mark.parametrize("unit", [1, 0.01, 0.000256])
@pytest.mark.parametrize(
    ("shares", "expected", "convention"),
    [
        ((98, 2, 0), "3+4", False),
        ((5, 95, 0), "4+3", False),
        ((4, 96, 0), "4+4", False),
        ((60, 38, 2), "3+5", False),
        ((38, 60, 2), "4+5", False),
        ((50, 50, 0), "4+3", True),
        ((30, 10, 60), "5+4", True),
        ((30, 3, 67), "5+3", True),
        ((4, 4, 92), "5+5", True),
        ((100, 0, 0), "3+3", False),
    ],
)
def test_worked_needle_biopsy_scores(shares, expected, convention, unit):
    areas = {pattern: share * unit for pattern, share in zip((3, 4, 5), shares, strict=True)}
    assert str(score(areas, Rule.NEEDLE_BIOPSY)) == expected
    assert decided_by_convention(areas, Rule.NEEDLE_BIOPSY) == convention


def test_two_most_frequent_ignores_a_third_pattern():
    assert score({3: 60, 4: 38, 5: 2}, Rule.TWO_MOST_FREQUENT) == Score(3, 4)
    assert score({3: 38, 4: 60, 5: 2}, Rule.TWO_MOST_FREQUENT) == Score(4, 3)


@pytest.mark.parametrize(
    ("areas", "group"),
    [({3: 1}, 1), ({3: 9, 5: 1}, 2), ({3: 4, 4: 3, 5: 3}, 3), ({3: 1, 4: 99}, 3), ({5: 1}, 4)],
)
def test_adjusted_groups_merge_patterns_4_and_5(areas, group):
    assert score(areas, Rule.ADJUSTED).grade_group == group


def test_grade_group_of_every_pair():
    groups = [[Score(first, second).grade_group for second in (3, 4, 5)] for first in (3, 4, 5)]
    assert groups == [[1, 2, 4], [3, 4, 5], [4, 5, 5]]


def test_grade_groups_agree_with_panda_but_for_its_one_inconsistent_row(data):
    with (data / "tables" / "panda_train.csv").open() as file:
        rows = list(csv.DictReader(file))

    def group(text):
        return 0 if text in ("0+0", "negative") else Score(*map(int, text.split("+"))).grade_group

    wrong = [
        (r["gleason_score"], r["isup_grade"])
        for r in rows
        if group(r["gleason_score"]) != int(r["isup_grade"])
    ]
    assert (len(rows), wrong) == (10_616, [("4+3", "2")])


@given(mixes)
def test_higher_pattern_counts_in_any_amount(areas):
    given_score = score(areas, Rule.NEEDLE_BIOPSY)
    assert max(p for p in areas if areas[p]) in (given_score.primary, given_score.secondary)
    assert areas[given_score.primary] == max(areas.values())
