"""`facesr dataset`: packs training data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facesr.cli.output import counted, tracked

if TYPE_CHECKING:
    from facesr.training.data.labelled import FindFaces

app = typer.Typer(help="Pack training data.", no_args_is_help=True)

Out = Annotated[Path, typer.Option(help="A new folder for the packed data.")]
Teacher = Annotated[
    Path | None, typer.Option(help="YuNet's ONNX file, to find faces with. Default: facesr's detector.")
]


def _folder(description: str) -> object:
    return typer.Argument(help=description, exists=True, file_okay=False)


def _teacher(yunet: Path | None) -> "FindFaces":
    from facesr.api.detecting import FaceFinder
    from facesr.evaluation.yunet import YuNet
    from facesr.settings import Settings
    from facesr.training.data.labelled import TEACHER_DOUBT

    return YuNet(yunet, TEACHER_DOUBT) if yunet else FaceFinder(Settings(min_score=TEACHER_DOUBT))


@app.command()
def wider(
    images: Annotated[Path, _folder("WIDER_train/images or WIDER_val/images.")],
    boxes: Annotated[
        Path, typer.Argument(help="The matching wider_face_*_bbx_gt.txt.", exists=True, dir_okay=False)
    ],
    out: Out,
    teacher: Teacher = None,
) -> None:
    """Pack WIDER FACE for the detector, without the test and validation pictures."""
    from facesr.evaluation.splits import wider_split
    from facesr.training.data import labelled
    from facesr.training.data.shards import write_shards

    pictures = [
        (images / name, xyxy, invalid)
        for name, xyxy, invalid in labelled.read_wider_boxes(boxes)
        if wider_split(Path(name)) == "train"
    ]
    count = write_shards(labelled.annotated(tracked("Packing", pictures), _teacher(teacher)), out)
    print(f"{counted(count, 'picture')} in {out}")


@app.command()
def fddb(
    images: Annotated[Path, _folder("FDDB's originalPics.")],
    folds: Annotated[Path, _folder("FDDB-folds.")],
    out: Out,
    teacher: Teacher = None,
    every: Annotated[int, typer.Option(min=1, help="Take one picture in this many.")] = 2,
) -> None:
    """Pack FDDB's pictures with the teacher's boxes, without folds 9 and 10."""
    from facesr.evaluation.splits import fddb_test_images
    from facesr.training.data import labelled
    from facesr.training.data.shards import write_shards

    test = fddb_test_images(folds)
    paths = [
        path
        for path in sorted(images.rglob("*.jpg"))
        if path.relative_to(images).with_suffix("").as_posix() not in test
    ]
    count = write_shards(labelled.model_labelled(tracked("Packing", paths[::every]), _teacher(teacher)), out)
    print(f"{counted(count, 'picture')} in {out}")


@app.command()
def bursts(
    people: Annotated[Path, _folder("Holds a video or still, or a folder of them, for each person.")],
    out: Out,
    teacher: Teacher = None,
    each: Annotated[int, typer.Option(min=1, help="Bursts to make from each file.")] = 1,
    files: Annotated[int, typer.Option(min=1, help="The most files to use of one person.")] = 4,
) -> None:
    """Pack bursts for the restorer. One person in 16 goes to OUT/validation instead."""
    from facesr.evaluation.splits import held_out
    from facesr.training.data.people import bursts_of, files_by_person
    from facesr.training.data.shards import write_shards

    everyone, find_faces = files_by_person(people), _teacher(teacher)
    for folder, validation in ((out, False), (out / "validation", True)):
        chosen = [item for item in everyone.items() if held_out(item[0]) == validation]
        count = write_shards(bursts_of(tracked("Packing", chosen), find_faces, each, files), folder)
        print(f"{counted(count, 'burst')} in {folder}")
