"""Posting JSON, and reading a reply whole or as a stream."""

import json

from tests.support.serving import completions_in, until


async def post(client, route, status=200, **body):
    reply = await client.post(route, json=body)
    assert reply.status == status, await reply.text()
    return await reply.json()


async def refusal(client, route, status=400, **body):
    error = (await post(client, route, status, **body))["error"]
    return error if isinstance(error, str) else error["message"]


async def events(client, route, **body):
    """Of server-sent events or of lines, without a closing `[DONE]`."""
    reply = await client.post(route, json={"stream": True} | body)
    assert reply.status == 200, await reply.text()
    lines = [each.removeprefix(b"data: ") for each in (await reply.read()).split(b"\n") if each]
    assert (lines[-1] == b"[DONE]") == route.startswith("/v1/")
    return [json.loads(each) for each in lines if each != b"[DONE]"]


async def text(client, **body):
    return (await post(client, "/v1/completions", **body))["choices"][0]["text"]


async def streamed(client, **body):
    parts = await events(client, "/v1/completions", **body)
    return [each["choices"][0]["text"] for each in parts]


async def logged(client, count=1):
    folder = client.service.events.folder
    await until(lambda: len(completions_in(folder)) >= count)
    return completions_in(folder)
