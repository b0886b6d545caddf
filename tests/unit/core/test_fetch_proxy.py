import socket

from prj_core.sandbox.fetch_proxy import open_gate


def test_a_host_is_looked_up_once_however_often_it_is_reached(monkeypatch):
    look_up, asked = socket.getaddrinfo, []

    def answers_once(name, *rest):
        if name == "registry.test":
            asked.append(name)
            return look_up("127.0.0.1", *rest) if len(asked) == 1 else []
        return look_up(name, *rest)

    monkeypatch.setattr(socket, "getaddrinfo", answers_once)
    with socket.create_server(("127.0.0.1", 0)) as registry, open_gate(None, {}) as gate:
        for _ in range(3):
            with socket.create_connection(gate.server_address) as client:
                client.sendall(f"CONNECT registry.test:{registry.getsockname()[1]} HTTP/1.1\r\n\r\n".encode())
                assert client.recv(100).startswith(b"HTTP/1.1 200")
    assert asked == ["registry.test"]
