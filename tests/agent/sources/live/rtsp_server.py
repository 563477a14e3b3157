"""GStreamer's RTSP server on loopback, for the system's Python. It relays H.264 pictures from standard input.

Arguments: the port, and optionally a user and a password. Each picture comes after its length, in four bytes.
At /sdp-only, the parameter sets are in the session's description and never in the stream. /udp-only declines TCP.
With a file of a key and its certificate in $CERTIFICATE, it speaks TLS.
"""

import os
import sys
import threading

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtsp", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import Gio, GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

Gst.init(None)
port, *login = sys.argv[1:]
inlets, awaiting_key = [], []


def drop_parameter_sets(_pad, probe):
    kind = probe.get_buffer().extract_dup(12, 1)[0] & 31
    return Gst.PadProbeReturn.DROP if kind in (7, 8) else Gst.PadProbeReturn.OK


def configure(_factory, media, path):
    # The description is made from the first picture, so there it must be one with the parameter sets.
    (awaiting_key if path == "/sdp-only" else inlets).append(media.get_element().get_by_name("inlet"))
    if path == "/sdp-only":
        pad = media.get_element().get_by_name("pay0").get_static_pad("src")
        pad.add_probe(Gst.PadProbeType.BUFFER, drop_parameter_sets)


server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
factories = {path: GstRtspServer.RTSPMediaFactory() for path in ("/camera", "/sdp-only", "/udp-only")}
for path, factory in factories.items():
    factory.set_launch(
        "( appsrc name=inlet is-live=true do-timestamp=true format=time "
        "caps=video/x-h264,stream-format=byte-stream,alignment=au ! rtph264pay name=pay0 pt=96 )"
    )
    factory.set_latency(0)
    factory.connect("media-configure", configure, path)
    server.get_mount_points().add_factory(path, factory)
factories["/udp-only"].set_protocols(GstRtsp.RTSPLowerTrans.UDP)

if certificate := os.environ.get("CERTIFICATE"):
    anyone, auth = GstRtspServer.RTSPToken(), GstRtspServer.RTSPAuth()
    anyone.set_string("media.factory.role", "viewer")
    auth.set_default_token(anyone)
    auth.set_tls_certificate(Gio.TlsCertificate.new_from_file(certificate))
    server.set_auth(auth)

permissions = GstRtspServer.RTSPPermissions()
for permission in ("access", "construct"):
    permissions.add_permission_for_role("viewer", f"media.factory.{permission}", True)
factories["/camera"].set_permissions(permissions)

if login:
    token, auth = GstRtspServer.RTSPToken(), GstRtspServer.RTSPAuth()
    token.set_string("media.factory.role", "viewer")
    auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
    auth.add_digest(*login, token)
    server.set_auth(auth)

server.attach(None)
threading.Thread(target=GLib.MainLoop().run, daemon=True).start()
print("listening", flush=True)  # noqa: T201
while length := sys.stdin.buffer.read(4):
    picture = sys.stdin.buffer.read(int.from_bytes(length, "big"))
    while awaiting_key and b"\0\0\1\x67" in picture:
        inlets.append(awaiting_key.pop())
    for inlet in inlets:
        inlet.emit("push-buffer", Gst.Buffer.new_wrapped(picture))
