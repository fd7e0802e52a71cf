"""schemathesis, on the OpenAPI document of a daemon with a scripted model."""

import asyncio
import os
import sys
from pathlib import Path

from tests.daemon.protocols.test_chat import CHATML, chatting

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)


async def test_no_request_gets_a_500_or_a_reply_outside_the_schema(tmp_path):
    async with chatting(tmp_path, CHATML) as client:
        process = await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name("schemathesis"),
            *("run", str(client.make_url("/openapi.json")), "--checks", CHECKS, "--no-color"),
            *("--phases", "coverage,fuzzing", "--max-examples", "30", "--seed", "1"),
            *("--suppress-health-check", "all", "--request-timeout", "120"),
            cwd=tmp_path,
            env=os.environ | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1", "PYTHONUTF8": "1"},
            stdout=asyncio.subprocess.PIPE,
        )
        report = (await process.communicate())[0].decode()
    assert process.returncode == 0, report
    assert "Tested: 15" in report
