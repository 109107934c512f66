"""Checks one face's record and pictures against the frames that the record names."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from facesr.cases.manifest import FaceRecord
from facesr.cases.recorded_bursts import burst_of
from facesr.cases.verification.footage import FaceFootage
from facesr.cases.verification.layout import read_picture
from facesr.cases.verification.origin import Origin
from facesr.cases.verification.pictures import StoredPicture, pixel_difference, unlikeness
from facesr.cases.verification.tolerances import LIKENESS, REBUILD, LikenessTolerances, RebuildTolerances
from facesr.cases.verification.verdict import Verdict, changed_fields
from facesr.core import boxes
from facesr.core.bursts import MAX_FRAMES, Burst, FaceCrop, TrackResult
from facesr.core.errors import InputError
from facesr.core.records import FaceDetails
from facesr.core.settings import Settings
from facesr.restoration.align import SCALE
from facesr.restoration.faces import make_face
from facesr.restoration.fidelity import measure
from facesr.restoration.settings import FIDELITY

_MADE_FIELDS: dict[str, Any] = {
    **dict.fromkeys(["not_restored", "fidelity_db"], True),
    "frames": {"__all__": {"index", "field", "fit", "agreement"}},
}
"""The fields that come from aligning and restoring the frames."""


@dataclass(frozen=True)
class FaceCheck:
    folder: Path
    origin: Origin
    """What made the face."""
    settings: Settings
    verdict: Verdict
    tolerances: RebuildTolerances = REBUILD
    likeness: LikenessTolerances = LIKENESS

    def run(self, footage: FaceFootage) -> None:
        face = footage.face
        try:
            if footage.error or len(face.frames) > MAX_FRAMES:
                raise InputError(footage.error or f"face {face.id}: facesr uses at most {MAX_FRAMES} frames")
            burst = burst_of(face, footage.crops)
        except InputError as error:
            self.verdict.add_difference(str(error))
            return
        for difference in (
            *self._time_differences(footage),
            *self._geometry_differences(face, burst.crops[0]),
        ):
            self.verdict.add_difference(f"face {face.id}: {difference}")
        pictures = dict(self._stored_pictures(face))
        if original := pictures.pop("original", None):
            self._compare(face.images.original, original, StoredPicture(burst.crops[0].rgb, None), True)
        if self.origin.can_rebuild:
            self._rebuild(face, burst, pictures)
        else:
            self._compare_with_anchor(face, burst.crops[0], pictures)

    def _time_differences(self, footage: FaceFootage) -> Iterator[str]:
        face, same_s = footage.face, self.tolerances.time_s
        times = {(crop.time.index, crop.time.field): crop.time for crop in footage.crops}
        for frame in face.frames:
            if abs((time_s := times[frame.index, frame.field].time_s) - frame.time_s) > same_s:
                yield f"frame {frame.index} is at {time_s:.3f} s, not {frame.time_s:.3f} s"
        clocks_s = [time.clock_s for time in times.values()]
        for which, time_s, seen in footage.recorded_ends:
            end, is_first = footage.ends.get(which), which == "first"
            if not end or (
                end.time.clock_s > min(clocks_s) if is_first else end.time.clock_s < max(clocks_s)
            ):
                side = "before" if is_first else "after"
                yield f"{which}_time_s is {time_s} s, and the source has no such frame {side} the face's own"
            elif abs(end.time.time_s - time_s) > same_s:
                yield f"{which}_time_s is {time_s} s, but its frame is at {end.time.time_s:.3f} s"
            elif seen and not end.crop:
                yield f"{which}_seen has a box that is not in the picture"

    def _geometry_differences(self, face: FaceRecord, anchor: FaceCrop) -> Iterator[str]:
        found = {"size_px": round(anchor.size_px, 1), "padded": anchor.padded}
        yield from changed_fields(dict(face), found, self._field_tolerances)
        for frame in face.frames:
            if np.abs(boxes.centre(np.array(frame.box)) - boxes.centre(np.array(frame.crop))).max() > 1:
                yield f"the box of frame {frame.index} is not in the middle of its crop"
        if (face.images.restored is None) == (face.not_restored is None):
            yield "it must have either a restored picture or a reason why not"
        if not (0 <= face.score <= 1 and face.quality >= 0):
            yield "its score or quality is not one that facesr gives"

    def _stored_pictures(self, face: FaceRecord) -> Iterator[tuple[str, StoredPicture]]:
        for kind, path in face.images:
            if path and (png := read_picture(self.folder, path)) is not None:
                try:
                    yield kind, StoredPicture.decode(png)
                except InputError as error:
                    self.verdict.add_difference(f"{path}: {error}")

    def _rebuild(self, face: FaceRecord, burst: Burst, pictures: dict[str, StoredPicture]) -> None:
        made = make_face(
            TrackResult.spanning(burst, face.doubtful), self.origin.engine.restorer, self.settings
        )
        recorded, rebuilt = (it.model_dump(include=_MADE_FIELDS) for it in (face, made.details))
        if is_borderline := self._is_borderline(face, made.details):
            del rebuilt["not_restored"]
            self.verdict.add_unchecked(
                f"whether face {face.id} should be restored, as a frame's agreement is at the limit",
                "faces.*.not_restored",
            )
        for change in changed_fields(recorded, rebuilt, self._field_tolerances):
            self.verdict.add_difference(f"face {face.id}: {change}")
        for kind, stored in pictures.items():
            path = getattr(face.images, kind)
            if png := getattr(made, kind):
                self._compare(path, stored, StoredPicture.decode(png), False)
            elif is_borderline:
                self._accept_if_like(path, stored, burst.crops[0])
            else:
                self.verdict.add_difference(
                    f"{path}: the rebuild withholds this picture, because {made.details.not_restored}"
                )

    def _is_borderline(self, face: FaceRecord, made: FaceDetails) -> bool:
        """Return whether another machine's rounding may have decided the fidelity check the other way."""
        return (
            not self.origin.is_here
            and face.not_restored != made.not_restored
            and any(
                abs((frame.agreement or 0) - FIDELITY.min_agreement) <= self.tolerances.agreement
                for frame in made.frames
            )
        )

    def _compare(self, path: str, stored: StoredPicture, rebuilt: StoredPicture, is_original: bool) -> None:
        levels = self.tolerances.original_levels if is_original else self.tolerances.max_levels
        if difference := pixel_difference(
            stored.rgb, rebuilt.rgb, 0 if self.origin.is_here else levels, self.tolerances.min_psnr_db
        ):
            self.verdict.add_difference(f"{path}: {difference}")
        elif stored.label != rebuilt.label:
            self.verdict.add_difference(f"{path}: its metadata says {stored.label!r}, not {rebuilt.label!r}")
        elif np.array_equal(stored.rgb, rebuilt.rgb):
            self.verdict.identical += 1
        else:
            self.verdict.close += 1

    def _compare_with_anchor(
        self, face: FaceRecord, anchor: FaceCrop, pictures: dict[str, StoredPicture]
    ) -> None:
        origin = self.origin
        for kind, stored in pictures.items():
            self._accept_if_like(getattr(face.images, kind), stored, anchor)
        if face.images.restored and not (origin.has_restorer or origin.is_earlier):
            self.verdict.add_difference(
                f"{face.images.restored}: another restorer made it; "
                f"give the file of SHA-256 {origin.hashes('restorer')} as --restorer"
            )
        if (restored := pictures.get("restored")) and face.fidelity_db is not None:
            sides = (SCALE * len(anchor.rgb),) * 2
            stored_rgb, enlarged = (
                cv2.resize(rgb, sides, interpolation=cv2.INTER_CUBIC) for rgb in (restored.rgb, anchor.rgb)
            )
            found_db = measure(stored_rgb, enlarged[None], anchor.box_in_crop).db
            if not abs(found_db - face.fidelity_db) <= self.likeness.fidelity_db:
                self.verdict.add_difference(
                    f"face {face.id}: fidelity_db is {face.fidelity_db}, and its picture has {found_db:.1f}"
                )
        self.verdict.add_unchecked(
            f"the fine detail of the fused and restored pictures of facesr {origin.release}, each frame's "
            "fit and agreement, and why a picture was withheld; this release lacks that method or "
            f"restorer, and facesr {origin.release} rebuilds them",
            *(
                f"faces.*.{name}"
                for name in ("frames.*.fit", "frames.*.agreement", "not_restored", "fidelity_db")
            ),
        )

    def _accept_if_like(self, path: str, stored: StoredPicture, anchor: FaceCrop) -> None:
        if difference := unlikeness(stored.rgb, anchor, self.likeness):
            self.verdict.add_difference(f"{path}: {difference}")
        else:
            self.verdict.not_rebuilt.append(path)

    @property
    def _field_tolerances(self) -> dict[str, float]:
        return {} if self.origin.is_here else asdict(self.tolerances)
