"""Offline work on recordings: replaying them, and scoring models against labelled sequences."""
