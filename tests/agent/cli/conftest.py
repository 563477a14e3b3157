import os
import sys
from types import SimpleNamespace

import pytest

from agent.cli import main


@pytest.fixture
def stillwatch(monkeypatch, capsys):
    """Runs the command line in this process, which saves loading the libraries for every test."""
    monkeypatch.setattr(os, "environ", dict(os.environ))

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["stillwatch", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=ended.value.code, out=out, err=err)

    return call
