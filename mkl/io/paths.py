"""From what the user names to a list of files, and from a parser's failure to a message."""

import glob
import gzip
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from mkl.errors import InputError
from mkl.io.format_table import ENDINGS, GRM_ENDINGS, WITH_PARTS
from mkl.path_types import PathLike, Paths
from mkl.wording import listing, quoted

_NOT_DATA = re.compile(r"\.|~\$|readme|licen[cs]e", re.I)
_PART = re.compile(rf"(.+?(?:{'|'.join(map(re.escape, WITH_PARTS))})):(.+)", re.I)
_BESIDE = (".id", ".N.bin")  # what comes with a relationship matrix
_TWO_ENDINGS = re.compile(r"(?<=.)\.(grm|rel)\.(bin|id|n\.bin)$", re.I)


def natural_key(name: str) -> list[str | int]:
    """Sorts arr_2 before arr_10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def stem(path: Path) -> str:
    """The file's name without the ending of its format. `rbf_0.5` keeps its 0.5."""
    if part := part_of(path):
        return part.rpartition("$")[2] if ending(path) == ".rds" else part
    if found := _TWO_ENDINGS.search(path.name):
        return path.name[: found.start()]
    return re.sub(r"(?<=.)(\.[a-z]+|\.h5ad|\.h5mu)?(\.gz)?$", "", path.name, count=1, flags=re.I)


def file_of(path: PathLike) -> Path:
    """study.xlsx for study.xlsx:rna, which names one of its parts. Any other path is a file's."""
    found = _PART.fullmatch(os.fspath(path))
    return Path(found[1] if found and not os.path.exists(path) else path)


def part_of(path: PathLike) -> str | None:
    """rna for study.xlsx:rna."""
    return str(Path(path))[len(str(file_of(path))) + 1 :] or None


def with_part(file: Path, part: str) -> Path:
    return Path(f"{file}:{part}")


def chosen_parts(path: Path, names: list[str], kind: str) -> list[str]:
    """The one of a file's parts that the path names, or else all."""
    if (part := part_of(path)) is not None and part not in names:
        raise InputError(
            f"{file_of(path)} has no {kind} {quoted(part)}; choose from {listing(names, 8)}"
        )
    return names if part is None else [part]


def are_same(one: PathLike, other: PathLike) -> bool:
    """Whether both are the same file, or the same part of it."""
    file = file_of(one)
    return os.path.exists(file) and file.samefile(file_of(other)) and part_of(one) == part_of(other)


def id_file(path: Path) -> Path | None:
    """The file of IDs that goes with a relationship matrix."""
    kind = ending(path)
    return path.with_name(f"{stem(path)}{kind[:4]}.id") if kind in GRM_ENDINGS else None


def is_note(name: str) -> bool:
    """Whether a file or a sheet of this name is no data, as a README is."""
    return bool(_NOT_DATA.match(name))


def members(inputs: Paths) -> Iterator[Path]:
    """The files that these files, folders and patterns stand for, whether they exist or not."""
    for path in _listed(inputs):
        if os.path.isdir(path):
            yield from (file for file in _children(path) if _is_data(file))
        elif os.path.exists(file_of(path)):
            yield path
        else:
            yield from map(Path, sorted(glob.glob(str(path)), key=natural_key) or [str(path)])


def files_read(inputs: Paths) -> Iterator[Path]:
    """The same as whole files, with their files of IDs."""
    for path in members(inputs):
        yield from filter(None, (file_of(path), id_file(path)))


def find_files(inputs: Paths, remarks: list[str]) -> list[Path]:
    """`members`, for reading: there is at least one, all exist, and none comes twice."""
    given = _listed(inputs)
    files = list({os.path.abspath(file): file for file in members(given)}.values())
    beside = {ids.with_suffix(end) for ids in map(id_file, files) if ids for end in _BESIDE}
    files = [file for file in files if file not in beside]
    for file in files:
        require_file(file)
    for folder in filter(os.path.isdir, given):
        unread = (f.name for f in _children(folder) if not _is_data(f) and f not in beside)
        others = [name for name in unread if name[0] != "."]
        if others:
            remarks.append(f"Not read in {folder}: {listing(others)}.")
    if not files:
        raise InputError(
            f"found no .npz, .npy, .mat, .csv, .tsv, .txt or other file of data in "
            f"{listing(map(str, given)) or 'the inputs'}; name the files themselves"
        )
    return files


def require_file(path: PathLike) -> Path:
    """The path of an ordinary file that is not empty, or of a part of one."""
    given = Path(os.path.expanduser(path))
    path = file_of(given)
    if not os.path.exists(path):
        raise InputError(f"there is no file {path}; check the name")
    if not os.path.isfile(path):
        raise InputError(f"{path} is not an ordinary file; save the data in one, and name that")
    if not os.path.getsize(path):
        raise InputError(f"{path} is empty; save or copy it again")
    return given


def ending(path: Path) -> str:
    """Such as ".csv", also for a.CSV.gz."""
    name = file_of(path).name.lower().removesuffix(".gz")
    return found[0] if (found := _TWO_ENDINGS.search(name)) else Path(name).suffix


def unpacked_size(path: Path) -> int:
    """About how many bytes a file holds. gzip ends with that number, modulo 4 GB."""
    size = path.stat().st_size
    with parsing(path, "data"), open(path, "rb") as file:
        if size < 4 or file.read(2) != b"\x1f\x8b":
            return size
        file.seek(-4, os.SEEK_END)
        stated = int.from_bytes(file.read(), "little")
    return max(size, min(stated, 1000 * size))  # that of a truncated file may be anything


def opened(path: Path) -> IO[bytes]:
    """The file's bytes, unpacked if its name ends in .gz."""
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else open(path, "rb")


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Parsers meet damage with nearly every type of exception. All become one message."""
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"cannot read {path}: permission denied; ask for access") from error
    except UnicodeDecodeError as error:
        if kind != "text":
            raise damaged(path, kind, error.reason) from error
        raise InputError(f"{path} is not UTF-8 text; save it as CSV in UTF-8") from error
    except Exception as error:
        raise damaged(path, kind, str(error) or type(error).__name__) from error


def damaged(path: Path, kind: str, cause: str) -> InputError:
    cause = " ".join("".join(filter(str.isprintable, cause)).split())[:120]
    return InputError(
        f"{path} is truncated, damaged or not a valid {kind} file ({cause}); save or copy it again"
    )


def no_data(path: Path) -> InputError:
    return InputError(f"{path} holds no data; save it again")


def _listed(inputs: Paths) -> list[Path]:
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    return [Path(os.path.expanduser(path)) for path in paths if path is not None]


def _children(folder: Path) -> list[Path]:
    with parsing(folder, "folder or"):
        return sorted(folder.iterdir(), key=lambda file: natural_key(file.name))


def _is_data(file: Path) -> bool:
    return ending(file) in ENDINGS and not is_note(file.name) and not file.is_dir()
