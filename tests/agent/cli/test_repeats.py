import logging

from agent.cli.repeats import RepeatLimit


def test_a_repeated_line_is_limited_and_counted_and_hides_no_other():
    now = 0
    limit = RepeatLimit(lambda: now)

    def log(camera, attempt):
        record = logging.makeLogRecord({"msg": "%s: attempt %d failed", "args": (camera, attempt)})
        return record.getMessage() if limit.filter(record) else None

    assert sum(log("cam-1", attempt) is not None for attempt in range(100)) == 3
    assert log("cam-2", 1) == "cam-2: attempt 1 failed"
    now = 600
    assert log("cam-1", 100) == "cam-1: attempt 100 failed (97 more like this were left out)"
