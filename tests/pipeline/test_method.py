"""A result names the version of the method, and that version stands for one set of thresholds."""

import hashlib
from dataclasses import astuple

from facesr.pipeline.method import METHOD_VERSION, THRESHOLDS

DIGESTS = {1: "90520751c1ae2687", 2: "f786170af07eeee4"}


def test_the_thresholds_are_those_of_this_version():
    values = repr([astuple(settings) for settings in THRESHOLDS])

    assert hashlib.sha256(values.encode()).hexdigest()[:16] == DIGESTS[METHOD_VERSION]


def test_the_record_and_the_report_name_the_version(restore, clip):
    assert restore(clip).method == METHOD_VERSION
    assert f"<th>Method<td>Version {METHOD_VERSION}" in (restore.out / "report.html").read_text()
