version: 2

models:
  - name: riv_demo_arms
    description: The design of a spam-filtering team's 400 simulated tests, one row per arm.
    columns:
      - {name: experiment_id, description: The test.}
      - {name: arm_id, description: "`control`, `off` or `baseline`; `variant_a`; `variant_b`."}
      - {name: n_units, description: Users in the arm.}
      - {name: first_unit_id, description: The first of the arm's consecutive user ids.}
      - {name: started_at, description: When the test began. Each runs for 14 days.}
      - {name: early_share, description: The share of the arm's users who came in the first four.}
      - {name: is_shipped, description: Whether `variant_a` was launched with its flag left in.}
      - {name: season, description: A shift in the baseline that the test's arms share.}
      - {name: is_recent, description: The test is too recent to have outcomes.}
      - {name: spam_seen_effect, description: The arm's true effect on spam_seen.}
      - {name: good_mail_blocked_effect, description: The arm's true effect on good_mail_blocked.}
      - {name: bystander, description: "Which other metric the arm changes, counted from 1."}
      - {name: bystander_effect, description: By how much.}

  - name: riv_demo_units
    description: One row per user.
    columns:
      - {name: experiment_id, description: The test.}
      - {name: arm_id, description: The user's arm.}
      - {name: unit_id, description: The user.}
      - {name: elapsed, description: The share of the test that had run when the user arrived.}

  - name: riv_demo_assignments
    description: The demo's `riv_assignments`, with ramps and shipped winners.
    columns:
      - {name: experiment_id, description: The test.}
      - {name: arm_id, description: The arm that the user was shown.}
      - {name: unit_id, description: The user.}
      - {name: assigned_at, description: When.}

  - name: riv_demo_outcomes
    description: >
      The demo's `riv_outcomes`, one row per user. Its other 28 columns are counts that act on nothing.
    columns:
      - {name: unit_id, description: The user.}
      - {name: platform, description: "`phone` or `web`. The true slopes are the same on both."}
      - {name: active_days_before, description: Days active in the quarter before assignment.}
      - {name: spam_seen, description: Spam messages that reached the inbox during the test.}
      - {name: good_mail_blocked, description: Wanted messages filtered during the test.}
      - {name: active_days, description: Days active in the next quarter. NULL in recent tests.}
      - {name: ad_revenue, description: Dollars earned in the next quarter. NULL in recent tests.}
