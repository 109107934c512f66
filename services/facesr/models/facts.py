"""A model's facts, read from its ONNX file and, for a shipped model, from the card beside it."""

import json
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from facesr import __version__
from facesr.core.errors import ModelError, SettingsError
from facesr.models import anchors, compile_cache
from facesr.models.catalogue import FACTS, GENERATIVE, INPUTS, Model, Role
from facesr.models.shapes import LARGE_CANVASES, SHARED_CANVASES
from facesr.models.vino import explained, openvino, read_graph


class Pyramid(BaseModel):
    """How a region is searched again in downscaled copies, for faces that are larger than the anchors."""

    model_config = ConfigDict(frozen=True)

    step: int = Field(default=4, ge=2)
    """Each level of the image pyramid is this many times smaller than the one before."""
    max_face_px: float = 135
    """A larger face is taken from the next level, where the network finds as many with fewer false ones."""
    tile_px: int = Field(default=1344, ge=320, le=LARGE_CANVASES[-1][0])
    """A larger region is cut into tiles, which bounds the memory that each core takes."""


class ModelFacts(BaseModel):
    """The graph gives what it can. The metadata entry `facts`, a JSON object, overrides any field."""

    model_config = ConfigDict(frozen=True)

    role: Role | None
    """It follows from the names of the graph's inputs."""
    generative: bool
    """The model was trained with an adversarial loss, so it may invent detail."""
    scale: int = 2
    """A restorer's output is this many times the camera's size."""
    max_frames: int = Field(default=7, ge=1)
    """A restorer takes at most this many frames."""
    pyramid: Pyramid = Pyramid()
    """A detector's image pyramid. One with anchors of every size gets a finer one."""
    trained_on: str | None = None
    terms: str | None = None
    """For reports. A shipped model's card has these two, and the rest."""


def facts_of(model: Model) -> ModelFacts:
    """Reading a graph would slow a short run, so a shipped model's facts are kept in the cache."""
    if not model.card:
        return read_facts(model.path)
    key = f"facts {__version__} {model.sha256}"
    if data := compile_cache.read(key):
        facts = ModelFacts.model_validate_json(data)
    else:
        facts = read_facts(model.path)
        compile_cache.write(key, facts.model_dump_json().encode())
    card = model.card.read_text("utf-8")
    stated = {"trained_on": _opening_of(card, "Trained on"), "terms": _opening_of(card, "Terms")}
    return facts.model_copy(update={name: text for name, text in stated.items() if text})


def read_facts(path: Path) -> ModelFacts:
    with explained(path):
        graph = read_graph(path)
        inputs = tuple(port.any_name for port in graph.inputs)
        role = next((role for role in INPUTS if INPUTS[role] == inputs), None)
        facts: dict[str, Any] = {"role": role, "generative": graph.has_rt_info(["framework", GENERATIVE])}
        if role == "detector" and _has_every_anchor_level(graph):
            facts["pyramid"] = Pyramid(step=2, max_face_px=700, tile_px=LARGE_CANVASES[-1][0])
    try:
        if graph.has_rt_info(["framework", FACTS]):
            facts |= json.loads(graph.get_rt_info(["framework", FACTS]).astype(str))
        return ModelFacts.model_validate(facts)
    except ValidationError as error:
        raise ModelError(str(SettingsError.from_validation(error, f"{path}: {FACTS}"))) from error
    except (ValueError, TypeError) as error:
        raise ModelError(f"{path}: its metadata entry '{FACTS}' is not a JSON object") from error


def _has_every_anchor_level(graph: openvino.Model) -> bool:
    height, width = SHARED_CANVASES[0]
    graph.reshape([1, height, width, 3])
    return graph.output(0).shape[1] == anchors.anchor_count(height, width, len(anchors.LEVELS))


def _opening_of(card: str, heading: str) -> str | None:
    """Return what a section of a card opens with: its bold sentence, or else its first paragraph."""
    found = re.search(rf"^## {heading}\n\n(?:\*\*(.+?)\*\*|(.+?)\n\n)", card, re.MULTILINE | re.DOTALL)
    return " ".join((found[1] or found[2]).split()) if found else None
