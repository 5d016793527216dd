from tests.archive.conftest import own_redis_url, site  # noqa: F401
