"""Checks the suggested grouping of faces into people."""

from collections import Counter
from pathlib import Path

from facesr.cases.manifest import Manifest
from facesr.cases.people import with_people
from facesr.cases.verification.origin import Origin
from facesr.cases.verification.verdict import Verdict
from facesr.pipeline.method import METHOD_VERSION


def check_people(folder: Path, manifest: Manifest, origin: Origin, is_intact: bool, verdict: Verdict) -> None:
    """`is_intact` says that every picture has its recorded hash."""
    if manifest.people is None:
        if origin.records_people:
            verdict.add_difference("the result: it lacks its people")
        return
    listed = Counter(face_id for person in manifest.people for face_id in person.faces)
    if listed != Counter(face.id for face in manifest.faces):
        verdict.add_difference("people: every face must be in exactly one person")
    elif manifest.extract or not (origin.is_here and manifest.method == METHOD_VERSION and is_intact):
        verdict.add_unchecked(
            "which faces are suggested as one person, as that is repeated only for a whole result that this "
            "machine's models and software made",
            "people",
        )
    elif with_people(manifest, folder, origin.engine.embed).people != manifest.people:
        verdict.add_difference("people: the faces' pictures give other groups")
