import asyncio
import os

import rattler


def environment_with_node(folder):
    """Installs a current Node.js from conda-forge in `folder`."""

    async def install():
        records = await rattler.solve(["conda-forge"], ["nodejs>=22"], virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, folder, show_progress=False)

    asyncio.run(install())
    return os.environ | {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
