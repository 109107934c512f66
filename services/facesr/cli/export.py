"""`facesr export`."""

from pathlib import Path
from typing import Annotated

import typer

from facesr.cli.options import DetectorOption, EmbedderOption, RestorerOption


def export(
    out: Annotated[
        Path, typer.Option(description="A new .onnx file; or, with no RUN, a Triton model repository.")
    ],
    run: Annotated[Path | None, typer.Argument(description="The --out folder of `facesr train`.")] = None,
    tensorrt: Annotated[
        bool, typer.Option("--tensorrt", description="Build FP16 engines for this machine's GPU.")
    ] = False,
    configs: Annotated[bool, typer.Option("--configs", description="Write only each config.pbtxt.")] = False,
    detector: DetectorOption = None,
    restorer: RestorerOption = None,
    embedder: EmbedderOption = None,
    cache: Annotated[Path, typer.Option(description="Where built engines are kept.")] = Path(
        "~/.cache/facesr/engines"
    ),
) -> None:
    """Export a trained network as ONNX, or models as a Triton repository."""
    if bool(run) + tensorrt + configs != 1:
        raise typer.BadParameter("give one of RUN, --tensorrt and --configs")
    if run:
        from facesr.research.training import export

        export.export(run, out)
        print(f"Wrote {out}, {out.stat().st_size / 1e6:.1f} MB.")
        return

    from facesr.core.settings import Settings
    from facesr.models.catalogue import SHIPPED, find_model
    from facesr.models.engines import build

    models = [find_model("detector", name) for name in ([detector] if detector else SHIPPED["detector"])]
    settings = Settings.of(restorer=restorer, embedder=embedder)
    models += [find_model("restorer", settings.restorer), find_model("embedder", settings.embedder)]
    if configs:
        build.write_configs(models, out)
        return
    toolchain = build.Toolchain.of_this_machine()
    for model in models:
        is_new = build.install_engine(model, out, cache.expanduser(), toolchain)
        print(f"{model.name}: {'built' if is_new else 'taken from the cache'} for {toolchain.gpu}")
