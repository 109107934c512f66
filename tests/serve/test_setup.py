"""The service's settings, and the files that are generated."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from facesr.core.errors import SettingsError
from facesr.core.records import FaceDetails, FrameRecord, ModelRecord, SourceRecord
from facesr.core.settings import Options
from facesr.serve.settings import ServiceSettings
from facesr.v1 import faces_pb2 as pb

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"host": "0.0.0.0"}, "needs API tokens"),
        ({"host": ""}, "needs API tokens"),
        ({"host": "::", "tokens": " \n"}, "needs API tokens"),
        ({"tokens": "ann:hunter2"}, "16 or more"),
        ({"tokens": "../ann:hunter2hunter2hunter2"}, "OWNER:TOKEN"),
        ({"tokens": "ann:hunter2hunter2hunter2 bob:hunter2hunter2hunter2"}, "two owners"),
        ({"tls_cert": __file__}, "both"),
    ],
)
def test_unsafe_settings_are_refused_and_no_token_is_shown(values, words):
    with pytest.raises(SettingsError, match=words) as refusal:
        ServiceSettings.of(**values)

    assert "hunter2" not in str(refusal.value)


def test_the_docs_list_every_setting():
    documented = (ROOT / "docs" / "serving.md").read_text()

    assert [
        name for name in ServiceSettings.model_fields if not re.search(rf"`{name}(`|__)", documented)
    ] == []


def test_b4_is_the_default_detector_only_with_triton():
    chosen = [{}, {"triton": "gpu:8001"}, {"triton": "gpu:8001", "pipeline": {"detector": "small"}}]

    assert [ServiceSettings.of(**values).pipeline.detector for values in chosen] == ["small", "b4", "small"]


def test_a_clients_options_go_over_the_servers_own(monkeypatch):
    monkeypatch.setenv("FACESR_PIPELINE__MIN_SCORE", "0.6")
    monkeypatch.setenv("FACESR_PIPELINE__LOOKS_PER_S", "2")

    settings = ServiceSettings.of(pipeline={"restorer": "mine.onnx"}).with_options(Options(looks_per_s=4))

    assert (settings.min_score, settings.looks_per_s, settings.restorer) == (0.6, 4, "mine.onnx")


@pytest.mark.parametrize(
    ("message", "record"),
    [
        (pb.Source, SourceRecord),
        (pb.FaceDetails, FaceDetails),
        (pb.Frame, FrameRecord),
        (pb.Model, ModelRecord),
        (pb.Options, Options),
    ],
)
def test_messages_have_the_manifests_fields(message, record):
    assert set(message.DESCRIPTOR.fields_by_name) == set(record.model_fields)


def test_the_stubs_are_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "proto" / "generate.py", tmp_path], check=True)

    fresh = {path.name: path.read_text() for path in tmp_path.rglob("*_pb2*")}
    assert fresh == {path.name: path.read_text() for path in ROOT.glob("services/facesr/v1/*_pb2*")}


def test_the_client_needs_neither_ray_nor_a_model():
    script = "import sys, facesr.client; print(*sys.modules)"

    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    assert "grpc" in loaded
    assert not loaded & {"ray", "openvino", "fastapi"}
