"""Writes the demo clip: two people cross a hall, seen by a cheap camera."""

from pathlib import Path

import av
import cv2
import numpy as np

from facesr.demo.scene import Walker, draw, portraits, room

WIDTH_PX, HEIGHT_PX, FPS, SECONDS = 640, 360, 25, 5


def write_demo(path: Path) -> None:
    first, second = portraits()
    walkers = [
        Walker(first, (0.0, 60, 120, 20), (4.6, 540, 190, 32)),
        Walker(second, (0.4, 590, 130, 20), (5.0, 90, 200, 34)),
    ]
    hall = room(WIDTH_PX, HEIGHT_PX)
    cv2.putText(hall, "DEMO: NOT REAL FOOTAGE", (12, 26), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2)
    rng = np.random.default_rng(0)
    with path.open("xb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("h264", FPS, {"crf": "27", "preset": "veryfast", "threads": "1"})
        stream.cctx.width, stream.cctx.height = WIDTH_PX, HEIGHT_PX
        for index in range(FPS * SECONDS):
            rgb = cv2.GaussianBlur(draw(hall, walkers, index / FPS), (0, 0), 0.5)
            rgb = cv2.add(rgb, rng.integers(0, 7, rgb.shape, np.uint8))
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.asarray(rgb, np.uint8), format="rgb24"))
            )
        container.mux(stream.encode(None))
