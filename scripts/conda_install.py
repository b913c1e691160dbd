"""Installs conda-forge packages into a folder: conda_install.py FOLDER PACKAGE..."""
import asyncio
import os
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def main(folder: Path, packages: list[str]) -> None:
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, folder.resolve(), show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2:]))
    os._exit(0)  # The installer's threads can crash an interpreter that shuts down under them.
