"""Starts and stops the dashboard, on threads of its own."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.http import HttpProcessingError

from agent.config.broker import is_loopback
from agent.dashboard.broker_client import BrokerClient
from agent.dashboard.fleet import Fleet
from agent.dashboard.guard import Guard
from agent.dashboard.routes import make_app
from agent.errors import UserError
from agent.mqtt.login import Login

logger = logging.getLogger(__name__)
# The error for a malformed request quotes its headers, and one of them holds the password.
logger.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


@contextmanager
def dashboard(login: Login, prefix: str, listen: str, password: str | None = None) -> Iterator[str]:
    """Serve for as long as the context lasts, and give the page's URL. Port 0 is any free one."""
    host, port = _parse(listen)
    if password is None and not is_loopback(host):
        raise UserError(
            f"listening on {host} would show the cameras to others; "
            "use 127.0.0.1, or run `stillwatch dashboard` with --password-file"
        )
    with ExitStack() as stack:
        listener = stack.enter_context(_bind(host, port))
        fleet = Fleet()
        app = make_app(fleet, stack.enter_context(closing(BrokerClient(login, prefix, fleet))))
        Guard(password).protect(app)
        stack.enter_context(_served(app, listener))
        yield f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"


def _parse(listen: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{listen}")
        if parts.hostname and parts.port is not None and parts.username is None and not parts.path:
            return parts.hostname.encode("idna").decode(), parts.port
    except ValueError:
        pass
    raise UserError("--listen should be HOST:PORT, as in 127.0.0.1:8420 or [::1]:8420")


def _bind(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as cause:
        raise UserError(f"cannot listen on {host}:{port}: {cause.strerror}; choose another with --listen") from None


@contextmanager
def _served(app: web.Application, listener: socket.socket) -> Iterator[None]:
    stop = threading.Event()

    async def serve() -> None:
        runner = web.AppRunner(app, logger=logger, access_log=None, shutdown_timeout=0.2, handler_cancellation=True)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await asyncio.to_thread(stop.wait)
        await runner.cleanup()

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="dashboard-http")
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
