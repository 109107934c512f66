"""Every setting of the service, with its default. Each is also the variable FACESR_<NAME>."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Any, Self

from pydantic import (
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict
from pydantic_settings import SettingsError as UnreadableError

from facesr.client.local_token import ensure_token, socket_address
from facesr.core.errors import SettingsError
from facesr.core.settings import Options, Settings
from facesr.serve.access import LOCAL

_TOKEN = re.compile(r"([a-z0-9][a-z0-9_-]{0,31}):([!-~]{16,})")


def _default_store() -> str:
    return str(Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "facesr")


class ServiceSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FACESR_", env_nested_delimiter="__", frozen=True, allow_inf_nan=False
    )

    host: str = "127.0.0.1"
    http_port: int = Field(default=8000, ge=1, le=65535)
    grpc_port: int = Field(default=9000, ge=1, le=65535)
    tokens: SecretStr = SecretStr("")
    """OWNER:TOKEN pairs, separated by spaces, commas or lines. With none, the service makes a token."""
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None

    triton: str | None = None
    """The HOST:PORT of Triton's gRPC service. Without it, the models run in their replicas."""
    gateways: PositiveInt = 1
    detectors: PositiveInt = 1
    restorers: PositiveInt = 1
    pipeline: Settings = Settings()
    """The pipeline's settings. With Triton, which runs on a GPU, the default detector is `b4`."""
    lowest_min_score: PositiveFloat = 0.1
    """The lowest `min_score` that a client may ask for. Far lower ones find thousands of faces a frame."""

    batch_window_s: PositiveFloat = 0.1
    """One RPC costs about as much as one detection pass, so a stream on time waits this long to share one."""
    max_batch_size: PositiveInt = 16
    """The most detection passes in one call to the detector."""
    large_region_pixels: PositiveInt = 10**6
    """A detection pass over more pixels than this gets its own call, and runs on the pool for large work."""
    large_crop_px: PositiveInt = 112
    """A face whose crop has a longer side than this runs on the pool for large work."""
    model_timeout_s: PositiveFloat = 120
    """A call to a model's replica fails after this time."""
    model_check_timeout_s: PositiveFloat = 5
    """The gateway is not ready while a model's replica takes longer than this to answer a check."""

    start_timeout_s: PositiveInt = 300
    """The service gives up if Ray and the replicas have not started within this time."""
    drain_s: PositiveInt = 20
    """A gateway that is stopping gives its streams and requests this long to finish."""
    drain_file: Path | None = None
    """When this file appears, the machine's gateways drain, and then create it with the suffix `.done`."""
    poll_s: PositiveFloat = 2
    """A gateway checks its readiness and the job queue at this interval."""
    peer_timeout_s: PositiveFloat = 3
    """A gateway that does not answer within this time is left out of `/metrics` and `/v1/cameras`."""

    max_streams: PositiveInt = 32
    """The most gRPC streams that one gateway holds."""
    max_bursts: PositiveInt = 16
    """The most `RestoreBurst` calls that one gateway works on at once."""
    idle_s: PositiveFloat = 60
    """A stream or upload that sends nothing, or reads nothing, for this long is ended."""
    max_lag_s: PositiveFloat = 8
    """A live stream that lags by this much drops packets. From an eighth of it, it skips detection passes."""
    max_upload_mb: PositiveFloat = 8000
    """The largest total size of a job's files, and the largest streamed file."""
    max_files: PositiveInt = 10_000
    """The most files in one upload or stream."""
    max_uploads: PositiveInt = 64
    """The most HTTP uploads that one owner may have open on one gateway."""
    min_upload_kb_per_s: PositiveFloat = 1
    """An upload that falls `idle_s` behind this average rate is ended."""
    max_direct_mb: PositiveFloat = 20
    """The largest upload to `/v1/restore`."""
    max_direct_s: PositiveFloat = 30
    """The longest that `/v1/restore` works on one upload."""
    direct_at_once: PositiveInt = 4
    """The most `/v1/restore` calls that one gateway works on at once. An unfinished upload does not count."""

    store: str = Field(default_factory=_default_store)
    """Where jobs are kept: a folder, or s3://BUCKET/PREFIX."""
    retention_days: PositiveFloat = 7
    """A job is deleted, with its files, this long after it ends."""
    max_queued_jobs: PositiveInt = 1000
    """The most unfinished jobs that one owner may have."""
    jobs_at_once: int = Field(default=1, ge=0)
    """The most jobs that one gateway runs at once."""
    lease_s: PositiveFloat = 15
    """A job whose heartbeat has stopped for this long is taken over by another gateway."""
    max_job_crashes: PositiveInt = 3
    """A job fails once its gateway has died this many times, because its footage may be the cause."""
    max_job_attempts: PositiveInt = 20
    """A job fails once it has been started this many times. Starts that met a full disk do not count."""
    min_free_mb: PositiveFloat = 1
    """A disk with less free space than this counts as full."""
    disk_retry_s: PositiveFloat = 60
    """A job that ran out of disk space is tried again once there is more, or else after this time."""

    _local_token: str | None = PrivateAttr(default=None)

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Read the environment, and override it with the values that are not None."""
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            raise SettingsError.from_validation(error, "setting") from None
        except UnreadableError as error:
            raise SettingsError(str(error)) from None

    @field_validator("pipeline")
    @classmethod
    def _b4_on_a_gpu(cls, pipeline: Settings, known: ValidationInfo) -> Settings:
        if known.data.get("triton") and "detector" not in pipeline.model_fields_set:
            return pipeline.model_copy(update={"detector": "b4"})
        return pipeline

    @model_validator(mode="after")
    def _refuse_unsafe(self) -> Self:
        if not self.owners and not is_loopback(self.host):
            raise ValueError(
                f"others can reach {self.host}, so it needs API tokens; set FACESR_TOKENS or --tokens-file"
            )
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("TLS needs both a certificate and its key")
        return self

    def with_token(self) -> Self:
        """Return settings that have a token: the configured ones, or else the user's own, made if need be."""
        settings = self.model_copy()
        if not self.owners:
            settings._local_token = ensure_token()
        return settings

    @property
    def local_token(self) -> str | None:
        """The user's own token, if it stands in for configured ones."""
        return self._local_token

    @property
    def owners(self) -> dict[str, str]:
        """The owners' names, keyed by token."""
        owners = {self._local_token: LOCAL} if self._local_token else {}
        for number, entry in enumerate(re.findall(r"[^\s,]+", self.tokens.get_secret_value()), start=1):
            if not (pair := _TOKEN.fullmatch(entry)):
                raise ValueError(
                    f"token {number} is not OWNER:TOKEN, a lower-case name and 16 or more ASCII characters"
                )
            if owners.setdefault(pair[2], pair[1]) != pair[1]:
                raise ValueError(f"token {number} has two owners")
        return owners

    @property
    def max_upload_bytes(self) -> int:
        return round(self.max_upload_mb * 10**6)

    @property
    def shutdown_s(self) -> int:
        """The time after which a gateway that has not drained is killed."""
        return self.drain_s + 5

    @property
    def url(self) -> str:
        return f"{'https' if self.tls_cert else 'http'}://{self.address(self.http_port)}"

    def address(self, port: int) -> str:
        return socket_address(self.host, port)

    def with_options(self, options: Options) -> Settings:
        """Return the pipeline's settings, overridden by those that a client chose."""
        chosen = options.model_dump(exclude_unset=True, exclude_none=True)
        if chosen.get("min_score", 1) < self.lowest_min_score:
            raise SettingsError(f"setting: min_score: a server takes no less than {self.lowest_min_score:g}")
        return self.pipeline.model_copy(update=chosen)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
