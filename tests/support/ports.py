"""Ports for programs that cannot choose their own and say which."""

import secrets
import socket
from contextlib import suppress

# Systems hand out ports from 32,768 up, so one of those may be taken before the program binds it.
_NEVER_HANDED_OUT = range(20_000, 32_000)


def unused_port():
    while True:
        port = secrets.choice(_NEVER_HANDED_OUT)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
