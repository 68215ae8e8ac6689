"""A TLS front on loopback for a Docker engine's Unix socket."""

import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from selectors import EVENT_READ, DefaultSelector

import trustme

_MORE_THAN_A_RECORD = 65536  # so that TLS keeps nothing back for the selector to miss


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with (
            suppress(OSError),
            self.server.context.wrap_socket(self.request, server_side=True) as client,
            socket.socket(socket.AF_UNIX) as engine,
            DefaultSelector() as selector,
        ):
            engine.connect(self.server.engine_path)
            selector.register(client, EVENT_READ, engine)
            selector.register(engine, EVENT_READ, client)
            while not self.server.gone:
                for key, _ in selector.select(0.02):
                    data = key.fileobj.recv(_MORE_THAN_A_RECORD)
                    if not data or self.server.gone:
                        return
                    key.data.sendall(data)


@contextmanager
def tls_proxy(engine_path, folder):
    """Gives the server: `environment` leads the SDK to it, and setting `gone` drops every connection."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    client = authority.issue_cert("client.test")
    client.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    client.private_key_pem.write_to_path(folder / "key.pem")
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as proxy:
        proxy.engine_path, proxy.gone = engine_path, False
        proxy.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        proxy.context.verify_mode = ssl.CERT_REQUIRED
        authority.configure_trust(proxy.context)
        authority.issue_cert("127.0.0.1").configure_cert(proxy.context)
        proxy.environment = {
            "DOCKER_HOST": f"tcp://127.0.0.1:{proxy.server_address[1]}",
            "DOCKER_TLS_VERIFY": "1",
            "DOCKER_CERT_PATH": str(folder),
        }
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.gone = True
            proxy.shutdown()
