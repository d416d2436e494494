"""What could not be graded: a whole slide, or tissue under an artefact."""

from collections.abc import Iterator

import numpy as np

from gleason_grader.arrays import Bytes
from gleason_grader.scoring.cells import Cells
from gleason_grader.scoring.findings import Assessment, Code, Finding, Reason, State

# Excluded tissue could hide a cancer if it is as large as the smallest floors, and wider than a few glands.
HIDING_MM2, HIDING_WIDTH_UM = 0.03, 140
BLUR_RIM_UM = 56  # blur is found narrower than it is, because sharp tissue beside it masks its rim
HIDING_SHARE = 0.2  # or if it is this much of the tissue, whatever its shape
MAX_PLACES = 5
WHY_NOT = {
    Code.NO_TISSUE: "No stained tissue was found, or too little to grade. Check the scan and its resolution.",
    Code.NOT_H_AND_E: "This is not an 8-bit colour scan of H&E. Grade the H&E slide.",
    Code.TOO_COARSE: "The scan is too coarse to grade. Scan again at 20× (0.5 µm/px).",
    Code.TOO_BLURRED: "Most of the tissue is out of focus. Scan again.",
    Code.MOSTLY_EXCLUDED: "Most of the tissue is inked, folded or unreadable. Clean and scan again.",
}
CAUSES = {
    State.INK: "under ink",
    State.FOLD: "folded",
    State.BLUR: "out of focus",
    State.UNREADABLE: "missing from the file",
}


def unsuitable(code: Code) -> Assessment:
    return Assessment(Finding.NOT_GRADABLE, 0, (Reason(code, WHY_NOT[code]),))


def exclusions(cells: Cells, states: Bytes) -> dict[State, float]:
    """The area lost to each cause, in mm²."""
    return {state: cells[states == state].area_mm2 for state in CAUSES if (states == state).any()}


def hiding_places(cells: Cells, states: Bytes) -> Iterator[Reason]:
    """The largest stretches of excluded tissue that could hide a cancer."""
    excluded, causes = cells[states != State.TISSUE], states[states != State.TISSUE]
    if (share := len(excluded) / len(cells)) >= HIDING_SHARE:
        yield Reason(
            Code.TISSUE_EXCLUDED, f"{share:.0%} of the tissue was excluded: enough to hide a cancer."
        )
    pieces = excluded.pieces()
    wide = np.unique(
        pieces[2 * excluded.depths_um() + BLUR_RIM_UM * (causes == State.BLUR) >= HIDING_WIDTH_UM]
    )
    for own in (pieces == piece for piece in wide[np.argsort(-np.bincount(pieces)[wide])][:MAX_PLACES]):
        if (focus := excluded[own].focus()).area_mm2 >= HIDING_MM2:
            cause = CAUSES[State(int(np.bincount(causes[own]).argmax()))]
            message = f"{focus.area_mm2:.2f} mm² is {cause} and was not graded: enough to hide a cancer."
            yield Reason(Code.TISSUE_EXCLUDED, message, focus)
