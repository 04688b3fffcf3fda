"""The fit for engines that run no Python, on the connection of the dbt model that asks for it.

The other half is riv_request_fit in macros/engines/fit.sql. Answering inside one `dbt run` leaves
selection, deferral, schemas and credentials to dbt, and parses the project once.
"""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd
from dbt.adapters.factory import get_adapter_by_type
from dbt_common.exceptions import DbtRuntimeError

from regularized_iv.warehouse import fit_all

_REQUEST = "riv_request_fit "
_BATCH_ROWS = 20_000


def answer_request(event: Any) -> None:
    """A dbt callback. It runs in the model's thread, so an exception here fails that model."""
    if event.info.name != "JinjaLogDebug" or not event.data.msg.startswith(_REQUEST):
        return
    request = json.loads(event.data.msg.removeprefix(_REQUEST))
    adapter: Any = get_adapter_by_type(request["adapter"])
    results = fit_all(*(_read(adapter, table) for table in request["inputs"]))
    for message in results.loc[results["result_table"] == "error", "text_message"]:
        raise DbtRuntimeError(message)
    for rows in _as_json(results):
        arguments = {"table": request["table"], "schema": request["schema"], "rows": rows}
        adapter.execute_macro("riv_insert_json", project="regularized_iv", kwargs=arguments)


def _read(adapter: Any, table: str) -> pd.DataFrame:
    """Straight from the cursor: dbt's own tables would guess at types, slowly."""
    _, cursor = adapter.add_query(f"select * from {table}")
    with adapter.connections.exception_handler(table):
        rows = [tuple(row) for row in cursor.fetchall()]
    return pd.DataFrame(rows, columns=[column[0] for column in cursor.description])


def _as_json(results: pd.DataFrame) -> Iterator[str]:
    """Batches of rows, without the columns of other tables. Python prints doubles exactly."""
    rows = [
        row
        for _, table in results.groupby("result_table")
        for row in table.dropna(axis="columns", how="all").to_dict("records")
    ]
    for start in range(0, len(rows), _BATCH_ROWS):
        yield json.dumps(rows[start : start + _BATCH_ROWS], default=_as_utc)


def _as_utc(time: pd.Timestamp) -> str:
    return f"{time.isoformat()}Z"
