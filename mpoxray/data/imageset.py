"""Folders of images as a data set."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from mpoxray.data.classes import choose_classes
from mpoxray.data.copies import find_copies
from mpoxray.data.dataset import DataOptions, Dataset, Images, Progress
from mpoxray.data.entries import Entry, Notes, as_external, assemble
from mpoxray.data.groups import components, links_of
from mpoxray.data.layout import fold_of
from mpoxray.data.listing import list_images
from mpoxray.data.patients import photograph_in_name
from mpoxray.data.pixels import check_size
from mpoxray.data.wording import counted
from mpoxray.errors import InputError


def read_images(
    root: Path, external: Path | None, options: DataOptions, progress: Progress, check: Callable[[Dataset], None]
) -> Dataset:
    """`check` sees the data set as names alone group it, before the slow search for copies."""
    notes = Notes()
    entries = list_images(root, options, notes)
    paths = [root / entry.item for entry in entries]
    others: list[Entry] = []
    if external is not None:
        their_notes = Notes()
        others = list_images(external, options.model_copy(update={"sheet": None}), their_notes, external=True)
        notes.add_external(their_notes)
        paths += [external / entry.item for entry in others]
    classes = choose_classes([entry.label for entry in entries], [entry.label for entry in others], options)
    entries += map(as_external, others)
    check(assemble(entries, classes, Images(paths, [""] * len(paths)), [], notes))

    images = Images(paths, [_digest(path, done, len(paths), progress) for done, path in enumerate(paths, 1)])
    copies = find_copies(images, progress)
    photographs = components(len(entries), copies.links + links_of(photograph_in_name(path.name) for path in paths))
    usable = np.ones(len(entries), dtype=bool)
    usable[copies.broken] = False
    notes.skip([entries[item].item for item in copies.broken], "broken image")
    repeats = _repeats_across_folds(entries, images.digests)
    usable[repeats] = False
    notes.skip([entries[item].item for item in repeats], "the same file in another fold")
    if not usable.any():
        raise InputError(f"No image in '{root}' can be decoded. Download or copy them again.")

    entries = list(compress(entries, usable))
    images = Images(list(compress(paths, usable)), list(compress(images.digests, usable)))
    links = links_of(map(str, photographs[usable]))
    dataset = assemble(entries, classes, images, links, notes)
    named = any(entry.patients for entry in entries if entry.part != "external")
    return replace(dataset, findings=[*_grouping(dataset, named), *dataset.findings])


def _digest(path: Path, done: int, total: int, progress: Progress) -> str:
    progress("Checking files", done, total)
    try:
        if not path.is_file():
            raise FileNotFoundError("it is a link to nothing, or no plain file")
        check_size(path)
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"The image '{path}' cannot be opened: {error}. Mend or remove it.") from error


def _repeats_across_folds(entries: list[Entry], digests: list[str]) -> list[int]:
    folds = [() if entry.part else fold_of(entry.item) for entry in entries]
    same = links_of(fold and (digest, entry.label) for fold, digest, entry in zip(folds, digests, entries, strict=True))
    return [item for first, item in same if folds[first] != folds[item]]


def _grouping(dataset: Dataset, named: bool) -> list[str]:
    own = dataset.own
    sizes = np.unique(dataset.originals[own], return_counts=True)[1]
    copied = sizes[sizes > 1]
    findings = [
        f"{counted(int(own.sum()), 'image')} make {counted(len(set(dataset.groups[own])), 'group')}. "
        "Each group stays on one side of every split, so scores are for new photographs"
        + (
            " of new patients."
            if named
            else ". Nothing names the patients, so two photographs of one patient may fall on both sides."
        )
    ]
    if len(copied):
        findings.append(
            f"{counted(int(copied.sum()), 'image')} are copies, "
            f"crops or augmented versions of {counted(len(copied), 'photograph')} "
            f"(up to {copied.max():,} of one). A random split would test on what it trained on, and score too high. "
            "The copies of a photograph share one vote in a test score."
        )
    return findings
