"""Jobs and direct calls over HTTP."""

import base64
import io
import select
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from calls import FORM, PART, download, result_in, upload_connection
from PIL import Image

import facesr
from facesr.cases.folder import read_manifest
from footage import STORED, WALKER, write_video
from loadtest.faults import job_in, submit
from loadtest.processes import wait_for


@pytest.fixture(scope="module")
def long_video(tmp_path_factory, walk):
    return write_video(tmp_path_factory.mktemp("long") / "long.mp4", walk * 160, preset="ultrafast", crf="30")


def stored(service, job):
    return list(service.log.parent.glob(f"store/**/{job.rpartition('/')[2]}*"))


def test_a_job_gives_the_same_folder_as_restore(tmp_path, service, hall, expected):
    job = submit(service, hall)

    shown = job_in(service, job, "done")

    assert (shown["faces"], shown["errors"]) == (2, [])
    pictures, manifest = result_in(download(service, job, tmp_path))
    assert (pictures, manifest) == result_in(expected)
    assert service.http.get(f"{job}/manifest.json").json() == manifest
    picture = service.http.get(f"{job}/{manifest['faces'][0]['images']['restored']}")
    assert (picture.content, picture.headers["content-type"]) == (pictures["1-001-restored.png"], "image/png")
    assert "default-src 'none'" in service.http.get(f"{job}/report.html").headers["content-security-policy"]
    assert service.http.post(f"{job}/cancel").status_code == 409
    for name in ("faces/9-999-fused.png", "faces/..%2f..%2f..%2fjob.json", "job.json", "inputs/0"):
        assert service.http.get(f"{job}/{name}").status_code == 404

    assert service.http.delete(job).status_code == 204
    assert service.http.get(job).status_code == 404
    assert not stored(service, job)


def test_names_are_only_names_and_a_bad_file_stops_no_other(service, clip):
    playlist = f"ffconcat version 1.0\nfile '{clip}'\n".encode()
    files = [
        ("../../é <b>.mp4", clip.read_bytes()),
        ("../../é <b>.mp4", clip.read_bytes()),
        ("list.ffconcat", playlist),
    ]

    job = service.http.post("/v1/jobs", files=[("files", file) for file in files]).headers["Location"]

    shown = job_in(service, job, "done")
    assert shown["faces"] == 2
    assert [error.split(":")[0] for error in shown["errors"]] == ["list.ffconcat"]
    sources = service.http.get(f"{job}/manifest.json").json()["sources"]
    assert [source["name"] for source in sources] == ["../../é <b>.mp4", "../../é <b>.mp4 (2)"]
    assert "<b>.mp4" not in service.http.get(f"{job}/report.html").text


def test_two_revisions_at_once_are_both_kept_and_a_bad_one_is_refused(service, clip):
    job = submit(service, clip)
    job_in(service, job, "done")
    choices = [{"box": WALKER.box(time_s).tolist(), "time_s": time_s} for time_s in (0.2, 0.6)]

    with ThreadPoolExecutor() as threads:
        made = list(threads.map(lambda it: service.http.post(f"{job}/faces", json=it).json(), choices))

    assert [face["anchor"] for face in made] == [5, 15]
    faces = service.http.get(f"{job}/manifest.json").json()["faces"]
    assert [face["id"] for face in faces] == ["1-001", "m-001", "m-002"]
    for choice, status in [({}, 422), ({"face": "9", "anchor": 1}, 404), ({"face": "x" * 10**5}, 413)]:
        assert service.http.post(f"{job}/faces", json=choice).status_code == status
    assert service.http.get(f"{job}/frame", params={"index": 25}).status_code == 404


def test_a_job_with_nothing_readable_fails_and_says_why(service):
    job = service.http.post("/v1/jobs", files={"files": ("empty.mp4", b"")}).headers["Location"]

    assert job_in(service, job, "failed")["errors"] == ["empty.mp4: the file is empty"]
    assert service.http.get(f"{job}/result.zip").status_code == 409


@pytest.mark.parametrize("stored", sorted(STORED.glob("*/store")), ids=lambda path: path.parent.name)
def test_a_released_versions_job_opens_whole(tmp_path, service, stored):
    shutil.copytree(stored / "jobs", service.log.parent / "store" / "jobs", dirs_exist_ok=True)
    job = f"/v1/jobs/{next(stored.glob('jobs/*/*')).name}"

    assert job_in(service, job, "done")["faces"] == 1
    case = download(service, job, tmp_path)
    assert [face.id for face in read_manifest(case).faces] == ["1-001", "m-001"]
    assert facesr.verify(case, STORED / "0.3.0" / "door.mp4").differences == []
    pictures = {path.name: path.read_bytes() for path in stored.glob("jobs/*/*/results/0/faces/*")}
    assert result_in(case)[0] == pictures
    early = service.http.get(f"{job}/faces").json()
    assert [face["id"] for face in early["faces"]] == ["1-001"]
    assert service.http.get(f"{job}/faces", params={"after": early["next"]}).json()["faces"] == []
    assert job.rpartition("/")[2] in [listed["id"] for listed in service.http.get("/v1/jobs").json()["jobs"]]
    assert service.http.get(f"{job}/faces/1-001/frames").is_success


def test_progress_cancel_and_delete(service, long_video):
    running, queued, doomed = (submit(service, long_video) for _ in range(3))

    progress = wait_for(lambda: service.http.get(running).json()["progress"], "progress")

    assert 0 < progress["frames"] <= progress["expected_frames"] == 4000
    assert service.http.get(queued).json()["state"] == "queued"
    for job in (queued, running, running):
        assert service.http.post(f"{job}/cancel").json()["state"] == "cancelled"
    job_in(service, doomed, "running")
    service.http.delete(doomed)
    job_in(service, service.http.post("/v1/jobs", files={"files": ("x", b"x")}).headers["Location"], "failed")
    assert not stored(service, doomed)
    assert service.http.get(f"{running}/manifest.json").status_code == 409
    assert not [path for folder in stored(service, running) for path in folder.rglob("*.png")]


def test_jobs_are_listed_in_pages_newest_first(service):
    ids = [service.http.post("/v1/jobs", files={"files": ("x", b"x")}).json()["id"] for _ in range(3)]

    first = service.http.get("/v1/jobs", params={"limit": 2}).json()
    second = service.http.get("/v1/jobs", params={"limit": 1, "before": first["next"]}).json()

    assert [job["id"] for job in first["jobs"] + second["jobs"]] == ids[::-1]


def test_a_direct_call_takes_frames_and_options(service, walk):
    files = []
    for number in (11, 9, 10, 8):
        Image.fromarray(walk[number]).save(png := io.BytesIO(), "PNG")
        files.append(("files", (f"f{number}.png", png.getvalue())))

    reply = service.http.post("/v1/restore", params={"sequence": True, "min_face_px": 12}, files=files).json()

    (source,), (face,) = reply["manifest"]["sources"], reply["manifest"]["faces"]
    assert source["files"] == ["f8.png", "f9.png", "f10.png", "f11.png"]
    assert reply["manifest"]["settings"]["min_face_px"] == 12
    assert base64.b64decode(reply["pictures"][face["images"]["restored"]]).startswith(b"\x89PNG")


@pytest.mark.parametrize("path", ["/v1/jobs", "/v1/restore"])
@pytest.mark.parametrize(
    ("sent", "status", "words"),
    [
        ({"json": {}}, 422, "multipart"),
        ({"content": b"--b\r\nno header\r\n\r\n", "headers": FORM}, 422, "malformed"),
        ({"content": PART + b"cut off", "headers": FORM}, 422, "no complete file"),
        ({"data": {"fps": "5"}, "files": {"files": b"x"}}, 422, "query string"),
        ({"params": {"fps": "nan"}, "files": {"files": b"x"}}, 422, "fps"),
        ({"params": {"detector": "mine.onnx"}, "files": {"files": b"x"}}, 422, "detector"),
        ({"files": {"files": bytes(31 * 10**6)}}, 413, "MB"),
        ({"content": [PART, *[bytes(10**6)] * 31], "headers": FORM}, 413, "MB"),
    ],
    ids=range(8),
)
def test_a_bad_upload_is_refused_and_leaves_nothing(service, path, sent, status, words):
    before = set(service.log.parent.glob("store/jobs/*/*"))

    reply = service.http.post(path, **sent)

    assert reply.status_code == status
    assert words in reply.json()["detail"]
    assert set(service.log.parent.glob("store/jobs/*/*")) == before


@pytest.mark.parametrize("path", ["/v1/jobs", "/v1/restore"])
def test_slow_uploads_hold_up_no_other_request(service, clip, path):
    finish, uploading = Event(), 20 if path == "/v1/jobs" else 4
    store, (gateway,) = service.log.parent / "store", service.replicas("gateway")

    def slowly():
        yield PART + bytes(2**20)
        while not finish.wait(0.5):
            yield bytes(2000)
        yield b"\r\n--b--\r\n"

    def open_uploads():
        names = (file.path for file in gateway.open_files())
        return sum(name.endswith(("/000000", "/inputs/0")) for name in names)

    with ThreadPoolExecutor(uploading) as threads:
        slow = [
            threads.submit(service.http.post, path, content=slowly(), headers=FORM) for _ in range(uploading)
        ]
        try:
            wait_for(lambda: open_uploads() >= uploading, "the slow uploads")
            direct = service.http.post("/v1/restore", files={"files": clip.read_bytes()})
            job = submit(service, clip)
            assert not any(upload.done() for upload in slow)
        finally:
            finish.set()

    assert len(direct.json()["manifest"]["faces"]) == 1
    assert job_in(service, job, "done")["faces"] == 1
    # The slow ones were read to their end. Their files are only zeros, which a direct call says at once.
    assert {upload.result().status_code for upload in slow} == {202 if path == "/v1/jobs" else 422}
    wait_for(lambda: not any(store.glob("queue/*")), "their jobs to end")


def test_an_upload_that_trickles_is_ended(service):
    with upload_connection(service, "/v1/restore", 10**6) as connection:
        for _ in range(120):
            if select.select([connection], [], [], 0.5)[0]:
                break
            connection.sendall(b"x")

        assert connection.recv(12, socket.MSG_DONTWAIT) == b"HTTP/1.1 408"


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    ],
)
def test_another_origins_page_is_refused(service, headers):
    assert service.http.get("/v1/jobs", headers=headers).status_code == 403
    assert service.http.post("/v1/jobs", headers=headers, files={"files": b"x"}).status_code == 403


def test_the_servers_own_origin_is_served(service):
    own = {"Origin": str(service.http.base_url).rstrip("/"), "Sec-Fetch-Site": "same-origin"}

    assert service.http.get("/v1/jobs", headers=own).status_code == 200


def test_openapi_describes_uploads_and_their_options(service):
    submitting = service.http.get("/openapi.json").json()["paths"]["/v1/jobs"]["post"]

    assert "multipart/form-data" in submitting["requestBody"]["content"]
    assert {"fps", "sequence"} <= {parameter["name"] for parameter in submitting["parameters"]}


def test_a_second_server_on_the_same_port_is_refused(cli, service):
    result = cli("serve", "--http-port", service.http.base_url.port, "--store", "store")

    assert result.returncode == 1
    assert "already in use" in result.stderr
