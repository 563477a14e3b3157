import pytest

from agent.mqtt import publisher, session


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(session, "MIN_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(publisher, "RETRY_SECONDS", 0.1)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(publisher, "FLUSH_SECONDS", 0)
