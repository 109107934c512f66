"""`facesr enhance`."""

from pathlib import Path
from typing import Annotated

import typer

from facesr.cli.options import EnhancerOption
from facesr.cli.output import complain, counted, plain, progress_bar


def enhance(
    video: Annotated[Path, typer.Argument(description="A compressed video with faces of 48 px or more.")],
    out: Annotated[Path, typer.Option(description="A new .mp4, .mov or .mkv file.")],
    reference: Annotated[
        list[Path] | None,
        typer.Option(
            description="A sharp picture of someone in the video; repeat for more. "
            "Default: each face's sharpest frames."
        ),
    ] = None,
    enhancer: EnhancerOption = "rtfve",
    caption: Annotated[
        bool, typer.Option(description="Say in each frame that the video is enhanced.")
    ] = True,
) -> None:
    """Enhance the faces in a video, for watching. It adds detail, so the result is not evidence."""
    from facesr.core.concurrency import share_one_heap
    from facesr.enhancement import video as enhancement

    share_one_heap()
    with progress_bar() as show:
        result = enhancement.enhance(
            video,
            out,
            reference or (),
            enhancer=enhancer,
            caption=caption,
            on_progress=lambda done, total: show("Enhancing", done, total),
        )
    if result.ended_early:
        complain(f"{video}: {result.ended_early}")
    frames, faces = counted(result.frames, "frame"), counted(result.faces, "face crop")
    print(f"Wrote {frames} to {plain(str(out))}, with {faces} enhanced.")
    if reference:
        print(f"The references looked like, and were used for, {result.with_references} of those.")
    kind = "generative, and holds" if result.generative else "enhanced with"
    print(f"This video is {kind} detail from other pictures. It is not evidence.")
