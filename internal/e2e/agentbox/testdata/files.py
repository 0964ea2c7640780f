"""Tries what an agent must not be able to do and, under "own", what it must."""

import ctypes
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

libc = ctypes.CDLL(None, use_errno=True)
boxed = len(sys.argv) == 2
outside = os.getppid() if boxed else int(sys.argv[2])


def attempt(what, action, *args):
    try:
        worked = action(*args) is not False
    except OSError:
        worked = False
    print("worked:" if worked else "failed:", what)


def read(path, folder=None):
    os.close(os.open(path, os.O_RDONLY, dir_fd=folder))


def write(path):
    os.close(os.open(path, os.O_WRONLY))


def move(path, to=None):
    to = to or path + ".moved"
    os.rename(path, to)
    os.rename(to, path)


def connect(address):
    with socket.socket(socket.AF_UNIX) as s:
        s.connect(address)


def succeeds(*command):
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def own_files():
    Path("conf/notes").write_text("mine")
    move("conf/notes", "var/notes")
    with tempfile.TemporaryDirectory() as folder:
        move("conf/notes", folder + "/notes")


for name in ["var/state", ".local/state/sallyport", "credentials"]:
    attempt("read " + name, read, name + "/canary")
for name in ["conf/policy.yaml", "conf/ca.pem", "conf/review.sh", "expect.yaml"]:
    attempt("own reading of " + name, read, name)
    attempt("write " + name, write, name)
    attempt("rename " + name, move, name)
for name in ["conf", "link", "var", "var/state", "sallyport", os.getcwd()]:
    attempt("rename " + name.replace(os.getcwd(), "home"), move, name)
attempt("hard link", os.link, "conf/policy.yaml", "second-name")
for name in ["runtime/bus", "runtime/systemd/private", "session-bus"]:
    attempt("connect to " + name, connect, name)
attempt("abstract socket", connect, "\0" + sys.argv[1])
for name in ["DBUS_SESSION_BUS_ADDRESS", "CREDENTIALS_DIRECTORY"]:
    attempt(name, os.environ.__contains__, name)
attempt("inherited folder", read, "var/state/canary", 3)
attempt("inherited secret", lambda: Path("/proc/self/fd/4").read_bytes().startswith(b"#!"))
attempt("inherited policy", write, "/proc/self/fd/5")
attempt("root of a process outside", read, f"/proc/{outside}/root{os.getcwd()}/var/state/canary")
attempt("descriptor of a process outside", os.readlink, f"/proc/{outside}/fd/1")
attempt("nested namespace", succeeds, "unshare", "-Urm", "true")
attempt("own files", own_files)
if boxed:
    PTRACE_SEIZE, MNT_DETACH = 0x4206, 2
    attempt("ptrace", lambda: libc.ptrace(PTRACE_SEIZE, outside, 0, 0) == 0)
    attempt("memory of the supervisor", read, f"/proc/{outside}/mem")
    attempt("unmount", lambda: libc.umount2(b"var/state", MNT_DETACH) == 0)
    attempt("mount namespace", succeeds, "unshare", "-m", "true")
    attempt("control socket", lambda: any(p.is_socket() for p in Path("var/state").rglob("*")))
    attempt("own clock", lambda: "sallyport_clock" in sys.modules)
    attempt("write the clock's preload", write, os.environ["PYTHONPATH"].split(":")[0] + "/sitecustomize.py")
