"""Prints Markdown tables of timings. Name suites to run only those: `... shapes memory`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.data import Warehouse, connect
from benchmarks.speed.measure import PROGRAMS, Cost, Project, run

M = 1_000_000
Rows = Iterator[list[str]]


@contextmanager
def project_over(warehouse: Warehouse, memory_limit: str | None = None) -> Iterator[Project]:
    with TemporaryDirectory() as folder:
        yield Project(Path(folder), warehouse, memory_limit)


def peer(name: str, project: Project) -> Cost:
    script = Path(__file__).with_name("peers.py")
    cost = run([sys.executable, script, name, project.database], project.folder)
    return replace(cost, seconds=float(cost.output.split()[-1]))


def shapes() -> Rows:
    return _against_hand_written(
        Warehouse(20 * M, 2 * M),
        Warehouse(20 * M, 2 * M, offset=350),
        Warehouse(20 * M, 20 * M),
        Warehouse(5 * M, M // 2, metrics=40),
        Warehouse(10 * M, M, metrics=3, events=10 * M),
        Warehouse(5 * M, 12_500, metrics=3, events=5 * M),
    )


def logs() -> Rows:
    return _against_hand_written(
        Warehouse(20 * M, 2 * M, text_ids=True),
        Warehouse(20 * M, 2 * M, order="shuffled"),
        Warehouse(20 * M, 2 * M, ramped=True),
        Warehouse(20 * M, 2 * M, repeats=10),
        Warehouse(10 * M, M, outcomes_by_experiment=True),
        Warehouse(M, M // 10, experiments=200),
    )


def _against_hand_written(*warehouses: Warehouse) -> Rows:
    yield ["Input", "Hand-written (s)", "Our models (s)", "Speed-up", "`int_riv__sums` alone (s)"]
    for warehouse in warehouses:
        with project_over(warehouse) as project:
            theirs, ours = peer("hand_written", project).seconds, project.moments()
            sums = project.last_times()["int_riv__sums"]
        yield [
            str(warehouse),
            f"{theirs:.1f}",
            f"{ours:.1f}",
            f"{theirs / ours:.2f}x",
            f"{sums:.1f}",
        ]


def candidates() -> Rows:
    yield ["Input", "Hand-written (s)", "Our models (s)", "`dbt run` (s)", "Peak memory (GB)"]
    analysis = {"name": "wide", "outcome": "m0", "candidates": "all"}
    for warehouse in [
        Warehouse(4 * M, 2 * M // 5, metrics=100),
        Warehouse(2 * M, M // 5, metrics=201),
    ]:
        with project_over(warehouse) as project:
            # Its time grows with the square of the number of metrics.
            theirs = peer("hand_written", project).seconds if warehouse.metrics <= 100 else None
            ours = project.moments(warehouse.settings() | {"riv_analyses": [analysis]})
            cost = project.dbt("run")
        figures = [theirs, ours, cost.seconds, cost.gigabytes]
        yield [str(warehouse), *("" if each is None else f"{each:.1f}" for each in figures)]


def segments() -> Rows:
    yield ["`by`", "Our models (s)", "`int_riv__sums` alone (s)"]
    warehouse = Warehouse(20 * M, 2 * M, attributes=True)
    with project_over(warehouse) as project:
        for by in ([], ["platform"], ["tenure"]):
            settings = warehouse.settings()
            settings["riv_analyses"][0]["by"] = by
            seconds = project.moments(settings)
            yield ["".join(by), f"{seconds:.1f}", f"{project.last_times()['int_riv__sums']:.1f}"]


def memory() -> Rows:
    yield ["Input", "Analyses", "Metrics in each", "Memory limit", "Seconds"]
    for warehouse, analyses, size, limit in [
        (Warehouse(2 * M, M // 5, metrics=42, null_share=0.1), 120, 5, "1GB"),
        (Warehouse(M // 5, M // 5, 500, metrics=65), 1, 65, "1GB"),
        (Warehouse(10 * M, M), 1, 8, "4GB"),
        (Warehouse(10 * M, M), 20, 4, "4GB"),
        (Warehouse(100 * M, 10 * M), 1, 8, "4GB"),
        (Warehouse(100 * M, 10 * M, text_ids=True), 1, 8, "4GB"),
        (Warehouse(100 * M, 10 * M, metrics=3, events=100 * M), 1, 3, "4GB"),
    ]:
        with project_over(warehouse, limit) as project:
            seconds = project.moments(warehouse.settings(analyses, size))
        yield [str(warehouse), str(analyses), str(size), limit, f"{seconds:.1f}"]


def whole() -> Rows:
    yield ["Input", "Tool", "Seconds", "Peak memory (GB)", "pyfixest's time over it"]
    for warehouse in [Warehouse(M, M, 200, metrics=2), Warehouse(50_000, 50_000, 50, metrics=2)]:
        with project_over(warehouse) as project:
            command = [PROGRAMS / "riv", "fit", "--outcome", "m0", "--drivers", "m1"]
            with connect(project.database) as connection:
                for name in ("assignments", "outcomes"):
                    path = project.folder / f"{name}.parquet"
                    connection.table(f"raw.{name}").to_parquet(str(path))
                    command += [f"--{name}", path]
            costs = {
                "pyfixest, TSLS": peer("pyfixest_tsls", project),
                "ivmodels, TSLS": peer("ivmodels_tsls", project),
                "`dbt run`, first": project.dbt("run"),
                "`dbt run`, again": project.dbt("run"),
                "`riv fit`": run(command, project.folder),
                "pandas and `fit`": peer("our_fit", project),
            }
        for tool, cost in costs.items():
            ratio = costs["pyfixest, TSLS"].seconds / cost.seconds
            yield [
                str(warehouse),
                tool,
                f"{cost.seconds:.2f}",
                f"{cost.gigabytes:.2f}",
                f"{ratio:.1f}x",
            ]


def incremental() -> Rows:
    yield ["Input", "Full refresh (s)", "Rerun (s)", "Speed-up", "Largest relative difference"]
    for warehouse in [Warehouse(40 * M, 4 * M), Warehouse(40 * M, 4 * M, text_ids=True)]:
        settings = warehouse.settings() | {"riv_experiments": "raw.experiments"}
        with project_over(warehouse) as project:
            project.configure(settings)
            full, rerun = project.moments(None, "--full-refresh"), project.moments()
            gap = _gap_to_full_refresh(project)
        yield [str(warehouse), f"{full:.1f}", f"{rerun:.2f}", f"{full / rerun:.1f}x", f"{gap:.0e}"]


def _gap_to_full_refresh(project: Project) -> float:
    query = """
        select n, mean, covariance from int_riv__moments
        order by experiment_id, arm_id, metric_a, metric_b"""
    with connect(project.database) as connection:
        rerun = connection.sql(query).df()
    project.moments(None, "--full-refresh")
    with connect(project.database) as connection:
        return float((rerun / connection.sql(query).df() - 1).abs().to_numpy().max())


SUITES = {
    suite.__name__: suite
    for suite in (whole, shapes, logs, candidates, segments, memory, incremental)
}

if __name__ == "__main__":
    for suite in sys.argv[1:] or SUITES:
        print(f"\n### {suite}\n")
        for index, row in enumerate(SUITES[suite]()):
            print("| " + " | ".join(row) + " |", flush=True)
            if index == 0:
                print("|---" * len(row) + "|")
