import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class LoopbackServer:
    """An HTTP server on a free loopback port. Subclasses define `handle(exchange)`."""

    tls = None

    def __enter__(self):
        owner = self

        class Exchange(BaseHTTPRequestHandler):
            def serve(self):
                self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
                try:
                    owner.handle(self)
                except ConnectionError:
                    owner.client_left_at = time.time()
                    owner.client_left.set()

            do_GET = do_POST = do_HEAD = do_CONNECT = serve

            def begin(self, status, content_type, headers=None):
                self.send_response(status)
                for name, value in {"content-type": content_type, **(headers or {})}.items():
                    self.send_header(name, str(value))
                self.end_headers()

            def respond(self, status, content, content_type="application/json", headers=None):
                self.begin(status, content_type, {"content-length": len(content), **(headers or {})})
                if self.command != "HEAD":
                    self.wfile.write(content)

            def log_message(self, *_):
                pass

        self.client_left = threading.Event()
        self.closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Exchange)
        if self.tls:
            self._http.socket = self.tls.wrap_socket(self._http.socket, server_side=True)
        scheme = "https" if self.tls else "http"
        self.address = f"{scheme}://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()
