"""The code that a machine has, which must be the same wherever one study runs, and the user's own beside it."""

import hashlib
import platform
import sys
import sysconfig
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from mpoxray.errors import InputError

PACKAGES = ("launch", "mpoxray", "searchers")
LIBRARIES = ("mpoxray", "ray", "torch", "timm", "numpy", "scipy", "numba", "scikit-learn")
INSTALLED = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class Installation:
    versions: dict[str, str]
    files: dict[str, str]  # a digest of each of ours, since a checkout changes under one version number

    @staticmethod
    @cache
    def here() -> "Installation":
        root = Path(__file__).parents[1]
        files = {
            path.relative_to(root).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()[:12]
            for package in PACKAGES
            for path in sorted((root / package).rglob("*.py"))
        }
        # A CPU build and a CUDA build of one release differ only after the plus.
        versions = {name: version(name).partition("+")[0] for name in LIBRARIES}
        return Installation(versions | {"Python": ".".join(platform.python_version_tuple()[:2])}, files)

    def require(self, other: "Installation", place: str, libraries: bool = True) -> None:
        """`other` may have more files: `ray up` copies new ones to a node, but removes no old ones."""
        for name in self.versions if libraries else ["mpoxray"]:
            if (theirs := other.versions.get(name)) != self.versions[name]:
                raise mismatch(f"{place} has {name} {theirs}, not {self.versions[name]}")
        for name, digest in self.files.items():
            if other.files.get(name) != digest:
                raise mismatch(f"{place} has another revision of mpoxray: its {name} differs")


def mismatch(fault: str) -> InputError:
    return InputError(f"{fault}. Install the same everywhere; `ray up` does so from this checkout.")


def own_code() -> list[Path]:
    """The files and package folders, imported so far, that no installation holds: a user's algorithms."""
    found = []
    for name, module in list(sys.modules.items()):
        if "." in name or name.startswith("__") or name in (*PACKAGES, *sys.stdlib_module_names):
            continue
        if spec := getattr(module, "__spec__", None):
            places = spec.submodule_search_locations or ([spec.origin] if spec.has_location else [])
            found += [Path(place) for place in places]
    standard = sysconfig.get_path("stdlib")  # it also holds modules that are not in the list, such as sitecustomize
    return sorted(path for path in set(found) if not INSTALLED & set(path.parts) and not path.is_relative_to(standard))
