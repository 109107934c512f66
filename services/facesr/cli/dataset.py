"""`facesr dataset`: packs training data."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from facesr.cli.output import counted, tracked

if TYPE_CHECKING:
    from facesr.comparison.gallery import Person
    from facesr.research.training.data.labelled import FindFaces
    from facesr.research.training.data.shards import Record

app = typer.Typer(description="Pack training data.", no_args_is_help=True)

Out = Annotated[Path, typer.Option(description="A new folder for the packed data.")]
Teacher = Annotated[
    Path | None,
    typer.Option(description="YuNet's ONNX file, to find faces with. Default: facesr's detector."),
]


def _folder(description: str) -> object:
    return typer.Argument(description=description, exists=True, file_okay=False)


def _detector(name: str = "small", min_score: float | None = None) -> FindFaces:
    from facesr.core.settings import Settings
    from facesr.detection.finder import FaceFinder
    from facesr.research.training.data.labelled import LABELS

    return FaceFinder(Settings(detector=name, min_score=min_score or LABELS.min_score))


def _student() -> FindFaces:
    """Return the detector whose false alarms are collected as hard negatives."""
    from facesr.research.training.data.labelled import LABELS

    return _detector(min_score=LABELS.false_alarm_score)


def _teacher(yunet: Path | None) -> FindFaces:
    from facesr.research.evaluation.yunet import YuNet
    from facesr.research.training.data.labelled import LABELS

    return YuNet(yunet, LABELS.min_score) if yunet else _detector()


def _write[Item](
    out: Path,
    noun: str,
    split: tuple[Sequence[Item], Sequence[Item]],
    make: Callable[[Iterable[Item], bool], Iterable[Record]],
) -> None:
    """Pack the training items and then the validation items. `make` is told which it has."""
    from facesr.research.training.data.shards import VALIDATION, write_shards

    for folder, items in zip((out, out / VALIDATION), split, strict=True):
        count = write_shards(make(tracked("Packing", items), folder != out), folder)
        print(f"{counted(count, noun)} in {folder}")


@app.command()
def wider(
    images: Annotated[Path, _folder("WIDER_train/images or WIDER_val/images.")],
    boxes: Annotated[
        Path, typer.Argument(description="The matching wider_face_*_bbx_gt.txt.", exists=True, dir_okay=False)
    ],
    out: Out,
    teacher: Teacher = None,
) -> None:
    """Pack WIDER FACE for the detector, without the test pictures."""
    from facesr.research.evaluation.splits import wider_split
    from facesr.research.training.data import labelled

    pictures = [(images / name, xyxy, invalid) for name, xyxy, invalid in labelled.read_wider_boxes(boxes)]
    training, validation = (
        [picture for picture in pictures if wider_split(picture[0]) == split]
        for split in ("train", "validation")
    )
    models = _teacher(teacher), _student()
    _write(out, "picture", (training, validation), lambda chosen, _: labelled.annotated(chosen, *models))


@app.command()
def pictures(
    folder: Annotated[Path, _folder("Holds unlabelled videos and stills, at any depth.")],
    out: Out,
    teacher: Annotated[Path | None, typer.Option(description="YuNet's ONNX file, to vote beside B4.")] = None,
    every: Annotated[int, typer.Option(ge=1, description="Take one frame in this many of a video.")] = 25,
) -> None:
    """Label footage for the detector with B4 and YuNet. One file in 16 goes to OUT/validation."""
    from facesr.research.evaluation.splits import held_out
    from facesr.research.training.data import labelled

    paths = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    split = [it for it in paths if not held_out(it.name)], [it for it in paths if held_out(it.name)]
    models = _voters(teacher), _student()
    _write(
        out,
        "picture",
        split,
        lambda chosen, _: labelled.model_labelled(labelled.read_pictures(chosen, every), *models),
    )


def _voters(yunet: Path | None) -> list[FindFaces]:
    return [_detector("b4"), *([_teacher(yunet)] if yunet else [])]


@app.command()
def fddb(
    images: Annotated[Path, _folder("FDDB's originalPics.")],
    folds: Annotated[Path, _folder("FDDB-folds.")],
    out: Out,
    teacher: Teacher = None,
    every: Annotated[int, typer.Option(ge=1, description="Take one picture in this many.")] = 2,
) -> None:
    """Pack FDDB's pictures with B4's and YuNet's boxes, without folds 9 and 10."""
    from facesr.research.evaluation.splits import fddb_test_images
    from facesr.research.training.data import labelled
    from facesr.research.training.data.shards import write_shards

    test = fddb_test_images(folds)
    paths = [
        path
        for path in sorted(images.rglob("*.jpg"))
        if path.relative_to(images).with_suffix("").as_posix() not in test
    ]
    chosen = labelled.read_pictures(tracked("Packing", paths[::every]))
    count = write_shards(labelled.model_labelled(chosen, _voters(teacher), _student()), out)
    print(f"{counted(count, 'picture')} in {out}")


@app.command()
def reid(
    people: Annotated[list[Path], _folder("Each holds a portrait, or a folder of them, for each person.")],
    out: Out,
    scenes: Annotated[
        list[Path],
        typer.Option(
            description="A detector's pack, for small faces and non-faces. It may be given several times.",
            exists=True,
            file_okay=False,
        ),
    ],
    files: Annotated[int, typer.Option(ge=1, description="The most files to use of one person.")] = 20,
) -> None:
    """Pack faces and non-faces for the re-identification network."""
    from facesr.research.training.data.people import split_people
    from facesr.research.training.data.reid_packing import portrait_crops, scene_crops, stacked
    from facesr.research.training.data.shards import VALIDATION, read_shards, read_validation, write_shards

    find_faces = _detector()
    splits = [split_people(folder) for folder in people]
    for part, (folder, read) in enumerate([(out, read_shards), (out / VALIDATION, read_validation)]):
        chosen = [person for split in splits for person in split[part]]
        crops = chain(
            scene_crops(chain.from_iterable(map(read, scenes))),
            portrait_crops(tracked("Packing", chosen), find_faces, files),
        )
        print(f"{counted(write_shards(stacked(crops), folder), 'stack')} of crops in {folder}")


@app.command()
def heads(
    images: Annotated[Path, _folder("Pictures of people.")],
    labels: Annotated[Path, _folder("A Pascal VOC file for each picture, with boxes of heads.")],
    out: Out,
    teacher: Teacher = None,
) -> None:
    """Pack heads for the embedder's face score. B4 and YuNet say which of them are turned away."""
    from facesr.research.training.data.heads import head_crops
    from facesr.research.training.data.reid_packing import stacked
    from facesr.research.training.data.shards import write_shards

    pictures = [(path, labels / f"{path.stem}.xml") for path in sorted(images.glob("[!.]*"))]
    crops = head_crops(tracked("Packing", pictures), _voters(teacher))
    print(f"{counted(write_shards(stacked(crops), out), 'stack')} of crops in {out}")


def _pack_people(
    people: Path, out: Path, noun: str, make: Callable[[Iterable[Person], bool], Iterable[Record]]
) -> None:
    from facesr.research.training.data.people import split_people

    _write(out, noun, split_people(people), make)


@app.command()
def bursts(
    people: Annotated[Path, _folder("Holds a video or still, or a folder of them, for each person.")],
    out: Out,
    teacher: Teacher = None,
    each: Annotated[int, typer.Option(ge=1, description="Bursts to make from each file.")] = 1,
    files: Annotated[int, typer.Option(ge=1, description="The most files to use of one person.")] = 4,
    recipe: Annotated[
        Literal["mixed", "paper", "cctv"],
        typer.Option(description="The MLFDB paper's, with its filters; CCTV; or both."),
    ] = "mixed",
) -> None:
    """Pack bursts for the restorer. One person in 16 goes to OUT/validation instead."""
    from facesr.research.training.data.people import also_written, bursts_of
    from facesr.research.training.data.shards import VALIDATION

    find_faces = _teacher(teacher)

    def make(chosen: Iterable[Person], held_out: bool) -> Iterable[Record]:
        made = bursts_of(chosen, find_faces, recipe, each, files)
        return (burst.packed() for burst in (also_written(made, out / VALIDATION) if held_out else made))

    _pack_people(people, out, "burst", make)


@app.command()
def mlfdb(folder: Annotated[Path, _folder("Labelled bursts in MLFDB's layout.")], out: Out) -> None:
    """Pack ready-made bursts for the restorer, such as MLFDB's training set."""
    from facesr.research.training.data.people import read_mlfdb
    from facesr.research.training.data.shards import write_shards
    from facesr.upscaling.mlfdb import burst_folders

    records = (burst.packed() for burst in read_mlfdb(tracked("Packing", burst_folders(folder))))
    print(f"{counted(write_shards(records, out), 'burst')} in {out}")


@app.command()
def calls(
    people: Annotated[Path, _folder("Holds a sharp video, or a folder of them, for each person.")],
    out: Out,
    teacher: Teacher = None,
    each: Annotated[int, typer.Option(ge=1, description="Times to compress each video.")] = 2,
) -> None:
    """Pack compressed faces and their references for `enhance`'s network."""
    from facesr.research.training.data.calls import calls_of

    find_faces = _teacher(teacher)
    _pack_people(people, out, "frame", lambda chosen, _: calls_of(chosen, find_faces, each))
