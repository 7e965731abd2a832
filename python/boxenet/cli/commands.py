"""One function a command. Each imports only what it uses, so that a prediction starts quickly."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import boxenet as be
from boxenet.cli.report import print_result, print_table
from boxenet.studies.models import MODEL_KEYS, build_model

_NOT_CERTIFIED = 3
_ROWS_SHOWN = 40


def predict(as_json: bool = False, **options: Any) -> None:
    print_result(asdict(be.predict(_take_model(options), **options)), as_json)


def tune(as_json: bool = False, **options: Any) -> None:
    print_result(asdict(be.tune(_take_model(options), **options)), as_json)


def solve(
    data: str,
    matrix: str = "A",
    target: str = "y",
    out: str | None = None,
    as_json: bool = False,
    **options: Any,
) -> int:
    from boxenet.cli.problems import read_problem
    from boxenet.cli.solutions import check_solution_path, write_solution

    if out is not None:
        check_solution_path(Path(out))
        _protect(Path(data), Path(out))
    vectors = {
        key: options.pop(key)
        for key in ("lower", "upper", "l1_weights", "l2_weights")
        if isinstance(options.get(key), str)
    }
    solution = be.solve(**read_problem(Path(data), matrix, target, vectors), **options)
    fields = asdict(solution)
    if out is not None:
        write_solution(Path(out), fields)
    print_result(fields, as_json)
    return 0 if np.all(solution.converged) else _NOT_CERTIFIED


def run(
    study: str, out: str | None = None, scheduler: str | None = None, n_jobs: int | None = None
) -> None:
    from boxenet.cli.cluster import connect
    from boxenet.studies import Study, run_study

    source = Path(study)
    plan = Study.read(source)
    folder = source.parent / "results" if out is None else Path(out)
    _make_folder(folder)
    table, record = folder / f"{source.stem}.csv", folder / f"{source.stem}.json"
    _protect(source, table, record)
    with connect(scheduler) as executor:
        results = run_study(
            plan, checkpoints=folder / "checkpoints", executor=executor, n_jobs=n_jobs
        )
    results.save(record)
    results.to_csv(table)

    from boxenet.studies.figures import save_figures

    figures = save_figures(results, folder, source.stem)
    print_table(results.summary(), _ROWS_SHOWN)
    print(f"\nWrote {table.name}, {record.name} and {len(figures)} figures to {folder}")


def reproduce(out: str, **options: Any) -> None:
    folder = Path(out)
    _make_folder(folder)

    from boxenet.studies import paper

    outcome = paper.reproduce(folder, **options)
    print(f"{outcome.setting}\n")
    print_table(outcome.comparison)
    agree = outcome.comparison["agrees"]
    print(f"\n{sum(agree)} of {len(agree)} simulated points {paper.AGREEMENT}.")
    print(f"{outcome.verdict}\n\n{outcome.selection_setting}\n")
    print_table(outcome.selection)
    print(f"\nWrote five figures, as PNG and PDF, and both tables to {folder}")


def _take_model(options: dict[str, Any]) -> be.Model:
    return build_model(**{key: options.pop(key) for key in MODEL_KEYS if key in options})


def _protect(source: Path, *outputs: Path) -> None:
    for output in outputs:
        if output.exists() and output.samefile(source):
            raise ValueError(f"writing {output} would replace the input: choose another --out")


def _make_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"--out must name a folder, and {folder} is a file")
    folder.mkdir(parents=True, exist_ok=True)
