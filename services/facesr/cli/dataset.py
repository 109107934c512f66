"""`facesr dataset`: packs training data."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Pack training data.", no_args_is_help=True)

Out = Annotated[Path, typer.Option(help="A new folder for the packed data.")]
Teacher = Annotated[Path, typer.Option(help="YuNet's ONNX file.")]


@app.command()
def wider(
    images: Annotated[Path, typer.Argument(help="WIDER_train/images or WIDER_val/images.")],
    boxes: Annotated[Path, typer.Argument(help="The matching wider_face_*_bbx_gt.txt.")],
    out: Out,
    teacher: Teacher,
) -> None:
    """Pack WIDER FACE for the detector, without the test and validation pictures."""
    from rich.progress import track

    from facesr.evaluation.splits import wider_split
    from facesr.evaluation.yunet import YuNet
    from facesr.training.data import labelled
    from facesr.training.data.shards import write_shards

    pictures = [
        (images / name, xyxy, invalid)
        for name, xyxy, invalid in labelled.read_wider_boxes(boxes)
        if wider_split(Path(name)) == "train"
    ]
    records = labelled.annotated(track(pictures), YuNet(teacher, labelled.TEACHER_DOUBT))
    print(f"{write_shards(records, out)} pictures in {out}")


@app.command()
def fddb(
    images: Annotated[Path, typer.Argument(help="FDDB's originalPics.")],
    folds: Annotated[Path, typer.Argument(help="FDDB-folds.")],
    out: Out,
    teacher: Teacher,
    every: Annotated[int, typer.Option(min=1, help="Take one picture in this many.")] = 2,
) -> None:
    """Pack FDDB's pictures with the teacher's boxes, without folds 9 and 10."""
    from rich.progress import track

    from facesr.evaluation.splits import fddb_test_images
    from facesr.evaluation.yunet import YuNet
    from facesr.training.data import labelled
    from facesr.training.data.shards import write_shards

    test = fddb_test_images(folds)
    paths = [
        path
        for path in sorted(images.rglob("*.jpg"))
        if path.relative_to(images).with_suffix("").as_posix() not in test
    ]
    records = labelled.model_labelled(track(paths[::every]), YuNet(teacher, labelled.TEACHER_DOUBT))
    print(f"{write_shards(records, out)} pictures in {out}")


@app.command()
def bursts(
    people: Annotated[Path, typer.Argument(help="A folder with a file, or a folder of files, per person.")],
    out: Out,
    teacher: Teacher,
    each: Annotated[int, typer.Option(min=1, help="Bursts to make from each file.")] = 1,
    files: Annotated[int, typer.Option(min=1, help="The most files to use of one person.")] = 4,
) -> None:
    """Pack bursts for the restorer. One person in 16 goes to OUT/validation instead."""
    from rich.progress import track

    from facesr.evaluation.splits import held_out
    from facesr.evaluation.yunet import YuNet
    from facesr.training.data.labelled import TEACHER_SURE
    from facesr.training.data.people import bursts_of, files_by_person
    from facesr.training.data.shards import write_shards

    everyone, find_faces = files_by_person(people), YuNet(teacher, TEACHER_SURE)
    for folder, validation in ((out / "validation", True), (out, False)):
        chosen = [item for item in everyone.items() if held_out(item[0]) == validation]
        print(f"{write_shards(bursts_of(track(chosen), find_faces, each, files), folder)} bursts in {folder}")
