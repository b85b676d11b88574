"""install_packages.py PREFIX LIST...: installs the lists' conda-forge packages with py-rattler.

environment.sh runs it on the machine's own Python, with py-rattler and PyYAML from PyPI.
"""

# mypy: disable-error-code="import-not-found,import-untyped"

import asyncio
import os
import sys
from pathlib import Path
from typing import Any

import rattler
import yaml


def conda_settings() -> dict[str, Any]:
    """The user's settings for conda and mamba, which py-rattler does not read itself."""
    files = ["/etc/conda/.condarc", "~/.config/conda/.condarc", "~/.conda/.condarc", "~/.condarc"]
    files += ["~/.mambarc", os.environ.get("CONDARC", "")]
    settings: dict[str, Any] = {}
    for file in (Path(name).expanduser() for name in files):
        if file.is_file():
            settings |= yaml.safe_load(file.read_text()) or {}
    for name in ("channel_alias", "ssl_verify"):
        if value := os.environ.get(f"CONDA_{name.upper()}"):
            settings[name] = value
    return settings


def channel(settings: dict[str, Any]) -> str:
    mirror = settings.get("custom_channels", {}).get("conda-forge") or settings.get("channel_alias")
    return f"{mirror.rstrip('/')}/conda-forge" if mirror else "conda-forge"


async def install(prefix: Path, packages: list[str]) -> None:
    settings = conda_settings()
    # ssl_verify is true, false, or a file of certificates.
    certificates = Path(str(settings.get("ssl_verify"))).expanduser()
    if certificates.is_file():
        os.environ["SSL_CERT_FILE"] = str(certificates)
    config = rattler.Config.load_from_default_locations("pixi")
    present = [rattler.PrefixRecord.from_path(file) for file in prefix.glob("conda-meta/*.json")]
    records = await rattler.solve(
        [channel(settings)],
        [rattler.MatchSpec(package) for package in packages],
        gateway=rattler.Gateway.from_config(config, show_progress=True),
        locked_packages=present,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    names = {record.file_name for record in present}
    sizes = [record.size or 0 for record in records if record.file_name not in names]
    print(f"benchrnn: {len(sizes)} packages, {sum(sizes) / 1e6:.0f} MB", file=sys.stderr)
    await rattler.install(records, prefix, config=config)


def main() -> int:
    prefix, *lists = map(Path, sys.argv[1:])
    packages = [name for file in lists for name in yaml.safe_load(file.read_text())["dependencies"]]
    try:
        asyncio.run(install(prefix, packages))
    except Exception as error:  # py-rattler's errors have no common class.
        print(f"benchrnn: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    # py-rattler's threads can abort the process if they are still running as Python shuts down.
    os._exit(main())
