"""`tls` with a real BoringSSL. The other tests of this folder use a stand-in for it."""

import os
import shutil
import socket
import ssl
import subprocess
from pathlib import Path

import pytest

import recent_boringssl
from llamake.base import files, layout
from machinery import need
from store.remote import servers
from workspace import BASELINE, Workspace

HERE = Path(__file__).parent
TAKING_IT = """
add_subdirectory(tls)
target_sources(llama-app PRIVATE https.c)
target_link_libraries(llama-app PRIVATE ssl crypto)
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change the root folder")
def test_a_binary_for_every_cpu_passes_the_audit_and_speaks_https(tmp_path):
    work = Workspace.under(tmp_path)
    shutil.copytree(HERE / "standin/tls", work.source / "tls")
    shutil.copy(HERE / "https.c", work.source)
    with (work.source / "CMakeLists.txt").open("a") as file:
        file.write(TAKING_IT)
    work.run(BASELINE, tls=recent_boringssl.lay_out(tmp_path / "boringssl"))

    (root := tmp_path / "root").mkdir()
    shutil.copy(work.folder / layout.linked(BASELINE), root / "llama")
    certificate = servers.certificate(root / "server.pem")
    # Red Hat's place for the roots, which BoringSSL alone does not know.
    files.write(root / "etc/pki/tls/certs/ca-bundle.crt", certificate.read_bytes())
    context = ssl.create_default_context(cafile=certificate)
    context.load_cert_chain(certificate, f"{certificate}.key")
    ours, theirs = socket.socketpair()
    ours.settimeout(30)
    with theirs:
        server = subprocess.Popen([need("chroot"), root, "/llama"], stdin=theirs, env={})
    with server, context.wrap_socket(ours, server_hostname="127.0.0.1") as connection:
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert connection.version() == "TLSv1.3"
        # The answer is read to its end, since a server whose last message meets a closed socket gets SIGPIPE.
        with connection.makefile("rb") as answer:
            assert answer.read().endswith(b"API 42")
    assert server.returncode == 0
