"""The real `ghostfill` command, in a process of its own."""

import json
import os
import re
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.serving import body
from tests.support.systems import IS_WINDOWS

GHOSTFILL = str(Path(sys.executable).with_name("ghostfill"))
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def run(*arguments, **variables):
    command = [GHOSTFILL, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, encoding="utf-8", timeout=300
    )


def call(url, payload=None, key=""):
    data = None if payload is None else json.dumps(payload).encode()
    request = urllib.request.Request(url, data, {"Authorization": f"Bearer {key}"})
    with DIRECT.open(request, timeout=120) as reply:
        return json.load(reply)


class Daemon:
    def __init__(self, process):
        self.process = process
        self.said = ""
        for line in process.stderr:
            self.said += line
            if ready := re.match(r"Ready at (\S+)", line):
                self.url = ready[1]
                return
        raise AssertionError(f"The daemon did not start:\n{self.said}")

    def call(self, route, payload=None):
        return call(self.url + route, payload)

    def complete(self, language, marked, **fields):
        return self.call("/v1/completions", body(language, marked, **fields))["choices"][0]["text"]


@contextmanager
def daemon(*arguments, program=(GHOSTFILL,), **variables):
    command = [*program, "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(
        command, env=os.environ | variables, stderr=subprocess.PIPE, encoding="utf-8"
    ) as process:
        try:
            yield (server := Daemon(process))
            if IS_WINDOWS and process.poll() is None:
                _stop(server, (os.environ | variables)["GHOSTFILL_HOME"])
        finally:
            process.terminate()


def _stop(server, home):
    """Windows has no SIGTERM, with which the daemon would finish its log."""
    for file in Path(home).glob("daemon-*.json"):
        if (address := json.loads(file.read_bytes()))["url"] == server.url:
            with suppress(OSError, ValueError):
                call(f"{server.url}/ghostfill/stop", {}, address["token"])
            server.process.wait(60)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
