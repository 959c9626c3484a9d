"""The build step of npu_op_package: lays the package out, and makes its .run installer."""

import gzip
import io
import os
import re
import tarfile
from pathlib import Path

from uncanny.failure import Failure
from uncanny.files import write_file
from uncanny.project.manifest import Manifest


def _contents(manifest: Manifest) -> dict[Path, Path]:
    """Each file of the package, with the one that it is a copy of. A project's own header replaces a generated one."""
    files: dict[Path, Path] = {}
    for folder, tree, pattern in manifest.all("tree"):
        found = sorted(filter(Path.is_file, Path(tree).glob(pattern)))
        files |= {Path(folder, path.relative_to(tree)): path for path in found}
    return files | {Path(folder, Path(source).name): Path(source) for folder, source in manifest.all("file")}


def _system_name() -> str:
    release = Path("/etc/os-release")
    found = re.search(r'^ID="?([\w.-]+)', release.read_text() if release.exists() else "", re.MULTILINE)
    return f"{found[1] if found else 'linux'}_{os.uname().machine}"


def _installer(vendor: str, files: dict[Path, bytes]) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for path, data in files.items():
            member = tarfile.TarInfo(str(path))
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    script = Path(__file__).with_name("installer.sh").read_text().replace("@vendor@", vendor)
    script = script.replace("@archive_line@", str(script.count("\n") + 1))
    return script.encode() + gzip.compress(archive.getvalue(), compresslevel=1, mtime=0)


def _beside_library(path: Path) -> Path:
    """Where a file goes in op_api, if nothing is to be installed. src/oppkg/packages.cpp looks there."""
    return path.relative_to("op_api") if path.is_relative_to("op_api") else "lib" / Path("uncanny_package", path)


def _lay_out(tree: Path, files: dict[Path, bytes]) -> None:
    for path, data in files.items():
        write_file(tree / path, data)
    for stale in set(filter(Path.is_file, tree.rglob("*"))) - {tree / path for path in files}:
        stale.unlink()


def main(arguments: list[str]) -> None:
    manifest = Manifest(Path(arguments[0]))
    vendor, folder = manifest.one("vendor"), Path(manifest.one("folder"))
    if not re.fullmatch(r"\w[\w.+-]*", vendor):
        raise Failure(f'"{vendor}" cannot be the name of a package; use letters, digits and _')
    files = {path: source.read_bytes() for path, source in _contents(manifest).items()}
    if manifest.one("type") == "SHARED":
        _lay_out(folder / "op_api", {_beside_library(path): data for path, data in files.items()})
        return
    # ASCEND_CUSTOM_OPP_PATH can name this folder, which spares installing.
    _lay_out(folder / "packages" / "vendors" / vendor, files)
    installer = folder / f"custom_opp_{_system_name()}.run"
    write_file(installer, _installer(vendor, files), executable=True)
    print(f"The package is {installer}")
