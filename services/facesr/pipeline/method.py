"""The version of the method, which every result records."""

from facesr.detection.settings import DETECTOR, MOTION_GATE, NMS
from facesr.pipeline.settings import PIPELINE
from facesr.restoration.settings import ALIGNMENT, FIDELITY, FUSION, RESTORER, SELECTION
from facesr.tracking.settings import APPEARANCE, LINK, TEMPLATE, TRACKER

METHOD_VERSION = 1
"""Raise this whenever the same footage, models and settings would give other faces or other pictures."""

THRESHOLDS = (
    *(MOTION_GATE, DETECTOR, NMS),
    *(APPEARANCE, TEMPLATE, TRACKER, LINK),
    *(SELECTION, ALIGNMENT, FUSION, RESTORER, FIDELITY),
    PIPELINE,
)
"""All that this version fixes. A test fails if they change and the version does not."""
