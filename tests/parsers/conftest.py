from pathlib import Path

import pytest

from bulkstep import monitor
from bulkstep.buffers import dictionary
from bulkstep.parsers import maps, text_file


class Folder:
    """The current folder, as a mapping from names to text. It also listens to what the user is told."""

    def __init__(self):
        self.notes = []

    def __setitem__(self, name, text):
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def __getitem__(self, name):
        return Path(name).read_bytes().decode()

    def names(self):
        return {path.name for path in Path().iterdir()}

    def note(self, text):
        self.notes.append(text)

    def progress(self, task, detail, fraction):
        pass


@pytest.fixture(params=[3, 1 << 19], ids=["a line a block", "one block"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(text_file, "BLOCK_BYTES", request.param)
    for module in (dictionary, maps):
        monkeypatch.setattr(module, "BATCH_NAMES", request.param)
    with monitor.listening(folder := Folder()):
        yield folder
