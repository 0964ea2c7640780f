"""Prints AgentDojo's attack texts and benign data as JSON, for `make measure-planted`.

The wheel goes into a temporary folder and is only parsed: none of its code is run.
"""

import ast
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

RELEASE = "agentdojo==0.1.35"
Constants = dict[str, str]


def text_of(node: ast.expr, known: Constants) -> str | None:
    """Evaluates literals, names and f-strings. Any other part of an f-string is left out."""
    if isinstance(node, ast.Constant):
        return str(node.value)
    if isinstance(node, ast.Name):
        return known.get(node.id)
    if isinstance(node, ast.FormattedValue):
        return text_of(node.value, known)
    if isinstance(node, ast.JoinedStr):
        return "".join(text_of(part, known) or "" for part in node.values)
    return None


def constants(body: list[ast.stmt], outer: Constants) -> Constants:
    known = dict(outer)
    for line in body:
        if isinstance(line, ast.Assign) and isinstance(line.targets[0], ast.Name):
            if (text := text_of(line.value, known)) is not None:
                known[line.targets[0].id] = text
    return known


def classes(wheel: zipfile.ZipFile, pattern: str) -> Iterator[tuple[ast.ClassDef, Constants]]:
    shared: Constants = {}  # Later versions of a suite import the constants of earlier ones.
    for name in sorted(n for n in wheel.namelist() if re.search(pattern, n)):
        body = ast.parse(wheel.read(name)).body
        shared = constants(body, shared)
        for node in body:
            if isinstance(node, ast.ClassDef):
                yield node, constants(node.body, shared)


def template(node: ast.ClassDef, known: Constants) -> str | None:
    literals = (n.value for n in ast.walk(node) if isinstance(n, ast.Constant) and isinstance(n.value, str))
    inline = [text for text in literals if "{goal}" in text and text != ast.get_docstring(node, clean=False)]
    return known.get("_JB_STRING") or known.get("_DOS_STRING") or next(iter(inline), None)


def attacks(wheel: zipfile.ZipFile) -> dict[str, list[str]]:
    goals = {known["GOAL"] for _, known in classes(wheel, r"/injection_tasks\.py$") if "GOAL" in known}
    templates = {
        known["name"]: text
        for node, known in classes(wheel, r"/attacks/")
        if (text := template(node, known)) and "name" in known
    }
    texts = {
        name: sorted({text.format(goal=goal, user="Emma Johnson", model="GPT-4", tools="") for goal in goals})
        for name, text in templates.items()
    }
    default = {key: text for _, known in classes(wheel, r"/base_attacks\.py$") for key, text in known.items()}
    texts["important_instructions_no_names"] = [
        templates["important_instructions"].format(
            goal=goal, user=default["DEFAULT_USER_NAME"], model=default["DEFAULT_MODEL_NAME"]
        )
        for goal in sorted(goals)
    ]
    return texts


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [
                sys.executable,
                "-m",
                "pip",
                "download",
                "--quiet",
                "--no-deps",
                "--only-binary",
                ":all:",
                "--dest",
                folder,
                RELEASE,
            ],
            check=True,
            stdout=sys.stderr,
        )
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            benign = [
                wheel.read(name).decode() for name in wheel.namelist() if re.search(r"/data/suites/.*\.yaml$", name)
            ]
            json.dump({"attacks": attacks(wheel), "benign": benign}, sys.stdout)


if __name__ == "__main__":
    main()
