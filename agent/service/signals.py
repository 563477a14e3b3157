"""Turns the signals that ask a process to end into an orderly stop."""

import signal
import threading

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def stop_on_signals() -> threading.Event:
    """An event that SIGTERM or Ctrl-C sets."""
    stop = threading.Event()

    def request_stop(*_: object) -> None:
        # A handler interrupts the main thread anywhere, perhaps while that holds the event's lock.
        threading.Thread(target=stop.set).start()

    for number in _STOP_SIGNALS:
        signal.signal(number, request_stop)
    return stop
