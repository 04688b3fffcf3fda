version: 2

models:
  - name: stg_riv__settings
    description: >
      The project's riv_ vars, checked against the inputs' columns before any heavy query. Later
      models read their settings from here, so that one run sees one set.
    columns:
      - {name: settings, description: "The settings, as JSON."}
