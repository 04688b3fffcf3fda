version: 2

anchors:
  - &double "{{ 'double precision' if target.type == 'postgres' else 'double' }}"

models:
  - name: riv_arm_effects
    description: Each treated arm's effect on each driver and on the outcome, raw and shrunk.
    columns:
      - name: analysis
        data_type: string
        description: Name of the analysis.
      - name: experiment_id
        data_type: string
        description: The experiment.
      - name: arm_id
        data_type: string
        description: The treated arm.
      - name: control_arm_id
        data_type: string
        description: >-
          The arm it is compared with, which is the first by name where no control is known.
      - name: metric
        data_type: string
        description: A driver or the outcome.
      - name: is_outcome
        data_type: boolean
        description: Whether the metric is the analysis's outcome.
      - name: effect
        data_type: *double
        description: The arm's mean less the control's.
        data_tests: [not_null]
      - name: std_error
        data_type: *double
        description: Standard error of the effect.
      - name: shrunk_effect
        data_type: *double
        description: >-
          Expected true effect, given this result and the spread of effects over all experiments.
      - name: status
        data_type: string
        description: >-
          ok, or doubtful if a check on the inputs warns, or if no control is known, so that the
          sign may be reversed.

  - name: riv_effect_covariance
    description: >-
      Covariance of the arms' effects, split into noise and true effects. Each pair of metrics is
      listed in both orders, and each metric with itself.
    columns:
      - name: analysis
        data_type: string
        description: Name of the analysis.
      - name: metric_a
        data_type: string
        description: A driver or the outcome.
      - name: metric_b
        data_type: string
        description: A driver or the outcome.
      - name: observed
        data_type: *double
        description: Covariance of the estimated effects over treated arms.
      - name: noise
        data_type: *double
        description: >-
          The part of it due to sampling noise. NULL where the noise covariance is unknown.
      - name: corrected
        data_type: *double
        description: >-
          Observed less noise, an unbiased estimate of the covariance of true effects. A variance
          can come out negative when true effects are small.

  - name: riv_predictions
    description: Each treated arm's effect on the outcome, predicted from its drivers alone.
    data_tests:
      - regularized_iv.riv_chances_add_up: {name: riv_predictions_chances_add_up}
    columns:
      - name: analysis
        data_type: string
        description: Name of the analysis.
      - name: experiment_id
        data_type: string
        description: The experiment.
      - name: arm_id
        data_type: string
        description: The treated arm.
      - name: control_arm_id
        data_type: string
        description: >-
          The arm it is compared with, which is the first by name where no control is known.
      - name: predicted_effect
        data_type: *double
        description: >-
          Expected effect on the outcome. NULL where it rests on a driver that is not identified.
      - name: ci_lower
        data_type: *double
        description: Lower end of the interval for the arm's true effect. NULL if unbounded.
      - name: ci_upper
        data_type: *double
        description: Upper end of the interval for the arm's true effect. NULL if unbounded.
      - name: prob_positive
        data_type: *double
        description: Chance that the true effect is above zero.
      - name: prob_best
        data_type: *double
        description: >-
          Chance that the arm has its experiment's highest outcome. The control's chance is one less
          the sum over the treated arms.
      - name: is_extrapolation
        data_type: boolean
        description: >-
          Whether the arm moved the drivers further than, or in a direction unlike, the other
          experiments in the fit.
        data_tests: [not_null]
      - name: observed_effect
        data_type: *double
        description: >-
          The measured effect on the outcome. NULL where the outcome is missing or immature.
      - name: observed_std_error
        data_type: *double
        description: Standard error of the observed effect.
      - name: status
        data_type: string
        description: >-
          As for the coefficients it rests on, and at best doubtful if no control is known.

  - name: riv_backtest
    description: How well each method predicts the outcome of experiments that it was not fitted on.
    columns:
      - name: analysis
        data_type: string
        description: Name of the analysis.
      - name: method
        data_type: string
        description: An estimator, best_single_driver or zero.
      - name: measure
        data_type: string
        description: squared_error, sign_agreement or launch_gain.
      - name: value
        data_type: *double
        description: >-
          The measure, corrected for the noise that drivers and outcome share. NULL where that noise
          is unknown or the method could not be fitted.
      - name: std_error
        data_type: *double
        description: Standard error of the value, clustered by experiment.
      - name: value_min
        data_type: *double
        description: >-
          Smallest value that unknown noise correlations allow. Equals the value where they are
          known.
      - name: value_max
        data_type: *double
        description: >-
          Largest value that unknown noise correlations allow. Equals the value where they are
          known.
      - name: n_experiments
        data_type: bigint
        description: Held-out experiments that were scored.

  - name: riv_scenario_effects
    description: The effect on the outcome of each what-if in riv_scenarios.
    columns:
      - name: analysis
        data_type: string
        description: Name of the analysis.
      - name: scenario
        data_type: string
        description: Name of the scenario.
      - name: predicted_effect
        data_type: *double
        description: The change in the outcome. NULL where the experiments cannot tell.
      - name: ci_lower
        data_type: *double
        description: Lower end of the interval. NULL if unbounded.
      - name: ci_upper
        data_type: *double
        description: Upper end of the interval. NULL if unbounded.
      - name: is_extrapolation
        data_type: boolean
        description: >-
          Whether the change is larger than, or in a direction unlike, any that the experiments
          made, at any step of its chain.
        data_tests: [not_null]
      - name: status
        data_type: string
        description: The gravest status of any step, as for a coefficient, or cycle.
      - name: message
        data_type: string
        description: Why the answer is missing or needs care. NULL if it does not.
      - name: changes
        data_type: string
        description: The changes in words, with each metric's level before and after.
      - name: via
        data_type: string
        description: The metrics between those changed and the outcome. NULL if there are none.
      - name: outcome_mean
        data_type: *double
        description: >-
          The outcome's mean in the control arms. NULL for effect estimates, or if it is near zero.
      - name: relative_effect
        data_type: *double
        description: The effect over the absolute value of outcome_mean.

  - name: riv_arm_contributions
    description: >-
      How much of each treated arm's effect on the outcome came through each driver, and how much
      directly. An arm's rows add up to its measured effect.
    columns:
      - name: analysis
        data_type: string
        description: Name of the analysis.
      - name: experiment_id
        data_type: string
        description: The experiment.
      - name: arm_id
        data_type: string
        description: The treated arm.
      - name: driver
        data_type: string
        description: The driver. NULL in the row of the direct effect.
      - name: contribution
        data_type: *double
        description: >-
          The coefficient times the arm's effect on the driver, or what the drivers leave. NULL
          where the experiments cannot tell, and for the direct effect of an arm with no outcome
          yet.
      - name: ci_lower
        data_type: *double
        description: Lower end of the interval. NULL if unbounded.
      - name: ci_upper
        data_type: *double
        description: Upper end of the interval. NULL if unbounded.
      - name: net_effect
        data_type: *double
        description: >-
          The arm's effect on the outcome less this driver's contribution. NULL in the row of the
          direct effect.
      - name: net_ci_lower
        data_type: *double
        description: Lower end of the net effect's interval.
      - name: net_ci_upper
        data_type: *double
        description: Upper end of the net effect's interval.
      - name: status
        data_type: string
        description: >-
          That of the coefficients used. At best doubtful if the experiment is set aside or has no
          known control.

  - name: riv_next_experiments
    description: Which driver the next experiment should move to teach the most.
    columns:
      - name: analysis
        data_type: string
        description: Name of the analysis.
      - name: driver
        data_type: string
        description: The driver that the experiment would move.
      - name: typical_change
        data_type: *double
        description: Size of the change assumed, in the driver's units.
      - name: variance_reduction
        data_type: *double
        description: >-
          Share, from 0 to 1, of the coefficients' total variance that the experiment would remove.
      - name: priority
        data_type: bigint
        description: Rank within the analysis, with 1 for the driver to move first.
        data_tests: [not_null]
      - name: status
        data_type: string
        description: The status of the driver's coefficient today. NULL for a candidate not chosen.
      - name: separates_from
        data_type: string
        description: >-
          The candidates that experiments cannot yet tell from this one. The test must leave them
          unmoved.
      - name: tests_to_halve
        data_type: bigint
        description: >-
          How many such experiments would halve the driver's interval. NULL if that is unbounded,
          covariances are missing, or separates_from is set.

  - name: riv_proxy_weights
    description: >-
      A linear score of a test's measured effects on the drivers, which predicts its true effect on
      the outcome. The macro riv_proxy_score applies it.
    columns:
      - name: analysis
        data_type: string
        description: Name of the analysis.
      - name: driver
        data_type: string
        description: The metric whose measured effect is weighted.
      - name: units_per_arm
        data_type: bigint
        description: The size of test that the weights suit. NULL for effect estimates.
      - name: weight
        data_type: *double
        description: >-
          Multiplies the effect, in the driver's own units. Zero for a driver that is not
          identified, and NULL if none is.
      - name: intercept
        data_type: *double
        description: >-
          Added to the score once, and the same for every driver. Zero unless treatments clearly
          share an effect that the weights miss.
      - name: status
        data_type: string
        description: As for the predictions of the analysis.

  - name: riv_policy_comparison
    description: What each launch rule would have gained, on experiments that it did not learn from.
    columns:
      - name: analysis
        data_type: string
        description: Name of the analysis.
      - name: policy
        data_type: string
        description: >-
          proxy launches when the score is positive. outcome, and each metric of compare_to, launch
          when that metric rises significantly.
      - name: metric
        data_type: string
        description: The metric that the rule tests. NULL for the proxy.
      - name: gain
        data_type: *double
        description: >-
          The true effect on the outcome of the arms launched, summed, over the number of treated
          arms. NULL if covariances are missing.
      - name: std_error
        data_type: *double
        description: Standard error of the gain.
      - name: gap_to_proxy
        data_type: *double
        description: This rule's gain less the proxy's, on the same arms. Negative if it is worse.
      - name: gap_ci_lower
        data_type: *double
        description: Lower end of the gap's interval, which allows for any missing covariances.
      - name: gap_ci_upper
        data_type: *double
        description: Upper end of the gap's interval.
      - name: gain_at_any_rise
        data_type: *double
        description: The gain if any rise were launched, significant or not.
      - name: n_experiments
        data_type: bigint
        description: The experiments on which the rule was scored.
      - name: status
        data_type: string
        description: Whether the gap can be trusted. It does not rest on the coefficients' status.

  - name: riv_causal_graph
    description: >-
      Direct and total effects between metrics, chaining analyses where one's outcome is another's
      driver.
    columns:
      - name: cause
        data_type: string
        description: The metric that is moved.
      - name: effect
        data_type: string
        description: A metric that it reaches by one or more edges.
      - name: edge_analysis
        data_type: string
        description: The analysis that gives the direct edge. NULL if there is none.
      - name: edge_effect
        data_type: *double
        description: >-
          The cause's coefficient in that analysis. NULL if there is no direct edge or it is not
          identified.
      - name: total_effect
        data_type: *double
        description: >-
          Sum over all paths of the product of their edges. NULL if a path is not identified or
          meets a cycle.
      - name: total_ci_lower
        data_type: *double
        description: Lower end of the total effect's interval. NULL if unbounded.
      - name: total_ci_upper
        data_type: *double
        description: Upper end of the total effect's interval. NULL if unbounded.
      - name: status
        data_type: string
        description: cycle, or else the worst status among the edges on the paths.
      - name: disputed_by
        data_type: string
        description: >-
          An analysis that holds other metrics fixed, and contradicts the direct edge or cannot
          confirm it. NULL if there is none.
