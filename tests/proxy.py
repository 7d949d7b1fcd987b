import socket
import socketserver
import threading
from contextlib import suppress


class Proxy(socketserver.ThreadingTCPServer):
    """Speaks CONNECT and SOCKS5, and leads every connection to the one server, whatever it is asked for."""

    daemon_threads = True

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), Tunnel)
        self.server, self.asked, self.address = server, set(), f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class Tunnel(socketserver.BaseRequestHandler):
    def handle(self):
        near = self.request
        if (greeting := near.recv(4096)).startswith(b"CONNECT"):
            self.server.asked.add(greeting.split()[1].decode().rpartition(":")[0])
            near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            near.sendall(b"\x05\x00")
            self.server.asked.add(near.recv(4096)[5:-2].decode())
            near.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(self.server.server) as far:
            threading.Thread(target=copy, args=(far, near), daemon=True).start()
            copy(near, far)


def copy(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
