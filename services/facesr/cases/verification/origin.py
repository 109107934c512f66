"""What made a result or a revision, and how much of that work this machine can repeat."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from facesr import __version__
from facesr.cases.manifest import Manifest, Revision
from facesr.cases.verification.verdict import Verdict
from facesr.core.records import ModelRecord
from facesr.core.settings import Settings
from facesr.models.catalogue import PIPELINE_ROLES, SHIPPED, Model, Role, find_model
from facesr.models.facts import facts_of
from facesr.pipeline.engine import LocalEngine, software
from facesr.pipeline.method import METHOD_VERSION, SAME_PICTURES

_FIRST_WITH_HASHES, _FIRST_WITH_METHOD = (0, 2, 0), (0, 5, 0)
"""The releases from which a manifest has the pictures' hashes, and the method with each track's ends."""
_FIRST_WITH_EMBEDDER = (0, 6, 0)


@dataclass(frozen=True)
class Origin:
    record: Manifest | Revision
    engine: LocalEngine
    """It has the recorded models where they are at hand, and the default ones where they are not."""
    has_detector: bool
    has_restorer: bool
    has_method: bool
    """Today's method makes the same pictures as the recorded one."""

    @property
    def release(self) -> str:
        return self.record.software.get("facesr", "")

    @property
    def is_earlier(self) -> bool:
        return _version(self.release) < _version(__version__)

    @property
    def records_hashes(self) -> bool:
        return _version(self.release) >= _FIRST_WITH_HASHES

    @property
    def records_people(self) -> bool:
        return _version(self.release) >= _FIRST_WITH_EMBEDDER

    @property
    def can_rebuild(self) -> bool:
        return self.has_method and self.has_restorer

    @property
    def is_here(self) -> bool:
        """The software, models, runtime and kind of processor are all this machine's."""
        recorded, ours = (
            [(model.sha256, model.runtime, model.processor) for model in models]
            for models in (self.record.models, self.engine.models())
        )
        return self.record.software == software() and recorded == ours

    def hashes(self, role: Role) -> str:
        return " or ".join(model.sha256 for model in self.record.models if model.role == role)


class Origins:
    """Finds models by hash, among the shipped ones and the user's. A manifest's paths are only data."""

    def __init__(self, detector: str | None, restorer: str | None, embedder: str | None) -> None:
        self._own = {"detector": detector, "restorer": restorer, "embedder": embedder}
        self._model = cache(find_model)
        self._engine = cache(
            lambda *choices: LocalEngine(Settings.of(**dict(zip(PIPELINE_ROLES, choices, strict=True))))
        )

    def of(self, record: Manifest | Revision) -> Origin:
        detector, restorer, embedder = (self._choice(role, record.models) for role in PIPELINE_ROLES)
        # Before there was a method on record, today's shipped restorer ran only with the first one.
        method = 1 if record.method is None and restorer in SHIPPED["restorer"] else record.method
        engine = self._engine(detector, restorer, embedder)
        return Origin(record, engine, bool(detector), bool(restorer), method in SAME_PICTURES)

    def check(self, origin: Origin, label: str, prefix: str, verdict: Verdict) -> None:
        """Check the records of the software and the models. `prefix` is their place in the manifest."""
        for difference in (*_release_differences(origin), *self._model_differences(origin)):
            verdict.add_difference(f"{label}: {difference}")
        if not origin.is_here:
            verdict.add_unchecked(
                f"that {label} was made by facesr {origin.release}, with the software, models and processor "
                "on record; they are not all this machine's, so another machine's tolerances were allowed",
                *(prefix + name for name in ("software", "models.*.runtime", "models.*.processor")),
            )
        for position, model in enumerate(origin.record.models):
            place = f"{prefix}models.{position}"
            if not self._at_hand(model):
                verdict.add_unchecked(
                    f"that the {model.role} was {model.name} of SHA-256 {model.sha256}; "
                    f"if you have that file, give it as --{model.role}",
                    *(f"{place}.{name}" for name in ("name", "sha256", "trained_on", "terms")),
                )
            elif not self._has_shipped_name(model):
                verdict.add_unchecked(f"the name of the {model.role} {model.name}", f"{place}.name")
            elif origin.release != __version__ and not self._is_described_rightly(model):
                verdict.add_unchecked(
                    f"what facesr {origin.release} says of the training and terms of {model.name}",
                    *(f"{place}.{name}" for name in ("trained_on", "terms")),
                )

    def _choice(self, role: Role, records: list[ModelRecord]) -> str | None:
        """Return the name or path of the recorded model, if it is at hand."""
        hashes = {record.sha256 for record in records if record.role == role}
        choices = filter(None, (*SHIPPED[role], self._own[role]))
        return next((choice for choice in choices if self._model(role, choice).sha256 in hashes), None)

    def _at_hand(self, record: ModelRecord) -> Model | None:
        choices = ((role, self._choice(role, [record])) for role in PIPELINE_ROLES)
        return next((self._model(role, choice) for role, choice in choices if choice), None)

    def _has_shipped_name(self, record: ModelRecord) -> bool:
        return any(record.name in SHIPPED[role].values() for role in PIPELINE_ROLES)

    def _is_described_rightly(self, record: ModelRecord) -> bool:
        if not (model := self._at_hand(record)):
            return not self._has_shipped_name(record)
        if self._has_shipped_name(record) and record.name != model.name:
            return False
        # A shipped model that was given by its path ran without its card.
        facts = facts_of(model if self._has_shipped_name(record) else replace(model, card=None))
        return (record.trained_on, record.terms) == (facts.trained_on, facts.terms)

    def _model_differences(self, origin: Origin) -> Iterator[str]:
        records = origin.record.models
        roles = set(PIPELINE_ROLES) if origin.records_people else {"detector", "restorer"}
        if {record.role for record in records} != roles:
            yield f"its models must have the roles {', '.join(sorted(roles))}"
        if origin.release != __version__:
            return
        for record in records:
            if not self._is_described_rightly(record):
                yield f"its record of {record.name} does not agree with that model's file and card"
        if isinstance(origin.record, Manifest):
            for role in PIPELINE_ROLES:
                choice = str(origin.record.settings.get(role))
                name = SHIPPED[role].get(choice) or re.split(r"[/\\]", choice)[-1]
                if name not in (record.name for record in records if record.role == role):
                    yield f"the setting {role} is {choice!r}, and no such {role} is among its models"


def _release_differences(origin: Origin) -> Iterator[str]:
    release, method = origin.release, origin.record.method
    if not _version(release):
        yield "it names no release of facesr"
    elif (method is None) != (_version(release) < _FIRST_WITH_METHOD) or (
        release == __version__ and method != METHOD_VERSION
    ):
        yield f"facesr {release} does not record the method as {method}"
    elif not origin.is_earlier and method != METHOD_VERSION:
        yield f"it was made by the later release {release}, with another method; verify it with that release"


def _version(release: str) -> tuple[int, ...]:
    match = re.match(r"([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})", release)
    return tuple(map(int, match.groups())) if match else ()
