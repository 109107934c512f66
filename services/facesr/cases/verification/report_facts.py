"""Checks that `report.html` says what the manifest does."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import zip_longest
from pathlib import Path

from facesr import __version__
from facesr.cases.folder import REPORT
from facesr.cases.manifest import Manifest
from facesr.cases.report import clock, render_report
from facesr.cases.verification.verdict import Verdict

_ADVICE = "`facesr report` writes it again from the manifest"
_NUMBER = re.compile(r"[0-9a-f]{64}|[0-9]+(?:[.:][0-9]+)*")


def check_report(folder: Path, manifest: Manifest, verdict: Verdict) -> None:
    """This release's report must be the same text. Of another release's, the facts are compared."""
    try:
        stored = (folder / REPORT).read_text("utf-8-sig", "replace")
    except OSError:
        verdict.add_difference(f"{REPORT}: the file is missing; {_ADVICE}")
        return
    rendered = re.sub("\r\n?", "\n", render_report(manifest))
    if stored == rendered:
        return
    release = manifest.software.get("facesr")
    if release == __version__:
        lines = enumerate(zip_longest(stored.split("\n"), rendered.split("\n")), 1)
        number = next(number for number, (theirs, ours) in lines if theirs != ours)
        verdict.add_difference(f"{REPORT}: line {number} is not what the manifest gives; {_ADVICE}")
        return
    for difference in _changed_facts(_Sections.of(stored), _Sections.of(rendered), manifest):
        verdict.add_difference(f"{REPORT}: {difference}; {_ADVICE}")
    verdict.add_unchecked(
        f"the wording of {REPORT}, which facesr {release} wrote; only its names, numbers and pictures were "
        f"compared with the manifest, and {_ADVICE}"
    )


@dataclass
class _Section:
    texts: list[str] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)

    @property
    def numbers(self) -> set[str]:
        return set(_NUMBER.findall(" ".join(self.texts)))


class _Sections(HTMLParser):
    """Splits a report into each face's article, by its id, and all the rest, under None."""

    def __init__(self) -> None:
        super().__init__()
        self._sections = defaultdict[str | None, _Section](_Section, {None: _Section()})
        self._article: str | None = None
        self._tag = ""

    @classmethod
    def of(cls, html: str) -> dict[str | None, _Section]:
        parser = cls()
        parser.feed(html)
        parser.close()
        return parser._sections

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._tag = tag
        if tag == "article":
            self._article = dict(attrs).get("id") or ""
        elif tag == "img":
            self._sections[self._article].pictures.append((dict(attrs).get("src") or "").removeprefix("./"))

    def handle_endtag(self, tag: str) -> None:
        self._tag = ""
        if tag == "article":
            self._article = None

    def handle_data(self, data: str) -> None:
        if self._tag != "style":
            self._sections[self._article].texts.append(_one_line(data))


def _changed_facts(
    stored: dict[str | None, _Section], rendered: dict[str | None, _Section], manifest: Manifest
) -> Iterator[str]:
    if stored.keys() != rendered.keys():
        yield "it does not show the faces that the manifest has"
        return
    required: dict[str | None, list[str]] = {None: [source.name for source in manifest.sources]}
    for face in manifest.faces:
        required[f"face-{face.id}"] = [
            f"Face {face.id} at {clock(face.anchor_frame.time_s)}",
            f"{face.source}, seen {clock(face.first_time_s)} to {clock(face.last_time_s)}",
        ]
    for key, section in stored.items():
        place = f"under {key.replace('-', ' ', 1)}" if key else "outside the faces"
        for text in required.get(key, ()):
            if not any(
                it == _one_line(text) or it.startswith(f"{_one_line(text)}, but not") for it in section.texts
            ):
                yield f"it does not say {text!r} {place}"
        for number in sorted(section.numbers - rendered[key].numbers):
            yield f"it has {number} {place}, which the manifest does not give"
        if section.pictures != rendered[key].pictures:
            yield f"it shows other pictures {place}"


def _one_line(text: str) -> str:
    return " ".join(text.split())
