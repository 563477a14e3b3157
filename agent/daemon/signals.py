"""Turns signals into events, for an orderly stop or reload."""

import signal
import threading


def event_for(numbers: tuple[signal.Signals, ...] = (signal.SIGTERM, signal.SIGINT)) -> threading.Event:
    """An event that these signals set. By default they are those that ask for a stop."""
    event = threading.Event()

    def handle(*_: object) -> None:
        # A handler interrupts the main thread anywhere, perhaps while that holds the event's lock.
        threading.Thread(target=event.set).start()

    for number in numbers:
        signal.signal(number, handle)
    return event
