"""The schema of `manifest.json`. Its sources, models and frames are the records in `core.records`."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, model_validator

from facesr.core.errors import InputError, NotFoundError
from facesr.core.records import Box, FaceDetails, ModelRecord, SourceRecord


class FailureRecord(BaseModel):
    name: str
    error: str


class ImageRecord(BaseModel):
    original: str
    fused: str
    restored: str | None

    @property
    def paths(self) -> list[str]:
        """The paths of the pictures that exist."""
        return [path for _, path in self if path]


class _Filing(BaseModel):
    id: str
    source: str
    images: ImageRecord


class Choice(BaseModel):
    """An analyst's correction: other frames for a `face`, or a `box` around a missed one."""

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
    method: int | None = None
    models: list[ModelRecord]


class FaceRecord(FaceDetails, _Filing):
    """A face in a result folder."""

    sha256: dict[str, str] = {}
    """The hash of each picture's file, by its kind."""
    revision: Revision | None = None
    """Set where a person's choice made this face."""


class PersonRecord(BaseModel):
    """Faces that look like one person's. This is a suggestion."""

    id: str
    faces: list[str] = Field(min_length=1)
    """Their ids, with the most recognisable first."""

    @classmethod
    def numbered(cls, number: int, faces: list[str]) -> Self:
        return cls(id=f"p-{number:03d}", faces=faces)


class Manifest(BaseModel):
    format: Literal[1] = 1
    unfinished: bool = False
    """The run was interrupted. Each source's `ended_early`, or its failure, says what is missing."""
    extract: bool = False
    """The folder holds only some of a result's faces, by someone's choice."""
    software: dict[str, str]
    method: int | None = None
    """The version of the thresholds and algorithms. Results from before 0.5.0 have none."""
    sources: list[SourceRecord]
    failures: list[FailureRecord]
    """Inputs that could not be read."""
    models: list[ModelRecord]
    settings: dict[str, str | float | None]
    faces: list[FaceRecord]
    people: list[PersonRecord] | None = None
    """Every face is in exactly one. Results from before 0.6.0 have none."""
    doubtful: list[FaceRecord] = []
    """Tracks that the detector took for faces, and the embedder did not."""

    @property
    def finds(self) -> list[FaceRecord]:
        """Everything that has pictures in the folder."""
        return self.faces + self.doubtful

    def add_revised(self, face: FaceRecord) -> None:
        """A face that was made from another is that person's. A drawn one is a new person."""
        self.faces.append(face)
        if self.people is not None:
            earlier = face.revision.choice.face if face.revision else None
            if person := next((person for person in self.people if earlier in person.faces), None):
                person.faces.append(face.id)
            else:
                self.people.append(PersonRecord.numbered(len(self.people) + 1, [face.id]))

    def extract_of(self, face: FaceRecord) -> Manifest:
        """Return the manifest of a folder that holds only this face."""
        people = self.people and [
            it.model_copy(update={"faces": [face.id]}) for it in self.people if face.id in it.faces
        ]
        kept = {"faces": [face], "people": people, "doubtful": [], "sources": [self.source(face.source)]}
        return self.model_copy(update=kept | {"failures": [], "extract": True})

    def face(self, face_id: str) -> FaceRecord:
        if found := next((face for face in self.faces if face.id == face_id), None):
            return found
        raise NotFoundError(f"the result has no face '{face_id}'")

    def source(self, name: str | None) -> SourceRecord:
        """Return the source of this name. With no name, return the only one."""
        if name is None and len(self.sources) > 1:
            raise InputError("the result has several sources; name one")
        if found := next((source for source in self.sources if name in (None, source.name)), None):
            return found
        raise NotFoundError(f"the result has no source '{name}'")
