"""Times commands, each in a process of its own so that its peak memory is its own."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from benchmarks.speed.data import Warehouse

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(sys.executable).parent
MOMENTS = ["--select", "+riv_arm_stats", "+riv_arm_covariances"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    output: str


def run(command: list[Any], folder: Path) -> Cost:
    log = folder / "output.txt"
    with log.open("w") as file:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=file, stderr=file)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        raise RuntimeError(f"{command} failed:\n{log.read_text()[-3000:]}")
    return Cost(seconds, usage.ru_maxrss / 1e6, log.read_text())


class Project:
    """A user's dbt project that installs this package, over a simulated warehouse."""

    def __init__(self, folder: Path, warehouse: Warehouse, memory_limit: str | None = None) -> None:
        self.folder, self.warehouse = folder, warehouse
        self.database = folder / "warehouse.duckdb"
        # A child inherits its parent's peak memory, so the parent must stay small.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(warehouse.create, self.database).result()
        output = {
            "type": "duckdb",
            "path": str(self.database),
            "config_options": {"autoinstall_known_extensions": False},
            "settings": {"memory_limit": memory_limit} if memory_limit else {},
        }
        self._write("profiles.yml", {"bench": {"target": "dev", "outputs": {"dev": output}}})
        self._write("packages.yml", {"packages": [{"local": str(ROOT)}]})
        self.configure(warehouse.settings())
        self.dbt("deps")

    def configure(self, settings: dict[str, Any]) -> None:
        flags = {"send_anonymous_usage_stats": False}
        project = {"name": "bench", "profile": "bench", "flags": flags, "vars": settings}
        self._write("dbt_project.yml", project)

    def dbt(self, *arguments: str) -> Cost:
        return run([PROGRAMS / "dbt", *arguments], self.folder)

    def moments(self, settings: dict[str, Any] | None = None, *arguments: str) -> float:
        """Seconds in the models up to the moments, with their Jinja and checks, by dbt's clock."""
        if settings:
            self.configure(settings)
        # After a parse of its own, the run pays for all its Jinja, as a user's next run does.
        self.dbt("parse")
        self.dbt("run", *MOMENTS, *arguments)
        # From first to last, since dbt reports no time for an ephemeral model.
        steps = [step for result in self._last_results() for step in result["timing"]]
        start = min(datetime.fromisoformat(step["started_at"]) for step in steps)
        end = max(datetime.fromisoformat(step["completed_at"]) for step in steps)
        return (end - start).total_seconds()

    def last_times(self) -> dict[str, float]:
        return {r["unique_id"].split(".")[-1]: r["execution_time"] for r in self._last_results()}

    def _last_results(self) -> list[dict[str, Any]]:
        return json.loads((self.folder / "target" / "run_results.json").read_text())["results"]

    def _write(self, name: str, content: dict[str, Any]) -> None:
        (self.folder / name).write_text(json.dumps(content))
