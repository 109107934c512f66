"""`facesr benchmark`: measures speed and memory beside the peer."""

from pathlib import Path
from typing import Annotated

import typer

from facesr.cli.options import DetectorOption
from facesr.cli.output import print_table

app = typer.Typer(description="Measure speed and memory beside OpenCV with YuNet.", no_args_is_help=True)

Peer = Annotated[Path, typer.Option(description="YuNet's ONNX file.")]


@app.command()
def speed(
    videos: Annotated[list[Path], typer.Argument(description="Videos, or folders of them, to time.")],
    peer: Peer,
    rounds: Annotated[int, typer.Option(ge=1, description="Runs of each program; the median is shown.")] = 3,
) -> None:
    """Time `restore`, YuNet at 5 detections a second, and decoding alone. Needs Linux and GNU time."""
    from facesr.research.evaluation.speed import compare_on

    print_table([compare_on(video, peer, rounds) for video in videos])


@app.command()
def detector(peer: Peer, detector: DetectorOption = None) -> None:
    """Measure the CPU time of the detector and of YuNet on one frame, both on OpenVINO."""
    from facesr.core.settings import Settings
    from facesr.models.catalogue import find_model
    from facesr.research.evaluation.detector_cost import frame_costs_ms

    model = find_model("detector", Settings.of(detector=detector).detector)
    rows = []
    for full_precision in (False, True):
        (our_precision, ours), (their_precision, theirs) = frame_costs_ms(model, peer, full_precision)
        rows.append(
            {
                "facesr, ms": f"{ours:.1f} ({our_precision})",
                "YuNet, ms": f"{theirs:.1f} ({their_precision})",
                "ratio": f"{ours / theirs:.2f}",
            }
        )
    print_table(rows)
