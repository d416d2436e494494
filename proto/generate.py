"""Write the Python stubs of the API: `python proto/generate.py [FOLDER]`."""

import re
import sys
import tempfile
from pathlib import Path

from grpc_tools import protoc

PROTO = Path(__file__).parent
STUBS = PROTO.parent / "services" / "gleason_grader" / "v1"


def generate(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [f"--{kind}_out={scratch}" for kind in ("python", "pyi", "grpc_python")]
        includes = [f"-I{PROTO}", f"-I{Path(protoc.__file__).with_name('_proto')}"]
        if protoc.main(["protoc", *includes, *outputs, *map(str, PROTO.glob("gleason/v1/*.proto"))]):
            sys.exit("protoc failed")
        for stub in Path(scratch).glob("gleason/v1/*"):
            # protoc takes the proto package for the Python one.
            text = re.sub(r"gleason\.v1(?= import|\.\w+_pb2')", "gleason_grader.v1", stub.read_text())
            (folder / stub.name).write_text(text)


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if sys.argv[1:] else STUBS)
