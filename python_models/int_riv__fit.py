"""The dbt Python model: one fit for each analysis, with all result tables stacked in one."""

from typing import Any

import pandas as pd

NOT_INSTALLED = (
    "The Python library regularized_iv is not installed where dbt runs. "
    "Install it with: pip install ./dbt_packages/regularized_iv"
)


def model(dbt: Any, session: Any) -> pd.DataFrame:
    settings = dbt.ref("stg_riv__settings")
    counts = dbt.ref("int_riv__counts")
    arm_stats = dbt.ref("riv_arm_stats")
    arm_covariances = dbt.ref("riv_arm_covariances")
    moments = dbt.ref("int_riv__moments")
    try:
        from regularized_iv.warehouse import fit_all
    except ModuleNotFoundError as error:
        if not str(error.name).startswith("regularized_iv"):
            raise
        return pd.DataFrame({"result_table": ["error"], "text_message": [NOT_INSTALLED]})
    return fit_all(
        settings.df(),
        counts.df(),
        arm_stats.df(),
        arm_covariances.df(),
        moments.filter("purpose = 'predict'").df(),
    )
