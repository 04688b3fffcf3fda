version: 2

seeds:
  - name: riv_demo_truth
    description: The effects that the demo simulates, for its tests to compare with.
    config:
      enabled: "{{ (project_name == 'regularized_iv') | as_bool }}"
    columns:
      - {name: analysis, description: The demo's analysis.}
      - {name: outcome, description: The analysis's outcome.}
      - {name: driver, description: The driver.}
      - {name: true_effect, description: The change in the outcome when the driver rises by one.}
