"""From data to a model that `restore` takes, in miniature."""

import json
import shutil
import tomllib
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from typer.testing import CliRunner

from facesr.cli.main import app
from facesr.core.boxes import Detections
from facesr.core.errors import InputError, ModelError, OutputError, SettingsError
from facesr.identity.embedder import Embedder
from facesr.models.catalogue import SHIPPED, find_model, repository
from facesr.models.facts import read_facts
from facesr.models.local import compile_for_cpu
from facesr.research.evaluation import damage
from facesr.research.evaluation.splits import held_out, wider_split
from facesr.research.training.checkpoint import read_checkpoint
from facesr.research.training.data.crops import CropSettings, PictureSet
from facesr.research.training.data.labelled import clear_of, vote
from facesr.research.training.data.reid_packing import PackedCrops
from facesr.research.training.data.reid_views import (
    Draws,
    ViewSettings,
    aligned,
    mirrored,
    poor_views,
    poses,
    similarity,
)
from facesr.research.training.data.shards import read_shards
from facesr.research.training.detection import teacher_loss
from facesr.research.training.loop import learning_rate
from facesr.research.training.losses import VGG_WEIGHTS, PictureLosses
from facesr.research.training.networks.critics import VGG
from facesr.research.training.networks.edgeface import load_edgeface
from facesr.research.training.networks.efficientsrface import EfficientSRFace
from facesr.research.training.networks.layers import CoordConv
from facesr.research.training.networks.reid import warped
from facesr.research.training.networks.unet_geu2 import RestorerShape, UNetGEU2
from facesr.research.training.optimiser import Optimiser
from facesr.research.training.pretrained import load_export
from facesr.research.training.recipe import RECIPE, read_recipe
from facesr.research.training.reid import EDGEFACE_WEIGHTS, ReidTask
from facesr.research.training.reid_validation import pair_cosines, true_accept_rate, views
from facesr.upscaling.mlfdb import write_burst
from footage import EILEEN, GRACE, WALKER, posing, write_video

# On a busy machine, torch's threads wait on each other and these small runs take many times longer.
torch.set_num_threads(1)

RECIPES = Path(__file__).parents[2] / "recipes"
COMMON = "batch = 2\nlearning_rate = 0.003\n"
DETECTOR = f'network = "efficientsrface"\nsteps = 4\n{COMMON}data = {{wider = 1}}\n'
RESTORER = f'network = "unet-geu2"\nsteps = 4\n{COMMON}data = {{bursts = 1}}\n'
REID = f'network = "reid"\nsteps = 4\n{COMMON}data = {{reid = 1}}\nshape = {{expansion = 1}}\n'
NARROW = "shape = {frame_width = 16, width = 16, unet_widths = [8, 16]}\n"


def facesr(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def random_edgeface():
    """Random weights in the layout of EdgeFace's checkpoint, which is not ours to ship."""
    widths = (32, 64, 100, 192)
    shapes = {"stem.0": (32, 3, 4, 4), "stem.1": (32,), "head.norm": (192,), "head.fc": (512, 192)}
    state = {}
    for stage, (depth, width) in enumerate(zip((3, 3, 9, 3), widths, strict=True)):
        shapes[f"stages.{stage}.downsample.0"] = (widths[stage - 1],)
        shapes[f"stages.{stage}.downsample.1"] = (width, widths[stage - 1], 2, 2)
        for block in (f"stages.{stage}.blocks.{number}" for number in range(depth)):
            shapes |= {f"{block}.{name}": (width,) for name in ("norm", "norm_xca")}
            shapes |= {f"{block}.{name}": (width, width) for name in ("mlp.fc1", "mlp.fc2", "xca.proj")}
            shapes |= {f"{block}.convs.{i}": (-(-width // (stage + 1)), 1, 3, 3) for i in range(stage)}
            shapes |= {f"{block}.conv_dw": (width, 1, 3, 3), f"{block}.xca.qkv": (3 * width, width)}
            state |= {f"{block}.{name}": torch.ones(1) for name in ("gamma", "gamma_xca", "xca.temperature")}
    generator = torch.Generator().manual_seed(0)
    for name, shape in shapes.items():
        state |= {
            f"{name}.weight": 0.1 * torch.randn(shape, generator=generator),
            f"{name}.bias": torch.zeros(shape[0]),
        }
    return state


@pytest.fixture(scope="module")
def packs(tmp_path_factory, walk):
    root = tmp_path_factory.mktemp("data")
    (root / "people").mkdir()
    (root / "images").mkdir()
    near = [posing(EILEEN, 1.7), posing(GRACE)]
    write_video(root / "people" / "one.mp4", near[0])
    Image.fromarray(near[1][0]).save(root / "people" / "two.png")
    facesr("dataset", "calls", root / "people", "--out", root / "calls", "--each", 1)
    facesr("dataset", "bursts", root / "people", "--out", root / "bursts", "--each", 8)

    labels = ""
    for index in range(12):
        Image.fromarray(walk[index]).save(root / "images" / f"{index}.jpg")
        x1, y1, x2, y2 = WALKER.box(index / 25).round()
        labels += f"{index}.jpg\n1\n{x1} {y1} {x2 - x1} {y2 - y1} 0 0 0 0 0 0\n"
    (root / "boxes.txt").write_text(labels)
    facesr("dataset", "wider", root / "images", root / "boxes.txt", "--out", root / "wider")
    torch.save(random_edgeface(), root / EDGEFACE_WEIGHTS)
    facesr("dataset", "reid", root / "people", "--scenes", root / "wider", "--out", root / "reid")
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


def test_teachers_vote_and_a_lone_box_counts_for_less():
    def opinion(*rows):
        rows = np.array(rows, float)
        return Detections(rows[:, :4], rows[:, 4], np.zeros((len(rows), 5, 2)))

    faces = vote([opinion([0, 0, 20, 20, 0.8], [50, 0, 70, 20, 0.8]), opinion([2, 0, 22, 20, 0.8])])

    order = faces.xyxy[:, 0].argsort()
    np.testing.assert_allclose(faces.xyxy[order], [[1, 0, 21, 20], [50, 0, 70, 20]])
    np.testing.assert_allclose(faces.score[order], [0.8, 0.4])
    assert not len(vote([Detections.empty(), Detections.empty()]))


def test_a_box_on_part_of_a_face_is_no_false_alarm():
    found = np.array([[10.0, 10, 20, 20], [200, 0, 220, 20]])

    assert clear_of(found, np.array([[0.0, 0, 100, 100]])).tolist() == [[200, 0, 220, 20]]


def test_false_alarms_are_shown_as_hard_negatives():
    picture = np.zeros((2000, 2000, 3), np.uint8)
    picture[1900:1940, 60:100] = 255
    none = {"xyxy": np.zeros((0, 4)), "landmarks": np.zeros((0, 5, 2)), "ignored": np.zeros(0, bool)}
    record = none | {
        "jpeg": cv2.imencode(".jpg", picture)[1],
        "false_alarms": np.array([[60.0, 1900, 100, 1940]]),
    }
    pictures, rng = PictureSet([record], CropSettings(false_alarm_share=1)), np.random.default_rng(0)

    assert all(np.ptp(pictures.view(96, 128, rng).sharp[..., 1]) > 60 for _ in range(10))


def test_unlabelled_footage_is_labelled_and_the_detector_is_validated_on_it(train, packs, tmp_path, walk):
    names = [f"{number}.mp4" for number in range(100)]
    for name in next(filter(held_out, names)), next(name for name in names if not held_out(name)):
        write_video(tmp_path / name, walk[:6])

    facesr("dataset", "pictures", tmp_path, "--every", 5, "--out", packs / "footage")
    shipped = find_model("detector", "small").path
    run = train(
        DETECTOR.replace("wider", "footage").replace("steps = 4", "steps = 1"), "run", "--start-from", shipped
    )

    first, _ = read_shards(packs / "footage")
    np.testing.assert_allclose(first["xyxy"][~first["ignored"]], [WALKER.box(0)], atol=6)
    assert json.loads((run / "log.jsonl").read_text())["validation_footage_ap_10px"] > 0.9


def test_a_reid_pack_has_identifiable_faces_and_non_faces(packs):
    crops = PackedCrops.read(read_shards(packs / "reid"))

    assert len(set(crops.person[crops.identifiable]) - {-1}) == 2
    assert crops.landmarks.any(axis=(1, 2)).tolist() == crops.identifiable.tolist()
    assert (~crops.is_face).any()
    assert not crops.identifiable[~crops.is_face].any()


def test_namesakes_in_two_folders_are_two_people(packs, tmp_path):
    others = shutil.copytree(packs / "people", tmp_path / "others")

    facesr(
        "dataset", "reid", packs / "people", others, "--scenes", packs / "wider", "--out", tmp_path / "reid"
    )

    crops = PackedCrops.read(read_shards(tmp_path / "reid"))
    assert len(set(crops.person) - {-1}) == 4


def plain_views(packs, **changes):
    """Return the packed faces, their landmarks, and views with no damage but their lighting."""
    crops = PackedCrops.read(read_shards(packs / "reid"))
    faces, landmarks = (torch.tensor(it[crops.person != -1]) for it in (crops.pixels, crops.landmarks))
    shares = {name: 0 for name in ViewSettings.model_fields if name.endswith("_share")}
    settings = ViewSettings(sizes_px=(64, 64), **shares, **changes)
    return faces.permute(0, 3, 1, 2).float(), torch.view_as_complex(landmarks), settings


def correlation(first, second):
    return np.corrcoef(np.ravel(first.tolist()), np.ravel(second.tolist()))[0, 1]


def test_training_and_validation_frame_a_face_alike(packs):
    faces, landmarks, settings = plain_views(packs, box_jitter=0, roll_degrees=0)

    made, _ = poor_views(faces, landmarks, settings, Draws(0, torch.device("cpu")))

    for view, plain in zip(made, views(faces.permute(0, 2, 3, 1).byte().numpy()), strict=True):
        assert correlation(view, plain) > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_the_true_pose_of_a_view_gives_the_face_that_the_teacher_saw(packs, seed):
    faces, landmarks, settings = plain_views(packs, roll_degrees=20)
    draws = Draws(seed, torch.device("cpu"))
    faces, landmarks = mirrored(faces, landmarks, draws)

    made, seen = poor_views(faces, landmarks, settings, draws)

    ours = warped(made.permute(0, 3, 1, 2).float(), poses(seen))
    teachers = torch.nn.functional.avg_pool2d(aligned(faces, landmarks).permute(0, 3, 1, 2), 2)
    for pair in zip(ours, teachers, strict=True):
        assert correlation(*(it[:, 16:-8, 12:-12] for it in pair)) > 0.85


def test_the_wrong_teacher_and_the_wrong_pack_are_named(train, packs):
    with pytest.raises(ModelError, match="not EdgeFace"):
        load_edgeface(packs / "boxes.txt")
    with pytest.raises(InputError, match="facesr dataset reid"):
        train(REID.replace("{reid", "{bursts"), "run")


def test_teacher_forcing_brings_each_part_nearer_to_its_hint(train):
    forced = REID.replace("steps = 4", "steps = 40\nwarm_up_steps = 2\nteacher_forcing = true")

    run = train(forced, "run", "--minutes", 0)
    train(forced, "run")

    first, last = (json.loads(line)["hints"] for line in (run / "log.jsonl").read_text().splitlines())
    assert last < 0.9 * first


def test_a_reid_run_goes_on_from_an_export_with_targets_on_its_axes(packs):
    recipe = RECIPE.validate_python(tomllib.loads(REID.replace("expansion = 1", "expansion = 4")))
    task, path = ReidTask(recipe, packs), find_model("embedder", "face-reid").path
    task.move_to(torch.device("cpu"))

    task.start(path)

    task.network.eval()
    assert task.losses(task.draw(16, np.random.default_rng(0)))["cosine"] < 0.9, "unrelated targets give 1"
    crops = views(PackedCrops.read(read_shards(packs / "reid")).pixels[:4])
    exported = [it.embedding for it in Embedder.local()(crops)]
    np.testing.assert_allclose(
        exported, task.network(torch.tensor(np.stack(crops)))[:, :128].detach(), atol=0.05
    )


def test_landmarks_are_aligned_by_the_similarity_that_moved_them():
    points = torch.randn(1, 5, dtype=torch.complex64)

    factor, shift = similarity(points, (1.5 + 0.5j) * points + 3 - 4j)

    assert (complex(factor), complex(shift)) == pytest.approx((1.5 + 0.5j, 3 - 4j), abs=1e-4)


def test_a_student_is_pulled_toward_its_teacher_and_no_further():
    teacher = torch.randn(2, 30, 15, generator=torch.Generator().manual_seed(0))
    same, other = (it[:, :20].clone().requires_grad_() for it in (teacher, teacher + 1))

    for student in (same, other):
        teacher_loss(student, teacher).backward()

    assert same.grad.abs().max() < 1e-6
    assert other.grad.min() >= 0 < other.grad[..., 0].min()


def test_a_detector_is_taught_by_another(train, packs):
    taught = DETECTOR.replace("steps = 4", "steps = 1") + "teacher_loss = 1\n"

    assert json.loads((train(taught + 'teacher = "small"', "run") / "log.jsonl").read_text())["teacher"] > 0
    with pytest.raises(ModelError, match="no efficientsrface"):
        train(taught + f"teacher = '{packs / 'boxes.txt'}'", "other")


def test_folded_channels_move_in_proportion_to_their_size():
    layer = torch.nn.Conv2d(16, 16, 1)
    layer.weight.data[:8] *= 1e-3
    before, layer.weight.grad = layer.weight.detach().clone(), torch.randn_like(layer.weight)

    Optimiser(layer, 0, torch.float32, folded=[layer.weight]).step(0.01)

    moved = (layer.weight - before).flatten(1).norm(dim=1) / before.flatten(1).norm(dim=1)
    assert 0.002 < moved.min() < moved.max() < 0.01


def test_a_run_that_must_finish_in_time_cuts_its_recipe_short(train):
    saved = read_checkpoint(train(RESTORER + NARROW, "run", "--minutes", 0, "--finish"))
    long = saved.recipe.model_copy(update={"steps": 10_000})

    assert saved.steps_done == saved.recipe.steps == 1
    assert [learning_rate(long, 500, share) for share in (0.9, 0.25, 0)] == [0.003, 0.0015, 0]


def test_verification_never_pairs_a_picture_with_itself():
    vectors = np.array([[1, 0], [0.8, 0.6], [0, 1]])

    genuine, impostors = pair_cosines(vectors, vectors, np.array([7, 7, 9]))

    assert (genuine.tolist(), sorted(impostors)) == ([0.8, 0.8], [0, 0, 0.6, 0.6])
    assert (true_accept_rate(genuine, impostors), true_accept_rate(impostors, genuine)) == (1, 0)


def test_training_lowers_the_loss(train):
    longer = RESTORER.replace("steps = 4", "steps = 400") + NARROW

    log = (train(longer, "run") / "log.jsonl").read_text().splitlines()

    first, *_, last = (json.loads(line)["pixels"] for line in log)
    assert last < first - 0.03


@pytest.mark.parametrize("recipe", [DETECTOR, RESTORER + NARROW, REID], ids=["detector", "restorer", "reid"])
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
        shipped = next(iter(SHIPPED[role]))
        run = train(recipe, role, "--start-from", find_model(role, shipped).path)
        tuned[role] = str(tmp_path / f"my-{role}.onnx")
        facesr("export", run, "--out", tuned[role])

    manifest = restore(clip, **tuned)

    assert [model.name for model in manifest.models] == ["my-detector.onnx", "my-restorer.onnx", "face-reid"]
    assert len(manifest.faces) == 1


@pytest.mark.parametrize("name", SHIPPED["detector"])
def test_the_export_has_no_rcan_and_gives_the_same_output(train, tmp_path, walk, name):
    shape = read_recipe(RECIPES / f"detector-{name}.toml").shape
    table = ", ".join(f"{key} = {json.dumps(value)}" for key, value in shape)
    recipe = DETECTOR.replace("steps = 4", "steps = 1") + f"shape = {{{table}}}\n"
    run = train(recipe, "run", "--start-from", find_model("detector", name).path)
    facesr("export", run, "--out", tmp_path / "model.onnx")
    saved, network = read_checkpoint(run), EfficientSRFace(shape).eval()
    network.load_state_dict(saved.network)

    stored = onnx.load(tmp_path / "model.onnx").graph.initializer
    exported = compile_for_cpu(tmp_path / "model.onnx", full_precision=True)[0](walk[0][None])[0]

    assert any(name.startswith("branch.") for name in saved.trained)
    assert {weight.name for weight in stored} <= set(saved.network)
    assert {weight.data_type for weight in stored} == {onnx.TensorProto.FLOAT16}
    np.testing.assert_allclose(exported, network(torch.tensor(walk[0][None])).detach(), atol=0.05, rtol=0.02)


def test_the_shipped_restorer_ignores_frame_order_and_unusable_frames(walk):
    network = UNetGEU2(RestorerShape())
    load_export(network, find_model("restorer", "unet-geu2").path)
    frames = torch.tensor(np.stack(walk[:4])[None, :, 48:96, 56:120])

    expected = network(frames[:, :3], torch.ones(1, 3))

    shuffled = network(frames[:, [0, 3, 2, 1]], torch.tensor([[1.0, 0, 1, 1]]))
    torch.testing.assert_close(shuffled, expected, atol=1e-3, rtol=0)


def test_from_a_users_footage_to_stills(restore, tmp_path, clip):
    (tmp_path / "people").mkdir()
    for number, person in enumerate([EILEEN, GRACE] * 2):
        write_video(tmp_path / "people" / f"{number}.mp4", posing(person, 0.7, 90 + 10 * number))
    (tmp_path / "people" / "0.txt").write_text("not footage")
    pack, model = tmp_path / "packs" / "mine", tmp_path / "mine.onnx"
    (tmp_path / "mine.toml").write_text(RESTORER.replace("bursts", "mine"))
    shipped = find_model("restorer", "unet-geu2").path

    facesr("dataset", "bursts", tmp_path / "people", "--out", pack, "--each", 4)
    progress = facesr(
        "train",
        tmp_path / "mine.toml",
        "--data",
        pack.parent,
        "--out",
        tmp_path / "run",
        "--start-from",
        shipped,
    )
    facesr("export", tmp_path / "run", "--out", model)
    scores = facesr("evaluate", "bursts", pack / "validation", "--method", model)
    groups = facesr("evaluate", "groups", pack / "validation", "--restorer", model)
    (face,) = restore(clip, restorer=str(model)).faces

    assert "validation_cctv_db" in progress
    assert Image.open(tmp_path / "run" / "curves.png").height > 300
    assert float(scores.splitlines()[-1].split("|")[4]) > 0
    assert "Face, px" in groups
    assert face.images.restored


def test_the_papers_filters_drop_near_copies_and_cuts(tmp_path):
    (tmp_path / "people").mkdir()
    write_video(tmp_path / "people" / "still.mp4", posing(EILEEN) * 48)
    write_video(tmp_path / "people" / "cut.mp4", posing(EILEEN, 0.4) + posing(GRACE, 0.4))

    facesr("dataset", "bursts", tmp_path / "people", "--out", tmp_path / "pack", "--recipe", "paper")

    assert [bool(record["paper"]) for record in read_shards(tmp_path / "pack")] == [True]


def test_bursts_in_mlfdbs_layout_are_packed(tmp_path, portrait):
    write_burst(tmp_path / "set" / "1", [portrait[100:164:2, 120:184:2]] * 7, portrait[100:164, 120:184], {})

    facesr("dataset", "mlfdb", tmp_path / "set", "--out", tmp_path / "pack")

    (record,) = read_shards(tmp_path / "pack")
    assert (record["frames"].shape, record["label"].shape) == ((7, 32, 32, 3), (64, 64, 3))


@pytest.mark.parametrize(
    ("network", "data", "more", "terms"),
    [
        ("unet-geu2", "bursts", "face_loss = 1\nframes = 1\nshape = {coord_conv = true}", {"face"}),
        (
            "esrgan",
            "bursts",
            "adversarial_loss = 0.1\nshape = {coord_conv = true}",
            {"adversarial", "discriminator"},
        ),
        ("rtfve", "calls", "adversarial_loss = 0.1", {"adversarial", "discriminator"}),
        ("reid", "reid", "teacher_forcing = true\nshape = {expansion = 1}", {"hints", "pose"}),
    ],
)
def test_each_kind_of_network_and_loss_trains_and_exports(train, tmp_path, network, data, more, terms):
    run = train(f'network = "{network}"\nsteps = 2\n{COMMON}data = {{{data} = 1}}\n{more}', "run")
    facesr("export", run, "--out", tmp_path / "model.onnx")

    row = json.loads((run / "log.jsonl").read_text())
    assert all(np.isfinite(row[term]) for term in terms)
    facts = read_facts(tmp_path / "model.onnx")
    assert (facts.role, facts.generative) == (read_checkpoint(run).recipe.role, "adversarial" in terms)
    assert facts.max_frames == (1 if "frames = 1" in more else 7)


def test_the_feature_loss_needs_vgg_and_sees_blur(tmp_path, portrait):
    recipe = RECIPE.validate_python(tomllib.loads(RESTORER + "feature_loss = 1"))
    with pytest.raises(ModelError, match=r"vgg16\.tv_in1k"):
        PictureLosses(recipe, tmp_path)
    torch.manual_seed(0)
    save_file({name: 4 * weight for name, weight in VGG().state_dict().items()}, tmp_path / VGG_WEIGHTS)
    truth, *blurred = (
        torch.tensor(damage.blur(portrait[64:128, 96:160], px)[None]).float() for px in (0, 0.5, 2)
    )

    slight, heavy = (PictureLosses(recipe, tmp_path)(made, truth)["features"] for made in blurred)

    assert slight < heavy


def test_coord_conv_is_a_convolution_over_two_more_channels():
    layer, x = CoordConv(3, 4, 3), torch.rand(2, 3, 4, 8)
    torch.nn.init.normal_(layer.places.weight)
    places = torch.stack(
        torch.meshgrid(torch.arange(-0.75, 1, 0.5), torch.arange(-0.875, 1, 0.25), indexing="ij")
    )
    both = (
        torch.cat([x, places.expand(2, -1, -1, -1)], dim=1),
        torch.cat([layer.weight, layer.places.weight], dim=1),
    )

    torch.testing.assert_close(layer(x), torch.conv2d(*both, layer.bias, padding=1))


def test_a_wider_network_starts_out_as_the_export_that_it_grows_from(walk):
    frames = torch.tensor(np.stack(walk[:3])[None, :, 48:96, 56:120]), torch.ones(1, 3)
    same, wider = UNetGEU2(RestorerShape()), UNetGEU2(RestorerShape(width=56, coord_conv=True))
    for network in (same, wider):
        load_export(network, find_model("restorer", "unet-geu2").path)

    torch.testing.assert_close(wider(*frames), same(*frames), atol=1e-2, rtol=0)
    with pytest.raises(ModelError, match="not an export"):
        load_export(UNetGEU2(RestorerShape(width=16)), find_model("restorer", "unet-geu2").path)


@pytest.mark.parametrize("network", ["unet-geu2", "edsr", "unet-geu3"])
def test_the_papers_size_is_a_preset(network):
    usual, paper = (
        RECIPE.validate_python(tomllib.loads(RESTORER.replace("unet-geu2", network) + shape))
        for shape in ("", 'shape = "paper"')
    )

    assert paper.shape.width >= 64 > usual.shape.width


def test_each_shipped_model_was_trained_to_the_end_of_its_recipe():
    recipes = [read_recipe(path) for path in RECIPES.rglob("*.toml")]
    for path in set(repository().glob("*/1/model.onnx")) - set(repository().glob("*-0.*/1/model.onnx")):
        notes = {entry.key: entry.value for entry in onnx.load(path).metadata_props}
        stated = json.loads(notes["recipe"])
        # A run without FaceLoss never loads the embedder that its recipe names.
        recipe = RECIPE.validate_python(
            {k: v for k, v in stated.items() if k != "embedder" or stated["face_loss"]}
        )

        assert recipe in recipes, path
        assert int(notes["steps_done"]) == recipe.steps


def test_what_makes_stills_takes_no_adversarial_loss(train):
    with pytest.raises(SettingsError, match="adversarial_loss"):
        train(RESTORER + "adversarial_loss = 0.1\n", "run")


def test_a_misspelt_setting_is_named(train):
    with pytest.raises(SettingsError, match="sede"):
        train(RESTORER + "sede = 3\n", "run")
