"""What the jobs here need of the worker that runs them."""

from typing import Protocol

from scarec.storage.redis.files import Forbidden
from scarec.storage.store import Store


class Task(Protocol):
    store: Store
    publisher: str

    def progress(self, done: float, step: str) -> None: ...

    def explain(self, cause: str | None) -> None: ...

    def wait_for_archive(self) -> None: ...

    def outwait_other_jobs(self) -> None: ...


def rewrite_redis_files(task: Task) -> None:
    try:
        task.store.rewrite_files()
    except Forbidden as error:
        task.explain(f"Redis's own files hold the ids until its operator next rewrites them: {error}")
