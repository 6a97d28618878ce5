"""The one list of titles that give a column or a variable its role. docs/files.md prints it."""

import re

_SUBJECT = r"u?subj(ect)?|patient|donor|participant"
_NUMBER = r"[\W_]?(ids?|names?|no\.?|nr|num(ber)?|code|#)"
_STUDY_ID = r"(e|r|pt)id|mrn"

LABEL = re.compile(r"y|labels?|class(es)?|targets?|outcome|response|diagnosis|phenotype", re.I)
# In the first column these are IDs, whatever stands below them.
ID = re.compile(
    r"|(.*[\W_])?ids?|(sample|subject|patient|row|case)?[\W_]?(ids?|names?)?|samples|index|iid"
    r"|barcode|unnamed: 0",
    re.I,
)
# These are IDs in any column, above distinct names or whole numbers.
ID_IF_DISTINCT = re.compile(
    rf"{ID.pattern}|({_SUBJECT})({_NUMBER})?|{_STUDY_ID}|[psu]id|seqn|(?-i:.*[a-z]I[Dd]s?)"
    rf"|(sample|case|record|study|scan|specimen|serial|row|animal|accession){_NUMBER}",
    re.I,
)
# What pandas and R write above row names that have no title.
UNTITLED = ("", "index", "unnamed: 0")
# These are groups, above five or more values of which some repeat.
GROUP = re.compile(rf"groups?|({_SUBJECT})s?({_NUMBER})?|{_STUDY_ID}", re.I)
# These hold text to learn from, though its values are as distinct as IDs.
TEXT = re.compile(
    r"(\w+[ _])?(text|sentence|review|comment|abstract|description|document|note|title)s?", re.I
)
SEQUENCE = re.compile(r"seq|smiles|text|peptide", re.I)
# As the first title of a table without labels, these ask which way round it is.
GENES = re.compile(
    r"(.*[\W_])?(gene|symbol|probe|transcript|feature|otu|taxon|taxa)s?([\W_]?(id|name|symbol)s?)?"
    r"|id_ref",
    re.I,
)
# In a table of genes by samples, these describe the genes.
ANNOTATION = re.compile(
    r".*(gene|entrez|symbol|probe|transcript|length|description).*|chr(om(osome)?)?|start|end"
    r"|stop|strand|pos(ition)?|width",
    re.I,
)
# HTSeq and STAR list the reads that they counted for no gene among the genes. R puts an X before.
UNCOUNTED = re.compile(
    r"X?__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)

# Variables of an array file, in order of preference.
LABEL_VARIABLES = (
    *("y", "labels", "label", "gnd", "gt", "truth", "truelabel", "target", "targets", "class"),
)
ID_VARIABLES = ("ids", "id", "sample_ids", "sample_id", "samples", "sample_names")
GROUP_VARIABLES = ("groups", "group", "subjects")
NAME_VARIABLES = ("names", "kernel_names")
DIAGONAL_VARIABLES = ("diagonals", "diagonal", "diag")
FEATURE_VARIABLE = re.compile(r"x(_.+|\d+)?|features", re.I)

LABEL_FILE = re.compile(r"y|labels?|targets?|classes", re.I)

_PARTS = {"train": "train|training|tr", "test": "test|testing|te|new"}


def names_samples(title: str) -> bool:
    """Whether a title is one of IDs or of groups."""
    return bool(ID_IF_DISTINCT.fullmatch(title) or GROUP.fullmatch(title))


def split_part(name: str) -> tuple[str, str | None]:
    """("K", "test") for K_test, test_K or Ktest, and ("K", None) for K."""
    for part, words in _PARTS.items():
        pattern = rf"^({words})([_\-. ]|$)|[_\-. ]({words})(?=[_\-. ]|$)|(?<=^[kxy])({words})$"
        rest, count = re.subn(pattern, "", name, count=1, flags=re.I)
        if count:
            return rest, part
    return name, None
