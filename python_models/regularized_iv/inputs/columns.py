"""Reading the columns of a frame without copying its text."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from regularized_iv.core.moments import Floats, Ints, Labels
from regularized_iv.errors import InputError


def require_columns(frame: pd.DataFrame, name: str, columns: Sequence[str]) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{name} is a {type(frame).__name__}. Pass a pandas DataFrame.")
    absent = [column for column in columns if column not in frame.columns]
    if absent and len(frame):
        raise InputError(
            f"{name} has no column {', '.join(absent)}. It needs {', '.join(columns)}; "
            f"it has {', '.join(map(str, frame.columns))}."
        )


def labels(column: pd.Series) -> tuple[Ints, Labels]:
    """Each row's code, and the sorted text that the codes stand for. 7 and '7' are one label."""
    codes, values = pd.factorize(column)
    if (codes < 0).any():
        raise InputError(f"Column {column.name} is empty in some rows. Fill them in or drop them.")
    distinct = np.asarray(values, dtype=object)
    if "float" in pd.api.types.infer_dtype(distinct):
        raise InputError(
            f"Column {column.name} holds floating-point numbers, which can merge distinct ids. "
            "Cast it to text or integers."
        )
    merged, text = pd.factorize(np.array(list(map(str, distinct)), dtype=object), sort=True)
    return merged[codes], np.asarray(text, dtype=object)


def index_arms(frame: pd.DataFrame) -> tuple[Ints, Ints, Labels, Labels]:
    """Sorts arms by experiment and name.

    Gives each row's arm, each arm's experiment, each experiment's id and each arm's id.
    """
    experiment, experiment_ids = labels(frame["experiment_id"])
    name, names = labels(frame["arm_id"])
    keys, arm = np.unique(experiment * len(names) + name, return_inverse=True)
    experiment, name = divmod(keys, max(len(names), 1))
    return arm, experiment, experiment_ids, names[name]


def positions(column: pd.Series, known: pd.Index) -> Ints:
    """Where each row's label stands in `known`, or -1."""
    codes, text = labels(column)
    return known.get_indexer(pd.Index(text, dtype=object))[codes]


def numbers(column: pd.Series) -> Floats:
    try:
        return column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"Column {column.name} must hold numbers: {error}.") from None


def lookup(known: Sequence[str] | Labels) -> pd.Index:
    return pd.Index(known, dtype=object)
