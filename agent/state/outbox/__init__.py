"""Messages that wait for the broker, on disk."""

from agent.state.outbox.clock import Moment
from agent.state.outbox.database import StorageError
from agent.state.outbox.outbox import Outbox
from agent.state.outbox.queued import QueuedMessage, as_sent, parse_event

__all__ = ["Moment", "Outbox", "QueuedMessage", "StorageError", "as_sent", "parse_event"]
