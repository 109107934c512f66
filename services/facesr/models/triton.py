"""Runs a model on a Triton server."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray
from tritonclient import grpc as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from facesr.core.errors import UnavailableError
from facesr.models.catalogue import OUTPUT, Model
from facesr.models.facts import facts_of

_CHANNEL = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    # gRPC would wait up to two minutes before it tried a restarted server again.
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Where the name has several addresses, as a headless Service does, use them all.
    ("grpc.lb_policy_name", "round_robin"),
    # A proxy named in the environment is for the internet, and must not be sent faces.
    ("grpc.enable_http_proxy", 0),
]


class TritonRuntime:
    """Calls from several threads at once meet in Triton's dynamic batcher."""

    any_shape = False
    processor: str | None = None

    def __init__(
        self, model: Model, address: str, status_timeout_s: float = 2, inference_timeout_s: float = 30
    ) -> None:
        self.model, self.facts, self._address = model, facts_of(model), address
        self._status_timeout_s, self._inference_timeout_s = status_timeout_s, inference_timeout_s
        self._client = triton.InferenceServerClient(address.removeprefix("grpc://"), channel_args=_CHANNEL)

    @property
    def description(self) -> str:
        """Ask the server. Raises `UnavailableError` unless it is ready with this model's weights."""
        name, timeout_s = self.model.name, self._status_timeout_s
        with self._explained():
            if not self._client.is_model_ready(name, client_timeout=timeout_s):
                raise UnavailableError(f"Triton at {self._address} has no model '{name}' ready")
            config = self._client.get_model_config(name, client_timeout=timeout_s).config
            version = self._client.get_server_metadata(client_timeout=timeout_s).version
        if config.parameters["sha256"].string_value != self.model.sha256:
            raise UnavailableError(
                f"Triton at {self._address} has other weights for '{name}'; export its engine again"
            )
        precision = config.parameters["precision"].string_value
        return f"Triton {version}, {config.platform or config.backend}, {precision}"

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
        tensors = [
            triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array)
            for name, array in inputs.items()
        ]
        with self._explained():
            result = self._client.infer(self.model.name, tensors, client_timeout=self._inference_timeout_s)
        return result.as_numpy(OUTPUT[self.model.role])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InferenceServerException as error:
            raise UnavailableError(f"Triton at {self._address} does not answer: {error.message()}") from None
