"""The schema of `manifest.json`: what was read, what made the pictures, and from which pixels."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, model_validator

from facesr.errors import InputError, NotFoundError

Box = tuple[float, float, float, float]
_Number = Annotated[float, Field(gt=-1e30, lt=1e30)]
"""Finite, and small enough to work with."""
_Pixel = Annotated[int, Field(gt=-(2**20), lt=2**20)]


class SourceRecord(BaseModel):
    name: str
    kind: Literal["video", "camera", "still", "sequence"]
    sha256: str | None = None
    """Of the file. A sequence has the hash of its files' hashes; a camera has none."""
    files: list[str] | None = None
    """A sequence's file names, by frame index."""
    codec: str | None = None
    width: int = 0
    height: int = 0
    """Of the first upright picture."""
    rotation: int = Field(default=0, ge=0, le=270, multiple_of=90)
    flipped: bool = False
    exif_orientation: int = 1
    pixel_aspect: float = 1
    interlaced: bool = False
    start_time_s: _Number = 0
    """The first frame's timestamp. Add it to any `time_s` for that frame's own."""
    assumed_fps: float | None = None
    """Set where the input has no timestamps."""
    frames: int = 0
    duration_s: _Number = 0
    timestamp_jumps: int = 0
    undecoded_packets: int = 0
    damaged_frames: int = 0
    """Frames that the decoder patched up. They are searched like any other."""
    dropped_packets: int = 0
    """Of a live stream: passed over, because the server or the link could not keep up."""
    shed_looks: int = 0
    """Of a live stream: searches for faces that were left out to catch up."""
    reconnections: int | None = None
    """Set where a camera that `restore` read dropped and came back."""
    ended_early: str | None = None
    """Why reading stopped before the input's end, if it did."""

    @property
    def losses(self) -> list[str]:
        """In words, what of the input was not read whole."""
        counted = {
            "unreadable frames or packets": self.undecoded_packets,
            "damaged frames": self.damaged_frames,
            "packets dropped under overload": self.dropped_packets,
            "searches left out under overload": self.shed_looks,
            "times that the camera dropped and came back": self.reconnections,
        }
        losses = [f"{what}: {count}" for what, count in counted.items() if count]
        return [*losses, self.ended_early] if self.ended_early else losses

    @property
    def notes(self) -> list[str]:
        """In words, all that was unusual about reading it."""
        notes = {
            "flipped": self.flipped,
            f"rotated {self.rotation}° anticlockwise": self.rotation,
            f"EXIF orientation {self.exif_orientation} applied": self.exif_orientation != 1,
            f"stretched for a pixel aspect of {self.pixel_aspect:.3g}": self.pixel_aspect != 1,
            "interlaced, read field by field": self.interlaced,
            f"no timestamps, so {self.assumed_fps or 0:g} frames a second assumed": self.assumed_fps,
            f"timestamp jumps: {self.timestamp_jumps}": self.timestamp_jumps,
        }
        return [note for note, applies in notes.items() if applies] + self.losses


class FailureRecord(BaseModel):
    name: str
    error: str


class ModelRecord(BaseModel):
    name: str
    role: str
    sha256: str
    runtime: str
    processor: str | None = None
    """Set where the model ran in process. The same one gives the same bytes."""
    trained_on: str | None = None


class FrameRecord(BaseModel):
    index: NonNegativeInt
    field: int | None = None
    time_s: _Number
    box: Box
    crop: tuple[_Pixel, _Pixel, _Pixel, _Pixel]
    """The rectangle that was cut from this frame. It may reach past the picture's edge."""
    fit: float
    """Correlation with the anchor's face after alignment."""
    agreement: float | None = None
    """How well it matches the restored face, once that is degraded again. 1 is exactly."""

    @model_validator(mode="after")
    def _holds_the_face(self) -> Self:
        (x1, y1, x2, y2), (left, top, right, bottom) = self.box, self.crop
        if not (left <= x1 < x2 <= right and top <= y1 < y2 <= bottom and right - left == bottom - top):
            raise ValueError("a frame's crop must be a square around its box")
        return self


class ImageRecord(BaseModel):
    original: str
    fused: str
    restored: str | None

    @property
    def paths(self) -> list[str]:
        """Of the pictures that exist."""
        return [path for _, path in self if path]


class FaceDetails(BaseModel):
    first_time_s: _Number
    last_time_s: _Number
    anchor: int
    size_px: float
    score: float
    quality: float
    padded: bool
    """The crop reaches past the picture's edge, where edge pixels are repeated."""
    frames: list[FrameRecord]
    not_restored: str | None = None
    """Why there is no restored picture."""
    fidelity_db: float | None = None
    """PSNR of the restored face, shrunk back to the camera's grid, against the anchor."""

    @model_validator(mode="after")
    def _has_its_anchor(self) -> Self:
        if self.anchor not in (frame.index for frame in self.frames):
            raise ValueError("a face's anchor must be one of its frames")
        return self

    @property
    def anchor_frame(self) -> FrameRecord:
        return next(frame for frame in self.frames if frame.index == self.anchor)


class _Filing(BaseModel):
    id: str
    source: str
    images: ImageRecord


class Provenance(BaseModel):
    """What made a result."""

    software: dict[str, str]
    models: list[ModelRecord]
    settings: dict[str, str | float | None]


class Choice(BaseModel):
    """A person's word over the machine's: other frames for a `face`, or a `box` around a missed one."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    face: str | None = None
    leave_out: list[NonNegativeInt] = Field(default=[], max_length=64)
    anchor: NonNegativeInt | None = None
    source: str | None = None
    """Needed only where the result has several."""
    box: Box | None = None
    time_s: NonNegativeFloat | None = None
    frame: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        moments = (self.time_s is not None) + (self.frame is not None)
        changed = bool(self.leave_out) or self.anchor is not None
        if self.face and changed and not (self.box or moments):
            return self
        if self.box and moments == 1 and not (self.face or changed):
            return self
        raise ValueError("give a face with frames to leave out or an anchor; or a box with a time or a frame")


class Revision(BaseModel):
    choice: Choice
    made: datetime
    by: str | None
    """The owner of the API token, where there was one."""
    software: dict[str, str]
    models: list[ModelRecord]


class FaceRecord(FaceDetails, _Filing):
    """A face in a result folder."""

    sha256: dict[str, str] = {}
    """Of each picture's file, by its kind."""
    revision: Revision | None = None
    """Set where a person's choice made this face."""


@dataclass(frozen=True)
class Face:
    """A face on its way to a folder or a client, with its pictures as PNG."""

    number: int
    """Counts a source's faces from 1. A later face of the same number replaces this one."""
    track: int
    final: bool
    details: FaceDetails
    original: bytes
    fused: bytes
    restored: bytes | None


class Manifest(BaseModel):
    format: Literal[1] = 1
    software: dict[str, str]
    sources: list[SourceRecord]
    failures: list[FailureRecord]
    """Inputs that could not be read."""
    models: list[ModelRecord]
    settings: dict[str, str | float | None]
    faces: list[FaceRecord]

    def face(self, face_id: str) -> FaceRecord:
        if found := next((face for face in self.faces if face.id == face_id), None):
            return found
        raise NotFoundError(f"the result has no face '{face_id}'")

    def source(self, name: str | None) -> SourceRecord:
        """With no name, the only one."""
        if name is None and len(self.sources) > 1:
            raise InputError("the result has several sources; name one")
        if found := next((source for source in self.sources if name in (None, source.name)), None):
            return found
        raise NotFoundError(f"the result has no source '{name}'")
