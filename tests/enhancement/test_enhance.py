"""`facesr enhance`, on a call whose sharp original is known."""

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import facesr
from facesr.core.errors import InputError, OutputError
from facesr.video.upright import as_stored
from footage import EILEEN, GRACE, posing, write_video

FACE = np.s_[80:180, 115:205]


def decoded(path):
    with av.open(path) as container:
        return [(frame.time, as_stored(frame).whole_rgb()) for frame in container.decode(video=0)]


@pytest.fixture(scope="module")
def sharp():
    return posing(EILEEN, 0.6)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sharp):
    folder = tmp_path_factory.mktemp("call")
    write_video(folder / "poor.mp4", sharp, crf="40")
    Image.fromarray(posing(EILEEN, 2)[-1]).save(folder / "her.png")
    Image.fromarray(posing(GRACE)[0]).save(folder / "stranger.png")
    return folder


@pytest.fixture
def enhance(tmp_path, folder):
    def run(*references, video=folder / "poor.mp4", suffix=".mp4"):
        out = tmp_path / f"{len(list(tmp_path.iterdir()))}{suffix}"
        run.result = facesr.enhance(video, out, [folder / name for name in references], caption=False)
        return out

    return run


def test_a_reference_helps_and_a_strangers_is_not_used(enhance, folder, sharp):
    def psnr(path):
        return np.mean(
            [cv2.PSNR(rgb[FACE], true[FACE]) for (_, rgb), true in zip(decoded(path), sharp, strict=True)]
        )

    alone, helped = psnr(enhance()), psnr(enhance("her.png"))
    assert enhance.result.with_references == enhance.result.faces == len(sharp)

    assert psnr(folder / "poor.mp4") < alone < helped - 0.5
    assert psnr(enhance("stranger.png")) == alone
    assert enhance.result.with_references == 0


def test_the_change_fades_out_and_leaves_the_rest_alone(enhance, folder):
    (_, before), (_, after) = decoded(folder / "poor.mp4")[7], decoded(enhance("her.png"))[7]

    change = cv2.blur(cv2.absdiff(before, after).mean(axis=2), (5, 5))

    assert change[FACE].mean() > 3 * change[:, :70].mean()
    assert change[:, :70].mean() < 1


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_sound_and_uneven_timing_are_kept(enhance, tmp_path, sharp, suffix):
    def add_sound(stream):
        sound = stream.container.add_stream("aac", 8000, layout="mono")
        stream.container.start_encoding()
        tone = av.AudioFrame.from_ndarray(np.sin(np.arange(8000, dtype=np.float32))[None], "fltp", "mono")
        tone.sample_rate, tone.pts = 8000, 0
        stream.container.mux([*sound.encode(tone), *sound.encode(None)])

    def packets(path):
        with av.open(path) as container:
            return [
                (round(float(p.pts * p.time_base), 2), bytes(p)) for p in container.demux(audio=0) if p.size
            ]

    times = [0, 0.04, 0.2, 0.24, 0.5, 0.9]
    video = write_video(tmp_path / f"call{suffix}", sharp[:6], times=times, prepare=add_sound)

    out = enhance(video=video, suffix=suffix)

    assert [time for time, _ in decoded(out)] == pytest.approx([time for time, _ in decoded(video)], abs=1e-3)
    assert packets(out) == packets(video)


@pytest.mark.parametrize(
    ("codec", "pix_fmt", "size"), [("mjpeg", "yuvj422p", (320, 288)), ("ffv1", "bgr0", (317, 285))]
)
def test_other_layouts_keep_their_colours(enhance, tmp_path, sharp, codec, pix_fmt, size):
    frames = [rgb[: size[1], : size[0]] for rgb in sharp[:2]]
    video = write_video(tmp_path / "call.avi", frames, codec=codec, pix_fmt=pix_fmt)

    (_, before), (_, after) = decoded(video)[1], decoded(enhance(video=video))[1]

    assert cv2.PSNR(before, after) > 33
    np.testing.assert_allclose(after.mean(axis=(0, 1)), before.mean(axis=(0, 1)), atol=1)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_no_still_is_made_from_the_result(enhance, restore, suffix):
    with pytest.raises(InputError, match="use the original"):
        restore(enhance(suffix=suffix))


def test_a_failure_leaves_nothing_and_replaces_nothing(tmp_path, folder):
    def stop(done, _):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        facesr.enhance(folder / "poor.mp4", tmp_path / "out.mp4", on_progress=stop)
    with pytest.raises(OutputError, match="already exists"):
        facesr.enhance(folder / "poor.mp4", folder / "poor.mp4")

    assert not list(tmp_path.iterdir())


def test_the_command_labels_its_video(cli, tmp_path, folder):
    result = cli("enhance", folder / "poor.mp4", "--out", "out.mp4", "--reference", folder / "her.png")

    (_, before), (_, after) = decoded(folder / "poor.mp4")[0], decoded(tmp_path / "out.mp4")[0]
    assert "not evidence" in result.stdout
    assert cv2.absdiff(before, after)[-20:, :100].max() > 80
