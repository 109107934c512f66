"""A small file of each kind that users bring, and of each kind that must be refused."""

import struct
import wave
from dataclasses import dataclass, field
from fractions import Fraction

import av
import cv2
import numpy as np
from PIL import ExifTags, Image

from facesr.demo.scene import Walker
from footage import EILEEN, HEIGHT, WIDTH, film, posing, write_video


@dataclass
class Kind:
    """`source` is what the manifest must say. `fps` places the walker, if she is in view as usual."""

    faces: int = 1
    fps: float | None = 25
    source: dict = field(default_factory=dict)


def write_ordinary(folder, walk):
    """Gives each file's name with its `Kind`."""
    kinds = {}

    def video(name, frames=walk, kind=None, **options):
        kinds[name] = kind or Kind()
        return write_video(folder / name, frames, **options)

    def joined(name, kind, *parts):
        pieces = [write_video(folder / name, frames, bf="0", **how).read_bytes() for frames, how in parts]
        (folder / name).write_bytes(b"".join(pieces))
        kinds[name] = kind

    def tagged(**values):
        return lambda stream: [setattr(stream.cctx, *pair) for pair in values.items()]

    for name in ("a.mp4", "a.MOV", "a.mkv", "a.ts", "a.flv", "é #1: %d <b>.mp4"):
        video(name, container="mov" if name.endswith("MOV") else None)
    video("mjpeg.avi", codec="mjpeg", pix_fmt="yuvj422p")
    video("mpeg4.avi", codec="mpeg4")
    video("a.asf", codec="wmv2")
    video("no-extension", container="h264", kind=Kind(source={"assumed_fps": 25}))
    video("a.265", codec="hevc", container="hevc", kind=Kind(source={"assumed_fps": 25}))
    _as_dav(video("a.dav", container="h264", bf="0"))

    turned = [np.rot90(rgb, -1) for rgb in walk]
    video("turned.mp4", turned, Kind(source={"rotation": 90}), prepare=lambda s: s.set_display_rotation(90))
    squeezed = [cv2.resize(rgb, (WIDTH // 2, HEIGHT), interpolation=cv2.INTER_AREA) for rgb in walk]
    video(
        "1080N.mp4", squeezed, Kind(source={"width": WIDTH}), prepare=tagged(sample_aspect_ratio=Fraction(2))
    )
    video("fields.ts", _woven(film(fps=50)), Kind(source={"interlaced": True}), **{"x264-params": "tff=1"})
    video("709.mkv", pix_fmt="yuv422p10le", prepare=tagged(colorspace=1, color_range=2))
    video("odd.mkv", [rgb[:191, :317] for rgb in walk], pix_fmt="yuv444p")
    grey = [np.repeat(rgb[..., :1], 3, axis=2) for rgb in walk]
    video("night.mp4", grey)
    video("dusk.mp4", walk[:3] + grey[3:])

    video("variable.mkv", times=[index * 0.04 + index // 5 * 0.1 for index in range(25)])
    video("slow.mp4", walk[::8], Kind(fps=25 / 8), fps=1)
    video("fast.mp4", film(fps=60), Kind(fps=60), fps=60)
    video("repeats.mp4", [rgb for rgb in walk for _ in range(2)], Kind(fps=50), fps=50)
    joined("jump.ts", Kind(source={"timestamp_jumps": 1}), (walk[:12], {}), (walk[12:], {}))
    larger = [cv2.resize(rgb, None, fx=1.5, fy=1.5) for rgb in walk[12:]]
    joined("resized.ts", Kind(2, None, {"frames": 25}), (walk[:12], {}), (larger, {}))
    joined(
        "reformatted.ts", Kind(source={"frames": 25}), (walk[:12], {}), (walk[12:], {"pix_fmt": "yuv422p"})
    )
    _damage(video("damaged.ts", kind=Kind(fps=None, source={"undecoded_packets": 5}), g="8", bf="0"))

    video("edge.mp4", film([Walker(EILEEN, (0, 14, 70, 36), (1, 16, 80, 36))]), Kind(fps=None))
    video("close.mp4", posing(EILEEN, 0.4, 260), Kind(fps=None))
    video("nobody.mp4", film([]), Kind(0))

    for name, mode in {"a.jpg": "RGB", "cmyk.jpg": "CMYK", "alpha.png": "RGBA", "palette.png": "P"}.items():
        Image.fromarray(walk[0]).convert(mode, palette=Image.Palette.ADAPTIVE).save(folder / name)
    for name in ("deep.png", "a.tif", "a.bmp", "a.webp"):
        cv2.imwrite(str(folder / name), walk[0][..., ::-1] * (np.uint16(257) if name == "deep.png" else 1))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(walk[0])).save(folder / "phone.jpg", exif=exif, quality=95)
    return {path.name: Kind() for path in folder.iterdir()} | kinds


def write_refused(folder, clip):
    """Gives each file's name with words of its cause."""
    (folder / "empty.mp4").touch()
    (folder / "notes.mp4").write_text("not a video\n" * 200)
    (folder / "unindexed.mp4").write_bytes(clip.read_bytes()[:3000])
    with wave.open(str(folder / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    Image.new("1", (9000, 9000)).save(folder / "huge.png")
    (folder / "list.ffconcat").write_text(f"ffconcat version 1.0\nfile {clip}\n")
    (folder / "list.m3u8").write_text(
        f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{clip}\n#EXT-X-ENDLIST\n"
    )
    return {
        "empty.mp4": "is empty",
        "notes.mp4": "not a video",
        "unindexed.mp4": "no usable index",
        "sound.wav": "only audio",
        "huge.png": "past the limit",
        "list.ffconcat": "not a video",
        "list.m3u8": "not a video",
    }


def _woven(fields):
    frames = [earlier.copy() for earlier in fields[::2]]
    for frame, later in zip(frames, fields[1::2], strict=True):
        frame[1::2] = later[1::2]
    return frames


def _damage(path):
    """Takes off the first key frame and the end."""
    with av.open(path) as container:
        starts = [packet.pos for packet in container.demux(video=0) if packet.size]
    data = path.read_bytes()
    path.write_bytes(data[: starts[0]] + data[starts[3] : starts[-1] + 200])


def _as_dav(path):
    """Wraps raw H.264 as a Dahua recorder does, by the layout in FFmpeg's libavformat/dhav.c."""
    with av.open(path, format="h264") as container:
        packets = [(bytes(packet), packet.is_keyframe) for packet in container.demux() if packet.size]
    about = bytes([0x80, 0, WIDTH // 8, HEIGHT // 8, 0x81, 0, 0x08, 25])
    date = 26 << 26 | 1 << 22 | 1 << 17
    with path.open("wb") as file:
        for number, (data, is_key) in enumerate(packets):
            size, kind = 24 + len(about) + len(data) + 8, 0xFD if is_key else 0xFC
            header = struct.pack("<4sB3xIIIHBx", b"DHAV", kind, number, size, date, 40 * number, len(about))
            file.write(header + about + data + struct.pack("<4sI", b"dhav", size))
