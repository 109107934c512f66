"""A long video is searched in segments. Each person gets one face, however the work is shared out."""

import itertools
import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facesr
from driving import ListSink, as_frames, engine, events_of, faces_in
from facesr.core import boxes
from facesr.core.records import Face
from facesr.demo.scene import Walker
from facesr.pipeline.driver import drive
from facesr.pipeline.events import Checkpoint, TrackEnded, TrackStarted
from facesr.pipeline.parallelism import Parallelism, split_times
from facesr.pipeline.settings import PIPELINE
from facesr.video.container import Video
from footage import EILEEN, GRACE, film, shows, write_video

FPS = 10
WALKERS = [
    Walker(GRACE, (0, 260, 60, 30), (70, 270, 64, 34)),
    Walker(EILEEN, (5, 40, 90, 30), (8, 160, 100, 36)),
    Walker(EILEEN, (28, 40, 90, 30), (33, 160, 100, 36)),
    Walker(EILEEN, (37, 160, 90, 30), (42, 40, 100, 36)),
    Walker(EILEEN, (60, 160, 90, 34), (63, 40, 100, 30)),
]
"""One stays throughout, two cross a boundary, and one comes into view at a boundary."""


@pytest.fixture(scope="module")
def pictures():
    return film(WALKERS, 70, FPS)


@pytest.fixture(scope="module")
def video(tmp_path_factory, pictures):
    return write_video(tmp_path_factory.mktemp("long") / "long.mp4", pictures, FPS, g="10", bf="0")


def search(path, workers, checkpoint=None, **options):
    """Return the source's record, the sink's events, and the first index of each decoder that read on."""
    source, sink, starts = Video(path, "long", facesr.Settings()), ListSink(), []

    def read(span):
        for count, frame in enumerate(span.frames()):
            if count == 50:
                starts.append(frame.time.index - count)
            yield frame

    with ThreadPoolExecutor(workers) as pool:
        parallelism = Parallelism(pool, workers, **options)
        drive(
            source, sink, engine(), source.settings, read=read, parallelism=parallelism, checkpoint=checkpoint
        )
    return source.record, sink.events, sorted(starts)


def assert_each_once(faces, walkers, fps=FPS):
    assert sorted(face.number for face in faces) == list(range(1, len(walkers) + 1))
    for face, walker in zip(sorted(faces, key=lambda face: face.details.first_time_s), walkers, strict=True):
        details = face.details
        assert shows(details, walker, fps)
        assert walker.start[0] <= details.first_time_s <= walker.start[0] + 0.4
        assert walker.end[0] - 0.4 <= details.last_time_s <= walker.end[0]
        for seen, time_s in (
            (details.first_seen, details.first_time_s),
            (details.last_seen, details.last_time_s),
        ):
            assert seen.index / fps == pytest.approx(time_s)
            assert boxes.iou(np.array([seen.box]), walker.box(time_s)[None]) > 0.5


@pytest.mark.parametrize("name", ["long.mp4", "long.ts", "long.mkv"])
def test_any_number_of_workers_finds_each_person_once(tmp_path, pictures, name):
    path = write_video(tmp_path / name, pictures, FPS, g="15", sc_threshold="0")

    alone, two, four = (search(path, workers) for workers in (1, 2, 4))

    assert_each_once(faces_in(alone[1]), WALKERS)
    assert (alone[2], two[2], four[2]) == ([0], [0, 390], [0, 300, 390, 495])
    assert alone[0] == two[0] == four[0]
    assert faces_in(alone[1]) == faces_in(two[1]) == faces_in(four[1])


def test_a_span_that_pauses_to_save_memory_gives_the_same_faces(video):
    assert faces_in(search(video, 2, max_waiting_tracks=1)[1]) == faces_in(search(video, 1)[1])


def test_after_a_frame_is_lost_the_first_span_reads_on(tmp_path, video):
    with av.open(video) as container:
        lost = list(container.demux())[115].pos
    data = bytearray(video.read_bytes())
    data[lost : lost + 8] = b"\xff" * 8
    (path := tmp_path / "damaged.mp4").write_bytes(data)

    alone, shared = search(path, 1), search(path, 2)

    assert (alone[0].frames, alone[0].undecoded_packets) == (699, 1)
    assert (shared[0], faces_in(shared[1])) == (alone[0], faces_in(alone[1]))
    assert len(faces_in(shared[1])) == len(WALKERS)


def test_packets_before_the_first_keyframe_are_counted_by_every_span(tmp_path, video):
    with av.open(video) as source, av.open(path := tmp_path / "late.ts", "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in [packet for packet in source.demux() if packet.size][4:]:
            packet.stream = stream
            copy.mux(packet)

    alone, shared = search(path, 1), search(path, 2)

    assert (alone[0].undecoded_packets, len(shared[2])) == (6, 2)
    assert (shared[0], faces_in(shared[1])) == (alone[0], faces_in(alone[1]))


@pytest.mark.parametrize("workers", [1, 2])
def test_each_checkpoint_goes_on_to_the_same_faces_without_decoding_the_start(video, workers):
    record, events, _ = search(video, 1)
    checkpoints = [(place, event) for place, event in enumerate(events) if isinstance(event, Checkpoint)]

    assert [event.boundary.time.clock_s for _, event in checkpoints] == [30, 40, 50, 60]
    for place, checkpoint in checkpoints:
        resumed_record, resumed, starts = search(video, workers, checkpoint, min_length_s=20)
        assert (resumed_record, faces_in(resumed)) == (record, faces_in(events[place:]))
        assert starts[0] == checkpoint.boundary.time.index


def test_every_track_starts_once_and_ends_after_its_face(video):
    open_tracks, with_face = set(), set()

    for event in search(video, 2)[1]:
        match event:
            case TrackStarted(track_id):
                assert track_id not in open_tracks | with_face
                open_tracks.add(track_id)
            case Face(track=track_id):
                assert track_id in open_tracks - with_face
                with_face.add(track_id)
            case TrackEnded(tracklet):
                open_tracks.remove(tracklet.track_id)

    assert (open_tracks, len(with_face)) == (set(), len(WALKERS))


@pytest.mark.parametrize("hidden_s", [(29.2, 29.9), (29.6, 30.5), (30.0, 30.1), (30.1, 31.0)])
def test_someone_who_is_hidden_around_a_boundary_is_linked_across_it(hidden_s):
    walker = Walker(EILEEN, (0, 60, 80, 32), (4, 240, 90, 34))
    seen, empty = film([walker], 4, FPS), film([], 0.1, FPS)[0]
    pictures = [
        empty if hidden_s[0] <= 28 + index / FPS < hidden_s[1] else rgb for index, rgb in enumerate(seen)
    ]

    (face,) = faces_in(events_of(as_frames(pictures, FPS, start_s=28)))

    assert (face.details.first_time_s, face.details.last_time_s > 31.6) == (28, True)


@pytest.mark.parametrize("cut_s", [29.8, 30.0, 30.1])
def test_a_stranger_at_the_same_spot_after_a_boundary_is_another_face(cut_s):
    first, second = (
        film([Walker(person, (0, 60, 80, 32), (4, 240, 90, 34))], 4, FPS) for person in (EILEEN, GRACE)
    )
    cut = round((cut_s - 28) * FPS)

    faces = faces_in(events_of(as_frames(first[:cut] + second[cut:], FPS, start_s=28)))

    earlier, later = sorted(faces, key=lambda face: face.details.first_time_s)
    assert earlier.details.last_time_s < cut_s <= later.details.first_time_s


def test_a_video_with_no_seek_points_keeps_no_ended_track(tmp_path, pictures):
    path = write_video(tmp_path / "one-gop.mp4", pictures, FPS, g="1000", sc_threshold="0")
    source, bursts, held = Video(path, "long", facesr.Settings()), [], []

    class Sink:
        def take(self, event):
            if isinstance(event, TrackEnded):
                bursts.append(weakref.ref(event.tracklet.best))
            elif isinstance(event, Checkpoint):
                held.append([burst() is not None for burst in bursts])

    with ThreadPoolExecutor(2) as pool:
        drive(source, Sink(), engine(), source.settings, parallelism=Parallelism(pool, 2))

    assert held[-1] == [False] * 3


def test_a_stopped_run_keeps_only_an_unbroken_start(tmp_path, video):
    stop = Event()

    manifest = facesr.restore(
        video, tmp_path / "case", stop=stop, on_progress=lambda now: now.frames > 200 and stop.set()
    )

    (source,) = manifest.sources
    assert (source.ended_early, source.frames < 300) == ("stopped on request", True)
    assert all(face.last_time_s < source.duration_s for face in manifest.faces)


@given(st.floats(0, 10**6))
def test_boundaries_lie_on_one_grid_wherever_reading_starts(clock_s):
    boundary_s = PIPELINE.next_boundary_s(clock_s)

    assert clock_s < boundary_s <= clock_s + 120
    assert boundary_s % 10 == 0
    assert PIPELINE.next_boundary_s((clock_s + boundary_s) / 2 - 1e-6) == boundary_s or clock_s % 10 == 0


@given(st.floats(0.5, 10), st.floats(0, 500), st.floats(60, 5000), st.integers(2, 4))
def test_spans_start_at_boundaries_and_none_takes_most_of_the_work(gop_s, first_s, length_s, workers):
    keyframes_s = np.arange(gop_s, first_s + length_s, gop_s).tolist()

    starts_s = split_times(first_s, first_s + length_s, keyframes_s, Parallelism(workers=workers))

    lengths_s = [end - start for start, end in itertools.pairwise([first_s, *starts_s, first_s + length_s])]
    assert all(PIPELINE.next_boundary_s(start_s - 1) == start_s for start_s in starts_s)
    assert 0 < min(lengths_s) <= max(lengths_s) <= 240
    assert first_s or max(lengths_s) <= 0.65 * length_s
