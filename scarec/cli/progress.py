"""Shows how work is going, on standard error and only in a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Yields a function that takes a new `description`, and how much is `completed` or how far to `advance`."""
    console = Console(stderr=True)
    columns = BarColumn(20), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        yield partial(progress.update, progress.add_task(description, total=total))


@contextmanager
def counting(label: str, unit: str, *, print_total: bool = True) -> Iterator[Callable[[int], None]]:
    """For work whose size is not known beforehand. Yields a function that adds to the count."""
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        update(description=f"{label}: {done:,} {unit}")

    with progress_bar(label) as update:
        yield advance
    if print_total:
        print(f"{label}: {done:,} {unit}", flush=True)
