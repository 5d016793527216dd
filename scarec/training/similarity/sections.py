"""Sections for articles that have no category, from the folders of their URLs."""

import re
from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

_MAX_DEPTH = 6
_MIN_ARTICLES = 3  # the folder of one much-read story is no section
_DATE = re.compile(r"[0-9_-]+|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")

Folder = tuple[str, ...]  # starts with the host


def sections(urls: Sequence[str | None], reads: Sequence[int], share: float) -> list[str | None]:
    """For each URL, the deepest folder that has this share of all reads. The host is named if there are several."""
    paths = [_folders(url) for url in urls]
    folder_reads: Counter[Folder] = Counter()
    articles: Counter[Folder] = Counter()
    for folders, count in zip(paths, reads, strict=True):
        folder_reads.update(dict.fromkeys(folders, count))
        articles.update(folders)
    least = share * sum(reads)
    large = {folder for folder, count in folder_reads.items() if count >= least and articles[folder] >= _MIN_ARTICLES}
    start = 0 if len({folder[0] for folder in large}) > 1 else 1
    return [next(("/".join(f[start:]) for f in reversed(folders) if f in large), None) or None for folders in paths]


def _folders(url: str | None) -> list[Folder]:
    """The folders that hold a page, from the host down. Dates and numbers are skipped."""
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return []
    names = [name for name in unquote(parts.path).lower().strip("/").split("/")[:-1] if not _DATE.fullmatch(name)]
    deepest = ((parts.hostname or "").removeprefix("www."), *filter(None, names[:_MAX_DEPTH]))
    return [deepest[:depth] for depth in range(1, len(deepest) + 1)] if url else []
