"""The records of the manifest and the gRPC API: what was read, by what, and from which pixels."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, NonNegativeInt, model_validator

Box = tuple[float, float, float, float]
_Number = Annotated[float, Field(gt=-1e30, lt=1e30)]
"""A number that is finite, and small enough to work with."""
_Pixel = Annotated[int, Field(gt=-(2**20), lt=2**20)]


class SourceRecord(BaseModel):
    name: str
    kind: Literal["video", "camera", "still", "sequence"]
    sha256: str | None = None
    """The hash of the file. A sequence has the hash of its files' hashes; a camera has none."""
    files: list[str] | None = None
    """A sequence's file names, by frame index."""
    codec: str | None = None
    width: int = 0
    height: int = 0
    """The size of the first picture, once it is upright."""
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
    """Packets of a live stream that were dropped, because the server or the link could not keep up."""
    shed_looks: int = 0
    """Detection passes on a live stream that were skipped to catch up."""
    reconnections: int | None = None
    """Set where a camera that `restore` read dropped and came back."""
    ended_early: str | None = None
    """Why reading stopped before the input's end, if it did."""

    @property
    def losses(self) -> list[str]:
        """Say in words what part of the input was not read."""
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
        """Say in words all that was unusual about reading the input."""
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


class ModelRecord(BaseModel):
    name: str
    role: str
    sha256: str
    runtime: str
    processor: str | None = None
    """Set where the model ran in process. The same one gives the same bytes."""
    trained_on: str | None = None
    terms: str | None = None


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


class ObservationRecord(BaseModel):
    """The frame in which a track began or ended, and the face's box there."""

    index: NonNegativeInt
    field: int | None = None
    box: Box


class AbsenceRecord(BaseModel):
    """The times of the frames between which a face was not seen."""

    from_time_s: _Number
    to_time_s: _Number


class FaceDetails(BaseModel):
    first_time_s: _Number
    last_time_s: _Number
    first_seen: ObservationRecord | None = None
    last_seen: ObservationRecord | None = None
    """The observations that the two times are those of. Results from before 0.5.0 have none."""
    absences: list[AbsenceRecord] = []
    """The long gaps between those two times. Results from before 0.6.0 do not record them."""
    doubtful: bool = False
    """The embedder's second opinion is that this is no face."""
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


class Provenance(BaseModel):
    """What made a result."""

    software: dict[str, str]
    method: int | None = None
    """The version of the thresholds and algorithms. Results from before 0.5.0 have none."""
    models: list[ModelRecord]
    settings: dict[str, str | float | None]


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
