import json

import numpy as np
import pytest
from making import qupath_region, write_tiff

from gleason_grader.slides.slide import open_slide
from gleason_grader.training import labels
from gleason_grader.training.batches import window_labels
from gleason_grader.training.crops import balance
from gleason_grader.training.recipes import RECIPES
from gleason_grader.training.sources import find_sources

PINK = np.full((512, 512, 3), (220, 150, 190), np.uint8)


def drawn(source):
    with open_slide(source.path, source.mpp) as slide:
        return source.labels.draw(slide)


def write_panda(folder, rows):
    mask = np.zeros_like(PINK)
    mask[..., 0] = np.arange(512) // 64 % 6
    for name, site, *_ in rows:
        write_tiff(folder / "train_images" / f"{name}.tiff", PINK)
        write_tiff(
            folder / "train_label_masks" / f"{name}_mask.tiff", mask % (6 if site == "radboud" else 3), 0.9
        )
    lines = ["image_id,data_provider,isup_grade,gleason_score", *(",".join(row) for row in rows)]
    (folder / "train.csv").write_text("\n".join(lines))


def test_each_panda_centre_has_its_own_mask_convention(tmp_path):
    write_panda(
        tmp_path,
        [("a", "radboud", "5", "4+5"), ("b", "karolinska", "4", "4+4"), ("c", "karolinska", "2", "3+4")],
    )
    radboud, pure, mixed = (drawn(source)[9, 4:48:8].tolist() for source in find_sources([tmp_path])[0])
    assert radboud == [labels.UNKNOWN, labels.STROMA, labels.GLAND, labels.GP3, labels.GP4, labels.GP5]
    assert pure[:3] == [labels.UNKNOWN, labels.BENIGN, labels.GP4]
    assert mixed[2] == labels.GP3 | labels.GP4


def test_every_bad_file_is_listed(tmp_path):
    write_panda(
        tmp_path, [(name, "radboud", "1", "3+3") for name in "abcd"] + [("e", "radboud", "1", "3-Mar")]
    )
    (tmp_path / "train_images" / "a.tiff").write_bytes(b"")
    (tmp_path / "train_label_masks" / "b_mask.tiff").unlink()
    write_tiff(tmp_path / "train_label_masks" / "c_mask.tiff", PINK[:256])
    sources, problems = find_sources([tmp_path])
    assert [source.group for source in sources] == ["d"]
    for problem, cause in zip(
        problems, ["a.tiff: the file is empty", "b_mask.tiff: no such", "size", "line 6"], strict=True
    ):
        assert cause in problem


def test_qupath_regions_keep_holes_and_leave_the_rest_unknown(tmp_path):
    write_tiff(tmp_path / "a.tiff", PINK, 0.5)
    features = [
        qupath_region("Gleason 4", (320, 320, 64, 64)),
        qupath_region("benign", (256, 256, 256, 256)),
        qupath_region("GP3", (0, 0, 192, 192), (64, 64, 64, 64)),
        qupath_region(None, (0, 0, 512, 512)),
    ]
    (tmp_path / "a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    diagonal = drawn(find_sources([tmp_path])[0][0]).diagonal()[[2, 6, 14, 18, 22]].tolist()
    assert diagonal == [labels.GP3, labels.UNKNOWN, labels.UNKNOWN, labels.BENIGN, labels.GP4]


def test_asap_regions_are_read_in_their_stated_order(tmp_path):
    write_tiff(tmp_path / "a.tiff", PINK)
    corners = [(0, "0", "0"), (2, "256,0", "128"), (1, "256", "0"), (3, "0", "128")]
    points = "".join(f'<Coordinate Order="{n}" X="{x}" Y="{y}"/>' for n, x, y in corners)
    region = (
        f'<Annotation Type="Polygon" PartOfGroup="Tumor"><Coordinates>{points}</Coordinates></Annotation>'
    )
    (tmp_path / "a.xml").write_text(
        f"<ASAP_Annotations><Annotations>{region}</Annotations></ASAP_Annotations>"
    )
    assert (drawn(find_sources([tmp_path])[0][0]) == labels.CANCER).sum() == pytest.approx(32 * 16, rel=0.1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps([qupath_region("Gleson 4", (0, 0, 9, 9))]), "unknown classes: Gleson 4"),
        (json.dumps([qupath_region(None, (0, 0, 9, 9))]), "no region with a class"),
        (json.dumps([qupath_region("Benign", (9000, 0, 9, 9))]), "outside the slide"),
        ('{"type": "Feature"', "not QuPath GeoJSON"),
        ("[" * 100_000, "not QuPath GeoJSON"),
    ],
    ids=lambda value: value[:20],
)
def test_doubtful_annotations_are_a_problem(tmp_path, content, cause):
    write_tiff(tmp_path / "a.tiff", PINK)
    (tmp_path / "a.json").write_text(content)
    assert cause in find_sources([tmp_path])[1][0]


def test_no_slide_or_patient_is_in_two_folds(data):
    sources, problems = find_sources([data / "panda-parts", data / "patches"])
    assert (len(sources), problems) == (288, [])
    assert len({(s.group, s.fold) for s in sources}) == len({s.group for s in sources}) < len(sources)
    assert all(sum(s.grade_group == 0 and s.fold == fold for s in sources) == 18 for fold in range(4))


def test_papers_patch_selection():
    large = RECIPES["pyramid"].geometry.networks[-1]
    maps = np.full((4, 31, 31), labels.GP3, np.uint8)
    maps[1, 14:17, 14:17] = labels.GP4  # the centre is not the majority
    maps[2, :, :8] = maps[3, :, :13] = labels.UNKNOWN  # 20% and 40% background
    assert window_labels(maps, 248, 100, large, majority=True).ravel().tolist() == [
        labels.GP3,
        0,
        labels.GP3,
        0,
    ]
    assert window_labels(maps, 248, 100, large, majority=False)[1, 0, 0] == labels.GP4


def test_classes_are_drawn_equally_however_lopsided_the_data():
    classes = np.repeat([labels.STROMA, labels.GP3, labels.GP5], [900, 90, 10])
    weights = balance(np.arange(1000) // 7, np.arange(1000) % 2, classes)
    assert np.bincount(classes, weights)[[labels.STROMA, labels.GP3, labels.GP5]] == pytest.approx(1 / 3)
