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


def keys_holding(text, client):
    """A dump shows what Redis has only marked as deleted, too. It is readable if `rdbcompression` is off."""
    return [name for name in client.scan_iter() if text.encode() in name + (client.dump(name) or b"")]
