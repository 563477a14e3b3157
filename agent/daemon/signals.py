"""Turns signals into events, for an orderly stop or reload."""

import signal
import threading


def stop_on_signals() -> threading.Event:
    """An event that SIGTERM or Ctrl-C sets."""
    return _set_by(signal.SIGTERM, signal.SIGINT)


def reload_on_signal() -> threading.Event:
    """An event that SIGHUP sets."""
    return _set_by(signal.SIGHUP)


def _set_by(*numbers: signal.Signals) -> threading.Event:
    event = threading.Event()

    def handle(*_: object) -> None:
        # A handler interrupts the main thread anywhere, perhaps while that holds the event's lock.
        threading.Thread(target=event.set).start()

    for number in numbers:
        signal.signal(number, handle)
    return event
