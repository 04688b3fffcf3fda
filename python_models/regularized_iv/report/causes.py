"""Why an answer is doubtful or missing, and what to do, for a reader who knows no statistics.

`{outcome}` and `{drivers}` stand for names. A `why` follows a colon, and has no full stop.
"""

from typing import NamedTuple


class Cause(NamedTuple):
    why: str
    action: str

    def about(self, outcome: str, drivers: str) -> "Cause":
        return Cause(*(text.format(outcome=outcome, drivers=drivers) for text in self))


_REBUILD = "Have the results built again, in full, then make a new report."
THIN = Cause(
    "the tests moved {drivers} too little to give a precise figure",
    "Run more tests that move {drivers}, and by more.",
)
_LINKED = "whether users who are high on one metric tend to be high on the others"
_ASSUMED = "Ask an analyst to work out, from each user's data, how closely the metrics are linked."
_UNCORRECTED = Cause(
    "the chosen method can mistake chance for an effect in tests as small as these",
    "Ask an analyst to use the default method.",
)
OTHER = Cause(
    "a check on the data found a problem",
    "Ask an analyst to read the checks under Methods, at the end of the report.",
)

# By diagnostic, for those that can warn.
WARNINGS = {
    "stale_results": Cause(
        "the data or the settings have changed since it was worked out", _REBUILD
    ),
    "sampled_run": Cause("it was worked out from a trial run on part of the data", _REBUILD),
    "sample_ratio_mismatch": Cause(
        "the tests' groups are not the expected sizes (equal, unless a planned split was "
        "recorded), so some users may be missing from the data",
        "Find out whether the groups were meant to be uneven. If so, have the planned split "
        "recorded. If not, have the logging of who entered each test checked.",
    ),
    "multiple_arms": Cause(
        "many users were recorded in more than one group of the same test",
        "Have the time at which each user entered a test added to the data.",
    ),
    "listed_arms": Cause(
        "the list of the tests' groups does not match the data",
        "Have the names in that list corrected.",
    ),
    "differential_attrition": Cause(
        "some groups lack results for more of their members than others do, so the comparisons "
        "may be unfair",
        "Find out why results are missing, and leave out tests that are still running.",
    ),
    "join_coverage": Cause(
        "some users in the tests could not be matched to their results",
        "Have the user ids in the two sources checked.",
    ),
    "outcome_timing": Cause(
        "a user's results may date from before the test that they are counted for",
        "Have the metrics measured separately for each test, from when the user entered it.",
    ),
    "all_zero_metrics": Cause(
        "a metric is zero for everyone in some tests, as if it was not being recorded",
        "Have its logging checked, and leave out the period that it misses.",
    ),
    "event_period": Cause(
        "some tests reach beyond the dates that the activity log covers",
        "Have the log's dates checked, and leave out the tests that it does not cover.",
    ),
    "covariate_balance": Cause(
        "a metric that is meant to date from before the tests was changed by them",
        "Ask an analyst to measure it before each test starts, or to leave it out.",
    ),
    "unequal_counts": Cause(
        "the metrics were not all measured on the same users",
        "Have every metric worked out for everyone in each test.",
    ),
    "implausible_spread": Cause(
        "the data's figures for how much users differ look wrong",
        "Ask an analyst to check which column of the export holds them.",
    ),
    "rare_events": Cause(
        "one of the metrics counts something that almost never happens",
        "Use a more common event, or measure it for longer.",
    ),
    "singular_noise": Cause(
        "{outcome} seems to be calculated from the drivers, or to be the same for everyone",
        "Choose an outcome that is measured separately.",
    ),
    "unknown_noise": Cause(
        f"the data does not say {_LINKED}, so the range was widened to be safe", _ASSUMED
    ),
    "noise_sensitivity": Cause(f"it leans on a guess about {_LINKED}", _ASSUMED),
    "overstated_noise": Cause(f"a guess about {_LINKED} is wrong", _ASSUMED),
    "direct_effects": Cause(
        "the tests changed {outcome} mostly in ways that {drivers} cannot account for, which can "
        "distort the figures",
        "Find what else the tests changed, and have it added as a driver.",
    ),
    "unknown_controls": Cause(
        "in some tests it is not known which group was the control (the one left unchanged)",
        "Have each test's control group named.",
    ),
    "two_answers": Cause(
        "the tests fall into two camps, which disagree about {drivers}",
        "Ask an analyst what sets the two camps apart. The checks under Methods name the tests.",
    ),
    "set_aside": Cause("it includes tests that look broken", _UNCORRECTED.action),
    "influential_experiment": Cause(
        "the figure for {drivers} hangs on a single test",
        "Have that test's data checked, then repeat it. The checks under Methods name it.",
    ),
    "effective_experiments": Cause(
        "nearly all the evidence on {drivers} comes from a single test",
        "Run more large tests that move {drivers}.",
    ),
    "uncertain_driver": Cause(
        "the credit given to {drivers} may belong to another metric, or to chance",
        "Run tests that move {drivers} and leave similar metrics alone.",
    ),
    "drift": Cause(
        "recent tests disagree with older ones about {drivers}",
        "Go by the recent tests, under “Since when”, and find out what changed.",
    ),
    "curvature": Cause(
        "the effect of {drivers} depends on its level or on how it is changed, so one figure "
        "does not fit every case",
        "Use the figure that fits your case, under “Where the effect changes”.",
    ),
    "cycle": Cause(
        "other analyses have {outcome} acting on its own drivers, so cause and effect may be "
        "the wrong way round",
        "Decide which comes first, and have the driver that points backward removed.",
    ),
    "identification": THIN,
    "first_stage_f": _UNCORRECTED,
    "conditional_f": _UNCORRECTED,
    "tsls_bias": _UNCORRECTED,
}

NO_TESTS = Cause(
    "no test has usable results for two groups",
    "Ask an analyst to check which tests were loaded, and why any were left out.",
)
TOO_EARLY = Cause(
    "no test has results for {outcome} yet",
    "Wait until tests have run long enough to measure it. If they have, have its logging checked.",
)
DUPLICATE = Cause(
    "the list of drivers repeats itself, as a total does beside its parts ({drivers})",
    "Have one of them removed from the analysis.",
)
_UNMOVED = Cause(
    "no test has clearly moved {drivers}", "Run tests that are designed to move {drivers}."
)

# By a phrase in the message of the check that failed. The first that is found applies.
NO_ANSWER = {
    "has two arms to compare": NO_TESTS,
    "Every arm has one unit": Cause(
        "every group in every test holds a single user",
        "Have the columns that name the groups and the users checked.",
    ),
    "does not vary in any": Cause(
        "{outcome} is the same for everyone in every test",
        "Have the way that it is calculated checked.",
    ),
    "is the same in all arms": _UNMOVED,
    "is an exact combination": DUPLICATE,
    "but not which": Cause(
        "some of these metrics do move {outcome}, but the tests cannot show which",
        "Run tests that move the likeliest metrics one at a time.",
    ),
    "No driver was chosen": Cause(
        "the tests do not show that any of these metrics moves {outcome}, nor that none does",
        "Run more tests, each designed to move one metric that you suspect.",
    ),
    "Covariances are missing": Cause(
        f"the data does not say {_LINKED}, and the tests' effects are too small to do without that",
        _ASSUMED,
    ),
    "too few experiments": Cause("there are too few tests", "Add more tests, past or new."),
    "No experiment moved": _UNMOVED,
    "only together": Cause(
        "the tests have only ever moved {drivers} together with another driver",
        "Run tests that move one driver and leave the others alone.",
    ),
    "too small or too much alike": Cause(
        "the tests moved {drivers} too little, or all by about the same amount",
        "Run tests that move {drivers} further, and by varied amounts.",
    ),
}

# Why a whole test is not in the fit, by the reason in riv_exclusions.
LEFT_OUT = {
    "filtered": "Outside the tests chosen for this analysis",
    "source_rows_deleted": "Its data has been deleted",
    "sample_ratio_mismatch": "Its groups are not the expected sizes: users may be missing",
    "all_zero_metric": "A metric was not being recorded",
    "missing_driver": "A driver was not measured",
    "missing_covariate": "A metric from before the test is missing",
    "missing_variance": "Its data does not say how much users differ",
    "one_arm": "Only one group has results",
    "multiple_arms": "Many users were in more than one group",
    "outside_dates": "Its users entered outside its dates",
    "missing_id": "Its rows do not name a user or a group",
}
# Reasons that only mean that the outcome has not come in.
NOT_YET = ("immature", "missing_outcome", "missing_metric", "no_outcomes_row")
