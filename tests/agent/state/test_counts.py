import sqlite3
from contextlib import closing

from agent.messages import LineCounts
from agent.state.counts import StoredCounts
from agent.state.outbox import Outbox


def test_counts_are_added_to_those_of_an_outbox_that_opens_late(bright_pipeline, film, tmp_path):
    def count(outbox, crossings):
        pipeline = bright_pipeline(lines={"gate": [[0.5, 1], [0.5, 0]]})
        (counts := StoredCounts(outbox, "door", pipeline)).reconfigure(pipeline.settings)
        pipeline.count_from({"gate": pipeline.states.lines["gate"].model_copy(update={"left": crossings})})
        counts.write(pipeline.process(film(".")[0]))
        return pipeline, counts

    with closing(Outbox(tmp_path, 10**6)) as outbox:
        since = count(outbox, 3)[0].states.lines["gate"].since
    with closing(sqlite3.connect(tmp_path / "outbox.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        pipeline, counts = count(outbox := Outbox(tmp_path, 10**6), 2)
        assert outbox.problem
    outbox.sync()
    counts.write(pipeline.process(film(".")[0]))
    outbox.close()
    with closing(Outbox(tmp_path, 10**6)) as outbox:
        stored = outbox.recall("counts/door", dict[str, LineCounts])["gate"]
    assert (stored.left, stored.to_json()) == (5, LineCounts(left=5, since=since).to_json())
