"""Named sets of genes, from a GMT file or a dict, and the columns that they name in a table."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from mkl.data.header import Header
from mkl.errors import InputError
from mkl.path_types import PathLike
from mkl.wording import as_text, listing, quoted

GivenSets: TypeAlias = PathLike | Sequence[PathLike] | Mapping[str, Iterable[str]]

FEWEST_GENES = 3  # measured ones, that make a set
_LAYOUT = "each line of a GMT file has a set's name, a description and its genes, parted by tabs"


@dataclass(frozen=True)
class GeneSets:
    """The distinct genes of each set, and remarks on how they were read."""

    genes: Mapping[str, tuple[str, ...]]
    remarks: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: "GivenSets | GeneSets") -> "GeneSets":
        """From one or several GMT files, or a dict from each set's name to its genes."""
        if isinstance(given, GeneSets):
            return given
        listed = given if isinstance(given, list | tuple) else [given]
        paths = [Path(one).expanduser() for one in listed if isinstance(one, str | os.PathLike)]
        if paths and len(paths) == len(listed):
            return _distinct(one for path in paths for one in _read_gmt(path))
        if not isinstance(given, Mapping) or not given:
            raise InputError(
                "gene_sets must be the path of a GMT file, or a dict from each set's name to its "
                "genes, with at least one set"
            )
        return _distinct((as_text(name), _listed(name, own)) for name, own in given.items())

    @cached_property
    def all_genes(self) -> set[str]:
        return set().union(*self.genes.values())

    def measured(self, header: Header) -> set[str]:
        """The genes that are names of columns."""
        return self.all_genes.intersection(header.names or ())

    def columns(self, header: Header) -> dict[str, list[int]]:
        """The columns of each set that has enough measured genes. A gene may have several."""
        position, more = header.positions, dict[str, list[int]]()
        if len(position) < header.count:
            for column, name in enumerate(header.names or ()):
                if position[name] != column:
                    more.setdefault(name, []).append(column)
        found = {}
        for name, genes in self.genes.items():
            own = [column for column in map(position.get, genes) if column is not None]
            if len(own) >= FEWEST_GENES:
                repeated = more.keys() & genes if more else ()
                found[name] = sorted(own + [column for gene in repeated for column in more[gene]])
        return found


def _listed(name: object, genes: Iterable[str]) -> list[str]:
    if isinstance(genes, str | bytes) or not isinstance(genes, Iterable):
        raise InputError(f"gene set {quoted(name)} is {genes!r:.40}; give a list of its genes")
    listed = list(genes)
    return listed if set(map(type, listed)) == {str} else list(map(as_text, listed))


def _distinct(sets: Iterable[tuple[str, list[str]]]) -> GeneSets:
    """A set that is listed twice counts once. Another set of the same name gets a number."""
    found: dict[str, tuple[str, ...]] = {}
    renamed = []
    for name, genes in sets:
        own, label, count = tuple(filter(None, dict.fromkeys(genes))), name, 1
        while label in found and set(found[label]) != set(own):
            count += 1
            label = f"{name}#{count}"
        if label != name and label not in found:
            renamed.append(label)
        found.setdefault(label, own)
    remark = f"different gene sets have the same name, so later ones are called {listing(renamed)}"
    return GeneSets(found, (remark,) if renamed else ())


def _read_gmt(path: Path) -> list[tuple[str, list[str]]]:
    sets = []
    for number, line in enumerate(io.StringIO(_text(path), newline=None), 1):
        cells = list(map(str.strip, line.split("\t")))
        if '"' in line:  # as spreadsheets and R write text
            cells = [cell.strip('" ') for cell in cells]
        if not any(cells) or (len(cells) == 1 and cells[0].startswith("#")):
            continue
        if len(cells) == 1 or not cells[0]:
            fault = "no name" if len(cells) > 1 else "no tabs"
            raise InputError(f"line {number} of {path} has {fault}; {_LAYOUT}")
        sets.append((cells[0], cells[2:]))
    if not any(any(genes) for _, genes in sets):
        raise InputError(f"{path} lists no genes; {_LAYOUT}")
    return sets


def _text(path: Path) -> str:
    try:
        raw = path.read_bytes()
        raw = gzip.decompress(raw) if path.suffix.lower() == ".gz" else raw
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not text in UTF-8; save the gene sets as that") from error
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read gene sets from {path}: {reason}; check the file") from error
