"""Home Assistant's core and MQTT integration, Mosquitto with the example ACL, and the daemon on a generated clip."""

import asyncio
import json
import logging
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from homeassistant import auth, bootstrap, config_entries, const, core, loader
from homeassistant.helpers import entity_registry
from homeassistant.setup import async_setup_component

LOOPBACK = "127.0.0.1"
PATIENCE_SECONDS = 120
ACL = Path(__file__).parents[1] / "deploy/mosquitto/stillwatch.acl"
CLIP = """
import cv2, sys
from algorithms.synthetic import demo_scene
for index, (_, image, _) in enumerate(demo_scene(fps=10).frames(11)):
    cv2.imwrite(f"{sys.argv[1]}/{index}.png", image)
"""
SETTINGS = """
device = "pi"
[mqtt]
broker = "mqtt://pi:trial@127.0.0.1:{port}"
stats_interval = 2
[cameras.door]
source = "{clip}"
fps = 10
off_delay = 1
zones.path = [[0, 0.5], [1, 0.5], [1, 1], [0, 1]]
lines.gate = [[0.5, 1], [0.5, 0]]
"""
ENTITIES = {
    "binary_sensor": "motion problem tamper zone_path",
    "button": "relearn take_snapshot",
    "event": "event",
    "image": "snapshot mask",
    "number": "sensitivity",
    "sensor": "objects line_gate_left line_gate_right frame_rate latency dropped_frames waiting_messages",
    "switch": "detection",
}
MOTION, EVENT = "binary_sensor.pi_door_motion", "event.pi_door_event"
PROBLEM = "binary_sensor.pi_door_problem"
SWITCH, SLIDER = "switch.pi_door_detection", "number.pi_door_sensitivity"


class Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(f"{record.name}: {self.format(record)}")


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([*map(str, command)]) as process:
        try:
            yield process
        finally:
            process.terminate()


def require(claim: str, holds: object) -> None:
    sys.stdout.write(f"{'ok    ' if holds else 'FAILED'}  {claim}\n")
    sys.stdout.flush()
    if not holds:
        raise AssertionError(claim)


async def eventually(claim: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds() and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
    require(claim, holds())


async def start(hass: core.HomeAssistant, port: int) -> config_entries.ConfigEntry:
    """Set up MQTT through its form, as a user would. The front end is left out."""
    config = {"http": {"server_host": [LOOPBACK], "server_port": free_port()}}
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    # Home Assistant would look for its own address by asking for a route to the internet.
    with patch("homeassistant.components.network.util.async_get_source_ip", return_value=LOOPBACK):
        for domain in ("homeassistant", "http"):
            require(f"{domain} is set up", await async_setup_component(hass, domain, config))
    await hass.async_start()
    form = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    answers = {"broker": LOOPBACK, "port": port, "username": "homeassistant", "password": "trial"}
    answers["other_settings"] = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
    return (await hass.config_entries.flow.async_configure(form["flow_id"], answers))["result"]


class Trial:
    def __init__(self, hass: core.HomeAssistant, folder: Path, programs: Path, port: int) -> None:
        self.hass, self.folder, self.programs, self.port = hass, folder, programs, port
        self.history: list[core.State] = []
        self.events: list[dict[str, object]] = []

    def daemon(
        self, port: int, *options: str, settings: str = SETTINGS
    ) -> AbstractContextManager[subprocess.Popen[bytes]]:
        path = self.folder / "settings.toml"
        path.write_text(settings.format(port=port, clip=self.folder / "clip"))
        return running(
            self.programs / "stillwatch", "run", "--config", path, "--state-dir", self.folder / "pi", *options
        )

    def state(self, entity: str) -> str | None:
        return found.state if (found := self.hass.states.get(entity)) else None

    def seen(self, entity: str) -> list[core.State]:
        return [
            each for each in self.history if each.entity_id == entity and each.state not in ("unknown", "unavailable")
        ]

    def entities(self) -> set[str]:
        return set(entity_registry.async_get(self.hass).entities)

    async def call(self, service: str, **data: object) -> None:
        await self.hass.services.async_call(*service.split("."), data, blocking=True)

    async def listen(self) -> None:
        from homeassistant.components import mqtt

        await mqtt.async_subscribe(
            self.hass,
            "stillwatch/pi/door/event",
            core.callback(lambda got: self.events.append(json.loads(got.payload))),
        )

    async def run(self) -> None:
        entry = await start(self.hass, self.port)
        record = core.callback(lambda event: self.history.extend(filter(None, [event.data["new_state"]])))
        self.hass.bus.async_listen(const.EVENT_STATE_CHANGED, record)
        with self.daemon(self.port, "--loop"):
            await self.watch_a_visit()
            await self.send_commands()
        await eventually("a stopped daemon is unavailable", lambda: self.state(MOTION) == "unavailable")
        await self.deliver_old_events()
        await self.hass.config_entries.async_unload(entry.entry_id)
        with self.daemon(self.port, "--loop", settings=SETTINGS.replace("lines.gate", "lines.step")):
            await asyncio.sleep(15)
            await self.hass.config_entries.async_setup(entry.entry_id)
            await eventually(
                "it returns after a restart of the integration", lambda: self.state(MOTION) in ("on", "off")
            )
            await eventually("the slider outlasts both restarts", lambda: self.state(SLIDER) == "0.6")
            await eventually(
                "a line that was added meanwhile appears", lambda: self.state("sensor.pi_door_line_step_left")
            )
            # Home Assistant removes only those entities that it has discovered since it started.
            require("a deleted one is unavailable", self.state("sensor.pi_door_line_gate_left") == "unavailable")
        await self.hass.config_entries.async_unload(entry.entry_id)

    async def watch_a_visit(self) -> None:
        expected = {f"{domain}.pi_door_{name}" for domain, names in ENTITIES.items() for name in names.split()}
        await eventually(f"{len(expected)} entities appear", lambda: self.entities() == expected)
        await eventually("motion turns on", lambda: self.state(MOTION) == "on")
        await eventually("motion turns off", lambda: self.state(MOTION) == "off")
        await eventually("the event entity fires twice", lambda: len(self.seen(EVENT)) == 2)
        require("as start and end", [each.attributes["event_type"] for each in self.seen(EVENT)] == ["start", "end"])
        require("the zone was occupied", "on" in [each.state for each in self.seen("binary_sensor.pi_door_zone_path")])
        require("one object was counted", "1" in [each.state for each in self.seen("sensor.pi_door_objects")])
        require("the line was crossed", "1" in [self.state(f"sensor.pi_door_line_gate_{s}") for s in ("left", "right")])
        require("the frame rate is known", float(self.state("sensor.pi_door_frame_rate")) > 0)
        for name, signature in {"snapshot": b"\xff\xd8", "mask": b"\x89PNG"}.items():
            picture = await self.hass.data["image"].get_entity(f"image.pi_door_{name}").async_image()
            changes = {each.state for each in self.seen(f"image.pi_door_{name}")}
            require(f"the {name} changed once", len(changes) == 1 and picture.startswith(signature))

    async def send_commands(self) -> None:
        await self.call("number.set_value", entity_id=SLIDER, value=0.6)
        await eventually("the slider is echoed", lambda: self.state(SLIDER) == "0.6")
        await self.call("switch.turn_off", entity_id=SWITCH)
        await eventually("the switch is echoed", lambda: self.state(SWITCH) == "off")
        await eventually("a pause is a problem", lambda: self.state(PROBLEM) == "on")
        require("with its cause", "paused" in [each["cause"] for each in self.seen(PROBLEM)[-1].attributes["problems"]])
        before = self.state("image.pi_door_snapshot")
        await self.call("button.press", entity_id="button.pi_door_take_snapshot")
        await eventually("the button takes a snapshot", lambda: self.state("image.pi_door_snapshot") != before)
        await self.call("switch.turn_on", entity_id=SWITCH)
        await eventually("the problem ends", lambda: self.state(PROBLEM) == "off")
        await self.call("mqtt.publish", topic="stillwatch/pi/door/zones/set", payload='{"mat": [[0,0], [1,0], [1,1]]}')
        await eventually(
            "a new zone replaces the deleted one",
            lambda: [each for each in self.entities() if "_zone_" in each] == ["binary_sensor.pi_door_zone_mat"],
        )

    async def deliver_old_events(self) -> None:
        await self.listen()
        with socket.socket() as absent_broker:
            absent_broker.bind((LOOPBACK, 0))
            with self.daemon(absent_broker.getsockname()[1]) as daemon:
                await eventually("the clip plays without a broker", lambda: daemon.poll() == 0)
        with self.daemon(self.port, "--loop"):
            await eventually("its event arrives late", lambda: any("delay" in each for each in self.events))
            late, fired = {each["id"] for each in self.events if "delay" in each}, len(self.seen(EVENT))
            await eventually("a live one fires", lambda: self.state(MOTION) == "on" and len(self.seen(EVENT)) > fired)
        require("the late one never fires", not late & {each.attributes["id"] for each in self.seen(EVENT)})


async def main(folder: Path, programs: Path) -> None:
    port, warnings = free_port(), Warnings()
    logging.basicConfig(level=logging.WARNING)
    logging.getLogger().addHandler(warnings)
    (folder / "clip").mkdir()
    subprocess.run([programs / "python", "-c", CLIP, folder / "clip"], check=True)
    (folder / "passwords").write_text("pi:trial\nhomeassistant:trial\n")
    (folder / "passwords").chmod(0o600)
    subprocess.run(["mosquitto_passwd", "-U", folder / "passwords"], check=True)
    (folder / "mosquitto.conf").write_text(
        f"user root\nlog_type error\nlistener {port} {LOOPBACK}\npassword_file {folder}/passwords\nacl_file {ACL}\n"
    )
    (folder / "configuration.yaml").touch()
    hass = core.HomeAssistant(str(folder))
    with running("mosquitto", "-c", folder / "mosquitto.conf"):
        try:
            await Trial(hass, folder, programs, port).run()
        finally:
            await hass.async_stop(force=True)
    require(f"Home Assistant {const.__version__} logged no warning", not warnings.lines)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        asyncio.run(main(Path(name), Path(sys.argv[1]).absolute()))
