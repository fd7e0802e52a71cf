"""A stand-in for vLLM on loopback, which writes one of its wishes a character at a time."""

import asyncio
import json
import math
import re
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support.vocabulary import QWEN_MARKERS


class Upstream:
    def __init__(self, *wishes):
        self.wishes = wishes
        self.markers = QWEN_MARKERS
        self.models = ["coder"]
        # A status, or one of `silence`, `break` and `nonsense`.
        self.fault = None
        self.bodies = []

    async def list_models(self, _request):
        return web.json_response({"data": [{"id": e, "owned_by": "vllm"} for e in self.models]})

    async def tokenize(self, request):
        prompt = (await request.json())["prompt"]
        return web.json_response({"tokens": [1] if prompt in self.markers else [1, 2]})

    async def complete(self, request):
        self.bodies.append(body := await request.json())
        if isinstance(self.fault, int):
            return web.json_response({"error": body["prompt"]}, status=self.fault)
        if self.fault == "silence":
            await asyncio.Event().wait()
        reply = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await reply.prepare(request)
        written = re.sub(r"(?s).*<\|?fim_middle\|?>", "", body["prompt"])
        for _ in range(body["max_tokens"]):
            tops = self._next(written)
            piece = max(tops, key=tops.get)
            logprobs = {"token_logprobs": [tops[piece]], "top_logprobs": [tops]}
            choice = {
                "text": piece,
                "logprobs": logprobs,
                "finish_reason": None if piece else "stop",
            }
            event = "<html>" if self.fault == "nonsense" else json.dumps({"choices": [choice]})
            await reply.write(f"data: {event}\n\n".encode())
            if self.fault or not piece:
                return reply
            written += piece
        await reply.write(b'data: {"choices": [{"text": "", "finish_reason": "length"}]}\n\n')
        return reply

    def _next(self, written):
        tops = {}
        for rank, wish in enumerate(each for each in self.wishes if each.startswith(written)):
            tops.setdefault(wish[len(written) :][:1], math.log(0.99 * 0.01**rank))
        return tops or {"": 0.0}


@asynccontextmanager
async def running(upstream, port=None):
    app = web.Application()
    app.router.add_get("/v1/models", upstream.list_models)
    app.router.add_post("/tokenize", upstream.tokenize)
    app.router.add_post("/v1/completions", upstream.complete)
    async with TestServer(app, port=port) as server:
        yield server.make_url("/v1")
