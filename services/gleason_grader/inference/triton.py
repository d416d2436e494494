"""A model on a Triton server."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from tritonclient.grpc import InferenceServerClient, InferInput
from tritonclient.utils import InferenceServerException

from gleason_grader.arrays import Bytes, Floats
from gleason_grader.errors import BrokenPipelineError, GleasonError, UnavailableError
from gleason_grader.inference import INPUT, Model
from gleason_grader.rpc.addresses import CHANNEL_OPTIONS
from gleason_grader.rpc.logs import TRACE

TIMEOUT_S = 120  # for one batch, queueing included
PAUSES_S = (0.1, 0.5, 1.5)  # before each further try
TRANSIENT = {"StatusCode.UNAVAILABLE", "StatusCode.DEADLINE_EXCEEDED", "StatusCode.CANCELLED"}


def hash_parameter(version: int) -> str:
    """The key in config.pbtxt that holds the hash of a version's weights."""
    return f"weights_sha256_{version}"


class Triton:
    def __init__(self, address: str) -> None:
        self._client = InferenceServerClient(address, channel_args=CHANNEL_OPTIONS)

    def check_ready(self) -> None:
        with _errors("its models"):
            if not self._client.is_server_ready(client_timeout=5):
                raise UnavailableError("Triton is starting, or cannot load a model; see its log")

    def model(self, name: str, version: int, weights_sha256: str) -> Model:
        """That very version, checked to hold those weights."""
        client, trace = self._client, TRACE.get()
        config = _retried(name, lambda: client.get_model_config(name, str(version), client_timeout=TIMEOUT_S))
        if config.config.parameters[hash_parameter(version)].string_value != weights_sha256:
            raise BrokenPipelineError(
                f"Triton holds other weights for {name}; give it the same pipeline folder"
            )

        def run(tiles: Bytes, outputs: Sequence[str]) -> list[Floats]:
            inputs = [InferInput(INPUT, tiles.shape, "UINT8").set_data_from_numpy(tiles)]
            reply = _retried(
                name,
                lambda: client.infer(name, inputs, str(version), request_id=trace, client_timeout=TIMEOUT_S),
            )
            return [reply.as_numpy(output) for output in outputs]

        return run


def _retried(name: str, call: Callable[[], Any]) -> Any:
    """One replica that stops, or one full queue, must not cost a slide."""
    for pause_s in PAUSES_S:
        with suppress(UnavailableError), _errors(name):
            return call()
        time.sleep(pause_s)
    with _errors(name):
        return call()


@contextmanager
def _errors(name: str) -> Iterator[None]:
    try:
        yield
    except InferenceServerException as error:
        if error.status() in TRANSIENT:
            raise UnavailableError("Triton is down or overloaded; try again later") from error
        if error.status() == "StatusCode.INTERNAL":  # out of memory, say: this may be the slide's doing
            raise GleasonError(f"Triton failed to run {name}: {error.message()}") from error
        raise BrokenPipelineError(f"Triton cannot run {name}: {error.message()}") from error
