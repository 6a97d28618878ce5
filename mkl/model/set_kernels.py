"""Gives each table of genes a kernel for each gene set, and says what that leaves out."""

from collections.abc import Iterator, Mapping
from itertools import chain

from mkl.data import Dataset
from mkl.data.gene_sets import FEWEST_GENES, GeneSets
from mkl.data.header import Header
from mkl.errors import InputError
from mkl.kernels.functions.bank import as_kernel
from mkl.kernels.functions.base import Kernel
from mkl.kernels.functions.families import Default
from mkl.kernels.functions.nested import flattened
from mkl.kernels.functions.sets import PerSet
from mkl.kernels.functions.vectors import Gaussian
from mkl.kernels.specification import Kernels
from mkl.model.views import ByView, kernels_of_view
from mkl.wording import counted, listing, quoted


def on_gene_sets(data: Dataset, kernels: Kernels, sets: GeneSets) -> tuple[ByView, list[str]]:
    """The kernels of each table, and remarks. Only the names of the columns are read.

    The sets divide every table in which one of them has enough genes. Other views stay whole.
    """
    chosen = ByView({view: kernels_of_view(kernels, view) for view in data.tables})
    remarks, kept = list(sets.remarks), set[str]()
    for view, table in data.tables.items():
        where = f"view {quoted(view)}" if len(data.names) > 1 else "the table"
        measured = sets.measured(table.header)
        _refuse_other_case(sets, table.header, measured, where)
        if not (columns := sets.columns(table.header)):
            remarks.append(
                f"gene sets: none has {FEWEST_GENES} genes in {where}, which stays whole"
            )
            continue
        own = list(_listed(chosen[view]))
        if data.target.kind == "novelty":  # under a linear kernel, far points are inliers
            own = [Gaussian() if type(kernel) is Default else kernel for kernel in own]
        numerals = list(map(str, range(table.header.count)))
        prefix = f"{view}/" if len(data.tables) > 1 else ""
        texts = {prefix + name: " ".join([numerals[j] for j in at]) for name, at in columns.items()}
        chosen[view] = PerSet(texts, own)
        remarks += _remarks(sets, table.header, len(measured), columns, where)
        kept.update(columns)
    if not kept:
        raise _no_match(data, sets)
    return chosen, remarks


def _listed(kernels: Kernels) -> Iterator[Kernel]:
    for kernel in map(as_kernel, flattened(kernels)):
        if kernel.columns is not None or kernel.keyword == "per_group":
            raise InputError(
                f"the gene sets choose the columns, and so does the {kernel.keyword} kernel; give "
                "a kernel without columns, or leave the sets out"
            )
        yield kernel


def _remarks(
    sets: GeneSets, header: Header, measured: int, columns: Mapping[str, list[int]], where: str
) -> Iterator[str]:
    genes = len(sets.all_genes)
    unused = header.count - len(set().union(*columns.values()))
    yield (
        f"gene sets: {len(columns):,} of {len(sets.genes):,} are used in {where}; "
        f"{genes - measured:,} of the {genes:,} genes listed are not measured, and {unused:,} of "
        f"the {header.count:,} columns are in no set that is used, and are left out"
    )
    if small := [name for name in sets.genes if name not in columns]:
        yield (
            f"gene sets: left out {counted(len(small), 'set')} with fewer than {FEWEST_GENES} "
            f"measured genes in {where}: {listing(small, len(small))}"
        )


def _refuse_other_case(sets: GeneSets, header: Header, measured: set[str], where: str) -> None:
    """Some symbols, such as C3, are the same in mouse and human, and would pass for a match."""
    if 2 * len(measured) >= len(sets.all_genes):
        return
    folded = {name.casefold(): name for name in header.names or ()}
    alike = sorted(gene for gene in sets.all_genes - measured if gene.casefold() in folded)
    if len(alike) >= FEWEST_GENES and len(alike) > len(measured):
        raise InputError(
            f"{len(alike):,} genes of the sets match columns of {where} only in another case, as "
            f"{quoted(alike[0])} does {quoted(folded[alike[0].casefold()])}; use the sets of the "
            "same species, or write both in the same case"
        )


def _no_match(data: Dataset, sets: GeneSets) -> InputError:
    if not data.tables:
        return InputError(
            "gene sets choose columns of a table, and every view is a matrix over the samples; "
            "give a table of samples by genes, or leave the sets out"
        )
    headers = [table.header for table in data.tables.values() if table.header.names]
    if not headers:
        return InputError(
            "gene sets are matched to the columns by name, and these have no names; give a data "
            "frame, or a file with the genes as titles"
        )
    if any(
        len(sets.all_genes.intersection(t.ids or ())) >= FEWEST_GENES for t in data.tables.values()
    ):
        return InputError(
            "the genes of the sets name the rows, which are taken for samples; transpose the table"
        )
    header = max(headers, key=lambda one: (len(sets.measured(one)), one.count))
    genes = list(dict.fromkeys(chain.from_iterable(sets.genes.values())))
    return InputError(
        f"no gene set has {FEWEST_GENES} measured genes: {len(sets.measured(header)):,} of their "
        f"{len(genes):,} genes are columns. The sets list {listing(genes, 3)}, and the columns "
        f"are {listing(header.names or (), 3)}; use the same kind of gene ID in both"
    )
