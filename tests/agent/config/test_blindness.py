import pytest

from agent.config import load_settings
from agent.errors import UserError

LEFT, RIGHT = "[[0, 0], [0.6, 0], [0.6, 1], [0, 1]]", "[[0.5, 0], [1, 0], [1, 1], [0.5, 1]]"
CAMERA = '[cameras.door]\nsource = "a.mp4"\n'


@pytest.fixture
def load(tmp_path):
    def load(text):
        (path := tmp_path / "settings.toml").write_text(text)
        return load_settings(path)

    return load


@pytest.mark.parametrize("table", ["[detection]\n", CAMERA])
@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("min_area = 1", "min_area = 1 .* for 1%, write 0.01"),
        ("min_area = 0.5", "min_area = 0.5 .* write 0.005"),
        ("min_area = 5", "min_area: .* for 5%, write 0.05"),
        ("sensitivity = 50", "sensitivity: .* write 0.5"),
        ("max_area = 0.0001", "min_area equals max_area"),
        ("min_area = 0\nmax_area = 0.00001", "max_area = 1e-05 .* no limit"),
        ("min_duration = 300", "min_duration = 300 .* write 0.3"),
        ("hold = 0", "hold = 0 .* seconds"),
        ('model = "adaptive,hold=0"', "hold = 0 .* seconds"),
        (f"ignore.a = {LEFT}\nprivacy.b = {RIGHT}", "ignore and privacy regions leave 0.0% .* zone"),
    ],
)
def test_what_makes_detection_blind_is_refused_with_its_likely_intent(load, table, setting, said):
    with pytest.raises(UserError, match=said.replace(".* ", ".*")):
        load(table + setting)


def test_regions_that_cover_everything_only_together_are_refused(load):
    with pytest.raises(UserError, match="door: the privacy regions leave"):
        load(f"[detection]\nprivacy.a = {LEFT}\n{CAMERA}privacy.b = {RIGHT}")


@pytest.mark.parametrize("setting", ["min_area = 0.21", "min_duration = 31", "hold = 0.41", "max_pixels = 1081"])
def test_what_is_extreme_but_can_work_opens_with_one_warning(load, caplog, setting):
    load(f"[detection]\n{setting}\n{CAMERA}")
    assert [message.startswith(setting) for message in caplog.messages] == [True]


def test_ordinary_settings_open_in_silence(load, caplog):
    load(f'[detection]\nmodel = "mog2"\nhold = 0\nmin_area = 0.01\nmin_duration = 2\nignore.a = {LEFT}\n{CAMERA}')
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("shared", "own", "expected"),
    [
        ('model = "adaptive,sensitivity=0.9"', "", 0.9),
        ("", 'model = "adaptive,sensitivity=0.9"', 0.9),
        ('model = "adaptive,sensitivity=0.9"', 'model = "adaptive"', 0.5),
        ('model = "adaptive,sensitivity=0.9"', "sensitivity = 0.5", 0.5),
        ("sensitivity = 0.3", 'model = "adaptive,sensitivity=0.9"', 0.3),
        ('model = "own:Model,sensitivity=0.9"', "", 0.5),
    ],
)
def test_a_models_parameter_gives_the_setting_that_is_left_out(load, shared, own, expected):
    assert load(f"[detection]\n{shared}\n{CAMERA}{own}").cameras["door"].sensitivity == expected
