"""Scores the faces that the cameras received against the scene's ground truth."""

from pathlib import Path

import numpy as np

from facesr.research.evaluation.scenes import people_in, read_truth
from loadtest.cameras import Camera, Clip


def score(cameras: list[Camera], clip: Clip, laps: int, truth_path: Path) -> dict[str, object]:
    truth = read_truth(truth_path)
    people = {sighting.person for present in truth.values() for sighting in present}
    found, mixed = set(), 0
    for which, camera in enumerate(cameras):
        for seen in camera.faces.values():
            shown = set()
            for frame in seen.details.frames:
                # Frames are matched by time, because `index` does not count dropped frames.
                lap, index = divmod(round(frame.time_s * clip.fps), len(clip.packets))
                shown |= people_in(frame.model_copy(update={"index": index}), truth)
            mixed += len(shown) > 1
            found |= {(which, lap, person) for person in shown}
    faces = [seen for camera in cameras for seen in camera.faces.values()]
    passed = len(cameras) * laps * len(people)
    stills = [max(seen.still_at_s - seen.details.last_time_s, 0) for seen in faces]
    finals = [seen.final_at_s - seen.details.last_time_s for seen in faces if seen.final_at_s]
    return {
        "people who passed": passed,
        "lost": passed - len(found),
        "stills": len(faces),
        "stills that mix two people": mixed,
        "last seen to its still, s (p50, p99, most)": _spread(stills),
        "last seen to its final mark, s": _spread(finals),
        "detection passes shed": sum(camera.ack.source.shed_looks for camera in cameras),
        "packets dropped": sum(camera.ack.source.dropped_packets for camera in cameras),
        "packets sent": len(cameras) * laps * len(clip.packets),
        "reconnections": sum(max(camera.connections - 1, 0) for camera in cameras),
        "cameras that failed": [camera.error for camera in cameras if camera.error],
    }


def _spread(seconds: list[float]) -> list[float]:
    return np.percentile(seconds, [50, 99, 100]).round(2).tolist() if seconds else []
