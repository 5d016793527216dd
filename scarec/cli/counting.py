"""Shows a count that rises, for work whose size is not known beforehand."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn


@contextmanager
def counting(label: str, unit: str) -> Iterator[Callable[[int], None]]:
    """Prints the total at the end."""
    console = Console(stderr=True)
    columns = SpinnerColumn(), TextColumn(f"{label}: {{task.completed:,}} {unit}"), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        yield partial(progress.advance, progress.add_task("", total=None))
    print(f"{label}: {progress.tasks[0].completed:,} {unit}", flush=True)
