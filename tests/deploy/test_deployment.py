import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agent.config import CameraSettings, DetectionSettings, MqttSettings, Settings, load_settings
from agent.config.cameras import LayerSettings

ROOT = Path(__file__).parents[2]
EXAMPLE = (ROOT / "deploy/settings.toml").read_text()
UNIT = ROOT / "systemd/stillwatch.service"
TABLES = (Settings, MqttSettings, DetectionSettings, CameraSettings, LayerSettings)

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")

# Stands in for Python, pip and the program, so that the script's own logic runs without a download.
PYTHON = """#!/bin/sh
case "$*" in
-m\\ venv*) mkdir "$3/bin"; touch "$3/pyvenv.cfg"; for name in pip python stillwatch; do cp "$0" "$3/bin/$name"; done ;;
install*) test -d "$TMPDIR" && echo "$TMPDIR" > "$0.tmpdir" ;;
check*) echo "$NUMBA_CACHE_DIR" "$2" ;;
compile*) ! grep -q wrong "$3" ;;
esac
"""


def test_the_example_shows_every_setting_and_its_true_default(tmp_path):
    def read(text):
        (tmp_path / "settings.toml").write_text(text)
        return load_settings(tmp_path / "settings.toml")

    with_examples = re.sub(r"(?m)^#:", "", EXAMPLE).replace("mqtt://", "mqtts://")
    defaults = r"(?m)^#(?=\w)"
    assert read(re.sub(defaults, "", with_examples)).model_dump() == read(with_examples).model_dump()
    shown = set(re.findall(r"(?m)^(?:#:?)?(\w+)[. ]", EXAMPLE))
    assert {name for table in TABLES for name in table.model_fields} - shown == {
        "mqtt",
        "detection",
        "cameras",
        "stack",
    }
    assert read(EXAMPLE).mqtt.broker is not None


def test_the_manual_names_every_setting():
    manual = (ROOT / "docs/settings.md").read_text()
    names = {name for table in TABLES for name in table.model_fields} - {"mqtt", "detection", "cameras"}
    assert {name for name in names if f"`{name}`" not in manual} == set()


@needs_systemd
def test_the_unit_is_valid(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/stillwatch/current/bin/stillwatch", sys.executable))
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True, check=False)
    assert (result.returncode, UNIT.name in result.stdout + result.stderr) == (0, False)


@needs_systemd
def test_the_unit_is_hardened():
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=25", UNIT]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0


def test_install_upgrade_failed_upgrade_removal_and_purge(tmp_path):
    root, python = tmp_path / "a root", tmp_path / "python"
    python.write_text(PYTHON)
    python.chmod(0o755)
    current, settings = root / "opt/stillwatch/current", root / "etc/stillwatch/settings.toml"

    def run(*options):
        command = [ROOT / "deploy/install.sh", "--root", root, "--python", python, *options]
        return subprocess.run(command, capture_output=True, check=False).returncode

    assert (run(), settings.read_text(), settings.stat().st_mode & 0o777) == (0, EXAMPLE, 0o640)
    first, launcher = current.resolve(), root / "usr/local/bin/stillwatch"
    launcher.unlink()
    launcher.symlink_to(current / "bin/stillwatch")  # An upgrade must replace a link, and not write through it.
    settings.write_text("mine")
    (tmp_path / "bad.toml").write_text("wrong")
    assert run("--settings", tmp_path / "bad.toml") != 0
    assert (current.resolve(), settings.read_text()) == (first, "mine")
    assert (run(), settings.read_text()) == (0, "mine")
    assert list(root.glob("opt/stillwatch/release-*")) == [current.resolve()] != [first]
    scratch = Path((current / "bin/pip.tmpdir").read_text().strip())
    assert (scratch.parent, scratch.exists()) == (current.resolve(), False)
    printed = subprocess.check_output([launcher, "check", "a b"], env={"PATH": os.defpath}, text=True)
    assert printed == f"{root}/var/cache/stillwatch/kernels a b\n"
    assert (run("--remove"), current.parent.exists(), settings.read_text()) == (0, False, "mine")
    assert (run("--purge"), [path for path in root.rglob("*") if not path.is_dir()]) == (0, [])


@pytest.mark.parametrize(
    ("pretence", "cause"),
    [
        ("sys.version_info = (3, 14, 8)", "needs Python 3.15"),
        ("sys.maxsize = 2**31 - 1", "64-bit"),
        ("sys._base_executable = '/home/pi/bin/python'", "/home/pi/bin/python in a home folder"),
        ("sys._base_executable, sys.executable = '/opt/link', '/home/pi/python'", "/home/pi/python in a home folder"),
    ],
)
def test_an_unfit_python_is_refused_before_anything_changes(tmp_path, pretence, cause):
    root, python = tmp_path / "root", tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "import sys; {pretence}; $2"\n')
    python.chmod(0o755)
    command = [ROOT / "deploy/install.sh", "--root", root, "--python", python]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, cause in result.stderr, root.exists()) == (2, True, False)
