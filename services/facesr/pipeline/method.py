"""The version of the method, which every result records."""

from facesr.detection.settings import DETECTOR, MOTION_GATE, NMS
from facesr.identity.settings import GROUPING, LIKENESS
from facesr.pipeline.settings import PIPELINE
from facesr.restoration.settings import ALIGNMENT, FIDELITY, FUSION, RESTORER, SELECTION
from facesr.tracking.settings import APPEARANCE, LINK, PACE, TEMPLATE, TRACKER, VIEWS

METHOD_VERSION = 2
"""Raise this whenever the same footage, models and settings would give other faces or other pictures."""
SAME_PICTURES = (1, 2)
"""These versions make the same pictures of the same frames, and follow a face from frame to frame alike."""

THRESHOLDS = (
    *(MOTION_GATE, DETECTOR, NMS),
    *(APPEARANCE, TEMPLATE, VIEWS, PACE, TRACKER, LINK),
    *(LIKENESS, GROUPING),
    *(SELECTION, ALIGNMENT, FUSION, RESTORER, FIDELITY),
    PIPELINE,
)
"""All that this version fixes. A test fails if they change and the version does not."""
