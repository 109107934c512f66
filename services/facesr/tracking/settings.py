"""The thresholds of tracking and linking. A change here needs a new `METHOD_VERSION`.

Distances are in face sizes unless a name says otherwise. Similarity is Lin's concordance, at most 1.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class AppearanceSettings:
    template_px: int = 20
    """A template is matched at about this size, whatever the face's own."""
    patch_px: int = 16
    """Appearance patches are compared at this size."""
    patch_shift_px: int = 2
    """One patch is slid this far over the other, because boxes vary."""
    patch_zooms: tuple[float, float, float] = (0.88, 1.0, 1.14)
    """It is also tried at these sizes."""
    patch_sides: tuple[float, float] = (0.8, 1.2)
    """A patch's width and height. It holds the face and hairline, with little background."""
    patch_raise: float = 0.05
    """A patch's centre lies this far above the box's."""
    light_step_px: int = 32
    """The picture's light is measured on a grid of pixels this far apart."""
    chroma_weight: float = 3
    """Colour counts this many times as much as brightness, because a turn of the head changes it least."""
    noise_variance: float = 3 * 4.0**2
    """This is added to the patches' own variance, so that noise on a flat face is no difference."""


@dataclass(frozen=True)
class TemplateSettings:
    """How a face is followed between detections."""

    min_similarity: float = 0.72
    """Below this similarity to the last detection, the face is lost. A stranger in its place stays below."""
    fade_similarity: float = 0.55
    """A face that is lost at this similarity or more has faded: it changed bit by bit, as no cut does."""
    crop_similarity: float = 0.8
    """A frame enters the frame buffer only at this similarity."""
    near_radius: float = 0.08
    near_similarity: float = 0.9
    near_shift_share: float = 0.6
    """A small search comes first, at half the cost. A match this good and this far inside it is enough."""
    known_speed_error: float = 3.2
    unknown_speed: float = 16.0
    """The full search grows by so many face sizes a second, with and without a velocity to predict from."""
    max_radius: float = 1.5
    max_radius_px: float = 240
    """The full search stops at these radii. The second bounds the memory that a very large face takes."""
    velocity_smoothing_s: float = 0.25
    repeat_levels: float = 0.3
    """A face that differs from its last frame by fewer brightness levels, on average, shows nothing new."""
    noisy_repeat_levels: float = 1
    """A repeat that was recorded again, as from a screen, differs by up to this."""
    max_repeat_s: float = 0.5
    """If neither ends by then, the person has stopped, and what noise there is is the camera's own."""
    idle_interval_s: float = 0.125
    """Between detection passes, template matching runs at this interval while crops are not improving."""
    slow_interval_s: float = 0.3
    slow_speed: float = 0.3
    """The longer interval applies to a face that moves by less than this in a second."""
    drawn_box_radius: float = 0.6
    """A face around which a person drew a box may move this far between frames."""


@dataclass(frozen=True)
class ViewSettings:
    """What the embedder is shown of a track, and what follows from it. Evidence is a log likelihood ratio."""

    interval_s: float = 0.45
    age_share: float = 0.3
    max_interval_s: float = 3
    """A track's first detection is shown, and then one at this interval.

    For an isolated face the interval grows, to this share of the tracklet's age and at most to this.
    """
    new_per_pass: int = 48
    per_pass: int = 6
    """A detection pass shows at most so many new faces and old ones, which bounds the cost of a crowd."""
    min_weak_px: float = 16
    """A smaller detection that does not reach `min_score` is not worth showing."""
    kept: int = 5
    """A track keeps this many of its best views."""
    anchor_power: float = 3
    good_quality: float = 0.7
    unseen_quality: float = 0.2
    """A crop's quality is multiplied by this power of the latest view's quality, as a share of a good one's.

    Before the first view, the last of these stands in for it.
    """

    own_score_slope: float = 9
    blank_quality: float = 0.08
    """One person's standard score is about this slope times what the pair's quality has over this."""
    camera_score: float = 0.4
    """Two strangers' is about this, where one camera films both."""
    face_weight: float = 0.6
    """The faces' evidence is scaled down, because a track's views are not independent of its patches."""
    cut_evidence: float = -3
    """A tracklet is cut where a view gives less than this that it is the same face."""

    hair: tuple[float, float, float] = (0.7, -0.8, -0.55)
    clothes: tuple[float, float, float] = (1.6, 1.1, 1.9)
    """The width, top and bottom of where each is sampled, from the middle of the face."""
    outfit_units: tuple[float, float, float] = (40, 8, 8)
    outfit_evidence: tuple[float, float] = (0.4, 0.8)
    """Equal hair and equal clothes give this much. At one unit of YCrCb apart they give none."""

    min_face_score: float = 0.5
    min_weak_face_score: float = 0.9
    """A track whose views score lower as a face is doubtful. The second is for one with no strong hit."""
    sure_face_score: float = 0.98
    sure_quality: float = 0.2
    sure_detections: int = 3
    """With views this good and so many detections, one hit confirms a track, as under a cap."""


@dataclass(frozen=True)
class PaceSettings:
    """When footage is a time-lapse. Every frame of one is searched."""

    max_step_s: float = 0.11
    jump: float = 0.45
    """A new face that moves by more than this, or is lost, in a step this short votes for a time-lapse."""
    min_px: float = 14
    """A smaller face has no vote, because its template is often lost in any footage."""
    max_votes: int = 5
    vote_s: float = 1
    """The count of votes stays within so many of 0, and each one above 0 holds for this long."""
    sure_votes: int = 3
    """So many hold for the rest of the segment, through any quiet spell."""
    first_look_index: int = 4
    """This frame of a file is searched too, as a time-lapse's first person is gone by the second pass."""
    speed_up: float = 25
    """Tracklets in a time-lapse are linked as if their gaps were this many times as long."""


@dataclass(frozen=True)
class TrackerSettings:
    keep_score_share: float = 0.6
    """A detection with this share of `min_score` keeps a track going."""
    start_score_share: float = 0.8
    """A detection with this share of `min_score` starts a track."""
    match_iou: float = 0.4
    """A detection belongs to a track that it overlaps by this much."""
    max_undetected_s: float = 0.7
    """A track that the detector has not seen for longer is lost, however well its template matches."""
    head_context: float = 1.3
    """A head hides whatever lies within this many times its face's box."""
    isolation_radius: float = 2.5
    """A face with no other within this distance is isolated."""
    strong_hit_margin: float = 0.4
    """A score this share of the way from `min_score` to 1 confirms a track by itself."""
    min_hits: int = 2
    min_hit_share: float = 0.4
    """Otherwise so many detections, and this share of them, must reach `min_score`.

    The share matters because a face-like object that is watched for long enough passes now and then.
    """


@dataclass(frozen=True)
class LinkSettings:
    """When a tracklet continues an earlier one. Each cue gives evidence, and their sum must be positive."""

    min_similarity: float = 0.6
    evidence_per_similarity: float = 10
    """Two appearance patches give no evidence at this similarity, and so much for each unit more."""
    min_patch_evidence: float = -2
    """They give no less than this, because a turn of the head changes a patch as much as a stranger does."""
    min_margin: float = 0.5
    """A link must add this much to the best assignment of all the tracklets without it."""
    min_absence_s: float = 0.7
    """A longer gap between two linked tracklets is recorded."""
    min_size_ratio: float = 0.6
    """The smaller of the two faces must be more than this share of the larger."""
    usual_growth: float = 0.3
    growth_evidence: float = -8
    """Where the logarithm of that ratio is beyond the usual, each unit more adds this."""
    known_speed_error: float = 3
    unknown_speed: float = 10
    """The later face may be one face size from where it is expected, and this much more for each second."""
    on_course_s: float = 1.1
    on_course_radius: float = 0.75
    """A face that comes this soon, and this near to where a track was heading, is on its course."""
    off_course_evidence: float = -2.5
    crowd_evidence: float = -3.2
    """Any other face starts from this, or less if it is among others and not where the track was lost.

    In a queue, whoever stands near the place where someone was last seen is most often the next person.
    """
    gap_evidence_per_s: float = -2
    """Each second of a gap beyond `faded_s` adds this, since the next person may have come by then."""
    faded_s: float = 0.35
    faded_iou: float = 0.5
    faded_evidence: float = 0.5
    """A face that overlaps a faded track's predicted box by so much, this soon, has at least this evidence.

    That is someone who walks into another light, where her patch is less like her than a stranger's.
    """
    glimpse_iou: float = 0.4
    glimpse_evidence: float = -1
    """A tracklet in the gap of a link is the same face if it is this near the way, and this like it."""
    same_detection_iou: float = 0.5
    """Two boxes in a segment boundary's frame that overlap by this much are one detection."""
    gallery_size: int = 3
    gallery_decay: float = 0.97
    """A track keeps its best appearance patches. Weights decay at each detection, to follow the light."""


APPEARANCE = AppearanceSettings()
TEMPLATE = TemplateSettings()
VIEWS = ViewSettings()
PACE = PaceSettings()
TRACKER = TrackerSettings()
LINK = LinkSettings()
