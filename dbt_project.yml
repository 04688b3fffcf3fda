name: regularized_iv
version: "0.1.0"
config-version: 2
require-dbt-version: [">=1.11.0", "<2.0.0"]
profile: regularized_iv

model-paths: [models, python_models]
clean-targets: [target, logs]

flags:
  send_anonymous_usage_stats: false

models:
  regularized_iv:
    +materialized: "{{ 'riv_table' if target.type in ['postgres', 'spark'] else 'table' }}"
    # Other engines run no Python: there, an SQL model of the same name takes its place.
    int_riv__fit:
      +enabled: "{{ (target.type == 'duckdb') | as_bool }}"
      +post-hook: "{{ riv_check_fit() }}"
    results:
      +contract: {enforced: true}
