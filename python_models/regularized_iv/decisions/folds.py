"""The analysis repeated without each fold of the experiments, the choice of drivers included."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from regularized_iv.analysis import Fit, fit_analysis
from regularized_iv.core.folds import assign_folds
from regularized_iv.core.moments import Flags, Ints
from regularized_iv.inputs.sample import Sample
from regularized_iv.selection import Selection, select_drivers
from regularized_iv.settings import Settings

_FOLDS = 5
# From here on, half of the experiments are enough to fit on, for a quarter of the work.
_MANY_EXPERIMENTS = 4000


class Fold(NamedTuple):
    is_held_out: Flags  # (A,) of the arms of `Folds.sample`
    has_driver: Flags  # (D,) which of that sample's drivers the fit has
    fit: Fit  # to the other experiments


@dataclass(frozen=True)
class Folds:
    """Choices are kept. Fits can take gigabytes, so are made afresh on each pass."""

    sample: Sample  # with every driver that the analysis or any fold has
    settings: Settings
    fold: Ints  # (A,) -1 where an arm is compared with no other
    selections: dict[int, Selection | None]

    def __iter__(self) -> Iterator[Fold]:
        contrasts, drivers = self.sample.contrasts, np.array(self.settings.drivers, dtype=object)
        for number, selection in self.selections.items():
            is_held_out = self.fold == number
            has_driver = np.isin(drivers, drivers if selection is None else selection.drivers)
            training = contrasts.subset(
                ~np.isin(contrasts.experiment, self.sample.number[is_held_out])
            )
            unchosen = tuple(selection.names[~selection.is_driver]) if selection else ()
            settings = replace(
                self.settings, drivers=tuple(drivers[has_driver]), candidates=unchosen
            )
            yield Fold(
                is_held_out,
                has_driver,
                fit_analysis(training.select(has_driver), settings, (), selection),
            )


def split(
    fit: Fit,
    sample: Sample,
    read: Callable[[Settings], Sample],
    selections: dict[int, Selection | None] | None = None,
) -> Folds:
    """`read` gives the sample for other drivers. `selections` are the folds', if already made."""
    whole, settings = fit.selection, fit.settings
    contrasts = fit.contrasts if whole is None else whole.wide.contrasts
    is_many = contrasts.experiment.max(initial=0) >= _MANY_EXPERIMENTS
    fold = assign_folds(contrasts, 2 if is_many else _FOLDS)
    numbers = np.unique(fold).tolist() if len(np.unique(fold)) > 1 else []
    if selections is None:
        selections = {n: whole and select_drivers(whole.wide.subset(fold != n)) for n in numbers}
    if whole is not None:
        is_driver = np.any([each.is_driver for each in (whole, *selections.values()) if each], 0)
        settings = settings.with_drivers(tuple(whole.names[is_driver]))
        sample = sample if settings == fit.settings else read(settings)

    of_cluster = pd.Series(fold).groupby(contrasts.cluster).first()
    of_arm = pd.Series(contrasts.arms.cluster, contrasts.arms.experiment_id).map(of_cluster)
    of_experiment = of_arm.groupby(level=0).first().reindex(sample.arms.experiment_id)
    return Folds(sample, settings, of_experiment.fillna(-1).to_numpy(dtype=int), selections)
