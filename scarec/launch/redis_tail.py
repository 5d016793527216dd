"""Cuts off what a power cut leaves at the end of Redis's append-only file: half a write, zeros, or both.

A file system can store a file's new length before its new bytes. Redis takes the zeros for damage and does not start,
and `redis-check-aof --fix` would as readily drop all that follows damage in the middle.
"""

import logging
import mmap
import os
import re
import subprocess
from pathlib import Path

from scarec.settings import SettingsError

log = logging.getLogger(__name__)

_APPENDED = re.compile(r"^file (\S+) seq \d+ type i\b", re.MULTILINE)
_COUNT, _LENGTH = re.compile(rb"\*([1-9][0-9]{0,9})\r\n"), re.compile(rb"\$([0-9]{1,10})\r\n")
_HALF_A_HEADER = re.compile(rb"([*$]([0-9]{1,10}\r?)?)?")
_BLOCK = 2**20


class _Damaged(Exception):
    """The file goes on after something that is no command."""


def cut_torn_tail(folder: Path, programs: Path) -> None:
    """Changes nothing if there is damage anywhere else. No Redis may be running in `folder`."""
    manifest = folder / "appendonlydir" / "appendonly.aof.manifest"
    names = _APPENDED.findall(manifest.read_text(errors="replace")) if manifest.exists() else []
    files = [file for file in map(manifest.with_name, names) if file.exists() and file.stat().st_size]
    cuts, is_followed = {}, False
    for file in reversed(files):  # a rewrite that is under way has begun a second one
        size, checked = file.stat().st_size, _checked_up_to(file, programs)
        try:
            whole = size if checked == size else _whole_writes(file, checked)
            if whole < size and is_followed:
                raise _Damaged
        except _Damaged:
            raise SettingsError(
                f"{file} is damaged after byte {checked:,} of {size:,}, and writes follow the damage. "
                f"Nothing was changed. Restore a backup, or move {folder} away, start the service and run "
                "`scarec rebuild`, which brings back all that the archive holds."
            ) from None
        if whole < size:
            cuts[file] = whole
        is_followed |= whole > 0
    for file, whole in cuts.items():
        with file.open("r+b") as stream:
            torn = stream.seek(0, os.SEEK_END) - whole
            stream.truncate(whole)
            os.fsync(stream.fileno())
        log.warning("Cut %d bytes off the end of %s, which a crash left unfinished. All whole writes stay.", torn, file)


def _checked_up_to(file: Path, programs: Path) -> int:
    """Redis's own checker, as Python would take a minute for a gigabyte. It stops before an open transaction."""
    done = subprocess.run([programs / "redis-check-aof", file], stdin=subprocess.DEVNULL, capture_output=True)
    found = re.search(rb"ok_up_to=([0-9]+)", done.stdout)
    return int(found[1]) if found else 0


def _whole_writes(file: Path, start: int) -> int:
    """Where the last command or transaction ends that was written in full."""
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end = len(data)
        while end > start and data[end - 1] == 0:
            block = max(start, end - _BLOCK)
            end = block + len(data[block:end].rstrip(b"\0"))
        whole, place, in_transaction = start, start, False
        while command := _command(data, place, end):
            name, place = command
            in_transaction = name == b"MULTI" or (in_transaction and name != b"EXEC")
            whole = whole if in_transaction else place
        return whole


def _command(data: mmap.mmap, place: int, end: int) -> tuple[bytes, int] | None:
    """Its name and where it ends, or None if it breaks off at `end`."""
    if not (header := _header(_COUNT, data, place, end)):
        return None
    name, place = b"", header.end()
    for _ in range(int(header[1])):
        if not (length := _header(_LENGTH, data, place, end)):
            return None
        stop = length.end() + int(length[1])
        if not b"\r\n".startswith(data[stop : min(stop + 2, end)]):
            raise _Damaged
        if (place := stop + 2) > end:
            return None
        name = name or data[length.end() : stop].upper()
    return name, place


def _header(pattern: re.Pattern[bytes], data: mmap.mmap, place: int, end: int) -> re.Match[bytes] | None:
    if not (found := pattern.match(data, place, end)) and not _HALF_A_HEADER.fullmatch(data, place, end):
        raise _Damaged
    return found
