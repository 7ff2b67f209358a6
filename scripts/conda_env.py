"""conda_env.py FOLDER PACKAGE...: installs packages of conda-forge in FOLDER, with no conda."""

import asyncio
import os
import sys

import rattler


async def create(folder: str, packages: list[str]) -> None:
    # These describe the machine. CONDA_OVERRIDE_GLIBC makes it pass for an older one.
    machine = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
    await rattler.install(records, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
    # rattler's threads can still call Python while it shuts down, which crashes it.
    os._exit(0)
