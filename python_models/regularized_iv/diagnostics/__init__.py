"""Checks on the data and the fit. docs/diagnostics.md gives each one's meaning and remedy."""

from regularized_iv.diagnostics import data, direct, influence, noise, strength
from regularized_iv.diagnostics.check import Check, given_checks, warnings_for
from regularized_iv.fitted import Fitted

__all__ = ["Check", "diagnose", "given_checks", "warnings_for"]

_ALWAYS = (strength.identification, data.incomplete_arms)
_AFTER_A_FIT = (
    strength.collinear_drivers,
    strength.first_stage_f,
    strength.conditional_f,
    strength.tsls_bias,
    direct.direct_effects,
    influence.effective_experiments,
    influence.influential_experiment,
    noise.unknown_noise,
    noise.noise_sensitivity,
    noise.overstated_noise,
    noise.singular_noise,
    data.implausible_spread,
    data.rare_events,
    data.shared_controls,
    data.unequal_counts,
    data.covariate_adjustment,
)


def diagnose(fitted: Fitted) -> list[Check]:
    diagnostics = (*_ALWAYS, *_AFTER_A_FIT) if fitted.can_fit else _ALWAYS
    return [check for diagnostic in diagnostics for check in diagnostic(fitted)]
