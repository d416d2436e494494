import os
from pathlib import Path

import pytest
from hypothesis import settings
from making import ROOT, write_tiff
from processes import S3, Postgres, Triton, require

from gleason_grader import Grader
from gleason_grader.pipelines.repository import load_pipeline
from gleason_grader.slides.slide import open_slide
from gleason_grader.slides.synthetic import draw_core

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def needs():
    return require


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("GLEASON_TEST_DATA", ROOT.parent / "shared" / "data"))
    require(folder.is_dir(), "real slides: set GLEASON_TEST_DATA (see docs/development.md)")
    return folder


@pytest.fixture(scope="session")
def biopsy(data):
    """A pathologist's 4+3."""
    return data / "biopsies" / "006f6aa35a78965c92fffd1fbd53a058.tiff"


@pytest.fixture(scope="session")
def pixels_of():
    def read(path, mpp):
        with open_slide(path) as slide:
            return slide.whole(mpp)

    return read


@pytest.fixture(scope="session")
def drawing():
    """Small crowded glands at 1 µm/px, with glass above and below."""
    return draw_core()[500:1400, 2300:3000]


@pytest.fixture(scope="session")
def small_slide(tmp_path_factory, drawing):
    return write_tiff(tmp_path_factory.mktemp("slides") / "small.tiff", drawing)


@pytest.fixture(scope="session")
def pyramid():
    return load_pipeline("pyramid")


@pytest.fixture(scope="session")
def grader():
    return Grader()


@pytest.fixture(scope="session")
def triton(tmp_path_factory):
    """The address of a real Triton server with the shipped pipelines."""
    with Triton(tmp_path_factory.mktemp("triton")) as server:
        yield server.address


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """With its endpoint and credentials in the environment, for this process and those it starts."""
    with S3(tmp_path_factory.mktemp("s3")) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture(scope="session")
def fragment(tmp_path_factory, drawing):
    """The least that is graded, for tests that need many slides."""
    return write_tiff(tmp_path_factory.mktemp("fragment") / "fragment.tiff", drawing[250:600, 200:550])
