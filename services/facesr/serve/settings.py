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
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict
from pydantic_settings import SettingsError as UnreadableError

from facesr.core.errors import SettingsError
from facesr.core.settings import Options, Settings

_TOKEN = re.compile(r"([a-z0-9][a-z0-9_-]{0,31}):([!-~]{16,})")
_LEAST_SCORE = 0.1
"""Below it the detector reports thousands of faces a frame, and one client could fill the memory."""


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
    """OWNER:TOKEN pairs, apart by spaces, commas or lines. Jobs belong to the owner."""
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None

    triton: str | None = None
    """HOST:PORT of Triton's gRPC service. Without it, models run in their replicas."""
    gateways: PositiveInt = 1
    detectors: PositiveInt = 1
    restorers: PositiveInt = 1
    pipeline: Settings = Settings()
    """With Triton, which runs on a GPU, its default detector is `b4`."""

    drain_file: Path | None = None
    """When it appears, gateways on that machine drain, and then make it with the suffix `.done`."""

    max_streams: PositiveInt = 32
    """For each gateway."""
    idle_s: PositiveFloat = 60
    """A stream or upload that sends nothing, or reads nothing, for this long is ended."""
    max_lag_s: PositiveFloat = 8
    """A live stream this far behind drops packets. From an eighth of it, searches are left out."""
    max_upload_mb: PositiveFloat = 8000
    """Of a job's files together, or of a streamed file."""

    store: str = Field(default_factory=_default_store)
    """A folder, or s3://BUCKET/PREFIX."""
    retention_days: PositiveFloat = 7
    """After a job ends, until it is deleted with its files."""
    max_queued_jobs: PositiveInt = 1000
    """For each owner."""
    jobs_at_once: int = Field(default=1, ge=0)
    """For each gateway."""
    lease_s: PositiveFloat = 15
    """A job whose gateway has been silent for this long is taken over."""

    @classmethod
    def of(cls, **values: Any) -> Self:
        """From the environment and the values that are not None. Raises `SettingsError`."""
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
    def _safe(self) -> Self:
        if not self.owners and not is_loopback(self.host):
            raise ValueError(
                f"others can reach {self.host}, so it needs API tokens; set FACESR_TOKENS or --tokens-file"
            )
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("TLS needs both a certificate and its key")
        return self

    @property
    def owners(self) -> dict[str, str]:
        """By token."""
        owners: dict[str, str] = {}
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

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"

    def with_options(self, options: Options) -> Settings:
        """The pipeline's settings, with those that a client chose."""
        chosen = options.model_dump(exclude_unset=True, exclude_none=True)
        if chosen.get("min_score", 1) < _LEAST_SCORE:
            raise SettingsError(f"setting: min_score: a server takes no less than {_LEAST_SCORE}")
        return self.pipeline.model_copy(update=chosen)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
