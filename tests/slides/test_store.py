import os

import pytest

from gleason_grader.errors import BadRequestError, PathNotAllowedError, SlideNotFoundError, TooLargeError
from gleason_grader.slides.store import SlideStore


def test_upload_keeps_its_files_together(tmp_path):
    store = SlideStore(tmp_path)
    path = store.upload(store.add([("a.mrxs", b"1"), ("", b"2"), ("a/Slidedat.ini", b"3")]))
    assert (path.read_bytes(), (path.parent / "a" / "Slidedat.ini").read_bytes()) == (b"12", b"3")


@pytest.mark.parametrize(
    "names", [["../x"], ["/x"], ["a\\..\\..\\x"], ["C:x"], ["."], [""], ["x" * 300], ["a", "a"], []]
)
def test_bad_file_names_are_refused_and_leave_nothing(tmp_path, names):
    with pytest.raises(BadRequestError):
        SlideStore(tmp_path / "store").add((name, b"1") for name in names)
    assert list(tmp_path.rglob("*")) == [tmp_path / "store"]


def test_oversized_upload_is_refused(tmp_path):
    with pytest.raises(TooLargeError):
        SlideStore(tmp_path, max_upload_bytes=3).add([("a", b"12"), ("", b"34")])


def test_forgotten_uploads_expire_and_other_files_stay(tmp_path):
    store = SlideStore(tmp_path)
    old = store.add([("a", b"1")])
    (tmp_path / "mine").mkdir()
    for name in (old, "mine"):
        os.utime(tmp_path / name, (0, 0))
    assert store.upload(store.add([("a", b"2")])).exists()
    assert (tmp_path / "mine").exists()
    with pytest.raises(SlideNotFoundError):
        store.upload(old)


def test_paths_cannot_leave_the_roots(tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    (root / "link").symlink_to(tmp_path)
    for folder in (root, tmp_path):
        (folder / "a.svs").write_bytes(b"1")
    (root / "folder").mkdir()
    (root / "folder" / "b.svs").symlink_to(tmp_path / "a.svs")
    store = SlideStore(tmp_path / "store", [root])
    assert store.file("a.svs") == store.file(str(root / "a.svs")) == root / "a.svs"
    for path in ["../a.svs", "folder", "link/a.svs", str(tmp_path / "root2" / "a.svs")]:
        with pytest.raises(PathNotAllowedError):
            store.file(path)
    with pytest.raises(PathNotAllowedError):
        SlideStore(tmp_path / "store").file(str(root / "a.svs"))
