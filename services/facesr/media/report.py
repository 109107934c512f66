"""Renders `report.html` from a manifest."""

from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from facesr.record import Manifest


def clock(time_s: float) -> str:
    """Such as 1:02:03.40."""
    minutes, hundredths = divmod(round(abs(time_s) * 100), 6000)
    hours, minutes = divmod(minutes, 60)
    return f"{'-' if time_s < 0 else ''}{hours}:{minutes:02d}:{hundredths / 100:05.2f}"


def render_report(manifest: Manifest) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["clock"] = clock
    template = files("facesr.media").joinpath("report.html.j2").read_text("utf-8")
    return environment.from_string(template).render(manifest=manifest)
