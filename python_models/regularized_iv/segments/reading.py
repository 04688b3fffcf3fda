"""`by`, and the frames that hold the segments and the experiments' dates."""

from dataclasses import replace

import numpy as np
import pandas as pd

from regularized_iv.errors import InputError
from regularized_iv.inputs.columns import labels, lookup, numbers, require_columns
from regularized_iv.inputs.covariances import COVARIANCE_COLUMNS
from regularized_iv.inputs.sample import Frames, Sample
from regularized_iv.inputs.stats import STATS_COLUMNS
from regularized_iv.segments.balance import check_balance
from regularized_iv.segments.borrowing import arm_index
from regularized_iv.segments.splits import CHECKS
from regularized_iv.segments.table import Segments
from regularized_iv.settings import Settings

NO_VALUE = "(none)"
MAX_SEGMENTS = 100
_KEYS = ("segment_by", "segment")


def read_segments(
    by: tuple[str, ...],
    experiments: pd.DataFrame | None,
    stats: pd.DataFrame | None,
    covariances: pd.DataFrame | None,
    whole: Frames,
    sample: Sample,
    settings: Settings,
) -> Segments:
    """Faults in the segments are refused here. Their moments are read when the table is."""
    experiments = _rows(experiments, "experiments", ("experiment_id",), whole.analysis)
    stats = _rows(stats, "segment_stats", (*_KEYS, *STATS_COLUMNS), whole.analysis)
    columns = (*_KEYS, *COVARIANCE_COLUMNS)
    covariances = _rows(covariances, "segment_covariances", columns, whole.analysis)
    ids = lookup(sample.arms.experiment_id)
    experiments = experiments[experiments["experiment_id"].isin(ids)]
    units, tags = {}, {}
    for name in dict.fromkeys(by):
        if name in CHECKS:
            raise InputError(f"by is '{name}', which names a built-in split. Rename the column.")
        if (stats["segment_by"] == name).any():
            own = [frame[frame["segment_by"] == name] for frame in (stats, covariances)]
            units[name] = _of_units(name, *own, whole=whole, sample=sample, settings=settings)
        elif name in experiments:
            values = _one_each(experiments, name, _text(experiments[name]))
            tags[name] = values.reindex(ids).fillna(NO_VALUE).to_numpy(object)
            _check_number(name, len(set(tags[name])))
        else:
            known = [*stats["segment_by"].unique(), *experiments.columns.drop("experiment_id")]
            raise InputError(
                f"by is '{name}', which is no column of `experiments` and no segment_by of "
                f"`segment_stats`. They have: {', '.join(map(str, known)) or 'nothing'}."
            )
    return Segments(_dates(experiments), units, tags)


def _rows(
    frame: pd.DataFrame | None, name: str, columns: tuple[str, ...], analysis: str | None
) -> pd.DataFrame:
    """The analysis's, with ids as text."""
    if frame is None:
        return pd.DataFrame(columns=list(columns))
    require_columns(frame, name, columns)
    if frame.empty:
        return frame.reindex(columns=list(dict.fromkeys([*columns, *frame.columns])))
    if "analysis" in frame and analysis is not None:
        frame = frame[frame["analysis"].astype(str) == analysis]
    ids = {key: labels(frame[key]) for key in ("experiment_id", "arm_id") if key in columns}
    return frame.assign(**{key: text[codes] for key, (codes, text) in ids.items()})


def _of_units(
    name: str, *frames: pd.DataFrame, whole: Frames, sample: Sample, settings: Settings
) -> dict[str, Frames]:
    """Arms that the whole analysis left out stay out."""
    keys, index = ["experiment_id", "arm_id"], arm_index(sample.arms)
    stats, pairs = (
        frame.assign(segment=_text(frame["segment"]).fillna(NO_VALUE))[
            pd.MultiIndex.from_frame(frame[keys]).isin(index)
        ]
        for frame in frames
    )
    of_outcome = stats[stats["metric"].astype(str) == settings.outcome]
    if of_outcome.empty:
        return {}
    codes, segments = labels(of_outcome["segment"])
    _check_number(name, len(segments))
    # A control that experiments share is counted once.
    arms = sample.contrasts.arms
    if arms.has_units:
        place = arm_index(arms).get_indexer(pd.MultiIndex.from_frame(of_outcome[keys]))
        counts = np.zeros((len(arms.n) + 1, len(segments)))
        # Where the split changed, n is an effective size, and the arms' mix differs by design.
        size = "n_matched" if "n_matched" in of_outcome else "n"
        counts[place, codes] = np.nan_to_num(numbers(of_outcome[size]))
        check_balance(name, list(segments), arms, counts[:-1])

    is_control = pd.Series(sample.arms.is_control, index)
    stats = stats.assign(is_control=is_control[pd.MultiIndex.from_frame(stats[keys])].to_numpy())
    needed = {settings.outcome, *settings.drivers, *settings.covariates}
    own_pairs = dict(list(pairs.groupby("segment")))
    return {
        str(segment): replace(whole, stats=rows, covariances=own_pairs.get(segment))
        for segment, rows in stats.groupby("segment")
        if needed <= set(map(str, rows["metric"].unique()))
    }


def _dates(experiments: pd.DataFrame) -> pd.Series:
    """In days since 1970. Of several, the first counts."""
    if "started_at" not in experiments:
        return pd.Series(dtype=float)
    column = experiments["started_at"].dropna()
    if len(column) and pd.api.types.is_numeric_dtype(column):
        raise InputError("Column started_at holds numbers. Give dates or timestamps.")
    try:
        dates = pd.to_datetime(column, utc=True, format="ISO8601")
    except (TypeError, ValueError) as error:
        problem = str(error).splitlines()[0].partition(". You might")[0]
        raise InputError(f"Column started_at must hold dates: {problem}.") from None
    days = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    return days.groupby(experiments["experiment_id"][experiments["started_at"].notna()].array).min()


def _one_each(experiments: pd.DataFrame, name: str, values: pd.Series) -> pd.Series:
    rows = pd.DataFrame({"id": experiments["experiment_id"].array, "value": values.array})
    rows = rows.dropna().drop_duplicates()
    if len(repeated := rows["id"][rows["id"].duplicated()]):
        first, second, *_ = sorted(rows["value"][rows["id"] == repeated.iloc[0]])
        raise InputError(
            f"Experiment '{repeated.iloc[0]}' has two values of '{name}': '{first}' and "
            f"'{second}'. Give each experiment one."
        )
    return rows.set_index("id")["value"]


def _text(column: pd.Series) -> pd.Series:
    text = column.astype("string")
    return text.mask(text == "")


def _check_number(name: str, segments: int) -> None:
    if segments > MAX_SEGMENTS:
        raise InputError(
            f"by column '{name}' has over {MAX_SEGMENTS} values. Group them into a few, such as "
            "new and returning."
        )
