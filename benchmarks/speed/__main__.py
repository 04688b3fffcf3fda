"""Prints Markdown tables of timings. Name suites to run only those: `... moments growth`."""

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


def moments() -> Rows:
    yield ["Input", "Hand-written (s)", "Our models (s)", "Speed-up", "Of which our scan (s)"]
    for warehouse in [
        Warehouse(20 * M, 2 * M),
        Warehouse(20 * M, 2 * M, text_ids=True),
        Warehouse(20 * M, 2 * M, experiments=200, order="shuffled"),
        Warehouse(20 * M, 2 * M, experiments=200, order="by unit"),
        Warehouse(20 * M, 2 * M, metrics=2),
        Warehouse(2 * M, M // 5, experiments=200, metrics=50),
        Warehouse(10 * M, 10 * M),
        Warehouse(10 * M, M, outcomes_by_experiment=True),
        Warehouse(M, M // 10, experiments=200),
        Warehouse(10 * M, M, metrics=3, events=10 * M),
        Warehouse(5 * M, 12_500, metrics=3, events=5 * M),
    ]:
        with project_over(warehouse) as project:
            theirs, ours = peer("hand_written", project).seconds, project.moments()
            scan = project.last_times()["int_riv__sums"]
        yield [
            str(warehouse),
            f"{theirs:.1f}",
            f"{ours:.1f}",
            f"{theirs / ours:.2f}x",
            f"{scan:.1f}",
        ]


def analyses() -> Rows:
    yield ["Input", "1 analysis (s)", "5 analyses", "20 analyses"]
    with project_over(Warehouse(20 * M, 2 * M)) as project:
        one, *more = (project.moments(project.warehouse.settings(count)) for count in (1, 5, 20))
    yield [str(project.warehouse), f"{one:.1f}", *(f"{time / one:.2f}x" for time in more)]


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


def growth() -> Rows:
    yield ["Input", "Seconds", "With ten times the rows and units", "Growth"]
    for small in [
        Warehouse(10 * M, M),
        Warehouse(10 * M, M, text_ids=True),
        Warehouse(10 * M, M, metrics=3, events=10 * M),
    ]:
        large = replace(small, assignments=100 * M, units=10 * M, events=10 * small.events)
        with project_over(small, memory_limit="4GB") as project:
            base = project.moments()
        with project_over(large, memory_limit="4GB") as project:
            grown = project.moments()
        yield [str(small), f"{base:.1f}", f"{grown:.1f}", f"{grown / base:.1f}x"]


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


SUITES = {suite.__name__: suite for suite in (moments, analyses, whole, growth, incremental)}

if __name__ == "__main__":
    for suite in sys.argv[1:] or SUITES:
        print(f"\n### {suite}\n")
        for index, row in enumerate(SUITES[suite]()):
            print("| " + " | ".join(row) + " |", flush=True)
            if index == 0:
                print("|---" * len(row) + "|")
