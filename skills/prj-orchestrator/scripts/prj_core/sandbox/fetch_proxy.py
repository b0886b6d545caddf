"""A loopback proxy through which package managers fetch. It records the hosts that they reach, and can refuse others.

Only our own tools run while it is in use, so it need not be forced on them. The password of the operator's own proxy
stays in this process.
"""

from __future__ import annotations

import base64
import selectors
import socket
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import unquote, urlsplit

_IDLE_SECONDS = 300
_MOST_HEADERS = 200


def can_chain(proxies: Mapping[str, str]) -> bool:
    """SOCKS and TLS proxies are left to the tools themselves."""
    return all(url.startswith("http://") or "://" not in url for scheme, url in proxies.items() if scheme != "no")


def host_of(url: str) -> str:
    """Returns host:port, so that allowing a mirror on loopback does not allow every other service there."""
    with suppress(ValueError):
        parts = urlsplit(url)
        return f"{parts.hostname}:{parts.port or (80 if parts.scheme == 'http' else 443)}"
    return ""


class FetchProxy(ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False
    request_queue_size = 256

    def __init__(self, allowed: Collection[str] | None, proxies: Mapping[str, str]) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.allowed = allowed
        self.proxies = proxies  # by scheme, as urllib has them
        self.reached: set[str] = set()
        self.refused: set[str] = set()
        self.unreachable: set[str] = set()
        self._addresses = cache(socket.getaddrinfo)  # a resolver drops some of the hundreds of lookups of one install

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}"

    def connect(self, name: str, port: int) -> socket.socket:
        *others, last = (str(each[4][0]) for each in self._addresses(name, port, 0, socket.SOCK_STREAM))
        for address in others:
            with suppress(OSError):
                return socket.create_connection((address, port), _IDLE_SECONDS)
        return socket.create_connection((last, port), _IDLE_SECONDS)


@contextmanager
def open_gate(allowed: Collection[str] | None, proxies: Mapping[str, str]) -> Iterator[FetchProxy]:
    with FetchProxy(allowed, proxies) as gate:
        threading.Thread(target=gate.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield gate
        finally:
            gate.shutdown()


class _Relay(StreamRequestHandler):
    server: FetchProxy
    rbufsize = 0  # what follows the headers is relayed from the socket itself
    timeout = _IDLE_SECONDS

    def handle(self) -> None:
        with suppress(OSError, ValueError):
            method, target, _ = self.rfile.readline(65536).decode("latin-1").split(" ")
            headers: list[str] = []
            while (line := self.rfile.readline(65536).decode("latin-1").strip()) and len(headers) < _MOST_HEADERS:
                if not line.lower().startswith(("connection:", "proxy-")):
                    headers.append(line)
            host = host_of(f"https://{target}" if method == "CONNECT" else target)
            if self.server.allowed is not None and host not in self.server.allowed:
                self.server.refused.add(host)
                self._answer("403 Forbidden")
                return
            try:
                remote = self._connect(host, method, target, headers)
            except OSError:
                self.server.unreachable.add(host)
                self._answer("502 Bad Gateway")
                return
            self.server.reached.add(host)
            with remote:
                _pump(self.connection, remote)

    def _connect(self, host: str, method: str, target: str, headers: list[str]) -> socket.socket:
        from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]  # slow to import

        proxies, is_tunnel = self.server.proxies, method == "CONNECT"
        upstream = proxies.get("https" if is_tunnel else "http") or proxies.get("all")
        if upstream and not proxy_bypass_environment(host, proxies):
            proxy = urlsplit(upstream if "://" in upstream else f"http://{upstream}")
            remote = self.server.connect(proxy.hostname or "", proxy.port or 80)
            if proxy.username:
                login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
                headers = [*headers, f"Proxy-Authorization: Basic {login}"]
        else:
            name, _, port = host.rpartition(":")
            remote = self.server.connect(name, int(port))
            if is_tunnel:
                self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                return remote
            target = urlsplit(target)._replace(scheme="", netloc="").geturl() or "/"
        closing = [] if is_tunnel else ["Connection: close"]  # the next request may be for another host
        remote.sendall("\r\n".join([f"{method} {target} HTTP/1.1", *headers, *closing, "", ""]).encode("latin-1"))
        return remote

    def _answer(self, status: str) -> None:
        self.wfile.write(f"HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode())


def _pump(first: socket.socket, second: socket.socket) -> None:
    with selectors.DefaultSelector() as selector:
        for one, other in ((first, second), (second, first)):
            one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            selector.register(one, selectors.EVENT_READ, (one, other))
        while ready := selector.select(_IDLE_SECONDS):
            for key, _ in ready:
                source, sink = key.data
                if not (chunk := source.recv(1 << 18)):
                    return
                sink.sendall(chunk)
