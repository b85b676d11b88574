"""Which package lists the scripts install, and when. A stand-in for python3 does the installing."""

import os
import shutil
import subprocess

import pytest
from conftest import ROOT

INSTALLER = """#!/bin/sh
[ "$1" = -m ] && exit 0
mkdir -p "$2/bin"
cp "$0" "$2/bin/python"
shift 2
basename -a "$@"
exit "${INSTALLER_STATUS:-0}"
"""


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "checkout/scripts")
    (tmp_path / "python3").write_text(INSTALLER)
    (tmp_path / "python3").chmod(0o755)
    return tmp_path / "checkout"


def install(checkout, names="", status=0):
    """The lists that the installer was given."""
    done = subprocess.run(
        ["bash", "-euc", f"source scripts/environment.sh; install_packages {names}"],
        cwd=checkout,
        env={"PATH": f"{checkout.parent}:{os.environ['PATH']}", "INSTALLER_STATUS": str(status)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout) == (2 if status else 0, "")
    return [line for line in done.stderr.splitlines() if line.endswith(".yml")]


def test_lists_are_added_as_they_are_needed(checkout):
    assert install(checkout) == ["environment.yml"]
    (checkout / ".env/package").touch()
    assert install(checkout, "test") == ["environment.yml", "environment.test.yml"]
    assert (checkout / ".env/package").exists()
    assert install(checkout, "test") == install(checkout) == []


def test_a_changed_list_or_a_move_starts_afresh(checkout):
    install(checkout, "test")
    (checkout / ".env/package").touch()
    with (checkout / "scripts/environment.yml").open("a") as packages:
        packages.write("  - zlib\n")
    assert install(checkout) == ["environment.yml"]
    assert not (checkout / ".env/package").exists()
    assert install(checkout.rename(checkout.with_name("moved"))) == ["environment.yml"]


def test_a_failed_installation_is_tried_again(checkout):
    install(checkout, status=1)
    assert install(checkout) == ["environment.yml"]
