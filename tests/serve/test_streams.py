"""Footage over gRPC gives what the command line gives."""

import io
import json
import signal
import subprocess

import av
import grpc
import pytest
from calls import ending, finals, packet_requests, pushed, raw_call, result_in
from PIL import Image

import facesr
from facesr.client import PacketFeed, stream
from facesr.core.errors import InputError, LimitError
from facesr.core.records import Face
from facesr.core.settings import Options
from facesr.v1 import faces_pb2 as pb
from facesr.video.stills import encode_png
from footage import write_video
from loadtest.cameras import Clip
from loadtest.processes import FACESR, wait_for
from rtsp_server import PASSWORD


def test_a_streamed_file_gives_the_same_folder_as_restore(cli, tmp_path, service, hall, expected):
    result = cli("stream", hall, "--server", service.grpc, "--out", "case")

    assert (result.returncode, result.stderr) == (0, "")
    assert result_in(tmp_path / "case") == result_in(expected)
    assert (tmp_path / "case" / "report.html").exists()


def test_so_does_a_folder_of_every_kind_of_input(tmp_path, service, restore, walk):
    export = tmp_path / "export"
    export.mkdir()
    write_video(export / "a <b>%d.avi", walk, codec="mpeg4")
    write_video(export / "b.ts", walk, codec="hevc")
    write_video(export / "c.h264", walk)
    write_video(export / "d.mov", walk, prepare=lambda video: video.set_display_rotation(180))
    Image.fromarray(walk[5]).save(export / "photo.jpg")
    for number in range(8, 13):
        Image.fromarray(walk[number]).save(export / f"frame{number}.png")
    assert len(restore(export, fps=20, min_score=0.5).faces) >= 5

    stream(export, tmp_path / "case", service.client(), Options(fps=20, min_score=0.5))

    assert result_in(tmp_path / "case") == result_in(restore.out)


def test_a_bad_file_is_named_and_the_others_go_on(cli, tmp_path, service, clip):
    (tmp_path / "notes.mp4").write_text("not a video")
    (tmp_path / "cut.png").write_bytes(encode_png(facesr.demo.scene.room(64, 64))[:200])

    result = cli(
        "stream", "notes.mp4", "cut.png", "gone.mp4", clip, "--server", service.grpc, "--out", "case"
    )

    manifest = result_in(tmp_path / "case")[1]
    assert (result.returncode, len(manifest["faces"])) == (1, 1)
    assert [failure["error"].split(":")[0] for failure in manifest["failures"]] == [
        "notes.mp4",
        "cut.png",
        "gone.mp4",
    ]


def test_packets_give_the_same_faces_in_order_with_their_tracks(service, hall, expected):
    with raw_call(service, packet_requests(Clip(hall))) as call:
        replies = list(call)

    kinds = [reply.WhichOneof("content") for reply in replies]
    assert (kinds[0], kinds[-1]) == ("provenance", "ack")
    assert [kind for kind in kinds[1:] if kind != "ack"] == ["track", "face", "track"] * 2
    faces = [reply.face for reply in replies if reply.HasField("face")]
    assert [face.restored for face in faces] == [
        path.read_bytes() for path in sorted(expected.glob("*/*restored*"))
    ]
    events = [(reply.track.kind, reply.track.track) for reply in replies if reply.HasField("track")]
    assert events == [(kind, face.track) for face in faces for kind in (1, 2)]
    assert replies[-1].ack.source.frames == 200


def test_a_stream_resumes_with_the_same_frames_and_times(service, hall, expected):
    clip = Clip(hall)
    with raw_call(service, list(packet_requests(clip))[:90]) as call:
        resume = list(call)[-1].ack.resume
    with raw_call(service, packet_requests(clip, resume=resume, faces_before=1)) as call:
        (face,) = (reply.face for reply in call if reply.HasField("face"))

    assert resume.packet == 80
    assert face.number == 2
    assert face.details.anchor == result_in(expected)[1]["faces"][1]["anchor"]
    assert face.restored == (expected / "faces" / "1-002-restored.png").read_bytes()


def test_a_live_face_comes_before_its_track_ends(service, hall):
    feed = pushed(Clip(hall))
    feed.close()

    faces = [event for event in service.client().stream(feed) if isinstance(event, Face)]

    assert [(face.number, face.final) for face in faces] == [(1, False), (1, True), (2, False), (2, True)]
    assert faces[0].restored == faces[1].restored


def test_h265_packets(tmp_path, service, walk):
    feed = pushed(Clip(write_video(tmp_path / "h265.mp4", walk, codec="hevc")))
    feed.close()

    assert len(finals(service.client().stream(feed))) == 1


def test_jpeg_frames_with_no_timestamps(service, walk):
    feed = PacketFeed("door", "mjpeg", ticks_per_s=0)
    for rgb in walk:
        Image.fromarray(rgb).save(jpeg := io.BytesIO(), "JPEG", quality=90)
        feed.push(jpeg.getvalue(), None)
    feed.close()

    events = list(service.client().stream(feed, Options(fps=10)))

    assert finals(events)[0].details.last_time_s == pytest.approx(2.4)
    assert events[-1].resume.packet == 24


def test_a_container_of_open_length_gives_faces_while_it_is_sent(tmp_path, service, hall):
    with av.open(hall) as source, av.open(tmp_path / "hall.ts", "w") as sink:
        video = sink.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = video
                sink.mux(packet)
    opening = pb.StreamCameraRequest(open=pb.Open(live=True, container=pb.Container()))
    chunk = pb.StreamCameraRequest(chunk=(tmp_path / "hall.ts").read_bytes())

    with raw_call(service, [opening, chunk], hold=True) as call:
        next(reply for reply in call if reply.face.final)
        assert service.metric("cameras", origin="live") == 1


def test_one_burst(service, walk):
    crops = [rgb[40:110, 70:140] for rgb in walk[7:12]]

    reply = service.client().restore_burst([encode_png(crop) for crop in crops])

    assert (reply.used[0], len(reply.used), reply.model.name) == (2, 5, "unet-geu2")
    assert Image.open(io.BytesIO(reply.restored)).tobytes() == facesr.upscaler()(crops, 2).tobytes()
    wall = service.client().restore_burst([encode_png(rgb[110:150, 205:245]) for rgb in walk[:3]])
    assert (wall.restored, "no face" in wall.not_restored, bool(wall.fused)) == (b"", True, True)
    for frames, anchor in ([[], None], [[b"x"], None], [[reply.fused], 1], [[reply.fused] * 8, 0]):
        with pytest.raises(InputError):
            service.client().restore_burst(frames, anchor)
    with pytest.raises(LimitError, match="384 px"):
        service.client().restore_burst([encode_png(facesr.demo.scene.room(400, 64))])


def test_an_rtsp_camera_is_forwarded_and_reconnected(tmp_path, service, camera):
    command = [*FACESR, "stream", camera.url, "--server", service.grpc, "--out", "case"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        try:
            wait_for(lambda: service.metric("tracks"), "a track")
            camera.drop()
            wait_for(lambda: list(tmp_path.glob("case/faces/1-*")), "the open track's face")
            camera.start()
            wait_for(
                lambda: service.metric("camera_reconnects_total") and service.metric("tracks"), "the camera"
            )
        finally:
            run.send_signal(signal.SIGINT)
        complaints = run.communicate(timeout=60)[1]

    manifest = result_in(tmp_path / "case")[1]
    assert run.returncode == 0
    assert [face["source"] for face in manifest["faces"]] == [
        source["name"] for source in manifest["sources"]
    ]
    assert len(manifest["sources"]) == 2
    assert "trying again" in complaints
    assert PASSWORD[2:] not in complaints + json.dumps(manifest) + service.log.read_text()


def test_a_wrong_camera_password_is_not_tried_again(cli, service, camera):
    result = cli("stream", camera.url.replace(PASSWORD, "guess"), "--server", service.grpc, "--out", "case")

    assert result.returncode == 1
    assert "401" in result.stderr


def test_a_silent_stream_gets_its_faces_and_a_deadline(service, clip):
    with raw_call(service, packet_requests(Clip(clip), live=True), hold=True) as call:
        replies = ending(call)

    assert call.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    assert sum(reply.face.final for reply in replies) == 1
