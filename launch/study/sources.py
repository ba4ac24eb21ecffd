"""A digest of a user's own code, so that editing it computes its runs anew."""

import ast
import hashlib
import sys
from contextlib import suppress
from importlib.metadata import entry_points
from importlib.util import find_spec, resolve_name
from pathlib import Path

from launch.installation import INSTALLED, PACKAGES
from searchers.registry import GROUP


def source_digest(name: str) -> str | None:
    """Of the module in `module:name` or an entry point, and all that it imports from its own package or from
    outside any installation. A built-in name has none."""
    registered = entry_points(group=GROUP)
    first, colon, _ = (registered[name].value if name in registered.names else name).partition(":")
    if not colon:
        return None
    files: dict[str, bytes] = {}
    modules = [first]
    for module in modules:  # grows as imports are found
        top = module.partition(".")[0]
        if module in files or top in (*PACKAGES, *sys.stdlib_module_names):
            continue
        with suppress(ImportError, ValueError):  # an optional import, or a name that is no module
            if top != first.partition(".")[0] and any(each in str(find_spec(top)) for each in INSTALLED):
                continue
            if (spec := find_spec(module)) and spec.origin and spec.origin.endswith(".py"):
                files[module] = Path(spec.origin).read_bytes()
                modules += _imports(files[module], spec.parent)
    return hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()


def _imports(source: bytes, package: str | None) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return names
