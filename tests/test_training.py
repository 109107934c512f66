"""From data to a model that `restore` takes, in miniature."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

from facesr.cli.main import app
from facesr.demo.scene import Walker
from facesr.errors import OutputError, SettingsError
from facesr.evaluation.splits import wider_split
from facesr.models.catalogue import SHIPPED, find_model
from facesr.models.local import compile_for_cpu
from facesr.training.checkpoint import load_shipped, read_checkpoint
from facesr.training.data.shards import read_shards
from facesr.training.networks.efficientsrface import DetectorShape, EfficientSRFace
from facesr.training.networks.unet_geu2 import RestorerShape, UNetGEU2
from facesr.training.recipe import read_recipe
from footage import EILEEN, GRACE, WALKER, film, write_video

# On a busy machine, torch's threads wait on each other and these small runs take many times longer.
torch.set_num_threads(1)

RECIPES = Path(__file__).parents[1] / "recipes"
COMMON = "batch = 2\nlearning_rate = 0.003\n"
DETECTOR = f'network = "efficientsrface"\nsteps = 4\n{COMMON}data = {{wider = 1}}\n'
RESTORER = f'network = "unet-geu2"\nsteps = 4\n{COMMON}data = {{bursts = 1}}\n'
NARROW = "shape = {frame_width = 16, width = 16, unet_widths = [8, 16]}\n"


def facesr(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def packs(tmp_path_factory, walk):
    root = tmp_path_factory.mktemp("data")
    (root / "people").mkdir()
    (root / "images").mkdir()
    near = [
        film([Walker(person, (0, 150, 130, 100), (1, 170, 130, 100))], size=(320, 288))
        for person in (EILEEN, GRACE)
    ]
    write_video(root / "people" / "one.mp4", near[0])
    Image.fromarray(near[1][0]).save(root / "people" / "two.png")
    facesr("dataset", "bursts", root / "people", "--out", root / "bursts", "--each", 8)

    labels = ""
    for index in range(12):
        Image.fromarray(walk[index]).save(root / "images" / f"{index}.jpg")
        x1, y1, x2, y2 = WALKER.box(index / 25).round()
        labels += f"{index}.jpg\n1\n{x1} {y1} {x2 - x1} {y2 - y1} 0 0 0 0 0 0\n"
    (root / "boxes.txt").write_text(labels)
    facesr("dataset", "wider", root / "images", root / "boxes.txt", "--out", root / "wider")
    return root


@pytest.fixture
def train(tmp_path, packs):
    def run(recipe, name, *options):
        (tmp_path / "recipe.toml").write_text(recipe)
        facesr("train", tmp_path / "recipe.toml", "--data", packs, "--out", tmp_path / name, *options)
        return tmp_path / name

    return run


def test_packs_leave_out_test_pictures(packs):
    for_training = sum(wider_split(Path(f"{index}.jpg")) == "train" for index in range(12))

    assert 0 < len(list(read_shards(packs / "wider"))) == for_training < 12


def test_training_lowers_the_loss(train):
    longer = RESTORER.replace("steps = 4", "steps = 200") + NARROW

    log = (train(longer, "run") / "log.jsonl").read_text().splitlines()

    first, second = (json.loads(line)["pixels"] for line in log)
    assert second < first - 0.03


@pytest.mark.parametrize("recipe", [DETECTOR, RESTORER + NARROW], ids=["detector", "restorer"])
def test_a_resumed_run_ends_where_an_unbroken_one_does(train, recipe):
    whole = read_checkpoint(train(recipe, "whole"))

    assert read_checkpoint(train(recipe, "pieces", "--minutes", 0)).steps_done == 1
    resumed = read_checkpoint(train(recipe, "pieces"))

    torch.testing.assert_close(resumed.trained, whole.trained)


def test_a_run_of_another_network_is_not_overwritten(train):
    train(RESTORER + NARROW, "run")

    with pytest.raises(OutputError, match="another network"):
        train(RESTORER, "run")


def test_tuned_models_are_exported_and_used(train, restore, tmp_path, clip):
    tuned = {}
    for role, recipe in (("detector", DETECTOR), ("restorer", RESTORER)):
        (shipped,) = SHIPPED[role]
        run = train(recipe, role, "--start-from", find_model(role, shipped).path)
        tuned[role] = str(tmp_path / f"my-{role}.onnx")
        facesr("export", run, "--out", tuned[role])

    manifest = restore(clip, **tuned)

    assert [model.name for model in manifest.models] == ["my-detector.onnx", "my-restorer.onnx"]
    assert len(manifest.faces) == 1


def test_the_export_has_no_rcan_and_gives_the_same_output(train, tmp_path, walk):
    run = train(DETECTOR, "run", "--start-from", find_model("detector", "small").path)
    facesr("export", run, "--out", tmp_path / "model.onnx")
    saved, network = read_checkpoint(run), EfficientSRFace(DetectorShape()).eval()
    network.load_state_dict(saved.network)

    stored = onnx.load(tmp_path / "model.onnx").graph.initializer
    exported = compile_for_cpu(tmp_path / "model.onnx", full_precision=True)[0](walk[0][None])[0]

    assert any(name.startswith("branch.") for name in saved.trained)
    assert {weight.name for weight in stored} <= set(saved.network)
    assert {weight.data_type for weight in stored} == {onnx.TensorProto.FLOAT16}
    np.testing.assert_allclose(exported, network(torch.tensor(walk[0][None])).detach(), atol=0.05)


def test_the_shipped_restorer_ignores_frame_order_and_unusable_frames(walk):
    network = UNetGEU2(RestorerShape())
    load_shipped(network, find_model("restorer", "unet-geu2").path)
    frames = torch.tensor(np.stack(walk[:4])[None, :, 48:96, 56:120])

    expected = network(frames[:, :3], torch.ones(1, 3))

    shuffled = network(frames[:, [0, 3, 2, 1]], torch.tensor([[1.0, 0, 1, 1]]))
    torch.testing.assert_close(shuffled, expected, atol=1e-3, rtol=0)


def test_the_shipped_recipes_are_valid():
    assert {read_recipe(path).network for path in RECIPES.glob("*.toml")} == {"efficientsrface", "unet-geu2"}


def test_a_misspelt_setting_is_named(train):
    with pytest.raises(SettingsError, match="sede"):
        train(RESTORER + "sede = 3\n", "run")
