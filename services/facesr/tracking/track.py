"""An active track: a face in view, followed by template matching between detections."""

from dataclasses import replace
from math import hypot, inf

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.bursts import Absence, Observation
from facesr.core.frames import Frame
from facesr.restoration import quality
from facesr.restoration.frame_buffer import FrameBuffer, crop_face
from facesr.tracking.appearance import AppearancePatch, Template
from facesr.tracking.hit_counts import HitCounts
from facesr.tracking.linking import join
from facesr.tracking.settings import LINK, TEMPLATE, VIEWS, TemplateSettings, ViewSettings
from facesr.tracking.tracklet import Emission, Gallery, Motion, Tracklet, best_patches
from facesr.tracking.views import View, Views


class ActiveTrack:
    """Builds one tracklet. Its first frame must be given to `update_from_detection` and `end_frame`."""

    def __init__(self, track_id: int, first: Observation, settings: TemplateSettings = TEMPLATE) -> None:
        self.track_id = track_id
        self.first = self.last_detected = self.last_tracked = first
        self.motion = Motion(first.box, first.time.clock_s, np.zeros(2))
        self.isolated = True
        self.has_faded = False
        self.hits = HitCounts()
        self.last_emitted: Emission | None = None
        self.buffer = FrameBuffer()
        self._settings = settings
        self._gallery: Gallery = ()
        self._idle_until_s = self._changed_s = first.time.clock_s
        self._is_repeat = False
        self._similarity = 1.0
        self._absences: tuple[Absence, ...] = ()
        self._views, self._began_s = Views(), first.time.clock_s
        self._latest_view: View | None = None
        self._vouched_for: Tracklet | None = None
        """The track as it was at its latest view."""

    def tracklet(self) -> Tracklet:
        """Return the track so far as a value."""
        return Tracklet(
            track_id=self.track_id,
            first=self.first,
            last_detected=self.last_detected,
            last_tracked=self.last_tracked,
            motion=self.motion,
            isolated=self.isolated,
            has_faded=self.has_faded,
            hits=self.hits,
            gallery=self._gallery,
            appearance=self._appearance,
            best=self.buffer.best,
            views=self._views,
            absences=self._absences,
            last_emitted=self.last_emitted,
        )

    def continue_from(self, earlier: Tracklet) -> None:
        """Become the continuation of a lost track."""
        whole = join(earlier, self.tracklet())
        self.track_id, self.first, self.motion = whole.track_id, whole.first, whole.motion
        self.hits, self.last_emitted = whole.hits, whole.last_emitted
        self._gallery, self.buffer.best = whole.gallery, whole.best
        self._views, self._absences = whole.views, whole.absences
        self._vouched_for = whole

    def view_overdue_s(self, clock_s: float, settings: ViewSettings = VIEWS) -> float:
        """Return for how long the embedder has been due another view. It is negative until then."""
        if not self._vouched_for:
            return inf
        viewed_s = self._vouched_for.last_detected.time.clock_s
        calm_s = min(settings.age_share * (viewed_s - self._began_s), settings.max_interval_s)
        return clock_s - viewed_s - max(settings.interval_s, calm_s * self.isolated)

    def cut_by(self, view: View, settings: ViewSettings = VIEWS) -> Tracklet | None:
        """If the view shows another face, return the track up to the last view that showed its own."""
        if not (self._vouched_for and self._latest_view):
            return None
        # The latest view covers a turn of the head, and the best ones cover a moment's blur.
        own = self._views, Views((self._latest_view,))
        if max(it.face_evidence(Views((view,))) for it in own) >= settings.cut_evidence:
            return None
        return replace(self._vouched_for, hits=self.hits, last_emitted=self.last_emitted)

    def is_idle(self, clock_s: float) -> bool:
        """Return whether template matching can skip a frame at this time."""
        return clock_s < self._idle_until_s

    def match_template(self, frame: Frame) -> bool:
        """Move to where the last detection's pixels now are, and return whether they were found."""
        settings, motion, clock_s = self._settings, self.motion, frame.time.clock_s
        step_s = max(clock_s - motion.clock_s, 1e-3)
        pixels = frame.picture.brightness[self._window]
        if not is_repeat(pixels, self._last_pixels, settings.noisy_repeat_levels):
            self._changed_s = clock_s
        has_stopped = clock_s - self._changed_s > settings.max_repeat_s
        self._is_repeat = is_repeat(pixels, self._last_pixels) if has_stopped else self._changed_s < clock_s
        if self._is_repeat:
            if step_s > settings.max_repeat_s:
                self.motion = Motion(motion.box, clock_s, np.zeros(2), motion.updates)
            return True
        box, similarity = self._search(frame, step_s)
        if similarity < settings.min_similarity:
            self.has_faded = similarity >= settings.fade_similarity
            return False
        weight = max(1 / (motion.updates + 1), min(1.0, step_s / settings.velocity_smoothing_s))
        velocity = motion.velocity + weight * ((box[:2] - motion.box[:2]) / step_s - motion.velocity)
        self.motion, self._similarity = Motion(box, clock_s, velocity, motion.updates + 1), similarity
        return True

    def update_from_detection(
        self, frame: Frame, box: Floats, score: float, landmarks: Floats, visibility: float, view: View | None
    ) -> None:
        """Take the box, the pose and a new template from a detection."""
        self.motion, self.last_detected = self.motion._replace(box=box), Observation(frame.time, box)
        self._similarity, self._score, self._pose = 1.0, score, quality.frontalness(landmarks, box)
        self._template = Template(frame.picture, box)
        self._appearance = AppearancePatch.cut(frame.picture, box)
        decayed = [(weight * LINK.gallery_decay, patch) for weight, patch in self._gallery]
        self._gallery = best_patches([*decayed, (score * visibility, self._appearance)])
        self._has_new_view = view is not None
        if view:
            self._latest_view, self._views = view, self._views + Views((view,))

    def end_frame(self, frame: Frame, visibility: float) -> None:
        """Put the frame's crop in the buffer, if it shows the face clearly and is no repeat."""
        settings, box = self._settings, self.motion.box
        if not self._is_repeat:
            left, top, right, bottom = np.maximum(box, 0).astype(int).tolist()
            self._window = np.s_[top : bottom + 1, left : right + 1]
            self._last_pixels = frame.picture.brightness[self._window].copy()
        if self._similarity >= settings.crop_similarity:
            self.last_tracked = Observation(frame.time, box)
            if not self._is_repeat:
                crop = crop_face(frame, box, self._score, self._pose * visibility * self._similarity)
                self.buffer.add(replace(crop, recognisability=self._recognisability))
        if self._has_new_view:
            self.buffer.update_best()
            self._vouched_for, self._has_new_view = self.tracklet(), False
        self._idle_until_s = frame.time.clock_s
        if not self.buffer.is_improving:
            is_slow = hypot(*self.motion.velocity.tolist()) < settings.slow_speed * float(boxes.size(box))
            self._idle_until_s += settings.slow_interval_s if is_slow else settings.idle_interval_s

    @property
    def _recognisability(self) -> float:
        view_quality = self._latest_view.description.quality if self._latest_view else VIEWS.unseen_quality
        return float((view_quality / VIEWS.good_quality) ** VIEWS.anchor_power)

    def _search(self, frame: Frame, step_s: float) -> tuple[Floats, float]:
        settings, size_px = self._settings, float(boxes.size(self.motion.box))
        expected, near_px = self.motion.predict(frame.time.clock_s), settings.near_radius * size_px
        box, similarity = self._template.find(frame.picture, expected, near_px)
        if (
            similarity >= settings.near_similarity
            and abs(box - expected).max() <= settings.near_shift_share * near_px
        ):
            return box, similarity
        speed = settings.known_speed_error if self.motion.updates else settings.unknown_speed
        radius = min(settings.max_radius, settings.near_radius + step_s * speed)
        return self._template.find(frame.picture, expected, min(radius * size_px, settings.max_radius_px))


def is_repeat(pixels: Pixels, earlier: Pixels, levels: float = TEMPLATE.repeat_levels) -> bool:
    return pixels.size > 0 and cv2.norm(pixels, earlier, cv2.NORM_L1) < levels * pixels.size
