"""Checks all that a result folder says, by doing its work again from the sources."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from facesr import __version__
from facesr.cases.folder import MANIFEST, read_manifest
from facesr.cases.manifest import FaceRecord, Manifest
from facesr.cases.revising import settings_of
from facesr.cases.source_locator import SourceLocator
from facesr.cases.verification import layout
from facesr.cases.verification.faces import FaceCheck
from facesr.cases.verification.footage import read_footage
from facesr.cases.verification.origin import Origin, Origins
from facesr.cases.verification.paths import FacePaths
from facesr.cases.verification.people import check_people
from facesr.cases.verification.presence import PresenceCheck
from facesr.cases.verification.report_facts import check_report
from facesr.cases.verification.revisions import check_revision
from facesr.cases.verification.search import Search, check_faces_found, check_source_record
from facesr.cases.verification.tolerances import REBUILD
from facesr.cases.verification.verdict import Verdict
from facesr.core.errors import InputError
from facesr.core.settings import Settings
from facesr.files import file_sha256
from facesr.pipeline.method import METHOD_VERSION
from facesr.video.inputs import Location
from facesr.video.replay import Replay


def verify(
    folder: Location,
    sources: Location | Iterable[Location],
    *,
    restorer: str | None = None,
    detector: str | None = None,
    embedder: str | None = None,
) -> Verdict:
    """`restorer`, `detector` and `embedder` are the paths of your own models, if the result used any."""
    check = _FolderCheck(Path(folder), Origins(detector, restorer, embedder))
    locator = SourceLocator(sources, check.settings)
    check.check_folder()
    for record in check.manifest.sources:
        try:
            check.check_source(locator.replay(record))
        except InputError as error:
            check.verdict.add_difference(str(error))
    return check.verdict


class _FolderCheck:
    def __init__(self, folder: Path, origins: Origins) -> None:
        self.manifest = read_manifest(folder)
        self.settings, self.verdict = settings_of(self.manifest), Verdict(file_sha256(folder / MANIFEST))
        self._folder, self._origins, self._origin = folder, origins, origins.of(self.manifest)
        self._intact: set[str] = set()
        """The ids of the faces whose files have their recorded hashes."""

    def check_folder(self) -> None:
        """Check all that needs no source."""
        folder, manifest, verdict = self._folder, self.manifest, self.verdict
        # A stream that was interrupted before its server answered has no record of any software.
        if manifest.sources or manifest.software or not manifest.unfinished:
            self._origins.check(self._origin, "the result", "", verdict)
        for face in manifest.finds:
            if layout.check_hashes(folder, face, self._origin_of(face), verdict):
                self._intact.add(face.id)
            if face.revision:
                self._origins.check(self._origin_of(face), f"face {face.id}", "faces.*.revision.", verdict)
            elif any(
                (seen is None) != (manifest.method is None) for seen in (face.first_seen, face.last_seen)
            ):
                verdict.add_difference(
                    f"face {face.id}: first_seen and last_seen are on record exactly if the method is"
                )
        layout.check_extra_files(folder, manifest, verdict)
        layout.check_ids(manifest, verdict)
        layout.list_unknown_keys(folder, manifest, verdict)
        check_people(folder, manifest, self._origin, len(self._intact) == len(manifest.finds), verdict)
        check_report(folder, manifest, verdict)
        _check_claims(manifest, verdict)

    def check_source(self, replay: Replay) -> None:
        manifest, origin, verdict = self.manifest, self._origin, self.verdict
        faces = [face for face in manifest.finds if face.source == replay.record.name]
        tracked = [face for face in faces if not face.revision]
        paths = FacePaths(self.settings.max_gap_s)
        search = Search.of(replay, origin.engine, self.settings, paths.observer())
        check_source_record(search, origin, verdict)
        expected, presence = search.expected_faces(manifest, self.settings), None
        if self._is_repeated(tracked, search):
            check_faces_found(tracked, search, expected, {} if origin.is_here else asdict(REBUILD), verdict)
        else:
            presence = PresenceCheck(replay, paths, origin, self.settings, verdict)
            _list_search_as_unchecked(origin, verdict)

        to_read = []
        for face in faces:
            if (
                origin.can_rebuild
                and _is_identical(face, search)
                and face.id in self._intact
                and not presence
            ):
                verdict.identical += len(face.sha256)
            else:
                to_read.append(face)
        for footage in read_footage(to_read, replay):
            FaceCheck(self._folder, self._origin_of(footage.face), self.settings, verdict).run(footage)
            if presence and not footage.face.revision:
                presence.check_face(footage)
        # Before there was a method on record, nothing marked the download of a single face as an extract.
        if presence and (manifest.method or len(manifest.faces) != 1):
            presence.check_missing(expected)
        self._check_revisions([face for face in faces if face.revision], replay, None if presence else search)

    def _is_repeated(self, faces: list[FaceRecord], search: Search) -> bool:
        """Return whether the second search computes as the first did, whatever machine the record names."""
        # A run may have stopped between the two fields of a frame.
        if self.manifest.method != METHOD_VERSION or (search.is_cut and search.record.interlaced):
            return False
        return self._origin.is_here or (bool(faces) and all(map(search.counterpart, faces)))

    def _check_revisions(self, faces: list[FaceRecord], replay: Replay, search: Search | None) -> None:
        if faces:
            replay.keyframes = replay.index_keyframes()
        for face in faces:
            assert face.revision
            before = self.manifest.faces[: self.manifest.faces.index(face)]
            earlier_id = face.revision.choice.face
            earlier = next((it for it in before if it.id == earlier_id), None)
            if earlier_id and not earlier:
                if self.manifest.method and not self.manifest.extract:
                    self.verdict.add_difference(
                        f"face {face.id}: it is from face {earlier_id}, which is not here"
                    )
                number = earlier_id.partition("-")[2] if not earlier_id.startswith("m") else None
                earlier = next(
                    (it.record for it in (search.faces if search else ()) if it.record.id == number), None
                )
            check_revision(face, earlier, self._origin_of(face), replay, self.settings, self.verdict)

    def _origin_of(self, face: FaceRecord) -> Origin:
        return self._origins.of(face.revision) if face.revision else self._origin


def _is_identical(face: FaceRecord, search: Search) -> bool:
    """Return whether the search gave the same record and hashes, so that nothing is left to rebuild."""
    found = None if face.revision else search.counterpart(face)
    filing = {"id", "images"}
    return bool(found and face.model_dump(exclude=filing) == found.record.model_dump(exclude=filing))


def _check_claims(manifest: Manifest, verdict: Verdict) -> None:
    """List what only the run could know, and check what little of it can be."""
    verdict.add_unchecked(
        "the sources' names, as a file is known by its SHA-256", "sources.*.name", "sources.*.files"
    )
    verdict.add_unchecked(
        "the settings, except that searching with them gives these faces; others may give the same",
        "settings",
    )
    if manifest.software.get("facesr") == __version__:
        for name in sorted(manifest.settings.keys() ^ Settings.model_fields.keys()):
            verdict.add_difference(f"the result: its settings do not agree with facesr's on {name!r}")
    for failure in manifest.failures:
        verdict.add_unchecked(f"that {failure.name} could not be read", "failures")
    if manifest.extract:
        verdict.add_unchecked("which faces and sources were left out of this extract", "extract")
    if manifest.unfinished:
        verdict.add_unchecked("that the run was interrupted", "unfinished")
    if not (manifest.sources or manifest.unfinished):
        verdict.add_difference("the result: it has no source")
    for source in manifest.sources:
        if not source.sha256 and source.ended_early and source.kind != "camera":
            verdict.add_unchecked(
                f"that {source.name} is the very file that was read, as the run ended before it had a hash",
                "sources.*.sha256",
            )


def _list_search_as_unchecked(origin: Origin, verdict: Verdict) -> None:
    verdict.add_unchecked(
        f"the exact search that facesr {origin.release} made, which this machine does not repeat: the faces' "
        "numbers, scores, qualities and choice of frames, their times to the frame, which are doubtful, and "
        "whether a faint face is missing",
        *(f"faces.*.{name}" for name in ("score", "quality", "frames.*.box", "absences")),
        *(f"faces.*.{which}_{name}" for which in ("first", "last") for name in ("time_s", "seen")),
    )
