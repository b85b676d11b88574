"""Reading what `benchrnn --json` writes, and running benchrnn to get it."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

Record = dict[str, Any]

SCHEMA = 1
PROGRAM = Path(__file__).resolve().parents[1] / "build" / "benchrnn"


def read_run(path: Path) -> list[Record]:
    """Every record, the header first. A last line that was cut short is left out."""
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    records: list[Record] = []
    for number, line in enumerate(lines, 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            if number < len(lines):
                raise SystemExit(f"{path}:{number}: not a record that --json writes") from error
    if not records or not isinstance(records[0], dict) or records[0].get("schema") != SCHEMA:
        raise SystemExit(f"{path}: expected what benchrnn --json writes, with schema {SCHEMA}")
    return records


def cases_of(records: list[Record]) -> list[Record]:
    return [record for record in records if record["type"] == "case"]


def run_cases(
    program: Path, words: list[str], variables: dict[str, str] | None = None
) -> list[Record]:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "run.json"
        command = [str(program), f"--json={report}", *words]
        status = subprocess.run(
            command, stdout=subprocess.DEVNULL, env=variables, check=False
        ).returncode
        if status not in (0, 1):
            raise SystemExit(f"benchrnn exited with {status}")
        return cases_of(read_run(report))
