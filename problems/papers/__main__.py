"""Run every study, and print its tables as Markdown."""

from problems.papers import alignment, lanckriet, maclaurin, scarce_labels, simplemkl
from problems.papers.study import parse

STUDIES = lanckriet, simplemkl, alignment, maclaurin, scarce_labels


def main(arguments=None):
    options = parse(__doc__, arguments)
    for study in STUDIES:
        study.run(options)


if __name__ == "__main__":
    main()
