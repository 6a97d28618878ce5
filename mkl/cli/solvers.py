"""List the solvers, and say which are usable here."""

from argparse import ArgumentParser, Namespace

from mkl.cli import terminal


def add_arguments(parser: ArgumentParser) -> None:
    terminal.add_json_option(parser)


def run(args: Namespace) -> int:
    from mkl.solvers.conic.backends import BACKENDS

    reasons = {"newton": None} | {name: solver.unavailable() for name, solver in BACKENDS.items()}
    if args.json:
        terminal.say_json(
            {name: {"usable": not why, "reason": why} for name, why in reasons.items()}
        )
        return 0
    for name, why in reasons.items():
        state = f"not usable: {why}" if why else "usable"
        terminal.say(f"{name:10}{state}{' (built in; auto picks it)' * (name == 'newton')}")
    return 0
