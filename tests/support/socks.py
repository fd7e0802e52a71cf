"""A SOCKS5 proxy, after RFC 1928, that connects to one port on loopback and nowhere else."""

import select
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

_IPV4 = 1


class _Handler(BaseRequestHandler):
    def handle(self):
        client = self.request

        def read(count):
            return client.recv(count, socket.MSG_WAITALL)

        read(read(2)[1])
        client.sendall(b"\5\0")
        read(4 if read(4)[3] == _IPV4 else read(1)[0])
        assert int.from_bytes(read(2)) == self.server.target
        self.server.connections += 1
        with socket.create_connection(("127.0.0.1", self.server.target)) as server:
            client.sendall(b"\5\0\0\1" + bytes(6))
            with suppress(ConnectionError):
                while data := (ready := select.select([client, server], [], [])[0][0]).recv(65536):
                    (server if ready is client else client).sendall(data)


@contextmanager
def running_socks_proxy(target):
    with ThreadingTCPServer(("127.0.0.1", 0), _Handler) as proxy:
        proxy.port, proxy.target, proxy.connections = proxy.server_address[1], target, 0
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield proxy
        proxy.shutdown()
