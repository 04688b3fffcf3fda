version: 2

anchors:
  - &double "{{ 'double precision' if target.type == 'postgres' else 'double' }}"
  - &analysis {name: analysis, data_type: string, description: The analysis's name.}
  - &experiment_id {name: experiment_id, data_type: string, description: The experiment's id.}
  - &arm_id {name: arm_id, data_type: string, description: The arm's id.}

models:
  - name: riv_arm_stats
    description: >
      One row for each analysis, arm and metric, over the units that have all of the analysis's
      metrics. With riv_arm_covariances, it is all that the fit reads of the data.
    config:
      contract: {enforced: true}
    columns:
      - *analysis
      - *experiment_id
      - *arm_id
      - name: is_control
        data_type: boolean
        description: Whether riv_arms marks the arm as control or, with none marked, it is named so.
      - name: control_group_id
        data_type: string
        description: From riv_arms; names a control group that several experiments share.
      - {name: metric, data_type: string, description: The metric's name.}
      - {name: n, data_type: bigint, description: The number of units; NULL for effect estimates.}
      - name: mean
        data_type: *double
        description: >
          The mean over units. For a ratio, the ratio of two means. For effect estimates, the
          effect, beside a control at zero.
        data_tests: [not_null]
      - name: variance
        data_type: *double
        description: >
          The variance between units (divisor n - 1), or of the mean where n is NULL. NULL for an
          arm of one unit, or where a summary gives none.

  - name: riv_arm_covariances
    description: One row for each analysis, arm and pair of metrics whose covariance is known.
    config:
      contract: {enforced: true}
    columns:
      - *analysis
      - *experiment_id
      - *arm_id
      - {name: metric_a, data_type: string, description: One metric of the pair.}
      - {name: metric_b, data_type: string, description: The other metric.}
      - name: covariance
        data_type: *double
        description: The covariance between units (divisor n - 1), or of the means where n is NULL.
      - name: source
        data_type: string
        description: "`measured`, or `supplied` if it rests on riv_noise_correlations."

  - name: riv_stored_moments
    description: >
      The units, reduced to one row for each arm and state, and kept between runs. The rows of a
      final experiment are carried over for as long as the settings that shaped them hold.
    columns:
      - {name: experiment_id, description: The experiment's id.}
      - {name: arm_id, description: "The arm's id; NULL for units seen in two arms."}
      - name: states
        description: >
          Two bits for each set of metrics that an analysis needs: 0 if these units have them all,
          1 for no outcomes row, 2 for an incomplete window, 3 for a NULL metric.
      - {name: n, description: The number of units.}
      - {name: n_without_row, description: How many of them have no row in riv_outcomes.}
      - name: has_shared_units
        description: Whether one of their rows in riv_outcomes served several experiments.
      - {name: means, description: "Each metric's mean, in order of the metrics' names."}
      - name: comoments
        description: Sums of products of deviations, for each pair of metrics in one analysis.
      - name: is_final
        description: Whether the experiment was marked final and these units were mature.
      - name: complete_through
        description: riv_data_complete_through when they were reduced, in microseconds since 1970.
      - {name: fingerprint, description: A hash of the settings that shaped the row.}
      - {name: format_version, description: The version of this table's layout.}

  - name: int_riv__sums
    description: The first scan of the units, for the experiments that this run reduces.

  - name: int_riv__counts
    description: >
      Units by analysis, arm and the reason, if any, that they are left out, with each arm's role.

  - name: int_riv__moments
    description: >
      Every input form as one table: a row for each analysis, arm and pair of metrics. Rows whose
      purpose is `predict` cover the drivers alone, where more units have them than the outcome.
