"""The thresholds of cuts, provisional bursts and segments. A change here needs a new `METHOD_VERSION`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PipelineSettings:
    max_frame_step_s: float = 2.5
    """A longer step between two frames is a gap in the recording, as a recorder leaves between events."""
    still_thumbnail_px: int = 32
    min_still_correlation: float = 0.8
    """Two numbered stills whose thumbnails correlate less are separate photographs, and not frames."""

    min_improvement: float = 1.25
    """Someone who lingers gets another provisional burst only if it has this many times the quality."""
    departed_s: float = 0.4
    """On a live camera, a face that is lost for this long gets its burst, though its track may yet go on."""
    progress_s: float = 1.0
    """Progress is reported at each detection pass, and at least this often on the media clock."""

    first_boundary_s: float = 30
    segment_share: float = 0.25
    segment_step_s: float = 10
    max_segment_s: float = 120
    """After the first, a segment lasts this share of the time before it, in whole steps, up to a maximum.

    So a video of any length has a boundary near its middle, though a stream's length is not known in advance.
    """

    def next_boundary_s(self, clock_s: float) -> float:
        """Return the first segment boundary after this time. Boundaries depend on nothing but the clock."""
        boundary_s, step_s = self.first_boundary_s, self.segment_step_s
        while boundary_s <= clock_s:
            length_s = max(boundary_s * self.segment_share // step_s, 1) * step_s
            if length_s >= self.max_segment_s:
                return boundary_s + ((clock_s - boundary_s) // self.max_segment_s + 1) * self.max_segment_s
            boundary_s += length_s
        return boundary_s


PIPELINE = PipelineSettings()
