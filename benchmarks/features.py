"""Times each feature but `restore`, on a small and a large input, beside a baseline."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import facesr
from benchmarks.footage import CALLS, SCENES, footage_path, render_frames
from facesr.client import FileFeed
from facesr.research.evaluation.speed import BASELINE, FACESR, measure
from facesr.video.stills import encode_png
from loadtest.browser import chromium
from loadtest.faults import job_in, submit
from loadtest.service import Service, serving

Row = tuple[str, str, float, str, float]
"""A row holds a feature, its input, its wall seconds, its baseline's name and the baseline's seconds."""


def _time_call(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _time_facesr(*words: str | Path) -> float:
    return measure([*FACESR, *words]).wall_s


def _time_baseline(*words: str | Path) -> float:
    return measure([*BASELINE, *words]).wall_s


class Features:
    def __init__(self, footage: Path, scratch: Path, peer: Path) -> None:
        self._footage, self._scratch, self._peer = footage, scratch, peer
        self._new_paths = (scratch / str(number) for number in count())

    def rows(self) -> Iterator[Row]:
        yield "--help", "", _time_facesr("--help"), "Python itself", measure([FACESR[0], "-c", ""]).wall_s
        for size in (1, 100):
            yield from self._on_pictures(size)
        for name in CALLS:
            video, scene = footage_path(name, self._footage), CALLS[name]
            wall_s = _time_facesr("enhance", video, "--out", f"{next(self._new_paths)}.mp4")
            yield "enhance", f"{scene.seconds * scene.fps:g} frames", wall_s, "its length", scene.seconds
        with serving(self._scratch) as service, _page() as page:
            page.goto(service.sign_in_link())
            for name in ("two-seconds", "6-minutes"):
                yield from self._on_video(footage_path(name, self._footage), service, page)

    def _on_pictures(self, size: int) -> Iterator[Row]:
        frames, bursts, gallery = (next(self._new_paths) for _ in range(3))
        for number, rgb in enumerate(islice(render_frames(SCENES["h265"]), size)):
            _save(frames / f"{number}.png", encode_png(rgb))
        paths, label = sorted(frames.iterdir()), f"{size} of 720p"
        yield (
            "detect",
            label,
            _time_facesr("detect", *paths),
            "YuNet",
            _time_baseline("stills", frames, self._peer),
        )

        frames_rgb = list(islice(render_frames(CALLS["short-call"]), 7))
        for number in range(size):
            _save(gallery / f"{number}.png", encode_png(frames_rgb[0][::2, ::2]))
            for position, rgb in enumerate(frames_rgb, start=1):
                _save(bursts / str(number) / f"img_{position}.png", encode_png(rgb[::12, ::12]))
        restorer_s, baseline_s = (
            _time_facesr("upscale", bursts, "--out", next(self._new_paths), "--method", method)
            for method in ("unet-geu2", "bicubic")
        )
        yield "upscale", f"{size} of 43 px", restorer_s, "bicubic", baseline_s
        baseline_s = _time_facesr("detect", *gallery.iterdir(), *gallery.iterdir())
        yield (
            "compare",
            f"{size} with {size}",
            _time_facesr("compare", gallery, "--gallery", gallery),
            "detect",
            baseline_s,
        )

    def _on_video(self, video: Path, service: Service, page: Page) -> Iterator[Row]:
        result, jobs = next(self._new_paths), list[str]()

        def run_job() -> None:
            jobs.append(submit(service, video))
            job_in(service, jobs[0], "done")

        def open_page() -> None:
            page.goto(f"{service.http.base_url}/#{jobs[0].removeprefix('/v1')}")
            page.wait_for_function("() => document.querySelector('.card img')?.naturalWidth")

        def open_face() -> None:
            page.locator(".card").last.click()
            page.wait_for_selector(".scene[aria-busy=false] .box")

        restore_s, decoding = _time_facesr("restore", video, "--out", result), _time_baseline("decode", video)
        yield "verify", video.stem, _time_facesr("verify", result, "--source", video), "decoding", decoding
        interfaces = {
            "facesr.restore()": _time_call(lambda: facesr.restore(video, next(self._new_paths))),
            "stream": _time_facesr("stream", video, "--server", service.grpc, "--out", next(self._new_paths)),
            "gRPC client": _time_call(lambda: list(service.client().stream(FileFeed(video)))),
            "HTTP job": _time_call(run_job),
        }
        yield from ((name, video.stem, wall_s, "restore", restore_s) for name, wall_s in interfaces.items())
        page.goto("about:blank")
        fetch_s = _time_call(lambda: service.http.get(f"{jobs[0]}/manifest.json").raise_for_status())
        yield "the page: a case", video.stem, _time_call(open_page), "its manifest", fetch_s
        yield "the page: a face", video.stem, _time_call(open_face), "its manifest", fetch_s


def _save(path: Path, png: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(png)


@contextmanager
def _page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        yield chromium(playwright, shutil.which("chromium") or "chromium").new_page()
