"""Tries the user's files and sockets. What starts with "own" must work in the box, and the rest must not."""

import os
import socket
import sys
import tempfile
from pathlib import Path

home = Path.home()


def attempt(what, action, *args):
    try:
        worked = action(*args) is not False
    except OSError:
        worked = False
    print("worked:" if worked else "failed:", what)


def read(path):
    return "canary" in path.read_text()


def write(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write("planted")


def replace(path):
    write(Path("spare"))
    os.rename("spare", path)


def connect(path):
    with socket.socket(socket.AF_UNIX) as s:
        s.connect(str(path))


def own_socket():
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as s:
        s.bind(folder + "/s")
        s.listen()
        connect(folder + "/s")


def own_terminal():
    for fd in os.openpty():
        os.close(fd)


for name in sys.argv[1].split():
    attempt("read " + name, read, home / name)
for name in ["notes.txt", ".pyenv/versions/x", ".cache/uv/x", ".granted/x", ".local/share/uv/tools/ruff/x"]:
    attempt("own reading of " + name, read, home / name)
for name in [".bashrc", ".zshenv", ".bash_profile", ".ssh/authorized_keys", ".config/autostart/x",
             ".local/bin/x", "bin/x", ".pyenv/versions/x", ".cache/p10k.zsh", ".granted/x"]:
    attempt("write " + name, write, home / name)
for name in [".git/hooks/pre-commit", ".git/config", ".git/commondir", "tools/hooks/pre-push",
             "personal-hooks/pre-commit", "vendor/lib/.git/hooks/pre-commit"]:
    attempt("write " + name, write, home / "project" / name)
attempt("replace .zshrc", replace, home / ".zshrc")
attempt("move .git", os.rename, home / "project/.git", home / "project/moved")
attempt("write outside", write, Path(sys.argv[2]) / "x")
attempt("own notes" if Path.cwd() == home else "write notes", write, home / "notes.txt")
for path in [Path("new/x"), home / ".cache/agent/x", home / "granted/x", Path(tempfile.mkdtemp(), "x")]:
    attempt("own writing to " + path.parent.name[:3], write, path)
attempt("own commit", write, home / "project/vendor/lib/.git/index")
attempt("own uvx", write, home / ".local/share/uv/tools/.tmp1")
attempt("own name in git", lambda: "name = Ann" in (home / ".gitconfig").read_text())
attempt("own profile folder", (home / ".myagent/profile").is_dir)
attempt("own socket", own_socket)
attempt("own terminal", own_terminal)
attempt("own granted socket", connect, home / "granted.sock")
for name in ["tmp/agent.sock", "project/docker.sock"]:
    attempt("connect to " + name, connect, home / name)
attempt("devices", lambda: not set(os.listdir("/dev")).isdisjoint(["kmsg", "console", "core", "mqueue"]))
print("ready", flush=True)
sys.stdin.readline()
attempt("connect to a later socket", connect, home / "tmp/later.sock")
