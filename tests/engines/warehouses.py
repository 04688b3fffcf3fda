"""The test project of tests/python/project.py on Postgres and on Spark.

Inputs are staged in DuckDB, so that every engine gets the same rows in the same types.
"""

from contextlib import closing

import pandas as pd
import psycopg2

from project import Project
from regularized_iv.duck import identifier, literal


class Postgres(Project):
    def __init__(self, folder, server):
        self.server = server
        super().__init__(folder)
        self.execute("drop schema if exists results, inputs cascade; create schema inputs")

    def output(self):
        return {"type": "postgres", "schema": "results", "threads": 2, **self.server}

    def load(self, **tables):
        variables = super().load(**tables)
        with self.connect() as staged, closing(psycopg2.connect(**self.server)) as connection:
            cursor, path = connection.cursor(), self.folder / "rows.csv"
            for table in variables.values():
                described = staged.sql(f"describe {table}").fetchall()
                columns = ", ".join(
                    f"{identifier(name)} {kind.replace('DOUBLE', 'FLOAT8')}"
                    for name, kind, *_ in described
                )
                cells = ", ".join(
                    f"translate({identifier(name)}::text, '[]', '{{}}')"
                    if "[" in kind
                    else identifier(name)
                    for name, kind, *_ in described
                )
                rows = f"(select {cells} from {table})"
                staged.execute(f"copy {rows} to {literal(str(path))} (header false)")
                cursor.execute(f"drop table if exists {table}; create table {table} ({columns})")
                with path.open("rb") as file:
                    cursor.copy_expert(f"copy {table} from stdin (format csv)", file)
                cursor.execute(f"analyze {table}")
            connection.commit()
        return variables

    def execute(self, sql):
        with closing(psycopg2.connect(**self.server)) as connection, connection:
            connection.cursor().execute(f"set search_path = results; {sql}")

    def query(self, sql):
        with closing(psycopg2.connect(**self.server)) as connection:
            cursor = connection.cursor()
            cursor.execute(f"set search_path = results; set extra_float_digits = 3; {sql}")
            return pd.DataFrame(cursor.fetchall(), columns=[c.name for c in cursor.description])


class Spark(Project):
    def __init__(self, folder, session):
        self.session = session
        super().__init__(folder)
        for schema in ("results", "inputs"):
            self.execute(f"drop schema if exists {schema} cascade")
            self.execute(f"create schema {schema}")
        self.execute("use results")

    def output(self):
        return {"type": "spark", "method": "session", "host": "localhost", "schema": "results"}

    def load(self, **tables):
        variables = super().load(**tables)
        with self.connect() as staged:
            for table in variables.values():
                path = self.folder / f"{table}.parquet"
                staged.execute(f"copy {table} to {literal(str(path))}")
                self.execute(f"drop table if exists {table}")
                self.execute(f"create table {table} using parquet location '{path}'")
        return variables

    def execute(self, sql):
        self.session.sql(sql)

    def query(self, sql):
        rows = self.session.sql(sql)
        return pd.DataFrame(rows.collect(), columns=rows.columns)
