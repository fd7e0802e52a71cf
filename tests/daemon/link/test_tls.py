"""A bundle's OpenSSL knows only the certificate folder of the machine that built it."""

import ssl
import subprocess
import sys

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from ghostfill.daemon.link.client import open_link
from ghostfill.daemon.link.tls import tls_context
from ghostfill.daemon.upstream.client import UpstreamClient, UpstreamError


@pytest.fixture
async def server(installed, tmp_path, monkeypatch):
    pem = tmp_path / "certificate.pem"
    names = ("-subj", "/CN=team", "-addext", "subjectAltName=IP:127.0.0.1")
    # The default configuration may be missing.
    (config := tmp_path / "openssl.cnf").write_text("[req]\ndistinguished_name = req\n")
    names += ("-config", config, "-addext", "basicConstraints=critical,CA:TRUE")
    files = ("-newkey", "rsa:2048", "-nodes", "-keyout", pem, "-out", pem)
    subprocess.run([installed("openssl"), "req", "-x509", *files, *names], capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(pem)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)

    async def answer(request):
        socket = web.WebSocketResponse()
        if not socket.can_prepare(request):
            return web.json_response(7)
        await socket.prepare(request)
        return socket

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    await (running := TestServer(app)).start_server(ssl=context)
    tls_context.cache_clear()
    yield str(running.make_url("")), str(pem)
    tls_context.cache_clear()
    await running.close()


async def connect_both(url):
    client = UpstreamClient(url, None, 60)
    try:
        assert await client.fetch(url) == 7
    finally:
        await client.aclose()
    async with aiohttp.ClientSession() as http:
        await (await open_link(http, url, "key")).close()


@pytest.mark.skipif(sys.platform != "linux", reason="Wine lacks Linux's folder of certificates")
async def test_the_systems_store_is_found_elsewhere(server, monkeypatch):
    nowhere = ssl.get_default_verify_paths()._replace(cafile=None, capath=None)
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: nowhere)
    monkeypatch.setattr("truststore._openssl._CA_FILE_CANDIDATES", [server[1]])
    await connect_both(server[0])


async def test_a_private_authority_is_trusted_only_if_it_is_named(server, monkeypatch):
    with pytest.raises(UpstreamError, match="cannot connect"):
        await connect_both(server[0])
    monkeypatch.setenv("SSL_CERT_FILE", server[1])
    tls_context.cache_clear()
    await connect_both(server[0])
