"""Learn the weights mu of K = sum mu_i K_i, certify them, and label any unlabelled samples."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import mkl
from mkl.cli import inputs, problem, terminal
from mkl.errors import InputError

if TYPE_CHECKING:
    from mkl.cli.results import Result

NOT_CONVERGED = 3


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT... [--labels FILE] [-o OUT.npz] [options]"
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        metavar="FILE",
        help="write the model (.npz), the weights alone (.csv, .json) or the combined kernel "
        "(.npy); repeat it for several",
    )
    parser.add_argument(
        "--predictions", metavar="FILE.csv", help="write predictions for the unlabelled samples"
    )
    terminal.add_json_option(parser)
    inputs.add_input_options(parser)
    problem.add_problem_options(parser)
    add = problem.add_solver_options(parser)
    add("--warm-start", metavar="MODEL", help="start from the weights of a saved model")
    add = parser.add_argument_group("on the learned kernel").add_argument
    add("--machine", choices=("svm", "fda"), help="predict with an SVM or a Fisher discriminant")
    add("--machine-C", type=problem.positive, metavar="C", help="the machine's own C")
    add("--error-bound", action="store_true", help="bound the error on the unlabelled samples")


def run(args: Namespace) -> int:
    inputs.require_room(args)
    from mkl.cli import results

    found = learned(args)
    if args.json:
        terminal.say_json(results.as_json(found))
    else:
        terminal.say(*results.as_lines(found))
    return 0 if all(result.fit.converged for result in found) else NOT_CONVERGED


def learned(args: Namespace) -> list[Result]:
    """Check the flags and the outputs, read, fit at each value of C, and write."""
    from mkl.cli import results, summary

    Cs = [getattr(criterion, "C", None) for criterion in problem.criteria(args)]
    _refuse_idle_flags(args)
    options = problem.solver_options(args)
    files = results.planned_files(args, Cs)
    options["warm_start"] = args.warm_start and mkl.load(args.warm_start)
    with terminal.Progress("reading") as progress:
        given = inputs.load(args)
        criterion = problem.criteria(args, given.data)[0]
        options |= problem.problem_options(args, given.data) | {"progress": progress.step}
        results.require_reportable(args, given.data)
        progress.doing = "learning"
        if len(Cs) > 1:
            fits = mkl.path(given.stack(), given.data.y, Cs, criterion, **options)  # type: ignore[arg-type]
        else:
            fits = [mkl.learn(given.stack(), given.data.y, criterion, **options)]
        progress.doing = "finishing"
        given.data.remarks.extend(summary.lone_classes(fits[0]))
        return [
            results.finish(args, given, fit, _machine(args, fit), own)
            for fit, own in zip(fits, files, strict=True)
        ]


def _refuse_idle_flags(args: Namespace) -> None:
    criterion = f"--criterion {args.criterion}"
    alignment, classes = args.criterion == "alignment", args.criterion in ("margin", "fisher")
    replaced = args.machine == "fda" or args.machine_C
    for flag, is_idle, other in (
        ("--machine", args.machine and not (classes or alignment), criterion),
        ("--machine-C", args.machine_C and args.criterion == "one-class", criterion),
        ("--warm-start", args.warm_start and alignment, criterion),
        ("--warm-start", args.warm_start and args.solver not in ("auto", "newton"), "that solver"),
        ("--error-bound", args.error_bound and args.criterion != "margin", criterion),
        ("--error-bound", args.error_bound and replaced, "a machine other than the one solved"),
    ):
        if is_idle:
            raise InputError(f"{flag} does not apply to {other}; leave it out")


def _machine(args: Namespace, fit: mkl.Fit) -> Any:
    """The criterion of the machine on top. It keeps the options of the fit's own, if it is that."""
    if not (args.machine or args.machine_C):
        return None
    machine: Any = fit.problem.criterion.machine(fit.problem.labels)
    kind = {"svm": mkl.Margin, "fda": mkl.Fisher}.get(args.machine, type(machine))
    machine = machine if isinstance(machine, kind) else kind()
    if args.machine_C and not hasattr(machine, "C"):
        raise InputError("--machine-C does not apply without labels; leave it out")
    return replace(machine, C=args.machine_C) if args.machine_C else machine
