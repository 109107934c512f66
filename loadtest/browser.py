"""Starts a browser that reaches only loopback."""

import os

from playwright.sync_api import Browser, Playwright

# Chromium would call its maker's servers. Here it can resolve no name at all.
_QUIET = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def chromium(playwright: Playwright, program: str) -> Browser:
    return playwright.chromium.launch(
        executable_path=program, args=_QUIET, chromium_sandbox=os.geteuid() != 0
    )
