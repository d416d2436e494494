import pytest
from hypothesis import given
from hypothesis import strategies as st

from gleason_grader.scoring.cases import SlideGrade, summarise_case, summarise_specimen
from gleason_grader.scoring.findings import Finding
from gleason_grader.scoring.rules import Rule, Score

BENIGN, FAILED = SlideGrade(Finding.BENIGN, Rule.NEEDLE_BIOPSY), SlideGrade(Finding.NOT_GRADABLE)
LOW = SlideGrade(Finding.CARCINOMA, Rule.NEEDLE_BIOPSY, Score(3, 3), [({3: 2.0}, 4.0), ({3: 3.0}, 5.0)])
HIGH = SlideGrade(Finding.CARCINOMA, Rule.NEEDLE_BIOPSY, Score(4, 4), [({4: 1.0}, 2.0)])


def test_cut_levels_are_never_added_up():
    one_core = summarise_specimen([LOW, LOW, BENIGN], cores_taken=1)
    assert (one_core.areas_mm2, one_core.tumour_length_mm) == ({3: 3.0}, 5.0)
    assert summarise_specimen([LOW, LOW], cores_taken=2).areas_mm2 == {3: 5.0}


def test_case_has_its_highest_and_its_global_score():
    case = summarise_case([summarise_specimen([slide], 1) for slide in (LOW, HIGH, FAILED)])
    assert (case.finding, case.incomplete) == (Finding.CARCINOMA, True)
    assert (case.highest, case.global_score) == (Score(4, 4), Score(3, 4))


@given(st.lists(st.lists(st.sampled_from([BENIGN, BENIGN, FAILED, LOW]), max_size=3), min_size=1, max_size=3))
def test_case_is_benign_only_if_whole_and_all_benign(specimens):
    case = summarise_case([summarise_specimen(slides, 1) for slides in specimens])
    assert (case.finding is Finding.BENIGN) == all(
        slides and all(s is BENIGN for s in slides) for slides in specimens
    )
    assert case.incomplete == any(not slides or FAILED in slides for slides in specimens)


def test_rules_are_never_mixed():
    with pytest.raises(ValueError, match="different rules"):
        summarise_specimen([LOW, SlideGrade(Finding.BENIGN, Rule.ADJUSTED)], 1)
