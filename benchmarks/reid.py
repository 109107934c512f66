"""`python -m benchmarks.reid PACK`: scores face-reid on the people whom PACK holds out."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from facesr.cli.output import print_table
from facesr.core.arrays import Floats, Indices, Pixels
from facesr.identity.crops import resized, square
from facesr.identity.embedder import CROP_PX, ReidEncoder
from facesr.models.local import compile_for_cpu
from facesr.research.evaluation.scenes import read_truth
from facesr.research.training.data.labelled import read_pictures
from facesr.research.training.data.reid_packing import MARGIN, PackedCrops
from facesr.research.training.data.reid_views import aligned
from facesr.research.training.data.shards import VALIDATION, read_shards
from facesr.research.training.networks.edgeface import load_edgeface
from facesr.research.training.reid_validation import pair_cosines, repeated_people, true_accept_rate, views

SIZES_PX = (None, 64, 32, 24, 16, 12)
"""None stands for the picture as it is, without damage."""
EMBEDDER_MARGIN = 1.15
"""An `embedder` export and the teacher take a crop this many times the box's longer side."""
MIN_GAP_FRAMES = 15
"""Two views of a person in a video are compared only if they are this far apart."""
Embed = Callable[[Indices, int | None], Floats]
EmbedCrops = Callable[[list[Pixels]], Floats]


def main(
    pack: Annotated[Path, typer.Argument(description="The --out folder of `facesr dataset reid`.")],
    model: Annotated[str, typer.Option(description="An export to score.")] = "face-reid",
    edgeface: Annotated[Path | None, typer.Option(description="Also score the teacher.")] = None,
    embedder: Annotated[Path | None, typer.Option(description="Also score an `embedder` export.")] = None,
    video: Annotated[
        Path | None, typer.Option(description="Also score a video whose truth is the .jsonl beside it.")
    ] = None,
) -> None:
    """Score verification, the quality, the face score and the speed."""
    crops, encoder = PackedCrops.read(read_shards(pack / VALIDATION)), ReidEncoder(model)
    unaligned: dict[str, tuple[EmbedCrops, float]] = {model: (lambda it: encoder(it).embedding, 1)}
    if embedder:
        unaligned[str(embedder)] = _embedder(embedder), EMBEDDER_MARGIN
    models = {name: _on_pack(crops, *it) for name, it in unaligned.items()}
    if edgeface:
        models["EdgeFace-XS"] = _teacher(crops, edgeface)
    rows = repeated_people(crops)
    print(
        f"{len(rows)} pictures of {len(set(crops.person[rows]))} people. True accepts at 1% and 0.1% false:"
    )
    print_table([{"model": name} | _verification(crops, rows, embed) for name, embed in models.items()])
    print("All sizes together, by the probe's quality:")
    print_table(_by_quality(crops, rows, encoder))
    print("The share of crops that reach a face score:")
    print_table(_face_scores(crops, encoder))
    if video:
        print(f"{video.name}, between labelled boxes at least {MIN_GAP_FRAMES} frames apart:")
        print_table([{"model": name} | _on_video(video, *it) for name, it in unaligned.items()])
    print(f"{_cpu_ms_per_crop(encoder, views(crops.pixels[rows])):.2f} ms of CPU time a crop")


def _embedder(path: Path) -> EmbedCrops:
    compiled = compile_for_cpu(path)[0]
    return lambda crops: np.vstack([compiled(it[None].copy())[0] for it in crops])


def _on_pack(crops: PackedCrops, embed: EmbedCrops, margin: float) -> Embed:
    return lambda rows, size: embed(views(crops.pixels[rows], size, margin))


def _on_video(video: Path, embed: EmbedCrops, margin: float) -> dict[str, object]:
    truth = read_truth(video.with_suffix(".jsonl"))
    sightings = [
        (index, it.person, resized(square(rgb, np.array(it.box), margin), CROP_PX))
        for index, rgb in enumerate(read_pictures([video]))
        for it in truth.get(index, [])
    ]
    frames, people, crops = map(np.array, zip(*sightings, strict=True))
    embeddings = embed(list(crops))
    cosines, same = embeddings @ embeddings.T, people[:, None] == people
    apart = frames[:, None] - frames >= MIN_GAP_FRAMES
    rate = true_accept_rate(cosines[apart & same], cosines[apart & ~same])
    return {"views": len(crops), "people": len(set(people)), "true accepts at 1%": f"{rate:.1%}"}


def _cpu_ms_per_crop(encoder: ReidEncoder, crops: list[Pixels]) -> float:
    started_s = time.process_time()
    encoder(crops)
    return 1000 * (time.process_time() - started_s) / len(crops)


def _teacher(crops: PackedCrops, path: Path, margin: float = EMBEDDER_MARGIN) -> Embed:
    """The teacher is aligned by the landmarks of the sharp picture, which favours it."""
    teacher = load_edgeface(path)
    landmarks = torch.view_as_complex(torch.from_numpy(crops.landmarks * MARGIN / margin))

    def embed(rows: Indices, size_px: int | None) -> Floats:
        pictures = torch.tensor(np.stack(views(crops.pixels[rows], size_px, margin))).permute(0, 3, 1, 2)
        faces = aligned(pictures.float(), landmarks[rows])
        return torch.nn.functional.normalize(
            torch.cat([teacher(few) for few in torch.split(faces, 32)])
        ).numpy()

    return embed


def _verification(crops: PackedCrops, rows: Indices, embed: Embed) -> dict[str, object]:
    references, cells = embed(rows, None), {}
    for size in SIZES_PX:
        cosines = pair_cosines(embed(rows, size) if size else references, references, crops.person[rows])
        rates = (true_accept_rate(*cosines, rate) for rate in (0.01, 0.001))
        cells[f"{size} px" if size else "sharp"] = ", ".join(f"{rate:.1%}" for rate in rates)
    return dict(cells)


def _by_quality(crops: PackedCrops, rows: Indices, encoder: ReidEncoder) -> list[dict[str, object]]:
    described = [encoder(views(crops.pixels[rows], size)) for size in SIZES_PX]
    people, count = crops.person[rows], len(described)
    cosines = np.vstack([it.embedding @ described[0].embedding.T for it in described])
    quality = np.concatenate([it.quality for it in described])
    same = np.tile(people[:, None] == people, (count, 1))
    genuine = same & ~np.tile(np.eye(len(rows), dtype=bool), (count, 1))
    table: list[dict[str, object]] = []
    for part in np.array_split(quality.argsort(), 5):
        own, strangers = cosines[part][genuine[part]], cosines[part][~same[part]]
        table.append(
            {
                "quality": f"{quality[part].min():.2f} to {quality[part].max():.2f}",
                "true accepts at 1%": f"{true_accept_rate(own, strangers):.1%}",
                "cosine that 1 stranger in 10,000 passes": f"{np.quantile(strangers, 0.9999):.2f}",
            }
        )
    return table


def _face_scores(crops: PackedCrops, encoder: ReidEncoder) -> list[dict[str, object]]:
    kinds = {
        "identifiable faces": crops.identifiable,
        "small or poor faces": crops.is_face & ~crops.identifiable,
        "the detector's false alarms": crops.false_alarm,
        "random background": ~crops.is_face & ~crops.false_alarm,
    }
    scores = {kind: encoder(views(crops.pixels[rows])).face_score for kind, rows in kinds.items()}
    return [
        {"crops": kind, "count": len(score)}
        | {str(least): f"{np.mean(score >= least):.1%}" for least in (0.5, 0.9)}
        for kind, score in scores.items()
        if len(score)
    ]


if __name__ == "__main__":
    typer.run(main)
