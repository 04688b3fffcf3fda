"""The metrics of `compare_to`, each read apart, so that none can change the fit."""

from dataclasses import replace

from regularized_iv.core.moments import ArmMoments
from regularized_iv.inputs.sample import Frames, read_sample
from regularized_iv.settings import Settings


def read_rule(frames: Frames, settings: Settings, metric: str) -> ArmMoments:
    """The metric and the outcome, for the arms that have both."""
    covariates = tuple(name for name in settings.covariates if name != metric)
    return read_sample(frames, replace(settings, drivers=(metric,), covariates=covariates)).arms
