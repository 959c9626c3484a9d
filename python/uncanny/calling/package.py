"""Makes a package of an operator project, building only what has changed."""

import fcntl
import hashlib
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from uncanny import toolkit
from uncanny.calling import cache
from uncanny.failure import Failure, notice
from uncanny.files import digest, locked, write_file
from uncanny.names import snake_case
from uncanny.project import description
from uncanny.project.description import Operator
from uncanny.project.manifest import Manifest

IMPLEMENTATION = Path("op_impl/ai_core/tbe")


class Package(NamedTuple):
    folder: Path  # it stays as it is while this process lives
    operators: list[Operator]  # one for each type and modelled series

    def types(self) -> list[str]:
        return sorted({operator.type for operator in self.operators})

    def type_named(self, name: str) -> str:
        for each in self.types():
            if name in (each, snake_case(each)):
                return each
        raise Failure(f"the project has no operator {name}; it has {', '.join(self.types())}")


def _digest_of_files(folder: Path) -> str:
    """It leaves out what a project's build writes, and scripts such as its reference."""
    files: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if name not in ("build_out", "__pycache__") and name[0] != ".")
        files += filter(Path.is_file, (Path(parent, name) for name in sorted(names)))
    files = [path for path in files if path.name[0] != "." and (path.parent, path.suffix) != (folder, ".py")]
    return digest([(str(path.relative_to(folder)), hashlib.sha256(path.read_bytes()).digest()) for path in files])


def _only(paths: list[Path], project: Path) -> Path:
    if len(paths) != 1:
        raise Failure(f"the build of {project} must make one package, but made {len(paths)}")
    return paths[0]


def _build_with_cmake(project: Path, home: Path) -> Path:
    """CMake knows what the build reads, so it is asked every time."""
    build, stamp, presets = home / "build", home / "configured", project / "CMakePresets.json"
    settings = digest(presets.exists() and presets.read_bytes())
    if not cache.is_made_from(stamp, settings):
        notice(f"building {project}")
        shutil.rmtree(build, ignore_errors=True)
        options = ["-GNinja", f"-DASCEND_CANN_PACKAGE_PATH={toolkit.ROOT}", f"-DCMAKE_INSTALL_PREFIX={build}"]
        options += ["--preset=default"] if presets.exists() else []
        cache.run_step(project, "cmake", "-S", project, "-B", build, *options)
        write_file(stamp, settings)
    cache.run_step(project, "cmake", "--build", build)
    manifest = Manifest(_only(list(build.glob("*_package.manifest")), project))
    is_shared = manifest.one("type") == "SHARED"
    place = "op_api/lib/uncanny_package" if is_shared else f"packages/vendors/{manifest.one('vendor')}"
    return Path(manifest.one("folder"), place)


def _build_with_script(project: Path, home: Path) -> Path:
    """The script of a vendored template starts afresh, and installs as it goes."""
    installed, stamp = home / "opp", home / "built"
    inputs = digest(_digest_of_files(project), toolkit.installation_stamp())
    if not cache.is_made_from(stamp, inputs):
        notice(f"building {project}")
        shutil.rmtree(installed, ignore_errors=True)
        installed.mkdir()
        with_own_opp = ("env", f"ASCEND_OPP_PATH={installed}")
        cache.run_step(project, *with_own_opp, "bash", "build.sh", folder=project)
        cache.run_step(project, *with_own_opp, _only(list(project.glob("build_out/*.run")), project), folder=home)
        write_file(stamp, inputs)
    return _only(list(filter(Path.is_dir, installed.glob("vendors/*"))), project)


def _built(project: Path, home: Path) -> Path:
    lists = project / "CMakeLists.txt"
    if (project / IMPLEMENTATION).is_dir():
        return project
    if lists.exists() and b"npu_op_package" in lists.read_bytes():
        return _build_with_cmake(project, home)
    if (project / "build.sh").exists():
        return _build_with_script(project, home)
    raise Failure(f"{project} is not an operator project: it has no build.sh, nor a CMakeLists.txt with npu_op_package")


def _remove_unless_held(copy: Path) -> None:
    descriptor = os.open(copy, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(copy.rename(copy.with_name(f"{copy.name}.old")))
    except BlockingIOError:
        pass
    finally:
        os.close(descriptor)


def _held_copy(package: Path, home: Path) -> Path:
    """Kernels are read at their first launch, by when another process may have rebuilt the project."""
    copy, draft = home / f"package-{_digest_of_files(package)}", home / "draft"
    if not copy.exists():
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(package, draft).rename(copy)
    fcntl.flock(os.open(copy, os.O_RDONLY), fcntl.LOCK_SH)
    for other in list(home.glob("package-*")):
        _remove_unless_held(other)
    return copy


def _operators(folder: Path) -> list[Operator]:
    kinds = (IMPLEMENTATION / "op_tiling", "op_proto")
    libraries = [
        path for kind in kinds for path in sorted((folder / kind).glob(f"lib/linux/{os.uname().machine}/*.so"))
    ]
    built = toolkit.ARCHITECTURES.keys() & {path.name for path in (folder / IMPLEMENTATION).glob("config/*")}
    found = [each for path in libraries for each in description.parse(description.describe(path)).operators]
    return list({(each.type, each.series): each for each in found if each.series in built}.values())


def obtain(path: Path) -> Package:
    """Takes a project, or a package that is built already."""
    project = path.resolve()
    if not project.is_dir():
        raise Failure(f"there is no folder {path}")
    home = cache.folder_for("project", str(project))
    with locked(home):
        folder = _held_copy(_built(project, home), home)
    operators = _operators(folder)
    if not operators:
        raise Failure(f"{path} has no operator for {', '.join(toolkit.ARCHITECTURES)}")
    return Package(folder, operators)
