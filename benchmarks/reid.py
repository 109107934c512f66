"""`python -m benchmarks.reid PACK`: scores face-reid on the people whom PACK holds out."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from facesr.cli.output import print_table
from facesr.core.arrays import Floats, Indices
from facesr.identity.reid import ReidEncoder
from facesr.models.local import compile_for_cpu
from facesr.research.training.data.reid_packing import MARGIN, PackedCrops
from facesr.research.training.data.reid_views import aligned
from facesr.research.training.data.shards import VALIDATION, read_shards
from facesr.research.training.networks.edgeface import load_edgeface
from facesr.research.training.reid_validation import pair_cosines, repeated_people, true_accept_rate, views

SIZES_PX = (None, 64, 32, 24, 16, 12)
"""None stands for the picture as it is, without damage."""
Embed = Callable[[Indices, int | None], Floats]


def main(
    pack: Annotated[Path, typer.Argument(description="The --out folder of `facesr dataset reid`.")],
    model: Annotated[str, typer.Option(description="An export to score.")] = "face-reid",
    edgeface: Annotated[Path | None, typer.Option(description="Also score the teacher.")] = None,
    embedder: Annotated[Path | None, typer.Option(description="Also score an `embedder` export.")] = None,
) -> None:
    """Score verification, the quality and the face score."""
    crops, encoder = PackedCrops.read(read_shards(pack / VALIDATION)), ReidEncoder(model)
    models: dict[str, Embed] = {model: lambda rows, size: encoder(views(crops.pixels[rows], size)).embedding}
    if embedder:
        models[str(embedder)] = _embedder(crops, embedder)
    if edgeface:
        models["EdgeFace-XS"] = _teacher(crops, edgeface)
    rows = repeated_people(crops)
    print(
        f"{len(rows)} pictures of {len(set(crops.person[rows]))} people. True accepts at 1% and 0.1% false:"
    )
    print_table([{"model": name} | _verification(crops, rows, embed) for name, embed in models.items()])
    print("All sizes together, by the probe's quality:")
    print_table(_by_quality(crops, rows, encoder))
    print("The share of crops with a face score of 0.5 or more:")
    print_table(_face_scores(crops, encoder))


def _embedder(crops: PackedCrops, path: Path, margin: float = 1.15) -> Embed:
    compiled = compile_for_cpu(path)[0]
    return lambda rows, size: np.vstack(
        [compiled(it[None].copy())[0] for it in views(crops.pixels[rows], size, margin)]
    )


def _teacher(crops: PackedCrops, path: Path, margin: float = 1.15) -> Embed:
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
        {"crops": kind, "count": len(score), "share": f"{np.mean(score >= 0.5):.1%}"}
        for kind, score in scores.items()
        if len(score)
    ]


if __name__ == "__main__":
    typer.run(main)
