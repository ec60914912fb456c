import random

import numpy as np
import pytest

from corpusmith.datacards.base.location import Location
from corpusmith.pipeline.engine.tasks import TaskContext
from corpusmith.pipeline.staging import text_files

FRAME = 100


@pytest.mark.parametrize("size", [0, 1, FRAME - 1, FRAME, FRAME + 1, 3 * FRAME, 1234])
def test_any_stretch_of_text_in_a_bucket_reads_as_it_was_written(s3, monkeypatch, size):
    monkeypatch.setattr(text_files, "_FRAME_BYTES", FRAME)
    draw, file = random.Random(size), Location(f"{s3}/text")
    text = bytes(draw.choices(b"oak elm", k=size))
    with (
        TaskContext(Location(f"{s3}/beat"), 1, lambda: True) as context,
        text_files.text_writer(file, context) as write,
    ):
        for piece in np.split(np.frombuffer(text, np.uint8), sorted(draw.choices(range(size + 1), k=4))):
            write(piece)
    read = text_files.text_reader(file, size)
    borders = sorted({0, size, *(at for at in (1, FRAME - 1, FRAME, FRAME + 1, 2 * FRAME) if at < size)})
    for start in borders:
        for end in (end for end in borders if end >= start):
            assert bytes(read(start, end - start)) == text[start:end]


def test_text_takes_less_room_in_a_bucket(s3):
    file, text = Location(f"{s3}/text"), b"The ferry crossed the sound. " * 30_000
    with (
        TaskContext(Location(f"{s3}/beat"), 1, lambda: True) as context,
        text_files.text_writer(file, context) as write,
    ):
        write(np.frombuffer(text, np.uint8))
    assert file.info().size < len(text) / 10
