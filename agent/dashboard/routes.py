"""The page's files, and the three requests that it makes."""

import asyncio
import json
from functools import partial
from importlib.resources import files
from typing import Literal

from aiohttp import web
from pydantic import BaseModel, Field, JsonValue, ValidationError

from agent.config import DetectionSettings, revise
from agent.dashboard.broker_client import BrokerClient
from agent.dashboard.fleet import MAX_WATCHED, Fleet
from agent.errors import UserError

_MAX_REQUEST_BYTES = 128_000
_TICK_SECONDS = 0.04
_HOLD_TICKS = 50
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class _ChangesRequest(BaseModel):
    epoch: str = ""
    since: int = 0
    watching: list[str] = Field(default=[], max_length=MAX_WATCHED)


class _Command(BaseModel):
    camera: str
    name: Literal["detection", "sensitivity", "zones", "lines", "relearn", "snapshot"]
    value: JsonValue = None

    def payload(self) -> str:
        """Checked as the daemon would, so that a mistake is explained at once."""
        if self.name in ("relearn", "snapshot"):
            return "PRESS"
        if self.name == "detection":
            if not isinstance(self.value, bool):
                raise UserError("detection should be true or false")
            return "ON" if self.value else "OFF"
        revise(DetectionSettings(), {self.name: self.value}, "this change")
        return json.dumps(self.value, separators=(",", ":"))


def make_app(fleet: Fleet, client: BrokerClient) -> web.Application:
    app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
    for file in files("agent.dashboard").joinpath("page").iterdir():
        if content_type := _TYPES.get(file.name.rpartition(".")[2]):
            path = "/" + file.name.removesuffix("index.html")
            app.router.add_get(path, partial(_file, file.read_bytes(), content_type))
    app.router.add_post("/news", partial(_changes, fleet, client))
    app.router.add_post("/command", partial(_command, fleet, client))
    app.router.add_get("/picture", partial(_picture, fleet))
    return app


async def _file(content: bytes, content_type: str, _request: web.Request) -> web.Response:
    return web.Response(body=content, content_type=content_type, charset="utf-8")


async def _changes(fleet: Fleet, client: BrokerClient, request: web.Request) -> web.Response:
    """A long poll: it answers once something has changed, or after two seconds."""
    asked = await _read(request, _ChangesRequest)
    if fleet.watch(asked.watching):
        client.wake()
    for _ in range(_HOLD_TICKS):
        if fleet.version != asked.since:
            break
        await asyncio.sleep(_TICK_SECONDS)
    return web.json_response(text=fleet.changes(asked.epoch, asked.since, asked.watching))


async def _command(fleet: Fleet, client: BrokerClient, request: web.Request) -> web.Response:
    command = await _read(request, _Command)
    try:
        payload = command.payload()
    except UserError as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    if not fleet.is_reachable(command.camera):
        raise web.HTTPConflict(text="this camera's device is offline")
    if problem := await asyncio.to_thread(client.command, command.camera, command.name, payload):
        raise web.HTTPBadGateway(text=problem)
    return web.Response(status=204)


async def _picture(fleet: Fleet, request: web.Request) -> web.Response:
    if (jpeg := fleet.picture(request.query.get("key", ""))) is None:
        raise web.HTTPNotFound
    return web.Response(body=jpeg, content_type="image/jpeg")


async def _read[Body: BaseModel](request: web.Request, body: type[Body]) -> Body:
    try:
        return body.model_validate_json(await request.read())
    except ValidationError as error:
        problem = error.errors()[0]
        raise web.HTTPBadRequest(text=f"{'.'.join(map(str, problem['loc'])) or 'body'}: {problem['msg']}") from None
