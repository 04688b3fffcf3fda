version: 2

models:
  - name: stg_riv__settings
    description: >
      The project's riv_ vars, checked against the inputs' columns before any heavy query. Later
      models read their settings from here, so that one run sees one set.
    columns:
      - {name: settings, description: "The settings, as JSON."}

  - name: stg_riv__arms
    description: >
      One row for each arm in riv_assignments, with an integer key, its count of rows, and whether
      its experiment is reduced in this run (is_stale) or read from riv_stored_moments.

  - name: stg_riv__summaries
    description: >
      riv_summaries or riv_effect_estimates in one shape: one row for each arm and metric, from the
      latest snapshot.

  - name: stg_riv__pairs
    description: The measured covariances and the supplied correlations, each pair of metrics once.
