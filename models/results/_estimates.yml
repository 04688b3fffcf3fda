version: 2

anchors:
  - &double "{{ 'double precision' if target.type == 'postgres' else 'double' }}"
  - &analysis {name: analysis, data_type: string, description: Name of the analysis in riv_analyses.}
  - &coefficient_columns
    - *analysis
    - {name: outcome, data_type: string, description: The metric that the drivers act on.}
    - {name: driver, data_type: string, description: The metric whose effect this row gives.}
    - name: estimator
      data_type: string
      description: One of adaptive, observational, tsls, l0, liml and jive.
    - name: estimate
      data_type: *double
      description: >
        Change in the outcome when the driver is moved by one and the other drivers are held fixed.
        NULL when the status is not_identified.
    - name: std_error
      data_type: *double
      description: >
        Standard error of the estimate. Judge by the interval, which also allows for weak
        experiments.
    - {name: ci_lower, data_type: *double, description: Lower end of the interval. NULL if unbounded.}
    - {name: ci_upper, data_type: *double, description: Upper end of the interval. NULL if unbounded.}
    - name: p_value
      data_type: *double
      description: Two-sided p-value for no effect. NULL when the status is not_identified.
    - name: status
      data_type: string
      description: >
        The first that applies of not_identified (the experiments cannot tell), noise_unknown
        (covariances are missing and the interval allows for any), doubtful (a check in warnings
        says that the interval may be wrong), weak (the evidence is thin, or this estimator is
        biased here) and ok (no check gives a reason to doubt the answer).
    - name: warnings
      data_type: string
      description: >
        Comma-separated names of the diagnostics that warn or fail, for this driver or the whole
        analysis, causes first. Empty when the status is ok.
    - {name: n_experiments, data_type: bigint, description: Experiments in the fit with two or more arms.}
    - {name: confidence_level, data_type: *double, description: "Level of the interval, such as 0.95."}
    - {name: fitted_at, data_type: timestamp, description: "When the fit ran, in UTC."}

models:
  - name: riv_coefficients
    description: The answer. One row per analysis and driver, from the default estimator.
    columns: *coefficient_columns

  - name: riv_estimator_comparison
    description: Every estimator side by side. One row per analysis, estimator and driver.
    columns: *coefficient_columns
    data_tests:
      - regularized_iv.riv_coefficients_agree: {name: riv_coefficients_agree_with_their_status}

  - name: riv_diagnostics
    description: Checks on the data and the fit. One row per check, explained in docs/diagnostics.md.
    data_tests:
      - regularized_iv.riv_no_diagnostic_has:
          name: riv_no_diagnostic_fails
          arguments: {status: fail}
      - regularized_iv.riv_no_diagnostic_has:
          name: riv_no_diagnostic_warns
          arguments: {status: warn}
      - regularized_iv.riv_required_diagnostics_pass: {name: riv_required_diagnostics_pass}
    columns:
      - *analysis
      - {name: diagnostic, data_type: string, description: Name of the check.}
      - {name: driver, data_type: string, description: The driver checked. NULL for the whole analysis.}
      - {name: value, data_type: *double, description: The figure that is held against a threshold.}
      - name: status
        data_type: string
        description: >
          One of ok, info (worth knowing, and no reason to doubt the answer), warn and fail.
        data_tests:
          - accepted_values:
              name: riv_diagnostics_have_a_known_status
              arguments: {values: [ok, info, warn, fail]}
      - {name: message, data_type: string, description: What was found and what to do about it.}

  - name: riv_driver_ranking
    description: >
      Which metrics act on the outcome, and how much. One row per analysis and driver or candidate.
    columns:
      - *analysis
      - {name: outcome, data_type: string, description: The analysis's outcome.}
      - {name: driver, data_type: string, description: A named driver or a candidate.}
      - name: rank
        data_type: bigint
        description: By probability, then by the size of typical_impact. A named driver counts as certain.
        data_tests: [not_null]
      - name: probability
        data_type: *double
        description: The chance that the metric acts on the outcome directly. NULL for a named driver.
      - name: group_id
        data_type: bigint
        description: Shared by the metrics of an analysis that the experiments cannot tell apart.
      - name: group_probability
        data_type: *double
        description: The chance that at least one metric of the group acts directly.
      - {name: is_chosen, data_type: boolean, description: Whether it has a row in riv_coefficients.}
      - name: estimate
        data_type: *double
        description: >
          The coefficient. With candidates it is averaged over models, so that the estimates
          together predict the outcome.
      - {name: control_mean, data_type: *double, description: The metric's mean in the control arms.}
      - name: typical_change
        data_type: *double
        description: The standard deviation of its true effects among past tests.
      - name: typical_impact
        data_type: *double
        description: typical_change times the estimate, in the outcome's units.
      - name: outcome_mean
        data_type: *double
        description: >-
          The outcome's mean in the control arms. NULL for effect estimates, or if it is near zero.

  - name: riv_regularization_path
    description: >
      The hyperparameters that l0 and adaptive weighed, and those of the choice among candidates.
      One row per analysis, estimator, value and driver.
    columns:
      - *analysis
      - {name: estimator, data_type: string, description: "l0, adaptive or selection."}
      - name: hyperparameter
        data_type: string
        description: >
          For l0 the threshold q. For adaptive a component of the prior, or the blend toward LIML.
      - {name: value, data_type: *double, description: The candidate value of the hyperparameter.}
      - {name: weight, data_type: *double, description: Fitted weight of a component of the prior.}
      - name: cv_loss
        data_type: *double
        description: Causal cross-validation loss of an l0 threshold. Lower is better.
      - {name: driver, data_type: string, description: The driver that the estimate is for. NULL for selection.}
      - name: estimate
        data_type: *double
        description: The coefficient at this candidate. NULL where it is not identified.
      - {name: is_selected, data_type: boolean, description: Whether the reported fit uses this candidate.}

  - name: riv_segment_coefficients
    description: >
      Slopes for segments of the units or of the experiments. One row per analysis, way of
      splitting, segment and driver.
    columns:
      - *analysis
      - name: segment_by
        data_type: string
        description: >
          A column in the analysis's `by`, or a split that comes unasked: drift, curvature_level,
          curvature_size or curvature_sign.
      - name: segment
        data_type: string
        description: The column's value, a range of dates or of the driver's level, or a kind of change.
      - {name: driver, data_type: string, description: The metric whose effect this row gives.}
      - name: estimate
        data_type: *double
        description: >
          The slope in this segment. For a column in `by`, it is drawn toward the other segments' as
          far as its own is uncertain. NULL when the status is not_identified.
      - {name: ci_lower, data_type: *double, description: Lower end of the interval. NULL if unbounded.}
      - {name: ci_upper, data_type: *double, description: Upper end of the interval. NULL if unbounded.}
      - {name: status, data_type: string, description: "As in riv_coefficients, for this segment."}
      - name: p_difference
        data_type: *double
        description: >
          The p-value for the driver's slope being the same in all segments of this split. NULL with
          fewer than two to compare.
      - {name: own_estimate, data_type: *double, description: The estimate before it is drawn toward the others.}
      - {name: n_experiments, data_type: bigint, description: Experiments in the segment.}
      - name: rank
        data_type: bigint
        description: The segment's place in its split, from 1. Dates and levels ascend, and values go by name.

  - name: riv_exclusions
    description: Everything left out of a fit. One row per analysis, thing left out and reason.
    columns:
      - *analysis
      - {name: experiment_id, data_type: string, description: The experiment.}
      - {name: arm_id, data_type: string, description: The arm. NULL when no single arm applies.}
      - {name: reason, data_type: string, description: "Why it was left out, as a stable code."}
      - {name: n_units, data_type: bigint, description: Units left out. NULL for effect estimates.}

  - name: riv_influence
    description: >
      The default estimate with one experiment left out. One row per analysis, experiment and driver.
      Experiments that share a control group are left out together.
    columns:
      - *analysis
      - {name: experiment_id, data_type: string, description: The experiment left out.}
      - {name: driver, data_type: string, description: The driver that the estimate is for.}
      - name: estimate_without
        data_type: *double
        description: The coefficient without the experiment. NULL where it is not identified.
      - name: shift_in_std_errors
        data_type: *double
        description: estimate_without less the estimate, in standard errors of the estimate.
      - name: weight
        data_type: *double
        description: >
          How far the default estimator trusts the experiment, from 0 to 1. Near 0 it disagrees with
          the rest, and is set aside.
