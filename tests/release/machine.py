"""A user's machine for install.sh: an ordinary user, a chosen set of programs, and a web server."""

import functools
import os
import pwd
import subprocess
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from llamake.base import files
from machinery import need
from release.stand_ins import script

BASICS = ["cat", "chmod", "cut", "dirname", "grep", "mkdir", "mktemp", "mv", "rm", "sed", "tail", "tr"]
UNAME = 'case $1 in -m) echo "${MACHINE:-x86_64}" ;; -s) echo "${SYSTEM:-Linux}" ;; esac'
SYSCTL = 'case $2 in hw.optional.arm64) echo 1 ;; *) echo "$CHIP" ;; esac'
# FreeBSD's programs, as far as the script uses them.
BSD = {
    "fetch": '[ "$1 $2 $4" = "-q -T -o" ] && exec {curl} -fsS -o "$5" "$6"',
    "sha256": "[ $# = 0 ] && {sha256sum} | cut -c 1-64",
}


class Machine:
    def __init__(self, folder, shell="sh", programs=("curl", "sha256sum", "timeout")):
        """With busybox as the shell, every program is busybox's."""
        self.home, self.path = folder / "home", folder / "path"
        self.prefix = self.home / "my prefix"
        self.home.mkdir()
        files.write(self.path / "uname", script(UNAME), executable=True)
        files.write(self.path / "sysctl", script(SYSCTL), executable=True)
        (self.path / "sh").symlink_to(need(shell))
        for name in [*BASICS, *programs]:
            if name in BSD:
                body = BSD[name].format(curl=need("curl"), sha256sum=need("sha256sum"))
                files.write(self.path / name, script(body), executable=True)
            else:
                (self.path / name).symlink_to(need(shell if shell == "busybox" else name))
        self._user = {}
        if os.getuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.home, nobody.pw_uid, nobody.pw_gid)

    def run(self, *command, stdin="", **environment):
        return subprocess.run(
            command,
            env={"PATH": str(self.path), "HOME": str(self.home)} | environment,
            cwd=self.home,
            input=stdin,
            capture_output=True,
            text=True,
            **self._user,
        )

    def install(self, installer, origin, *arguments, **environment):
        return self.run("sh", installer, "--from", origin, "--prefix", self.prefix, *arguments, **environment)

    def installed(self, name="llama"):
        """What the installed stand-in calls itself. Nothing else may be left beside it."""
        assert [path.name for path in (self.prefix / "bin").iterdir()] == [name]
        return self.run(self.prefix / "bin" / name).stdout.strip()


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        fault = next((fault for name, fault in self.server.faults.items() if self.path.endswith(name)), None)
        if not fault:
            return super().do_GET()
        status, body, length = fault
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, **faults):
    """A fault is a status, a body and a stated length, for the paths that end in its name."""
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Handler, directory=folder)) as server:
        server.faults = faults
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
