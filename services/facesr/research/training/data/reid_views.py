"""The re-identification network's training views, made on its device: new faces, then poor views of them.

Pictures are (n, 3, side, side) RGB in 0..255. Landmarks are (n, 5) complex, from -1 to 1 across a picture.
"""

import math

import torch
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from facesr.models.shapes import EMBEDDER_CROP_PX
from facesr.research.training.data.reid_packing import MARGIN
from facesr.research.training.networks import edgeface
from facesr.research.training.shares import Share

BORDER_PX = 8
"""A view is damaged with this much around it, so that blur and block edges fall as they do in a frame."""
TILE_PX = EMBEDDER_CROP_PX + 2 * BORDER_PX
_LUMA = (0.299, 0.587, 0.114)


class SynthesisSettings(BaseModel):
    """The teacher embeds each changed face afresh, so each is a person who is not in the data."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    morph_share: Share = 0.6
    """How often a face is blended with another in a like pose, evenly or part by part."""
    warp_share: Share = 0.5
    """How often a face's proportions are changed."""
    warp: NonNegativeFloat = 0.012
    """The standard deviation of that change, as a share of the packed crop's side."""


class ViewSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    sizes_px: tuple[PositiveInt, PositiveInt] = (12, 96)
    """The box's longer side is drawn between these, evenly in its logarithm. Over 64, it counts as 64."""
    per_face: PositiveInt = 2
    """This many views share one embedding, which spreads the teacher's cost."""
    cameras: PositiveInt = 8
    """A batch is split among this many sizes."""
    box_jitter: NonNegativeFloat = 0.04
    """The standard deviation of the box's position, as a share of its side. Its size varies twice as much."""
    roll_degrees: NonNegativeFloat = 6
    grey_share: Share = 0.12
    covered_share: Share = 0.1
    """How often one side of the face is covered, by a flat colour or a patch of another picture."""
    blur_share: Share = 0.45
    smear_share: Share = 0.12
    sharpened_share: Share = 0.1
    noise_share: Share = 0.3
    compressed_share: Share = 0.65


class Draws:
    """Seeded random numbers on a device. By default, each picture gets one."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self._generator, self._device = torch.Generator(device).manual_seed(seed), device

    def normal(self, count: int, *shape: int) -> Tensor:
        return torch.randn(count, *shape or (1, 1, 1), generator=self._generator, device=self._device)

    def uniform(self, count: int, low: float = 0, high: float = 1) -> Tensor:
        return low + (high - low) * torch.rand(count, 1, 1, 1, generator=self._generator, device=self._device)

    def chance(self, count: int, share: float) -> Tensor:
        return self.uniform(count) < share


def similarity(points: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Return the complex factor and shift, each (n, 1), that move points nearest to their targets."""
    middle = points.mean(dim=-1, keepdim=True)
    centred = points - middle
    spread = centred.abs().square().sum(dim=-1, keepdim=True).clamp(min=1e-6)
    factor = (centred.conj() * targets).sum(dim=-1, keepdim=True) / spread
    return factor, targets.mean(dim=-1, keepdim=True) - factor * middle


def _template_onto(landmarks: Tensor) -> tuple[Tensor, Tensor]:
    template = (landmarks.real.new_tensor(edgeface.LANDMARKS) + 0.5) * 2 / edgeface.FACE_PX - 1
    return similarity(torch.view_as_complex(template), landmarks)


def poses(landmarks: Tensor) -> Tensor:
    """Return the poses that the network should find in crops with these landmarks."""
    factor, shift = _template_onto(landmarks)
    return torch.view_as_real(torch.cat([factor - 1, shift], dim=1)).flatten(1)


def mirrored(pictures: Tensor, landmarks: Tensor, draws: Draws) -> tuple[Tensor, Tensor]:
    """Mirror half of the faces."""
    chosen, swapped = draws.chance(len(pictures), 0.5), -landmarks[:, [1, 0, 2, 4, 3]].conj()
    return torch.where(chosen, pictures.flip(3), pictures), torch.where(chosen[:, 0, 0], swapped, landmarks)


def aligned(pictures: Tensor, landmarks: Tensor) -> Tensor:
    """Return the faces as the teacher takes them."""
    factor, shift = _template_onto(landmarks)
    places = factor[..., None] * _places(edgeface.FACE_PX, pictures) + shift[..., None]
    return _sampled(pictures, places).permute(0, 2, 3, 1)


def synthesised(pictures: Tensor, landmarks: Tensor, settings: SynthesisSettings, draws: Draws) -> Tensor:
    """Return new faces with about the same landmarks."""
    count, side_px = len(pictures), pictures.shape[2]
    places = _places(side_px, pictures)
    centred = landmarks - landmarks.mean(dim=1, keepdim=True)
    layouts = centred / centred.abs().norm(dim=1, keepdim=True).clamp(min=1e-6)
    likeness = (layouts[:, None] * layouts.conj()).sum(dim=2).abs().fill_diagonal_(0)
    partners = likeness.argmax(dim=1)
    factor, shift = similarity(landmarks, landmarks[partners])
    others = _sampled(pictures[partners], factor[..., None] * places + shift[..., None])
    field = _smooth(draws.normal(count, 1, 5, 5), side_px) * draws.uniform(count, 0, 4)
    weight = (field + draws.uniform(count, -1.2, 0)).sigmoid() * draws.chance(count, settings.morph_share)
    moves = draws.normal(count, 2, 7, 7) * 2 * settings.warp * draws.chance(count, settings.warp_share)
    return _sampled(pictures.lerp(others, weight), places + torch.complex(*_smooth(moves, side_px).unbind(1)))


def poor_views(
    pictures: Tensor, landmarks: Tensor, settings: ViewSettings, draws: Draws
) -> tuple[Tensor, Tensor]:
    """Return (n, 64, 64, 3) crops of packed pictures as a poor camera shows them, and their landmarks."""
    tiles, landmarks = _framed(pictures, landmarks, settings, draws)
    tiles = _lit(_covered(tiles, settings, draws), settings, draws)
    # Each camera takes every nth view, and a size from its own part of the range.
    cameras, (low, high) = min(settings.cameras, len(tiles)), map(math.log, settings.sizes_px)
    views, numbers = torch.empty_like(tiles), draws.uniform(3 * cameras).reshape(3, -1).tolist()
    order = sorted(range(cameras), key=numbers[0].__getitem__)
    for camera, part, within, phase in zip(range(cameras), order, *numbers[1:], strict=True):
        size_px = min(math.exp(low + (high - low) * (part + within) / cameras), EMBEDDER_CROP_PX)
        side_px = max(round(size_px / EMBEDDER_CROP_PX * TILE_PX), 2)
        small = functional.interpolate(tiles[camera::cameras], side_px, mode="bilinear", antialias=True)
        small = _compressed(_through_optics(small, settings, draws), int(16 * phase), settings, draws)
        views[camera::cameras] = functional.interpolate(small, TILE_PX, mode="bicubic")
    middle = views[..., BORDER_PX:-BORDER_PX, BORDER_PX:-BORDER_PX]
    return middle.round().clamp(0, 255).byte().permute(0, 2, 3, 1).contiguous(), landmarks


def _places(side_px: int, like: Tensor) -> Tensor:
    ramp = (2 * torch.arange(side_px, device=like.device) + 1) / side_px - 1
    return ramp + 1j * ramp[:, None]


def _sampled(pictures: Tensor, places: Tensor) -> Tensor:
    grid = torch.view_as_real(places)
    return functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)


def _smooth(coarse: Tensor, side_px: int) -> Tensor:
    """Enlarge a few values to a smooth field. As two products, it is far faster than `interpolate`."""
    unit = torch.eye(coarse.shape[2], device=coarse.device)[None, None]
    spread = functional.interpolate(unit, (side_px, coarse.shape[2]), mode="bicubic")[0, 0]
    return spread @ coarse @ spread.T


def _framed(
    pictures: Tensor, landmarks: Tensor, settings: ViewSettings, draws: Draws
) -> tuple[Tensor, Tensor]:
    zoom, roll, right, down = draws.normal(4, len(pictures), 1, 1)
    jitter, places = settings.box_jitter, _places(TILE_PX, pictures)
    factor = torch.polar((2 * jitter * zoom).exp(), math.radians(settings.roll_degrees) * roll)
    shift = 2 * jitter * torch.complex(right, down)
    tiles = _sampled(pictures, (factor * places * TILE_PX / EMBEDDER_CROP_PX + shift) / MARGIN)
    return tiles, (landmarks * MARGIN - shift[:, 0]) / factor[:, 0]


def _covered(tiles: Tensor, settings: ViewSettings, draws: Draws) -> Tensor:
    count, places = len(tiles), _places(TILE_PX, tiles)
    angle = draws.uniform(count, 0, 2 * math.pi)
    depth = places.real * angle.cos() + places.imag * angle.sin()
    hidden = (depth > draws.uniform(count, 0.1, 0.5)) & draws.chance(count, settings.covered_share)
    flat = draws.uniform(count, 0, 255) + 25 * draws.normal(count, 3, 1, 1)
    cover = torch.where(draws.chance(count, 0.5), flat.clamp(0, 255), tiles.roll(1, 0).mT)
    return torch.where(hidden, cover, tiles)


def _lit(tiles: Tensor, settings: ViewSettings, draws: Draws) -> Tensor:
    """Change the exposure, the white balance and where the light falls, and imitate night mode."""
    count = len(tiles)
    gamma, gain = (0.25 * draws.normal(2, count, 1, 1, 1)).exp()
    shading = _smooth(draws.normal(count, 1, 3, 3) * draws.uniform(count, 0, 0.25), TILE_PX)
    light = gain.clamp(max=1.25) * (0.06 * draws.normal(count, 3, 1, 1) + shading).exp()
    haze = draws.uniform(count, 0, 0.15) * draws.chance(count, 0.4)
    level = (haze + (1 - haze) * light * (tiles.clamp(min=0) / 255) ** gamma).clamp(max=1)
    night = torch.where(draws.chance(count, 0.7), _luma(level), level[:, :1] ** 0.75)
    return 255 * torch.where(draws.chance(count, settings.grey_share), night, level)


def _luma(pictures: Tensor) -> Tensor:
    return _LUMA[0] * pictures[:, :1] + _LUMA[1] * pictures[:, 1:2] + _LUMA[2] * pictures[:, 2:]


def _through_optics(pictures: Tensor, settings: ViewSettings, draws: Draws) -> Tensor:
    """Blur, smear and sharpen, all by one filter in the frequency domain, and add noise."""
    count, side_px = len(pictures), pictures.shape[2]
    padded_px = -(-side_px // 16) * 16
    down = torch.fft.fftfreq(padded_px, device=pictures.device)[:, None]
    across = torch.fft.rfftfreq(padded_px, device=pictures.device)
    falloff = -2 * math.pi**2 * (down**2 + across**2)
    sigma_px = draws.uniform(count, 0.2, 1 + side_px / 80) * draws.chance(count, settings.blur_share)
    length_px = draws.uniform(count, 1, 1 + side_px / 10) * draws.chance(count, settings.smear_share)
    angle = draws.uniform(count, 0, math.pi)
    amount = draws.uniform(count, 0, 1.5) * draws.chance(count, settings.sharpened_share)
    response = (falloff * sigma_px**2).exp() * (1 + amount * (1 - falloff.exp()))
    response = response * torch.sinc(length_px * (across * angle.cos() + down * angle.sin()))
    padded = functional.pad(pictures, [0, padded_px - side_px] * 2, "replicate")
    filtered: Tensor = torch.fft.irfft2(torch.fft.rfft2(padded) * response)[..., :side_px, :side_px]
    noise = draws.normal(count, 3, side_px, side_px)
    noise = torch.where(draws.chance(count, 0.5), noise, noise[:, :1])
    return filtered + noise * draws.uniform(count, 1, 9) * draws.chance(count, settings.noise_share)


def _compressed(pictures: Tensor, offset_px: int, settings: ViewSettings, draws: Draws) -> Tensor:
    """Imitate JPEG and H.264: halve the chroma, and quantise the cosine transform of each block."""
    count, side_px = len(pictures), pictures.shape[2]
    pictures = pictures.clamp(0, 255)
    padded = functional.pad(pictures, [offset_px, -(side_px + offset_px) % 16] * 2, "replicate")
    luma = _luma(padded)
    chroma = functional.avg_pool2d(padded[:, ::2] - luma, 2)
    # JPEG's steps grow with the frequency. H.264's are flat, round toward zero, and may be of 4 px blocks.
    is_jpeg, strength = draws.chance(count, 0.4)[..., None, None], draws.uniform(count)[..., None, None]
    block_px = 4 if offset_px % 3 == 0 else 8
    index = torch.arange(block_px, device=pictures.device)
    frequency = (index + index[:, None]) * 8 / block_px
    jpeg_step = (10 + 8 * frequency) * 0.2 * 8**strength
    step = torch.where(is_jpeg, jpeg_step, 6 * 7**strength * torch.where(frequency > 0, 1, 0.3))
    rounding = torch.where(is_jpeg, 0.5, 0.36)
    luma, chroma = _quantised(luma, step, rounding), _quantised(chroma, step, rounding)
    red, blue = (luma + functional.interpolate(chroma, scale_factor=2.0, mode="bilinear")).chunk(2, dim=1)
    decoded = torch.cat([red, (luma - _LUMA[0] * red - _LUMA[2] * blue) / _LUMA[1], blue], dim=1)
    deblocked = functional.avg_pool2d(decoded, 3, 1, 1, count_include_pad=False)
    decoded = decoded.lerp(deblocked, 0.5 * (strength * ~is_jpeg)[..., 0, 0])
    kept = slice(offset_px, offset_px + side_px)
    return torch.where(draws.chance(count, settings.compressed_share), decoded[..., kept, kept], pictures)


def _quantised(planes: Tensor, step: Tensor, rounding: Tensor) -> Tensor:
    block_px = step.shape[-1]
    index = torch.arange(block_px, device=planes.device)
    basis = functional.normalize(torch.cos(math.pi * index[:, None] * (index + 0.5) / block_px), dim=1)
    basis = torch.kron(basis, basis)
    blocks = planes.unfold(2, block_px, block_px).unfold(3, block_px, block_px)
    levels = (blocks.flatten(4) @ basis.T).reshape(blocks.shape) / step
    rounded = levels.sign() * (levels.abs() + rounding).floor() * step
    return (rounded.flatten(4) @ basis).reshape(blocks.shape).transpose(3, 4).reshape(planes.shape)
