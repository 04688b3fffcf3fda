"""The dbt Python model: one fit for each analysis, with all result tables stacked in one."""

from typing import Any

import pandas as pd

NOT_INSTALLED = (
    "The Python library regularized_iv is not installed where dbt runs. "
    "Install it with: pip install ./dbt_packages/regularized_iv"
)


def model(dbt: Any, session: Any) -> pd.DataFrame:
    # dbt finds a model's refs by reading its code, so each must be spelt out.
    tables = (
        dbt.ref("stg_riv__settings"),
        dbt.ref("int_riv__counts"),
        dbt.ref("int_riv__arm_roles"),
        dbt.ref("int_riv__histories"),
        dbt.ref("riv_periods"),
        dbt.ref("int_riv__moments"),
        dbt.ref("int_riv__correlations"),
        dbt.ref("int_riv__tags"),
    )
    # Not read, but whoever selects the results expects the moments behind them too.
    dbt.ref("riv_arm_stats")
    dbt.ref("riv_arm_covariances")
    try:
        from regularized_iv.warehouse import fit_all
    except ModuleNotFoundError as error:
        if not str(error.name).startswith("regularized_iv"):
            raise
        return pd.DataFrame({"result_table": ["error"], "text_message": [NOT_INSTALLED]})
    return fit_all(*(table.df() for table in tables))
