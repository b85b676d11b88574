#!/usr/bin/env python3
"""Runs clang-tidy on the C++ and CUDA files of a build folder, with its compiler's headers."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def toolchain_flags(compiler: str) -> list[str]:
    def ask(question: str) -> str:
        return subprocess.check_output([compiler, question], text=True).strip()

    headers = Path(ask("-print-file-name=include"))
    return [
        f"--target={ask('-dumpmachine')}",
        f"--sysroot={ask('-print-sysroot')}",
        f"--gcc-install-dir={headers.parent}",
        # GCC's omp.h, and an attribute of it that clang does not take.
        f"-idirafter{headers}",
        "-D__malloc__(...)=",
        "-DHWY_COMPILE_ONLY_STATIC",
    ]


def tidy(file: str, flags: list[str]) -> bool:
    command = ["clang-tidy", "--quiet", file, "--", "-std=c++20", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def own_flags(command: str) -> list[str]:
    compiler, *words = shlex.split(command.replace("-isystem ", "-isystem"))
    flags = [word for word in words if word.startswith(("-I", "-D", "-isystem"))]
    if Path(compiler).name != "nvcc":
        return [*flags, "-fopenmp"]
    toolkit = Path(compiler).resolve().parents[1]
    return [
        *flags,
        "-xcuda",
        "--cuda-host-only",
        f"--cuda-path={toolkit}",
        "-Wno-unknown-cuda-version",
    ]


def main() -> None:
    entries = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    entries = [entry for entry in entries if entry["file"].endswith((".cpp", ".cu"))]
    common = toolchain_flags(shlex.split(entries[0]["command"])[0])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(
            lambda entry: tidy(entry["file"], common + own_flags(entry["command"])),
            entries,
        )
        sys.exit(0 if all(list(results)) else 1)


if __name__ == "__main__":
    main()
