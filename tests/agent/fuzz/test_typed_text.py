"""Whatever is typed is understood, or refused with a clear error that holds no password."""

import io
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.config import DetectionSettings, load_settings
from agent.config.broker import BrokerAddress
from agent.config.model_spec import parse_model
from agent.errors import UserError
from agent.mqtt.commands import parse_command
from agent.offline.batch.background import BackgroundMethod
from agent.offline.batch.methods import Method
from agent.pipeline import Pipeline
from agent.pipeline.models import build_model
from agent.sources import Frame
from agent.sources.live.address import parse_address
from agent.sources.registry import live_kind
from agent.sources.spec import open_source
from algorithms.background import MODEL_NAMES, ModelError
from algorithms.graphical.registry import solver_function
from algorithms.graphical.uai import read_uai
from tests.agent.fuzz.strategies import PASSWORD, altered, altered_json, joined, spliced

TRIANGLE = [[0, 0], [1, 0], [1, 1]]
SETTINGS = {
    "version": 1,
    "device": "pi",
    "mqtt": {"broker": f"mqtts://me:{PASSWORD}@localhost", "ca_file": "a", "outbox_mb": 1, "stats_interval": 1},
    "detection": {"max_pixels": 2000, "store_mb": 1, "privacy": {"a": TRIANGLE}, "lines": {"b": TRIANGLE[:2]}},
    "cameras": {
        "door": {
            "source": f"rtsp://me:{PASSWORD}@localhost",
            "size": [64, 48],
            "levels": [0, 9],
            "rotation": 90,
            "parts_model": "a",
            "stack": [{"source": "a", "homography": [[1, 0, 0], [0, 1, 0], [0, 0, 1]]}],
        }
    },
}
LITERALS = ["0", "1", "3", "-", ".5", "e308", "9" * 5000, "0x" + "f" * 5000, "-" * 5000, "true", "None", "j", "+", "\0"]
LITERALS += ["[", "]", "{", "}", "{[]}", "(" * 300, "'", "'\\d'", "=", " ", "\udc80", "1+" * 5000]
UAI = "MARKOV 3 2 3 1 4 1 0 2 1 0 2 1 2 0 2 .5 1 6 1 2 3 0 5 6 3 1 1 1 1 7".split()  # noqa: SIM905
UAI_WORDS = ["", "0", "1", "2", "3", "-1", "1e308", "1e-323", "nan", "inf", "1_0", "500000", "49999999", "9" * 399]
URL_PIECES = [*":/@[]?#% \n\0", "//", "localhost", "[::1]", ":99999", "é", "℀", "\udc80", "a" * 300, "{password}"]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def toml_file(tables):
    return "\n".join(f"{json.dumps(key)} = {toml(value)}" for key, value in tables.items()).encode()


def specs(names, keys):
    assignments = st.lists(st.builds(",{}={}".format, st.sampled_from(keys), joined(*LITERALS, most=2)), max_size=2)
    return st.builds(lambda name, rest: name + "".join(rest), st.sampled_from(names), assignments)


def urls(*beginnings):
    parts = st.sampled_from(beginnings), joined(*URL_PIECES, most=2), joined(*URL_PIECES, most=3)
    return st.builds(f"{{}}me:{PASSWORD}{{}}@localhost{{}}".format, *parts)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("typed")


@given(altered(SETTINGS).filter(lambda it: isinstance(it, dict)).map(toml_file) | spliced(toml_file(SETTINGS)))
def test_any_settings_file(folder, content):
    (folder / "settings.toml").write_bytes(content)
    try:
        shown = repr(load_settings(folder / "settings.toml"))
    except UserError as refusal:
        shown = str(refusal)
    assert f":{PASSWORD}@" not in shown


@given(specs([*MODEL_NAMES, "", ":", "no.such:model", ".:a"], ["rank", "sensitivity", "hold", "history", "name", "1"]))
def test_any_model(spec):
    with suppress(UserError, ModelError):
        assert build_model(spec).apply(np.zeros((16, 16), np.uint8)).shape == (16, 16)


@given(specs(["ialm", "cp", "horpca", "spc", "fans", "montage"], ["rank", "size", "tolerance", "motion", "name"]))
def test_any_method(spec):
    for parse in (Method.parse, BackgroundMethod.parse):
        with suppress(UserError, ModelError):
            assert parse(spec).name == spec.partition(",")[0]
    with suppress(UserError, ModelError):
        assert callable(solver_function(*parse_model(spec)))


@given(urls("mqtt://", "MQTTS://", "mqtt:/", "mqtt:", "//", ""))
def test_any_broker(url):
    try:
        shown = repr(address := BrokerAddress.parse(url)) + str(address)
    except ValueError as refusal:
        shown = str(refusal)
        assert shown.startswith("a broker is")
    assert PASSWORD not in shown


@given(
    urls("rtsp://", "HTTP://", "rtsp:/", "rtsp//", "rtsp:", "'rtsp://", "://", "~rtsp://", "")
    | st.builds(
        str.__add__,
        st.sampled_from(["raw:", "raw:8x8:uint8:", "raw:999999x999999x99:uint8:", "watch:", "/dev/no", "~no", "no"]),
        joined("~no", "x/", "*", "**", "[", "\0", "\udc80", "a" * 300, ".png", most=4),
    )
)
def test_any_source(spec):
    try:
        kind = live_kind(spec)
        shown = (
            repr(parse_address(spec, None))
            if kind in ("rtsp", "rtsps", "http", "https")
            else kind or repr(open_source(spec))
        )
    except UserError as refusal:
        shown = str(refusal)
    assert PASSWORD not in shown


@given(
    st.one_of(
        st.tuples(st.just(name), altered_json(sound))
        for name, sound in {"zones": {"a": TRIANGLE}, "lines": {"a": TRIANGLE[:2]}, "sensitivity": 0.5}.items()
    )
)
def test_any_command(command):
    pipeline, (name, payload) = Pipeline(DetectionSettings()), command
    pipeline.process(Frame(np.zeros((32, 48), np.uint8), 0, 0, (48, 32)))
    try:
        pipeline.adjust(**{name: parse_command(name, payload)})
    except UserError:
        assert pipeline.settings == DetectionSettings()
    pipeline.process(Frame(np.ones((32, 48), np.uint8), 1, 1, (48, 32)))


@given(st.dictionaries(st.integers(0, len(UAI) - 1), st.sampled_from(UAI_WORDS), max_size=3))
def test_any_uai_file(changes):
    text = " ".join(changes.get(place, word) for place, word in enumerate(UAI))
    try:
        model = read_uai(io.BytesIO(text.encode()))
    except ModelError:
        assert changes
    else:
        assert not np.isnan(model.energy(np.zeros(len(model.sizes), np.int64)))
