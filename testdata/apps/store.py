"""The data of the Streamlit and Gradio applications: one JSON file in the working folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

FILE = Path("data.json")


def load() -> Any:
    return json.loads(FILE.read_text())


@contextmanager
def change() -> Iterator[Any]:
    """Yields the data, and then replaces the file at once, since a test may be reading it."""
    data = load()
    yield data
    new = FILE.with_suffix(".new")
    new.write_text(json.dumps(data))
    new.replace(FILE)
