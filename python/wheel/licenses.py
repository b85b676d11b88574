"""licenses.py PREFIX PACKAGE: copies the licences of the libraries in PACKAGE/lib.

PREFIX is the conda environment that they came from. The texts go into PACKAGE/licenses.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

# These are compiled in, so no file in lib/ stands for them.
HEADER_ONLY = ("nlohmann_json", "onnxruntime-cpp")
# pugixml's package has its licence only at the end of this header.
INSTALLED_TEXTS = ("share/licenses/", "include/pugixml.hpp")


def texts_of(package: dict[str, Any], prefix: Path) -> list[Path]:
    folder = Path(package["extracted_package_dir"], "info/licenses")
    installed = [prefix / name for name in package["files"] if name.startswith(INSTALLED_TEXTS)]
    return [file for file in [*folder.glob("*"), *installed] if file.is_file()]


def main() -> None:
    prefix, target = (Path(name).resolve() for name in sys.argv[1:])
    records = (json.loads(file.read_text()) for file in prefix.glob("conda-meta/*.json"))
    packages = {record["name"]: record for record in records}
    owners = {prefix / file: name for name, it in packages.items() for file in it["files"]}
    bundled = {owners[(prefix / "lib" / it.name).resolve()] for it in target.glob("lib/*.so*")}
    # GCC's runtime packages hold the exception to the GPL, but not the GPL itself.
    linker_texts = texts_of(packages["ld_impl_linux-64"], prefix)
    gpl = [text for text in linker_texts if text.name == "COPYING3"]
    index = ["Each library is conda-forge's build. A package's recipe names its source.\n"]
    for name in sorted({*bundled, *HEADER_ONLY}):
        package = packages[name]
        texts = texts_of(package, prefix) + (gpl if "GPL-3" in package["license"] else [])
        if not texts:
            sys.exit(f"the package {name} has no licence text")
        folder = target / "licenses" / name
        folder.mkdir(parents=True)
        for text in texts:
            shutil.copy(text, folder)
        index.append(f"{name} {package['version']} {package['build']}: {package['license']}")
    (target / "licenses/README").write_text("\n".join(index) + "\n")


if __name__ == "__main__":
    main()
