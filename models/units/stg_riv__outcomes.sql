-- One row of metrics for each unit, or for each unit and experiment. Rows that repeat are exact
-- copies, or stg_riv__profile would have stopped the build. Only then is the slow `distinct` run.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
{% set settings, profile = riv_settings(), riv_profile() %}
{% if settings.has_columns %}
    select {{ "distinct" if profile.n_repeated_outcomes }} *
    from ({{ riv_outcome_rows(settings) }}) as outcomes
{% else %} select 1 as unused
{% endif %}
