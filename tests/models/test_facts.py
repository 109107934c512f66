"""A model's facts come from its file, whatever the file is called."""

import json
import shutil

import numpy as np
import pytest

from facesr.core.errors import ModelError
from facesr.models.catalogue import SHIPPED, find_model
from facesr.models.facts import facts_of
from facesr.models.local import LocalRuntime
from facesr.restoration.restorer import Restorer


@pytest.mark.parametrize(("role", "name"), [(role, name) for role in SHIPPED for name in SHIPPED[role]])
def test_every_shipped_model_has_its_role_and_says_whether_it_invents_detail(role, name):
    facts = facts_of(find_model(role, name))

    assert (facts.role, facts.generative) == (role, name.endswith("gan"))


@pytest.mark.parametrize(
    ("role", "name"), [("detector", "small"), ("detector", "b4"), ("restorer", "unet-geu2")]
)
def test_a_model_that_reports_name_has_its_data_and_terms(role, name):
    facts = facts_of(find_model(role, name))

    assert "WIDER FACE" in facts.trained_on
    assert facts.terms == "Research and non-commercial use only."


@pytest.mark.parametrize(("name", "step"), [("small", 4), ("b4", 2)])
def test_a_renamed_detector_keeps_its_pyramid(tmp_path, name, step):
    copy = shutil.copy(find_model("detector", name).path, tmp_path / "mine.onnx")

    facts = facts_of(find_model("detector", str(copy)))

    assert (facts.pyramid.step, facts.trained_on) == (step, None)


def restorer_stating(tmp_path, facts):
    onnx = pytest.importorskip("onnx")
    model = onnx.load(find_model("restorer", "unet-geu2").path)
    model.metadata_props.add(key="facts", value=facts)
    onnx.save(model, tmp_path / "mine.onnx")
    return Restorer(LocalRuntime(find_model("restorer", str(tmp_path / "mine.onnx"))))


def test_a_restorer_is_given_no_more_frames_than_its_file_allows(tmp_path):
    restorer = restorer_stating(tmp_path, json.dumps({"max_frames": 2, "trained_on": "Our own staff."}))
    stack = np.random.default_rng(0).integers(100, 140, (5, 32, 32, 3), np.uint8)

    assert np.array_equal(restorer(stack), restorer(stack[:2]))
    assert not np.array_equal(restorer(stack), restorer(stack[:1]))
    assert restorer.runtime.facts.trained_on == "Our own staff."


@pytest.mark.parametrize(
    ("facts", "cause"),
    [('{"scale": 4}', "enlarges 4 times"), ('{"max_frames": 0}', "max_frames"), ("7", "not a JSON object")],
)
def test_facts_that_cannot_be_met_are_refused(tmp_path, facts, cause):
    with pytest.raises(ModelError, match=cause):
        restorer_stating(tmp_path, facts)
