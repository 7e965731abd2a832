"""The command line's grammar. An option that is left out takes the Python function's default."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from boxenet.studies.models import PRIORS

_NEGATIVE = re.compile(r"-(\.?\d|inf(inity)?$)", re.IGNORECASE)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **settings)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


class _Version(argparse.Action):
    """Looks the version up only when asked, since that takes longer than a prediction."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("boxenet", version("boxenet"))
        parser.exit()


def parse(argv: Sequence[str]) -> dict[str, Any]:
    """The options given, by their Python names, and the name of the `command`."""
    parser = _Parser(
        prog="boxenet",
        description="The Box-Elastic Net: minimise |y - Ax|^2 + l1 |x|_1 + l2 |x|^2 over "
        "lower <= x <= upper.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, title="commands")
    for name, summary, add_options in (
        ("reproduce", "draw the paper's figures, with theory beside simulation", _reproduce),
        ("predict", "predict the error at given penalties", _predict),
        ("tune", "find the best penalties for a model", _tune),
        ("solve", "solve a problem stored in a .npz or .mat file", _solve),
        ("run", "run the sweep that a study file describes", _run),
    ):
        add_options(commands.add_parser(name, help=summary, description=summary.capitalize()))
    # argparse takes -inf and -1e-3 for options. After a space they are values.
    return vars(parser.parse_args([f" {word}" if _NEGATIVE.match(word) else word for word in argv]))


def _reproduce(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", default="figures", help="where the files go (default: figures)")
    add("--n", type=int, help="unknowns in a trial (default: 500)")
    add("--trials", type=int, help="trials at each point (default: 100)")
    add("--runs", type=int, help="runs in each row of the selection table (default: 400)")
    add("--seed", type=int, help="seed of all random draws (default: 0)")


def _predict(parser: argparse.ArgumentParser) -> None:
    _estimator(parser, "default: 0")


def _tune(parser: argparse.ArgumentParser) -> None:
    _estimator(parser, "searched unless given")
    add = parser.add_argument_group("goal").add_argument
    add("--metric", choices=("mse", "support", "symbol_error"), help="default: mse")
    add("--omega", type=float, help="weight of on_support against off_support (default: 0.5)")


def _estimator(parser: argparse.ArgumentParser, left_out: str) -> None:
    _json(parser)
    _model(parser)
    add = parser.add_argument_group("estimator").add_argument
    add("--l1", type=float, help=f"weight of |x|_1 ({left_out})")
    add("--l2", type=float, help=f"weight of |x|^2 ({left_out})")
    add("--lower", type=float, help="lower bound (default: -inf)")
    add("--upper", type=float, help="upper bound (default: inf)")
    add("--threshold", type=float, help="least |x| that counts as non-zero (default: 0.001)")


def _model(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("measurements")
    group.add_argument("--delta", type=float, required=True, help="rows per unknown, m/n")
    noise = group.add_mutually_exclusive_group(required=True).add_argument
    noise("--snr", type=float, help="signal power over noise variance, as a ratio")
    noise("--snr-db", type=float, help="the same in decibels")
    noise("--noise-var", type=float, help="noise variance")
    group.add_argument("--eps2", type=float, help="share of error in the matrix (default: 0)")

    add = parser.add_argument_group("signal").add_argument
    add("--prior", type=str.lower, choices=list(PRIORS), help="default: bernoulli")
    add("--kappa", type=float, help="share of non-zero entries")
    add("--mean", type=float, help="gaussian: mean of the non-zero entries")
    add("--var", type=float, help="gaussian: their variance")
    add("--order", type=int, help="pam: number of symbols")
    add("--dist", type=str.lower, help="continuous: name of a scipy.stats distribution")
    for name, meaning in (
        ("--dist-args", "continuous: its shapes, location and scale"),
        ("--values", "discrete: the values"),
        ("--weights", "discrete and mixture: their probabilities"),
        ("--means", "mixture: mean of each component"),
        ("--variances", "mixture: variance of each component"),
    ):
        add(name, type=float, nargs="+", metavar="X", help=meaning)


def _solve(parser: argparse.ArgumentParser) -> None:
    _json(parser)
    add = parser.add_argument
    add("data", help="a .npz or .mat file that holds the matrix and the target")
    add("--matrix", metavar="NAME", help="the matrix's name in that file (default: A)")
    add("--target", metavar="NAME", help="the target's name in that file (default: y)")
    add("--out", metavar="FILE", help="a .npz or .mat file for the solution")
    add("--l1", type=float, help="weight of |x|_1 (default: 0)")
    add("--l2", type=float, help="weight of |x|^2 (default: 0)")
    for name, default in (("--lower", "-inf"), ("--upper", "inf")):
        add(name, type=_number_or_name, help=f"a number, or a vector's name (default: {default})")
    for name in ("--l1-weights", "--l2-weights"):
        add(name, metavar="NAME", help="name of a vector with a weight for each coefficient")
    add("--total", type=float, help="require sum(x) to equal this")
    add("--method", choices=("auto", "cd", "admm"), help="default: auto")
    add("--tol", type=float, help="bound on the relative duality gap (default: 1e-8)")
    add("--max-iter", type=int, help="cap on the iterations")
    add("--n-jobs", type=int, metavar="N", help="threads (default: every core)")


def _run(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", help="a study file in TOML")
    add("--out", metavar="DIR", help="where the files go (default: results, beside the study)")
    add("--scheduler", metavar="ADDRESS", help="run the trials on this Dask cluster")
    add("--n-jobs", type=int, metavar="N", help="threads, or the cluster's number of workers")


def _json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", dest="as_json", action="store_true", help="print one JSON object")


def _number_or_name(word: str) -> float | str:
    try:
        return float(word)
    except ValueError:
        if word.isidentifier():
            return word
        raise argparse.ArgumentTypeError(
            f"{word.strip()!r} is neither a number nor a variable's name"
        ) from None
