"""Renders `report.html` from a manifest."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template

from facesr.cases.manifest import Manifest
from facesr.core.settings import Settings

STEPS = (
    (
        "Decode",
        "The source is decoded with FFmpeg, and turned upright with square pixels.",
        ("fps", "pixel_aspect", "start_s", "end_s", "max_seconds"),
    ),
    (
        "Detect",
        "A few times a second, the detector searches what moves; now and then, the whole picture.",
        ("detector", "looks_per_s", "sweep_s", "min_score", "min_face_px"),
    ),
    (
        "Track",
        "Each face's own pixels are followed from frame to frame. Up to seven frames of one unbroken run are "
        "chosen by size, sharpness, pose, exposure and occlusion. The best is the anchor.",
        ("max_gap_s", "linger_s"),
    ),
    (
        "Link",
        "The embedder sees each face now and then. A run is cut where the face changes, and runs are linked "
        "by likeness, hair, clothes and motion. A track in which it sees no face is set aside as doubtful.",
        ("embedder",),
    ),
    ("Align", "Each frame is fitted to the anchor at twice the size. One that does not fit is left out.", ()),
    (
        "Fuse",
        "The frames are averaged, with less weight where they differ, and sharpened if they are soft.",
        (),
    ),
    (
        "Restore",
        "The restorer corrects the enlarged anchor from the aligned frames. It is given no other picture.",
        ("restorer", "min_restore_px", "max_restore_px"),
    ),
    (
        "Check",
        "Where a fidelity is given, the restored face was degraded again and compared with each frame. "
        "Agreement is 1 for an exact match, and a picture that a frame does not support is withheld. "
        "Fidelity is the PSNR against the anchor. Neither shows that fine detail is true.",
        (),
    ),
    (
        "Group",
        "Faces are suggested as one person where their fused pictures are far more alike than strangers'. "
        "Faces that were seen together never are. Grouping changes no picture.",
        (),
    ),
)
"""Each step's name, what it does, and the settings that it uses."""


def clock(time_s: float) -> str:
    """Format a time as in 1:02:03.40."""
    minutes, hundredths = divmod(round(abs(time_s) * 100), 6000)
    hours, minutes = divmod(minutes, 60)
    return f"{'-' if time_s < 0 else ''}{hours}:{minutes:02d}:{hundredths / 100:05.2f}"


def render_report(manifest: Manifest) -> str:
    """The text does not depend on the order of the manifest's keys, which differs between interfaces."""
    values = ((name, manifest.settings.get(name)) for name in Settings.model_fields)
    settings = [(name, value) for name, value in values if value is not None]
    steps = [step for step in STEPS if manifest.people is not None or step[0] not in ("Link", "Group")]
    faces = {face.id: face for face in manifest.faces}
    people = [(it.id, [faces[key] for key in it.faces if key in faces]) for it in manifest.people or ()]
    return _template().render(manifest=manifest, steps=steps, settings=settings, people=people)


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["clock"] = clock
    return environment.from_string(files("facesr.cases").joinpath("report.html.j2").read_text("utf-8"))
