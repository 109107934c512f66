"""`facesr serve` and `facesr node`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from facesr.cli.options import DetectorOption, EmbedderOption, RestorerOption
from facesr.cli.output import complain
from facesr.core.errors import SettingsError


def _file(description: str) -> object:
    return typer.Option(description=description, exists=True, dir_okay=False, resolve_path=True)


def serve(
    host: Annotated[
        str | None,
        typer.Option(description="The address to listen on. Any but loopback needs --tokens-file."),
    ] = None,
    http_port: Annotated[int | None, typer.Option()] = None,
    grpc_port: Annotated[int | None, typer.Option()] = None,
    tokens_file: Annotated[
        Path | None, _file("A file with an OWNER:TOKEN on each line. Without one, a token is made.")
    ] = None,
    tls_cert: Annotated[Path | None, _file("A PEM certificate, for both ports.")] = None,
    tls_key: Annotated[Path | None, _file("The certificate's key.")] = None,
    store: Annotated[
        str | None, typer.Option(description="Where jobs live: a folder, or s3://BUCKET/PREFIX.")
    ] = None,
    triton: Annotated[str | None, typer.Option(description="HOST:PORT of Triton's gRPC service.")] = None,
    detector: DetectorOption = None,
    restorer: RestorerOption = None,
    embedder: EmbedderOption = None,
    gateways: Annotated[int | None, typer.Option(description="The number of gateway replicas.")] = None,
    detectors: Annotated[int | None, typer.Option(description="The number of detector replicas.")] = None,
    restorers: Annotated[int | None, typer.Option(description="The number of restorer replicas.")] = None,
    max_streams: Annotated[int | None, typer.Option(description="The most streams for each gateway.")] = None,
    cluster: Annotated[
        str | None, typer.Option(description="HOST:PORT of a Ray cluster's head, to run on.")
    ] = None,
) -> None:
    """Serve HTTP on 127.0.0.1:8000 and gRPC on 127.0.0.1:9000. Needs the `serve` extra."""
    if os.name == "nt":
        raise SettingsError("the service does not run on Windows itself; use WSL")
    from facesr.client.local_token import token_path
    from facesr.serve.launch import run_service
    from facesr.serve.settings import ServiceSettings

    named = {"detector": detector, "restorer": restorer, "embedder": embedder}
    models = {role: name for role, name in named.items() if name}
    tokens = tokens_file.read_text("utf-8-sig", "replace") if tokens_file else None
    if tokens is not None and not tokens.strip():
        raise SettingsError(f"{tokens_file} holds no token")
    settings = ServiceSettings.of(
        host=host,
        http_port=http_port,
        grpc_port=grpc_port,
        tokens=tokens,
        tls_cert=tls_cert,
        tls_key=tls_key,
        store=store,
        triton=triton,
        pipeline=models or None,
        gateways=gateways,
        detectors=detectors,
        restorers=restorers,
        max_streams=max_streams,
    ).with_token()
    # Ray is given a home folder of its own, after which this path would be another.
    token_file = token_path()

    def on_start(fault: str | None) -> None:
        lines = [
            f"Serving {settings.url} and gRPC on {settings.address(settings.grpc_port)}. Ctrl-C stops it."
        ]
        if settings.local_token:
            lines.append(f"Open this link to sign in: {settings.url}/?token={settings.local_token}")
            lines.append(f"Other programs need that API token. It is in {token_file}.")
        print(*lines, sep="\n", flush=True)
        if fault:
            complain(f"not ready: {fault}")

    run_service(settings, cluster, on_start)


def node(
    context: typer.Context,
    ip: Annotated[str, typer.Option(description="This machine's address, as the other nodes reach it.")],
) -> None:
    """Run a node of a Ray cluster. Other options, such as --head or --address, go to `ray start`."""
    from facesr.serve.ray.node import run_node

    raise typer.Exit(run_node(ip, context.args))
