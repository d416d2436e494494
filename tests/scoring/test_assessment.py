from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gleason_grader.scoring.assessment import assess
from gleason_grader.scoring.cells import Cells
from gleason_grader.scoring.findings import Code, Finding, Focus, State
from gleason_grader.scoring.floor import Floor
from gleason_grader.scoring.rules import Rule, Score

CELL_MM2 = 1 / 1024
FLOOR = Floor(focus_mm2=4 * CELL_MM2, area_mm2=dict.fromkeys((3, 4, 5), 25 * CELL_MM2))


def assess_grid(patterns, states=None, floor=FLOOR, rule=Rule.NEEDLE_BIOPSY, cancer=1):
    states = np.ones_like(patterns) if states is None else states
    return assess(
        Cells(np.argwhere(states), 31.25),
        states[states > 0],
        patterns[states > 0],
        np.broadcast_to(cancer, states.shape)[states > 0],
        floor,
        rule,
    )


def assessed(*squares, floor=FLOOR, rule=Rule.NEEDLE_BIOPSY):
    """Squares are (pattern, row, column, side) on 100 × 100 cells of tissue."""
    grid = np.zeros((100, 100), np.uint8)
    for pattern, row, column, side in squares:
        grid[row : row + side, column : column + side] = pattern
    return assess_grid(grid, floor=floor, rule=rule)


def test_no_tissue_is_not_benign():
    result = assess_grid(*np.zeros((2, 9, 9), np.uint8))
    assert (result.finding, result.reasons[0].code) == (Finding.NOT_GRADABLE, Code.NO_TISSUE)


def test_a_speck_of_tissue_is_not_benign():
    assert assess_grid(np.zeros((3, 3), np.uint8)).finding is Finding.NOT_GRADABLE


def test_much_excluded_in_thin_strips_is_not_benign():
    states = np.tile(np.uint8([State.TISSUE] * 3 + [State.FOLD]), (100, 25))
    assert assess_grid(np.zeros_like(states), states).finding is Finding.SUSPICIOUS


def test_foci_apart_from_the_tumour_are_pointed_out_with_the_score_they_would_make():
    result = assessed((3, 0, 0, 14), (4, 0, 14, 8), *[(4, 80, column, 4) for column in range(0, 96, 6)])
    assert result.score == Score(3, 4)
    assert any(reason.code is Code.FOCUS_UNDER_FLOOR and "4+3" in reason.message for reason in result.reasons)


def test_stray_cells_are_benign_however_many():
    assert (
        assessed(*[(5, r, c, 1) for r in range(0, 99, 3) for c in range(0, 99, 3)]).finding is Finding.BENIGN
    )


def test_focus_under_the_floor_is_suspicious_with_its_place():
    result = assessed((4, 10, 20, 3))
    assert (result.finding, result.score) == (Finding.SUSPICIOUS, None)
    assert result.reasons[0].focus == Focus(9 * CELL_MM2, column=20, row=10, columns=3, rows=3)


def test_focus_split_among_patterns_is_still_suspicious():
    assert assessed((3, 0, 0, 1), (4, 0, 1, 1), (5, 1, 0, 1), (4, 1, 1, 1)).finding is Finding.SUSPICIOUS


@pytest.mark.parametrize(
    ("side", "sure_side", "finding"),
    [
        (4, 1, Finding.BENIGN),
        (4, 2, Finding.SUSPICIOUS),
        (9, 0, Finding.SUSPICIOUS),
        (9, 5, Finding.CARCINOMA),
    ],
)
def test_only_sure_cells_make_a_focus_but_then_all_its_cells_count(side, sure_side, finding):
    patterns, cancer = np.zeros((50, 50), np.uint8), np.full((50, 50), 0.6)
    patterns[:side, :side], cancer[:sure_side, :sure_side] = 3, 0.9
    result = assess_grid(patterns, floor=replace(FLOOR, probability=0.7), cancer=cancer)
    assert (result.finding, result.areas_mm2) == (finding, {3: 81 * CELL_MM2} if result.score else {})


def test_lower_pattern_needs_only_a_coherent_focus():
    assert assessed((4, 0, 0, 10), (3, 0, 0, 4)).score == Score(4, 3)


def test_small_focus_in_a_long_core_is_carcinoma():
    assert assessed((3, 0, 0, 5)).score == Score(3, 3)


def test_higher_pattern_under_the_floor_leaves_the_grade_and_says_what_it_would_make():
    result = assessed((3, 0, 0, 20), (5, 50, 60, 3))
    (reason,) = result.reasons
    assert result.score == Score(3, 3)
    assert (reason.code, reason.focus.column) == (Code.PATTERN_UNDER_FLOOR, 60)
    assert "3+5" in reason.message


def test_every_cell_of_a_counted_pattern_within_the_tumour_counts():
    result = assessed((3, 0, 0, 20), (4, 0, 0, 5), (4, 10, 10, 2), (4, 80, 80, 2))
    assert result.areas_mm2 == {3: 371 * CELL_MM2, 4: 29 * CELL_MM2}


@pytest.mark.parametrize(("side", "finding"), [(21, Finding.SUSPICIOUS), (22, Finding.CARCINOMA)])
def test_share_floor_counts_a_pattern_from_its_share_of_the_tissue(side, finding):
    assert assessed((4, 0, 0, side), floor=Floor(4 * CELL_MM2, {}, share=0.045)).finding is finding


def test_conventions_and_rules_that_disagree_ask_for_review():
    assert Code.SCORE_BY_CONVENTION in [r.code for r in assessed((3, 0, 0, 9), (4, 50, 50, 9)).reasons]
    three = assessed((3, 0, 0, 20), (4, 30, 30, 15), (5, 70, 70, 5), rule=Rule.TWO_MOST_FREQUENT)
    assert (three.score, three.reasons[-1].code) == (Score(3, 4), Code.RULES_DISAGREE)


@pytest.mark.parametrize(
    ("squares", "could_be"),
    [
        ([(3, 0, 0, 20), (4, 50, 50, 19)], "4+3"),
        ([(3, 0, 0, 30), (4, 50, 50, 6)], "3+3"),
        ([(3, 0, 0, 30), (4, 50, 50, 4)], "3+4"),
        ([(3, 0, 0, 6)], "suspicious"),
        ([(3, 0, 0, 30), (4, 50, 50, 18)], None),
        ([(4, 0, 0, 30)], None),
    ],
)
def test_grade_near_a_boundary_says_what_else_it_could_be(squares, could_be):
    messages = [reason.message for reason in assessed(*squares).reasons if reason.code is Code.NEAR_BOUNDARY]
    assert [could_be in message for message in messages] == [True] * bool(could_be)


@given(arrays(np.uint8, (5, 5), elements=st.sampled_from([0, 3, 4, 5])), st.integers(1, 300))
def test_adding_benign_tissue_changes_neither_finding_nor_score(coarse, added):
    grid = coarse.repeat(3, 0).repeat(3, 1)
    longer = np.pad(grid, [(0, added), (0, 0)])
    before, after = (assess_grid(np.pad(g, 3)) for g in (grid, longer))
    assert (before.finding, before.score) == (after.finding, after.score)


def test_cancer_only_at_the_edge_is_suspicious_but_not_beside_a_lumen():
    patterns, states = np.zeros((2, 100, 100), np.uint8)
    states[:] = State.TISSUE
    patterns[:2, 20:60] = 4
    result = assess_grid(patterns, states)
    assert (result.finding, result.reasons[0].code) == (Finding.SUSPICIOUS, Code.ONLY_AT_EDGE)
    states[45:50, 20:60] = State.GLASS
    assert assess_grid(np.roll(patterns, 50, axis=0), states).finding is Finding.CARCINOMA


@pytest.mark.parametrize(
    ("rows", "state", "finding", "codes"),
    [
        (2, State.INK, Finding.BENIGN, []),
        (8, State.FOLD, Finding.SUSPICIOUS, [Code.TISSUE_EXCLUDED]),
        (70, State.BLUR, Finding.NOT_GRADABLE, [Code.TOO_BLURRED, *[Code.TISSUE_EXCLUDED] * 2]),
        (100, State.INK, Finding.NOT_GRADABLE, [Code.MOSTLY_EXCLUDED, *[Code.TISSUE_EXCLUDED] * 2]),
    ],
)
def test_enough_excluded_to_hide_a_cancer_is_never_plain_benign(rows, state, finding, codes):
    states = np.ones((100, 100), np.uint8)
    states[:rows] = state
    result = assess_grid(np.zeros_like(states), states)
    assert (result.finding, [reason.code for reason in result.reasons]) == (finding, codes)
    assert result.excluded_mm2 == {state: rows * 100 * CELL_MM2}


def test_cores_are_measured_apart_and_a_share_is_of_its_own_core():
    patterns, states = np.zeros((2, 3000, 60), np.uint8)
    states[:50, :20] = states[53:100, :20] = states[:, 40:] = State.TISSUE  # a broken core, and a long one
    patterns[10:20, 5:15] = 3
    result = assess_grid(patterns, states, Floor(4 * CELL_MM2, {}, share=0.045))
    assert [(core.tissue_mm2 / CELL_MM2, core.score) for core in result.cores] == [
        (1940, Score(3, 3)),
        (60_000, None),
    ]


@given(arrays(bool, (12, 12)), st.integers(0, 10**6))
def test_pieces_are_the_connected_components_wherever_they_lie(mask, offset):
    pieces = Cells(np.argwhere(mask) + offset, 16).pieces()
    labels = cv2.connectedComponents(mask.view(np.uint8))[1][mask]
    assert len(set(zip(pieces, labels, strict=True))) == len(set(pieces)) == len(set(labels))
