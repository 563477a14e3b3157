import re

from agent.config.identity import default_device_name


def test_cloned_cards_on_two_boards_get_two_valid_names(tmp_path, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "pi #1.local")
    for board in "ab":
        for path, text in {"etc/machine-id": "cloned", "sys/firmware/devicetree/base/serial-number": board}.items():
            (tmp_path / board / path).parent.mkdir(parents=True)
            (tmp_path / board / path).write_text(text)
    first, second, first_again = (default_device_name(tmp_path / board) for board in "aba")
    assert first == first_again != second
    assert re.fullmatch("pi--1-[0-9a-f]{6}", first)
