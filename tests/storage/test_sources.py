"""Uploads, paths and S3 URIs."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import tifffile
from making import write_dicom

from gleason_grader import errors
from gleason_grader.slides.files import content_sha256, slide_file
from gleason_grader.slides.slide import open_slide
from gleason_grader.storage import holdings as module
from gleason_grader.storage.bucket import Bucket
from gleason_grader.storage.database import DAY_US, Database, now, sqlite_in
from gleason_grader.storage.holdings import Holdings
from gleason_grader.storage.scratch import Scratch
from gleason_grader.storage.sources import open_sources
from gleason_grader.v1.grading_pb2 import SlideSource


@pytest.fixture(params=["folder", "S3"])
def sources(request, tmp_path):
    store = request.getfixturevalue("s3").new_folder() if request.param == "S3" else str(tmp_path)
    return open_sources(store, [], [], 2**30)


@pytest.fixture
def holdings(sources, tmp_path):
    return Holdings(Database(sqlite_in(tmp_path / "database")), sources.store, max_upload_bytes=20 * 2**20)


def stored(store):
    return list(store.sizes("uploads") if isinstance(store, Bucket) else store.root.glob("uploads/*"))


def test_upload_keeps_its_files_together(sources, holdings):
    chunks = [("a é%#.mrxs", b"1"), *[("", b"2" * 2**20)] * 17, ("a/Slidedat.ini", b"3"), ("a/empty", b"")]
    with sources.open(SlideSource(upload_id=holdings.upload("lab", chunks))) as path:
        assert (path.name, path.read_bytes()) == ("a é%#.mrxs", b"1" + b"2" * 17 * 2**20)
        assert (path.parent / "a" / "Slidedat.ini").read_bytes() == b"3"


@pytest.mark.parametrize(
    "names",
    [
        ["../x"],
        ["/x"],
        ["a\\..\\..\\x"],
        ["C:x"],
        ["."],
        [""],
        ["x" * 300],
        ["a", "a"],
        ["a", "a/b"],
        ["a/b", "a"],
        [],
    ],
)
def test_bad_file_names_are_refused_and_leave_nothing(holdings, names):
    with pytest.raises(errors.BadRequestError):
        holdings.upload("lab", ((name, b"1") for name in names))
    assert not stored(holdings.store)


def test_oversized_upload_is_refused_and_leaves_nothing(holdings):
    with pytest.raises(errors.TooLargeError):
        holdings.upload("lab", [("a", b"1"), ("b", b""), *[("", b"2" * 2**20)] * 20])
    assert not stored(holdings.store)


def test_forgotten_uploads_expire(sources, holdings, monkeypatch):
    old = holdings.upload("lab", [("a", b"1")])
    monkeypatch.setattr(module, "now", lambda: now() + DAY_US + 1)
    new = holdings.upload("lab", [("a", b"2")])
    holdings.sweep()
    with sources.open(SlideSource(upload_id=new)) as path:
        assert path.read_bytes() == b"2"
    with pytest.raises(errors.SlideNotFoundError), sources.open(SlideSource(upload_id=old)):
        pass


def test_paths_cannot_leave_the_roots_or_enter_the_store(tmp_path):
    root = tmp_path / "root"
    for folder in (root / "folder", root / "store" / "uploads", root / "m"):
        folder.mkdir(parents=True)
    for file in (root / "a.svs", tmp_path / "a.svs", root / "store" / "uploads" / "a.svs", root / "m.mrxs"):
        file.write_bytes(b"1")
    (root / "link").symlink_to(tmp_path)
    (root / "folder" / "b.svs").symlink_to(tmp_path / "a.svs")
    (root / "m" / "Data0000.dat").symlink_to(tmp_path / "a.svs")
    sources = open_sources(str(root / "store"), [root], [], 1)
    for path in ("a.svs", str(root / "a.svs")):
        with sources.open(SlideSource(path=path)) as found:
            assert found == root / "a.svs"
    for path in ["../a.svs", "folder", "link/a.svs", f"{root}2/a.svs", "store/uploads/a.svs", "m.mrxs"]:
        with pytest.raises(errors.PathNotAllowedError):
            sources.check(SlideSource(path=path))
    with pytest.raises(errors.PathNotAllowedError):
        open_sources(str(tmp_path), [], [], 1).check(SlideSource(path=str(root / "a.svs")))


VMS = "[Virtual Microscope Specimen]\nNoLayers=1\nNoJpegColumns=1\nNoJpegRows=1\nImageFile={0}\nMapFile={0}\n"


@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("a.vms", "../b.jpg"),
        ("a.vms", "link/b.jpg"),
        ("a.svs", "b.jpg"),
        ("a.vms", "b.jpg\nImageFileX0,0=../b.jpg"),
    ],
)
def test_hamamatsu_index_cannot_name_a_file_that_was_not_checked(tmp_path, name, named):
    (tmp_path / name).write_text(VMS.format(named))
    with pytest.raises(errors.UnreadableSlideError, match="another folder"), open_slide(tmp_path / name):
        pass


def test_mirax_index_cannot_name_a_file_elsewhere(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a.mrxs").write_bytes(b"1")
    (tmp_path / "a" / "Slidedat.ini").write_text("[DATAFILE]\r\nFILE_COUNT = 1\r\nFILE_0 = ../../x.dat\r\n")
    with pytest.raises(errors.UnreadableSlideError, match="another folder"), open_slide(tmp_path / "a.mrxs"):
        pass


def test_ome_xml_cannot_take_pixels_from_another_file(tmp_path, drawing):
    (tmp_path / "root").mkdir()
    tifffile.imwrite(tmp_path / "secret.ome.tif", drawing, ome=True, metadata={"UUID": "urn:uuid:2"})
    xml = tifffile.tiffcomment(tmp_path / "secret.ome.tif").replace('UUID="urn:uuid:2"', 'UUID="urn:uuid:1"')
    start, end = xml.index("<TiffData"), xml.index("</Pixels>")
    elsewhere = '<TiffData><UUID FileName="../secret.ome.tif">urn:uuid:2</UUID></TiffData>'
    own = tmp_path / "root" / "a.ome.tif"
    tifffile.imwrite(own, drawing * 0, description=xml[:start] + elsewhere + xml[end:], metadata=None)
    assert tifffile.imread(own).any()
    with open_slide(own, 1) as slide:
        assert not slide.whole(1)[:-1, :-1].any()


def test_s3_slides_come_only_from_named_buckets_and_leave_no_copy(s3, tmp_path, drawing):
    top, scratch = s3.new_folder(), Scratch(1)
    write_dicom(tmp_path / "series", drawing[:300])
    for file in (tmp_path / "series").iterdir():
        Bucket(top, scratch).put(f"scans/series/{file.name}", [file.read_bytes()])
    for key in (
        "scans/m.mrxs",
        "scans/m/Data.dat",
        "scans/m2/x",
        "scans2/a.svs",
        "scans/store/uploads/a.svs",
    ):
        Bucket(top, scratch).put(key, [b"1"])
    sources = open_sources(f"{top}/scans/store", [], [f"{top}/scans"], 2**30)
    with sources.open(SlideSource(s3_uri=f"{top}/scans/series/")) as path:
        assert content_sha256(slide_file(path)) == content_sha256(slide_file(tmp_path / "series"))
    assert not path.exists()
    with sources.open(SlideSource(s3_uri=f"{top}/scans/m.mrxs")) as path:
        assert {file.name for file in path.parent.rglob("*.*")} == {"m.mrxs", "Data.dat"}
    for key in (
        "scans2/a.svs",
        "scans/../scans2/a.svs",
        "scans//m.mrxs",
        "scans/store/uploads/a.svs",
        "scans/",
    ):
        with pytest.raises(errors.PathNotAllowedError):
            sources.check(SlideSource(s3_uri=f"{top}/{key}"))
    with pytest.raises(errors.SlideNotFoundError):
        sources.check(SlideSource(s3_uri=f"{top}/scans/absent.svs"))


def test_scratch_is_capped_and_clears_only_what_the_dead_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    die = "import os; from gleason_grader.storage.scratch import *\nwith Scratch(1).room(1): os._exit(0)"
    with (scratch := Scratch(10)).room(6) as living:
        living.put("a", [b"1"])
        subprocess.run([sys.executable, "-c", die], env={"TMPDIR": tmp_path}, check=True)
        assert len(list(tmp_path.iterdir())) == 2
        Scratch(1)
        assert [Path(living.root.parent)] == list(tmp_path.iterdir())
        for size, error in ((5, errors.BusyError), (11, errors.TooLargeError)):
            with pytest.raises(error), scratch.room(size):
                pass
    with scratch.room(10):
        assert len(list(tmp_path.iterdir())) == 1
