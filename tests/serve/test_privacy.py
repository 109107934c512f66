"""Other users of the machine get nothing: the token, the folders and the listening sockets."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
import httpx
import pytest
from calls import finals

from facesr.client import Client, FileFeed
from facesr.client.local_token import announcing, ensure_token, own_service, token_path
from facesr.core.errors import AccessError, SettingsError, UnavailableError
from facesr.serve.access import owner_of
from facesr.serve.scratch import scratch_folder
from loadtest.processes import free_port, running, wait_for


@pytest.fixture
def fresh_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


@contextmanager
def recording_server():
    """Run a gRPC server that refuses every call. Yield its port, and the credentials that it was sent."""
    received = []

    def refuse(_, call):
        received.append(dict(call.invocation_metadata()).get("authorization"))
        call.abort(grpc.StatusCode.UNAUTHENTICATED, "no")

    methods = {"RestoreBurst": grpc.unary_unary_rpc_method_handler(refuse)}
    server = grpc.server(
        ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("facesr.v1.FaceService", methods)]
    )
    port = server.add_insecure_port(f"127.0.0.1:{free_port()}")
    server.start()
    try:
        yield port, received
    finally:
        server.stop(None).wait()


def test_with_no_token_configured_every_route_still_needs_one(service, clip):
    paths = service.http.get("/openapi.json").json()["paths"]

    with httpx.Client(base_url=service.http.base_url, trust_env=False) as stranger:
        for path, methods in paths.items():
            for method in methods:
                assert stranger.request(method, path).status_code == (401 if path.startswith("/v1") else 200)
    with pytest.raises(AccessError):
        list(service.client(token="wrong-secret-0123456789").stream(FileFeed(clip)))
    with pytest.raises(AccessError):
        owner_of(None, {})


def test_the_link_signs_in_and_leaves_the_address_bar(service):
    with httpx.Client(base_url=service.http.base_url, follow_redirects=True, trust_env=False) as browser:
        browser.get("/", params={"token": "wrong"})
        assert browser.get("/v1/jobs").status_code == 401

        page = browser.get(service.sign_in_link())

        assert service.token not in str(page.url)
        assert browser.get("/v1/jobs").status_code == 200


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_the_client_finds_the_token_by_itself(service, clip, host):
    client = Client(service.grpc.replace("127.0.0.1", host))

    assert len(finals(client.stream(FileFeed(clip)))) == 1
    assert token_path().read_text() == f"{service.token}\n"


def test_the_token_is_private_and_lasts_until_others_could_read_it(fresh_state):
    token = ensure_token()

    assert [path.stat().st_mode & 0o777 for path in (token_path(), token_path().parent)] == [0o600, 0o700]
    assert ensure_token() == token
    token_path().chmod(0o644)
    assert ensure_token() != token
    assert token_path().stat().st_mode & 0o777 == 0o600


def test_a_token_that_cannot_be_kept_stops_the_start(fresh_state):
    token_path().parent.write_text("in the way")

    with pytest.raises(SettingsError, match="set FACESR_TOKENS"):
        ensure_token()


def test_the_token_goes_only_to_the_users_own_running_service(fresh_state):
    token = ensure_token()
    with recording_server() as (port, received):

        def call():
            with pytest.raises(AccessError) as refusal:
                Client(f"127.0.0.1:{port}").restore_burst([b"x"])
            return received.pop(), str(refusal.value)

        # This is what the user's own tunnel to another machine looks like.
        sent, message = call()
        assert sent is None
        assert "FACESR_TOKEN" in message
        with announcing("127.0.0.1", port):
            assert call()[0] == f"Bearer {token}"
            assert [own_service(f"{host}:{port}") for host in ("faces.example", "[::1]")] == [None, None]
        (token_path().parent / "services" / f"{port}.killed.127.0.0.1").touch()
        assert call()[0] is None


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can listen as another user")
def test_the_token_does_not_go_to_another_user_who_took_the_port(tmp_path, fresh_state):
    ensure_token()
    port, log = free_port(), tmp_path / "listener.log"
    listen = f"s = socket.create_server(('127.0.0.1', {port})); print('up', flush=True); s.accept()"
    script = f"import encodings.idna, os, socket; os.setuid(65534); {listen}"

    with running([sys.executable, "-c", script], log), announcing("127.0.0.1", port):
        wait_for(lambda: "up" in log.read_text(), "the listener")
        with pytest.raises(UnavailableError, match="another user"):
            Client(f"127.0.0.1:{port}").restore_burst([b"x"])


def test_the_store_and_the_temporary_folders_are_private(service):
    (gateway,) = service.replicas("gateway")
    temporary = Path(gateway.environ()["TMPDIR"])
    commands = " ".join(" ".join(process.cmdline()) for process in service.processes())
    rays = {Path(folder).parent for folder in re.findall(r"--temp[-_]dir=(\S+)", commands)}

    assert len(rays) == 1
    for folder in (service.log.parent / "store", temporary, *temporary.glob("facesr-*"), *rays):
        assert folder.stat().st_mode & 0o777 == 0o700


def test_only_a_dead_process_s_scratch_folder_is_removed(tmp_path):
    script = (
        "import os, pathlib, sys; from facesr.serve.scratch import scratch_folder\n"
        "with scratch_folder(pathlib.Path(sys.argv[1])) as folder: (folder / 'clip').touch(); os._exit(0)"
    )
    (unrelated := tmp_path / "facesr-results").mkdir()

    with scratch_folder(tmp_path) as live:
        subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
        assert len(list(tmp_path.glob("*/clip"))) == 1
        with scratch_folder(tmp_path) as new:
            assert set(tmp_path.iterdir()) == {unrelated, live, new}

    assert list(tmp_path.iterdir()) == [unrelated]


def test_every_process_listens_on_loopback_only(service):
    sockets = [socket for process in service.processes() for socket in process.net_connections()]

    hosts = [socket.laddr.ip for socket in sockets if socket.status in ("LISTEN", "NONE")]

    assert len(hosts) > 10
    assert set(hosts) <= {"127.0.0.1", "::ffff:127.0.0.1"}


def test_a_replicas_own_port_needs_rays_token(service):
    from ray.serve.generated import serve_pb2, serve_pb2_grpc

    (detector,), codes = service.replicas("detector"), set()

    for port in (socket.laddr.port for socket in detector.net_connections() if socket.status == "LISTEN"):
        with grpc.insecure_channel(f"127.0.0.1:{port}") as channel, pytest.raises(grpc.RpcError) as refusal:
            serve_pb2_grpc.ASGIServiceStub(channel).HandleRequest(serve_pb2.ASGIRequest(), timeout=30)
        codes.add(refusal.value.code())

    # Its other port is the Ray worker's, which does not have this service.
    assert codes - {grpc.StatusCode.UNIMPLEMENTED} == {grpc.StatusCode.UNAUTHENTICATED}
