"""A user's dbt project in a temporary folder, with this package installed in it.

    project.run({"riv_analyses": [...]}, assignments=frame, outcomes="select ...")
    project.table("riv_coefficients")

Each keyword loads an input and points its `riv_` var at it. For another engine, subclass
`Project` and replace `output`, `load` and `query`.
"""

import json
import os
from contextlib import closing
from pathlib import Path
from unittest import mock

import duckdb
import pandas as pd
import yaml
from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.cli.main import dbtRunner

from regularized_iv.tables import TABLES, dtype

ROOT = Path(__file__).resolve().parents[2]
DUCKDB_OPTIONS = {"autoinstall_known_extensions": False}

# Selections, from the cheapest. The fit's tables can be read from int_riv__fit with `result`.
SETTINGS = "stg_riv__settings"
MOMENTS = "+riv_arm_stats +riv_arm_covariances"
FIT = "+riv_coefficients"
EVERYTHING = "package:regularized_iv"

# Parsing takes longer than a small run, and its result depends only on engine and input form.
_MANIFESTS = {}


class DbtError(Exception):
    """dbt failed; the text is what it shows the user."""


class Project:
    def __init__(self, folder, *, install=True):
        self.folder = Path(folder)
        self.database = self.folder / "warehouse.duckdb"
        self.events = []  # what the last command logged
        self.configure()
        profile = {"shop": {"target": "test", "outputs": {"test": self.output()}}}
        self.write("profiles.yml", yaml.safe_dump(profile))
        if install:  # as `dbt deps` does for a local path
            (self.folder / "dbt_packages").mkdir()
            (self.folder / "dbt_packages" / "regularized_iv").symlink_to(ROOT)

    def output(self):
        """The profile's target."""
        return {"type": "duckdb", "path": str(self.database), "config_options": DUCKDB_OPTIONS}

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def configure(self, **settings):
        """Writes dbt_project.yml, with any further keys such as `vars`."""
        flags = {"send_anonymous_usage_stats": False}
        project = {"name": "shop", "profile": "shop", "flags": flags, **settings}
        self.write("dbt_project.yml", yaml.safe_dump(project))

    def connect(self):
        return closing(duckdb.connect(self.database, config=DUCKDB_OPTIONS))

    def load(self, **tables):
        """Stores each frame or query as inputs.<name>, and returns the vars that point at them."""
        with self.connect() as connection:
            connection.execute("create schema if not exists inputs")
            for name, rows in tables.items():
                if isinstance(rows, pd.DataFrame):
                    connection.register("frame", rows)
                query = rows if isinstance(rows, str) else "from frame"
                connection.execute(f"create or replace table inputs.{name} as {query}")
        return {f"riv_{name}": f"inputs.{name}" for name in tables}

    def query(self, sql):
        with self.connect() as connection:
            return connection.sql(sql).df()

    def table(self, name):
        return self.query(f"select * from {name}")

    def result(self, name):
        """A result table's rows in int_riv__fit, which saves building the table itself."""
        short = name.removeprefix("riv_")
        columns = [f"text_{c} as {c}" if dtype(short, c) == "string" else c for c in TABLES[short]]
        return self.query(
            f"select {', '.join(columns)} from int_riv__fit where result_table = '{name}'"
        )

    def dbt(self, *arguments, variables=None, manifest=None):
        """One dbt command in this process. Returns its result, or raises DbtError."""
        self.events = []
        folders = ["--project-dir", str(self.folder), "--profiles-dir", str(self.folder)]
        quiet = ["--log-level", "none", "--log-level-file", "none"]
        quiet += [] if "--write-json" in arguments else ["--no-write-json"]
        runner = dbtRunner(manifest, callbacks=[self.events.append])
        own = {name: value for name, value in os.environ.items() if not name.startswith("DBT_")}
        with mock.patch.dict(os.environ, own, clear=True):
            outcome = runner.invoke(
                [*arguments, *folders, *quiet, "--vars", json.dumps(variables or {})]
            )
        DuckDBConnectionManager.close_all_connections()
        if outcome.exception:
            raise DbtError(str(outcome.exception)) from outcome.exception
        if not outcome.success:
            failed = [r for r in outcome.result if r.status in ("error", "fail")]
            raise DbtError("\n".join(r.message for r in failed))
        return outcome.result

    def run(self, variables, select=EVERYTHING, *flags, command="run", **inputs):
        """Loads the inputs and builds the selection. Relations must be plain schema.table."""
        variables = {**self.load(**inputs), **variables}
        has_units = not {"riv_summaries", "riv_effect_estimates"} & set(variables)
        key = (type(self), has_units)
        if key not in _MANIFESTS:
            form = "riv_assignments" if has_units else "riv_summaries"
            _MANIFESTS[key] = self.dbt("parse", "--no-partial-parse", variables={form: "a.b"})
        # dbt would otherwise take the ephemeral models as already compiled into their readers.
        for node in _MANIFESTS[key].nodes.values():
            if node.resource_type in ("model", "test"):
                node.compiled, node.extra_ctes_injected, node.extra_ctes = False, False, []
        arguments = [command, "--select", *select.split(), *flags]
        return self.dbt(*arguments, variables=variables, manifest=_MANIFESTS[key])

    def error(self, variables, select=SETTINGS, **inputs):
        """The message with which `run` must fail, less dbt's heading and footer."""
        try:
            self.run(variables, select, **inputs)
        except DbtError as error:
            return str(error).split("\n", 1)[-1].split("compiled code at")[0].strip()
        raise AssertionError("dbt did not fail")

    def warnings(self):
        """The warnings and deprecations of the last command."""
        return [event.info.msg for event in self.events if event.info.level == "warn"]
