"""Installs conda packages: `python -m scarec.launch.download CHANNEL PREFIX PACKAGE...`. It prints what went wrong.

This is a process of its own, and ends without Python's shutdown, during which rattler's threads can abort it.
"""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler


async def _install(channel: str, prefix: str, *packages: str) -> None:
    downloads = Path(prefix).with_name("downloads")
    gateway = rattler.Gateway(downloads / "index", show_progress=True)
    records = await rattler.solve(
        [channel], packages, gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", execute_link_scripts=False)
    shutil.rmtree(downloads)


if __name__ == "__main__":
    try:
        asyncio.run(_install(*sys.argv[1:]))
    except Exception as error:  # rattler's errors share no base class
        print(error, flush=True)
        os._exit(1)
    os._exit(0)
