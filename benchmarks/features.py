"""Each feature but `restore`, on a small and a large input, beside its peer or its floor."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import facesr
from benchmarks.footage import CALLS, SCENES, made, pictures
from facesr.client import FileFeed
from facesr.research.evaluation.speed import BASELINE, FACESR, measure
from facesr.video.stills import encode_png
from loadtest.browser import chromium
from loadtest.faults import job_in, submit
from loadtest.service import Service, serving

Row = tuple[str, str, float, str, float]
"""A feature, its input and its wall seconds; then what it stands beside, and that one's seconds."""


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _facesr(*words: str | Path) -> float:
    return measure([*FACESR, *words]).wall_s


def _baseline(*words: str | Path) -> float:
    return measure([*BASELINE, *words]).wall_s


class Features:
    def __init__(self, footage: Path, scratch: Path, peer: Path) -> None:
        self._footage, self._scratch, self._peer = footage, scratch, peer
        self._fresh = (scratch / str(number) for number in count())

    def rows(self) -> Iterator[Row]:
        yield "--help", "", _facesr("--help"), "Python itself", measure([FACESR[0], "-c", ""]).wall_s
        for many in (1, 100):
            yield from self._on_pictures(many)
        for name in CALLS:
            video, scene = made(name, self._footage), CALLS[name]
            taken = _facesr("enhance", video, "--out", f"{next(self._fresh)}.mp4")
            yield "enhance", f"{scene.seconds * scene.fps:g} frames", taken, "its length", scene.seconds
        with serving(self._scratch) as service, _page() as page:
            for name in ("two-seconds", "6-minutes"):
                yield from self._on_video(made(name, self._footage), service, page)

    def _on_pictures(self, many: int) -> Iterator[Row]:
        frames, bursts, gallery = (next(self._fresh) for _ in range(3))
        for number, rgb in enumerate(islice(pictures(SCENES["h265"]), many)):
            _save(frames / f"{number}.png", encode_png(rgb))
        paths, label = sorted(frames.iterdir()), f"{many} of 720p"
        yield "detect", label, _facesr("detect", *paths), "YuNet", _baseline("stills", frames, self._peer)

        views = list(islice(pictures(CALLS["short-call"]), 7))
        for number in range(many):
            _save(gallery / f"{number}.png", encode_png(views[0][::2, ::2]))
            for place, rgb in enumerate(views, start=1):
                _save(bursts / str(number) / f"img_{place}.png", encode_png(rgb[::12, ::12]))
        ours, floor = (
            _facesr("upscale", bursts, "--out", next(self._fresh), "--method", method)
            for method in ("unet-geu2", "bicubic")
        )
        yield "upscale", f"{many} of 43 px", ours, "bicubic", floor
        floor = _facesr("detect", *gallery.iterdir(), *gallery.iterdir())
        yield (
            "compare",
            f"{many} with {many}",
            _facesr("compare", gallery, "--gallery", gallery),
            "detect",
            floor,
        )

    def _on_video(self, video: Path, service: Service, page: Page) -> Iterator[Row]:
        result, jobs = next(self._fresh), list[str]()

        def run_job() -> None:
            jobs.append(submit(service, video))
            job_in(service, jobs[0], "done")

        def open_page() -> None:
            page.goto(f"{service.http.base_url}/#{jobs[0].removeprefix('/v1')}")
            page.wait_for_function("() => document.querySelector('.card img')?.naturalWidth")

        def open_face() -> None:
            page.locator(".card").last.click()
            page.wait_for_selector(".scene[aria-busy=false] .box")

        local, decoding = _facesr("restore", video, "--out", result), _baseline("decode", video)
        yield "verify", video.stem, _facesr("verify", result, "--source", video), "decoding", decoding
        interfaces = {
            "facesr.restore()": _seconds(lambda: facesr.restore(video, next(self._fresh))),
            "stream": _facesr("stream", video, "--server", service.grpc, "--out", next(self._fresh)),
            "gRPC client": _seconds(lambda: list(service.client().stream(FileFeed(video)))),
            "HTTP job": _seconds(run_job),
        }
        yield from ((name, video.stem, taken, "restore", local) for name, taken in interfaces.items())
        page.goto("about:blank")
        fetching = _seconds(lambda: service.http.get(f"{jobs[0]}/manifest.json").raise_for_status())
        yield "the page: a case", video.stem, _seconds(open_page), "its manifest", fetching
        yield "the page: a face", video.stem, _seconds(open_face), "its manifest", fetching


def _save(path: Path, png: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(png)


@contextmanager
def _page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        yield chromium(playwright, shutil.which("chromium") or "chromium").new_page()
