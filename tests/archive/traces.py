"""Looking for a text in everything that a folder holds."""

from contextlib import suppress

import pyarrow.parquet as pq


def files_holding(text, folder):
    found = []
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        with suppress(FileNotFoundError):
            content = path.read_bytes()
            if content.endswith(b"PAR1"):  # compressed, so that its bytes alone would show nothing
                content += str(pq.read_table(path).to_pydict()).encode()
            if text.encode() in content:
                found.append(path)
    return found
