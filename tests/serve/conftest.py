import os
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import facesr
from facesr.demo.scene import Walker
from footage import EILEEN, GRACE, film, write_video
from loadtest.browser import chromium
from loadtest.processes import free_port, running, wait_for
from loadtest.service import serving
from loadtest.triton import Triton


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """The defaults, but for limits that a test can reach."""
    limits = {"max_streams": 4, "max_upload_mb": 30, "idle_s": 5}
    with serving(tmp_path_factory.mktemp("service"), **limits) as started:
        yield started


@pytest.fixture(scope="session")
def hall(tmp_path_factory):
    """Eight seconds, in which one person passes and then another. A key frame comes every 0.4 s."""
    walkers = [
        Walker(EILEEN, (0, 80, 70, 30), (1, 150, 80, 36)),
        Walker(GRACE, (4, 240, 90, 34), (5, 170, 80, 38)),
    ]
    return write_video(tmp_path_factory.mktemp("hall") / "hall.mp4", film(walkers, 8), g="10")


@pytest.fixture(scope="session")
def expected(tmp_path_factory, hall):
    """The folder that `facesr restore` makes of `hall`."""
    out = tmp_path_factory.mktemp("expected")
    assert len(facesr.restore(hall, out).faces) == 2
    return out


@pytest.fixture(scope="session")
def triton(tmp_path_factory):
    if "FACESR_TEST_TRITON" not in os.environ:
        pytest.skip("set FACESR_TEST_TRITON to the folder from loadtest/triton/install")
    with Triton(Path(os.environ["FACESR_TEST_TRITON"]), tmp_path_factory.mktemp("triton")) as server:
        server.start()
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory, program):
    """The environment that reaches a real S3 server, which has the bucket `cases`."""
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "tester",
        "AWS_SECRET_ACCESS_KEY": "tester-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = [
        program("weed"),
        "server",
        "-dir=.",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-s3",
        f"-s3.port={port}",
    ]
    command += [
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=64",
        "-volume.max=30",
        "-s3.port.iceberg=0",
    ]
    command += [f"-{part}.port={free_port()}" for part in ("master", "volume", "filer")]
    command += [f"-{part}.port.grpc={free_port()}" for part in ("master", "volume", "filer", "s3")]

    def answers():
        try:
            return httpx.get(environment["AWS_ENDPOINT_URL"], trust_env=False)
        except httpx.TransportError:
            return None

    with running(
        [*command, "-volume.preStopSeconds=0"], folder / "s3.log", os.environ | environment
    ) as server:
        wait_for(answers, "S3", 90)
        with pytest.MonkeyPatch.context() as patch:
            for name, value in environment.items():
                patch.setenv(name, value)
            from s3fs import S3FileSystem

            S3FileSystem().mkdir("cases")
            yield environment
        server.kill()


@pytest.fixture(scope="session")
def browser(program):
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield chromium(playwright, program("chromium"))


@pytest.fixture
def browse(browser):
    """Opens a service's page, by default from its sign-in link.

    A script error, a pop-up or an outside request fails the test.
    """
    context, faults = browser.new_context(ignore_https_errors=True), []

    def open_page(service, link=None):
        page, own = context.new_page(), (str(service.http.base_url), "file:", "blob:", "data:")
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(link or service.sign_in_link())
        return page

    yield open_page
    context.close()
    assert not faults
