"""Which files, and which parts of a file, hold the views and which the labels."""

from collections.abc import Collection, Sequence
from pathlib import Path

from mkl.data import titles
from mkl.errors import InputError
from mkl.io import loading
from mkl.io.annotated_tables import as_sheet
from mkl.io.contents import Annotated
from mkl.io.format_table import WITH_LABELS
from mkl.io.loading import Contents
from mkl.io.paths import are_same, ending, find_files, part_of, require_file, stem
from mkl.io.roles import Roles
from mkl.io.sheet import Sheet
from mkl.path_types import PathLike, Paths
from mkl.wording import listing


def sort_files(
    inputs: Paths, labels: PathLike | None, remarks: list[str]
) -> tuple[list[Path], Path | None]:
    """The files of views, and the file of labels: the one given, or one called labels or y."""
    files = find_files(inputs, remarks)
    named = _called_labels(files, labels is None, remarks)
    label_file = require_file(labels) if labels else next(iter(named), None)
    rest = [
        file
        for file in files
        if file not in named
        if not (label_file and are_same(file, label_file)) or ending(file) in WITH_LABELS
    ]
    return (rest, label_file) if rest else (files, None)


def sort_parts(
    files: Sequence[Path], label_file: Path | None, roles: Roles, remarks: list[str]
) -> tuple[list[Contents], Contents | None]:
    """The same of what those files hold. A sheet is then taken as a file in a folder would be."""
    loaded = {
        file: loading.load(file, remarks) for file in dict.fromkeys([label_file, *files]) if file
    }
    parts = [part for file in files for part in loaded[file]]
    sheets = [part.path for part in parts if isinstance(part, Sheet)]
    called = _called_labels([part.path for part in parts], label_file is None, remarks, sheets)
    labels = next((part for part in parts if part.path in called), None)
    if label_file is not None:
        labels = one_part(loaded[label_file], roles.labels, label_file)
    if labels is None:
        return parts, None
    rest = [
        part
        for part in parts
        if isinstance(part, Annotated)
        or not (part.path in called or are_same(part.path, labels.path))
    ]
    return (rest, as_side_table(labels)) if rest else (parts, None)


def _called_labels(
    paths: list[Path], wanted: bool, remarks: list[str], sheets: Collection[Path] | None = None
) -> list[Path]:
    """Those called labels or y, unless all are. With `sheets`, only the parts among those count."""
    named = list(filter(_is_called_labels, paths))
    if len(named) == len(paths):
        return []
    if sheets is not None:
        named = [path for path in named if path in sheets and part_of(path)]
    if wanted and len(named) > 1:
        raise InputError(f"{listing(named)} could each hold the labels; choose with --labels")
    if wanted and named:
        remarks.append(f"Took the labels from {named[0]}.")
    return named


def _is_called_labels(path: Path) -> bool:
    return bool(titles.LABEL_FILE.fullmatch(titles.split_part(stem(path))[0]))


def one_part(parts: list[Contents], columns: Collection[str], path: Path) -> Contents:
    """The only part of a file, or the only sheet that has these columns."""
    if len(parts) == 1 or isinstance(parts[0], Annotated):  # modalities share their description
        return parts[0]
    wanted = {title.lower() for title in columns}
    sheets = [part for part in parts if isinstance(part, Sheet)]
    found = [sheet for sheet in sheets if wanted and wanted <= set(map(str.lower, sheet.top))]
    if len(found) == 1:
        return found[0]
    raise InputError(
        f"{path} holds {len(parts)} tables ({listing((stem(part.path) for part in parts), 8)}); "
        f"name one, as in {(found or sheets)[-1].path}"
    )


def as_side_table(contents: Contents) -> Contents:
    """Labels and covariates are in a table's description of its samples, if it has one."""
    if not isinstance(contents, Annotated):
        return contents
    return contents.obs if contents.obs.width > 1 else as_sheet(contents)
