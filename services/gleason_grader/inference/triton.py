"""A model on a Triton server."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tritonclient.grpc import InferenceServerClient, InferInput
from tritonclient.utils import InferenceServerException

from gleason_grader.arrays import Bytes, Floats
from gleason_grader.errors import BrokenPipelineError, UnavailableError
from gleason_grader.inference import INPUT

TIMEOUT_S = 120  # for one batch, queueing included
TRANSIENT = {"StatusCode.UNAVAILABLE", "StatusCode.DEADLINE_EXCEEDED", "StatusCode.CANCELLED"}


def hash_parameter(version: int) -> str:
    """The key in config.pbtxt that holds the hash of a version's weights."""
    return f"weights_sha256_{version}"


class TritonModel:
    def __init__(self, client: InferenceServerClient, name: str, version: int, weights_sha256: str) -> None:
        self._client, self._name, self._version = client, name, str(version)
        with self._errors():
            config = client.get_model_config(name, self._version, client_timeout=TIMEOUT_S).config
        if config.parameters[hash_parameter(version)].string_value != weights_sha256:
            raise BrokenPipelineError(
                f"Triton holds other weights for {name}; give it the same pipeline folder"
            )

    def __call__(self, tiles: Bytes, outputs: Sequence[str]) -> list[Floats]:
        request = InferInput(INPUT, tiles.shape, "UINT8").set_data_from_numpy(tiles)
        with self._errors():
            reply = self._client.infer(self._name, [request], self._version, client_timeout=TIMEOUT_S)
        return [reply.as_numpy(output) for output in outputs]

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except InferenceServerException as error:
            if error.status() in TRANSIENT:
                raise UnavailableError("Triton is down or overloaded; try again later") from error
            raise BrokenPipelineError(f"Triton cannot run {self._name}: {error.message()}") from error
