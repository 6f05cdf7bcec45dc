"""Real servers on loopback, and a proxy that goes wrong on demand."""

import getpass
import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests

from llamake.base import files
from llamake.tooling.tools import Tools
from machinery import need

SECRET = "s3cret-of-the-test"
NGINX = """
daemon off; master_process off; user {user}; pid nginx.pid; events {{}}
http {{
    access_log access.log;
    client_body_temp_path body; proxy_temp_path body; fastcgi_temp_path body;
    uwsgi_temp_path body; scgi_temp_path body;
    server {{
        listen 127.0.0.1:{port};
        root files;
        dav_methods PUT; create_full_put_path on; client_max_body_size 0;
        if ($http_authorization != "Bearer {secret}") {{ return 401; }}
    }}
}}
"""


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def _running(command, ready, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as server:
        try:
            for _ in range(600):
                with suppress(requests.ConnectionError):
                    if requests.get(ready, timeout=5).status_code < 500:
                        break
                time.sleep(0.1)
            yield
        finally:
            server.kill()


@contextmanager
def nginx(folder):
    """Yields its address, and the variables with the login."""
    port = _free_port()
    files.write(folder / "nginx.conf", NGINX.format(port=port, secret=SECRET, user=getpass.getuser()))
    command = [need("/usr/sbin/nginx"), "-p", folder, "-c", "nginx.conf", "-e", "errors.log"]
    with _running(command, address := f"http://127.0.0.1:{port}"):
        yield f"{address}/cache", {"LLAMAKE_CACHE_TOKEN": SECRET}


@contextmanager
def minio(folder):
    address = f"127.0.0.1:{_free_port()}"
    (folder / "bucket").mkdir(parents=True)
    own = {
        "MINIO_ROOT_USER": "tester",
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
    }
    command = [Tools.default().path("minio"), "server", "--quiet", "--address", address, folder]
    with _running(
        command, f"http://{address}/minio/health/cluster", env=os.environ | own | {"HOME": str(folder)}
    ):
        login = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": SECRET}
        yield "s3://bucket/cache", login | {"AWS_ENDPOINT_URL": f"http://{address}"}


class _Faulty(BaseHTTPRequestHandler):
    def relay(self):
        fault, length = self.server.fault, int(self.headers["Content-Length"] or 0)
        self.server.count += 1
        if fault == "dies" and self.command == "PUT" and "objects" in self.path:
            self.rfile.read(length // 2)
            return self.connection.shutdown(socket.SHUT_RDWR)
        sent = self.rfile.read(length)
        if fault == "stall":
            return self.server.ending.wait(30)
        if fault in ("page", 403, 429, 500):
            status, body = 200 if fault == "page" else fault, b"<html>sorry</html>"
        else:
            headers = {"Authorization": self.headers["Authorization"]}
            answer = requests.request(
                self.command, self.server.behind + self.path, data=sent, headers=headers
            )
            status, body = answer.status_code, answer.content
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if status == 200 and body and "objects" in self.path:
            middle = len(body) // 2
            flipped = body[:middle] + bytes([body[middle] ^ 1]) + body[middle + 1 :]
            body = {"cut": body[:middle], "flipped": flipped}.get(fault, body)
        self.wfile.write(body)

    do_GET = do_PUT = do_HEAD = relay

    def log_message(self, *_):
        pass


@contextmanager
def proxy(behind, fault):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Faulty) as server:
        server.behind, server.fault, server.ending, server.count = behind, fault, threading.Event(), 0
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", server
        finally:
            server.ending.set()
            server.shutdown()
