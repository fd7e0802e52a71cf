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
        # vLLM merges tokens when its reader lags.
        self.tokens_in_an_event = lambda: 1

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
        written, tokens, finish = self.written(body["prompt"]), [], "length"
        while len(tokens) < body["max_tokens"] and finish == "length":
            tops = self._next(written)
            tokens.append((piece := max(tops, key=tops.get), tops))
            written, finish = written + piece, finish if piece else "stop"
        while tokens:
            count = self.tokens_in_an_event()
            sent, tokens = tokens[:count], tokens[count:]
            logprobs = {
                "tokens": [piece or "<|endoftext|>" for piece, _ in sent],
                "token_logprobs": [tops[piece] for piece, tops in sent],
                "top_logprobs": [tops for _, tops in sent],
            }
            choice = {
                "text": "".join(piece for piece, _ in sent),
                "logprobs": logprobs if body.get("logprobs") else None,
                "finish_reason": None if tokens else finish,
            }
            event = "<html>" if self.fault == "nonsense" else json.dumps({"choices": [choice]})
            await reply.write(f"data: {event}\n\n".encode())
            if self.fault:
                break
        return reply

    def written(self, prompt):
        """The part of the reply that the prompt holds already."""
        return re.sub(r"(?s).*<\|?fim_middle\|?>", "", prompt)

    def _next(self, written):
        tops = {}
        for rank, wish in enumerate(each for each in self.wishes if each.startswith(written)):
            piece = re.match(r"(?s)<\|\w+\|>|.?", wish[len(written) :])[0]
            tops.setdefault(piece, math.log(0.99 * 0.01**rank))
        return tops or {"": 0.0}


@asynccontextmanager
async def running(upstream, port=None):
    app = web.Application()
    app.router.add_get("/v1/models", upstream.list_models)
    app.router.add_post("/tokenize", upstream.tokenize)
    app.router.add_post("/v1/completions", upstream.complete)
    async with TestServer(app, port=port) as server:
        yield server.make_url("/v1")
