"""The shape of a cluster: two Ray nodes with a gateway each, tokens, TLS, S3, Triton and Prometheus."""

import datetime
import ipaddress
from concurrent.futures import ThreadPoolExecutor

import pytest
from calls import download, finals, prometheus, pushed, result_in
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from playwright.sync_api import expect
from s3fs import S3FileSystem

from facesr.client import Face, FileFeed
from facesr.core.errors import AccessError, UnavailableError
from loadtest.cameras import Clip
from loadtest.faults import job_in, submit
from loadtest.processes import family, wait_for
from loadtest.service import serving

ANN, BOB = "ann-secret-0123456789", "bob-secret-0123456789"


def write_certificate(folder):
    key, today = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, today - day, today + day)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "cert.pem").write_bytes(
        builder.add_extension(loopback, False).sign(key, hashes.SHA256()).public_bytes(pem)
    )
    (folder / "key.pem").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    return {"tls_cert": folder / "cert.pem", "tls_key": folder / "key.pem"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, s3, triton):
    folder = tmp_path_factory.mktemp("cluster")
    settings = {"tokens": f"ann:{ANN} bob:{BOB}", "store": "s3://cases/jobs", "triton": triton.address}
    settings["pipeline__detector"] = "small"
    with serving(
        folder, nodes=2, gateways=2, environment=s3, **settings, **write_certificate(folder)
    ) as service:
        yield service
    assert ANN not in service.log.read_text()
    assert "token=" not in service.log.read_text()


def test_both_nodes_serve_one_load_and_prometheus_counts_all_of_it(tmp_path, cluster, clip, program):
    for node in cluster.nodes:
        assert set(family(node)) & {
            p for name in ("gateway", "detector", "restorer") for p in cluster.replicas(name)
        }
    wait_for(lambda: cluster.metric("ready") == 2, "both gateways")
    streams = 0
    with ThreadPoolExecutor(4) as threads:
        while not all(cluster.metric("frames_total", gateway=rank) for rank in "01") and streams < 24:
            faces = threads.map(lambda _: len(finals(cluster.client().stream(FileFeed(clip)))), range(4))
            assert list(faces) == [1] * 4
            streams += 4

    scrape = {
        "job_name": "facesr",
        "scheme": "https",
        "tls_config": {"ca_file": str(cluster.certificate)},
        "static_configs": [{"targets": [cluster.http.base_url.netloc.decode()]}],
    }
    with prometheus(program("prometheus"), tmp_path, [scrape]) as query:
        assert wait_for(lambda: query("sum(facesr_frames_total)"), "a scrape") == [25 * streams]
        assert query("count(facesr_frames_total > 0)") == query("sum(facesr_ready)") == [2]
        assert query("sum(facesr_faces_total)") == query('sum(facesr_streams_total{code="OK"})') == [streams]
        assert query('sum(facesr_stage_seconds_count{stage="restorer"})') == [streams]
        assert query("count({__name__=~'facesr_.*'})")[0] < 500


def test_a_job_lives_in_s3_and_belongs_to_its_owner(tmp_path, cluster, hall):
    job, bob = submit(cluster, hall), {"Authorization": f"Bearer {BOB}"}

    assert job_in(cluster, job, "done")["faces"] == 2

    pictures, manifest = result_in(download(cluster, job, tmp_path))
    assert len(pictures) == 6
    assert all(model["runtime"].startswith("Triton 2.") for model in manifest["models"])
    assert cluster.http.get("/v1/jobs", headers=bob).json()["jobs"] == []
    for method, path in [
        ("GET", ""),
        ("GET", "/frame?index=0"),
        ("GET", "/faces/1-001-fused.png"),
        ("GET", "/result.zip"),
        ("POST", "/cancel"),
        ("DELETE", ""),
    ]:
        assert cluster.http.request(method, job + path, headers=bob).status_code == 404
    bucket = S3FileSystem(use_listings_cache=False)
    assert any(path.endswith("restored.png") for path in bucket.find("cases/jobs"))
    cluster.http.delete(job)
    assert not any(job.rpartition("/")[2] in path for path in bucket.find("cases"))


@pytest.mark.parametrize("token", ["", "wrong-secret-0123456789"])
def test_nothing_is_done_without_a_token(cluster, clip, token):
    headers = {"Authorization": f"Bearer {token}".strip()}
    guarded = {
        path: list(methods) for path, methods in cluster.http.get("/openapi.json").json()["paths"].items()
    }

    for path, methods in guarded.items():
        for method in methods:
            status = cluster.http.request(method, path, headers=headers).status_code
            assert status == (401 if path.startswith("/v1") else 200)
    with pytest.raises(AccessError):
        list(cluster.client(token=token).stream(FileFeed(clip)))
    with pytest.raises(AccessError):
        cluster.client(token=token).restore_burst([b"x"])


def test_the_page_signs_in_and_reads_frames_from_s3(browse, cluster, hall):
    job_in(cluster, submit(cluster, hall), "done")
    page = browse(cluster, str(cluster.http.base_url))

    for token in ("wrong", ANN):
        page.get_by_label("API token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_text("hall.mp4" if token == ANN else "not one of this server's")).to_be_visible()
    page.get_by_text("hall.mp4").click()
    page.locator(".card").last.click()
    expect(page.locator(".strip img[src^=data]")).to_have_count(7)
    page.locator(".strip input[type=radio]:not(:checked)").first.check()
    page.get_by_role("button", name="Restore again").click()

    expect(page.locator("dl")).to_contain_text("by ann")
    assert ANN not in page.evaluate("document.cookie + JSON.stringify([localStorage, sessionStorage])")


def test_a_live_camera_is_seen_through_any_gateway_by_its_owner_alone(cluster, hall):
    feed, bob = pushed(Clip(hall)), {"Authorization": f"Bearer {BOB}"}
    events = cluster.client().stream(feed)
    next(event for event in events if isinstance(event, Face))

    for _ in range(6):
        (camera,) = cluster.http.get("/v1/cameras").json()
        picture = f"/v1/cameras/{camera['id']}/{camera['faces'][-1]['images']['fused']}"
        assert cluster.http.get(picture).content.startswith(b"\x89PNG")
        assert cluster.http.get(picture, headers=bob).status_code == 404
        assert cluster.http.get("/v1/cameras", headers=bob).json() == []
    events.close()


def test_the_command_uses_tls_and_the_token(cli, cluster, clip):
    words = "stream", clip, "--server", cluster.grpc, "--ca", cluster.certificate, "--out", "case"

    assert "Found 1 face" in cli(*words, before=["env", f"FACESR_TOKEN={ANN}"]).stdout
    with pytest.raises(UnavailableError):
        list(cluster.client(tls=False, patience_s=0).stream(FileFeed(clip)))


def test_without_triton_the_service_says_why_and_then_recovers(cluster, triton, hall):
    triton.kill()
    try:
        wait_for(lambda: f"Triton at {triton.address}" in cluster.readiness(), "the fault")
        assert cluster.http.get("/healthz").is_success
        with pytest.raises(UnavailableError, match="Triton"):
            list(cluster.client(patience_s=0).stream(FileFeed(hall)))
        job = submit(cluster, hall)
    finally:
        triton.start()

    assert len(finals(cluster.client().stream(FileFeed(hall)))) == 2
    assert job_in(cluster, job, "done", "failed")["faces"] == 2
