"""Stills, and folders of stills and videos."""

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from facesr.core.errors import InputError
from facesr.demo.scene import Walker
from facesr.video.stills import read_still
from footage import EILEEN, GRACE, WALKER, film, shows


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.jpg", "RGB"),
        ("a.jpg", "CMYK"),
        ("a.png", "RGBA"),
        ("a.png", "P"),
        ("a.tif", "RGB"),
        ("a.bmp", "RGB"),
        ("a.webp", "RGB"),
    ],
)
def test_each_format_gives_the_same_picture(tmp_path, walk, name, mode):
    Image.fromarray(walk[0]).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name)

    assert cv2.PSNR(read_still(tmp_path / name).rgb, walk[0]) > 33


@pytest.mark.parametrize("channels", [1, 3])
def test_16_bits_are_scaled_not_clipped(tmp_path, walk, channels):
    eight = walk[0][..., :channels]
    cv2.imwrite(str(tmp_path / "deep.png"), eight[..., ::-1].astype(np.uint16) * 257)

    assert (read_still(tmp_path / "deep.png").rgb == eight).all()


def test_exif_orientation_is_applied_and_recorded(restore, tmp_path, walk):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(walk[0])).save(tmp_path / "phone.jpg", exif=exif, quality=95)

    manifest = restore(tmp_path / "phone.jpg")

    (face,) = manifest.faces
    assert shows(face, WALKER)
    assert face.images.restored
    assert manifest.sources[0].exif_orientation == 6


def test_a_cut_off_still_is_refused(restore, tmp_path, walk):
    path = tmp_path / "cut.jpg"
    Image.fromarray(walk[0]).save(path)
    path.write_bytes(path.read_bytes()[:2000])

    with pytest.raises(InputError, match="truncated"):
        restore(path)


def test_pages_that_are_not_read_are_told(restore, tmp_path, walk):
    Image.fromarray(walk[0]).save(
        tmp_path / "two.tif", save_all=True, append_images=[Image.fromarray(walk[9])]
    )

    assert "first of 2 pages" in restore(tmp_path / "two.tif").sources[0].ended_early


def save_numbered(folder, pictures):
    folder.mkdir()
    for number, rgb in enumerate(pictures, start=1):
        Image.fromarray(rgb).save(folder / f"frame{number}.png")
    return folder


def test_numbered_frames_are_one_video_in_natural_order(restore, tmp_path, walk):
    manifest = restore(save_numbered(tmp_path / "frames", walk[:12]))

    (face,), (source,) = manifest.faces, manifest.sources
    assert source.files == [f"frame{number}.png" for number in range(1, 13)]
    assert shows(face, WALKER)
    assert len(face.frames) > 1


def test_numbered_photographs_of_different_people_are_not_blended(restore, tmp_path):
    eileen, grace = (film([Walker(person, WALKER.start, WALKER.end)], 0.04)[0] for person in (EILEEN, GRACE))

    faces = restore(save_numbered(tmp_path / "photos", [eileen, grace, film([], 0.04)[0]])).faces

    assert [[frame.index for frame in face.frames] for face in faces] == [[0], [1]]


def test_a_folder_is_searched_and_one_bad_file_does_not_stop_the_rest(restore, tmp_path, clip):
    export = tmp_path / "export"
    (export / "day 2").mkdir(parents=True)
    for name in ("door.mp4", "day 2/door.mp4"):
        (export / name).write_bytes(clip.read_bytes())
    for name in ("broken.avi", "README.txt", ".DS_Store"):
        (export / name).write_text("something else")

    manifest = restore([export, clip])

    assert [face.source for face in manifest.faces] == ["day 2/door.mp4", "door.mp4", "door.mp4 (2)"]
    assert len({face.id for face in manifest.faces}) == 3
    assert [failure.name for failure in manifest.failures] == ["broken.avi"]
