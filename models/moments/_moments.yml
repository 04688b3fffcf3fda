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
        description: >
          Whether riv_arms marks the arm as control or, with none marked, it is named `control`.
          NULL with neither: the fit then chooses by riv_control_arms.
      - name: control_group_id
        data_type: string
        description: From riv_arms; names a control group that several experiments share.
      - {name: metric, data_type: string, description: The metric's name.}
      - name: n
        data_type: bigint
        description: >
          The number of units; NULL for effect estimates. Where the split changed, the number whose
          plain mean would be as precise as this average over periods.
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
      - name: n_assigned
        data_type: bigint
        description: >
          The arm's units, with or without metrics, for the test of its experiment's split. Where
          that changed, those that arrived while it was near the plan, or near even.
      - name: n_planned
        data_type: *double
        description: What planned_share gives the arm of its experiment's n_assigned.
      - name: share_in_two_arms
        data_type: *double
        description: The share of the experiment's units that have no one first arm.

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

  - name: riv_periods
    description: One row for each arm and period of the experiments whose split changed.
    columns:
      - {name: experiment_id, description: The experiment's id.}
      - {name: arm_id, description: The arm's id.}
      - {name: started_at, description: "The period's start, in UTC; NULL for units with no time."}
      - {name: n_units, description: The units first exposed to the arm in that period.}
      - {name: share, description: Their share of the period's units.}
