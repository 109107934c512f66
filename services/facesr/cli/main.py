"""The `facesr` command. Each command imports its heavy libraries itself, so help is instant."""

import gc
import os
import sys
from typing import Annotated

import typer

from facesr import __version__
from facesr.cli import (
    benchmark,
    case,
    compare,
    dataset,
    demo,
    detect,
    enhance,
    evaluate,
    export,
    restore,
    serve,
    stream,
    train,
    upscale,
)
from facesr.cli.output import complain
from facesr.cli.redaction import RedactingGroup
from facesr.core.errors import FacesrError

_EXTRAS = {
    "train": ("torch", "onnx", "scipy", "matplotlib", "safetensors", "skimage"),
    "compare": ("dlib", "face_recognition_models"),
    "client": ("grpc", "google"),
    "serve": ("pydantic_settings", "ray", "fastapi", "uvicorn", "fsspec", "tritonclient"),
    "tensorrt": ("tensorrt",),
}

app = typer.Typer(
    cls=RedactingGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (restore.restore, demo.demo, detect.detect, upscale.upscale, serve.serve, stream.stream):
    app.command()(command)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(serve.node)
app.command()(case.revise)
app.command()(case.verify)
app.command()(case.report)
app.command()(enhance.enhance)
app.command()(compare.compare)
app.command()(train.train)
app.command()(export.export)
app.add_typer(dataset.app, name="dataset")
app.add_typer(evaluate.app, name="evaluate")
app.add_typer(benchmark.app, name="benchmark")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"facesr {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, description="Show the version.")
    ] = False,
) -> None:
    """One faithful, sharper still of each face in poor CCTV video."""


def main() -> None:
    # The arrays here are too small to share out: idle threads would only spin.
    for library in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(library, "1")
    # This keeps OpenVINO from importing its model converter, which costs 4 MB and no command uses.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    # Loading the libraries makes many objects and no garbage.
    gc.set_threshold(20_000)
    try:
        app(prog_name="facesr")
    except FacesrError as error:
        complain(". ".join([str(error), *getattr(error, "__notes__", ())]))
        sys.exit(1)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
    except ModuleNotFoundError as error:
        extra = next((extra for extra, modules in _EXTRAS.items() if error.name in modules), None)
        if not extra:
            raise
        complain(f"this command needs {error.name}; install facesr with its `{extra}` extra")
        sys.exit(1)
    finally:
        # Sweeping up the libraries' objects on the way out would add a tenth to a short run.
        gc.freeze()
