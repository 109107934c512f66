"""The signals that stop a service or a node."""

import signal
from typing import Any


def on_stop_signals(handler: Any) -> None:
    """Handle Ctrl-C, SIGTERM and a closed terminal alike. Under `nohup`, SIGHUP stays ignored."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)
