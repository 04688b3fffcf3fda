"""Checks on the data and the fit. docs/diagnostics.md gives each one's meaning and remedy."""

from regularized_iv.checks import controls, direct, influence, moments, noise, strength, trust
from regularized_iv.checks.check import Check
from regularized_iv.checks.subject import Subject
from regularized_iv.estimation import Estimation

__all__ = ["Check", "Subject", "check_analysis", "check_effects"]

# In both lists, a cause comes before its symptoms.
OF_ANALYSIS = (
    moments.implausible_spread,
    moments.extreme_variances,
    moments.rare_events,
    noise.overstated_noise,
    noise.singular_noise,
    strength.collinear_drivers,
    trust.set_aside,
    direct.direct_effects,
    strength.first_stage_f,
    strength.conditional_f,
    strength.tsls_bias,
)
OF_EFFECTS = (
    noise.unknown_noise,
    noise.noise_sensitivity,
    trust.two_answers,
    controls.unknown_controls,
    influence.influential_experiment,
    influence.effective_experiments,
)


def check_analysis(estimation: Estimation) -> list[Check]:
    checks = () if estimation.obstacle else OF_ANALYSIS
    return [found for check in checks for found in check(estimation)]


def check_effects(subject: Subject) -> list[Check]:
    checks = (*(() if subject.estimation.obstacle else OF_EFFECTS), strength.identification)
    return [found for check in checks for found in check(subject)]
