"""The Dockerfile. It is built on a base made with debootstrap, so that no registry is needed."""

import json
import os
import ssl

import pytest
from making import ROOT, SLOW
from processes import require, run, tool


def test_dockerfile_passes_hadolint():
    assert run(tool("hadolint"), ROOT / "Dockerfile") == ""


@pytest.mark.skipif(not SLOW, reason="builds the image: ./run slow")
def test_image_grades_the_biopsy_as_its_own_user_with_no_torch_or_compiler(biopsy, tmp_path):
    def buildah(*arguments):
        storage = ["--root", tmp_path / "images", "--runroot", tmp_path / "run", "--storage-driver", "vfs"]
        return run(
            tool("buildah"), *storage, *arguments, env=os.environ | {"BUILDAH_ISOLATION": "chroot"}
        ).strip()

    require(os.geteuid() == 0, "root, for debootstrap")
    run(
        tool("debootstrap"),
        "--variant=minbase",
        "--include=python3-venv,ca-certificates",
        "bookworm",
        tmp_path / "base",
    )
    buildah("add", base := buildah("from", "scratch"), tmp_path / "base", "/")
    buildah("commit", "--rm", base, "base")
    trusted = f"--volume={ssl.get_default_verify_paths().cafile}:/etc/ssl/certs/ca-certificates.crt:ro"
    buildah("build", "--build-arg=BASE=base", "--pull-never", trusted, "--tag=gleason", ROOT)
    inside = [
        "run",
        f"--volume={biopsy}:/mnt/slide.tiff:ro",
        buildah("from", "--pull-never", "gleason"),
        "--",
    ]
    assert buildah(*inside, "id", "-u") == "10001"
    assert (
        json.loads(buildah(*inside, "gleason", "grade", "--json", "/mnt/slide.tiff"))["finding"]
        == "FINDING_CARCINOMA"
    )
    assert "dense" in buildah(*inside, "gleason", "repository", "/mnt/models")
    assert (
        buildah(
            *inside, "find", "/opt", "/usr/bin", "-name", "torch", "-o", "-name", "gcc", "-o", "-name", "cc"
        )
        == ""
    )
    print("Size of /opt/gleason:", buildah(*inside, "du", "-sh", "/opt/gleason"))
    buildah("rm", "--all")
    buildah("rmi", "--all", "--force")
