{# The demo's settings, as a user would write them under `vars:` in dbt_project.yml. #}
{% macro riv_demo_vars() %}
    {% set retention = {
        "name": "retention",
        "outcome": "active_days",
        "drivers": ["spam_seen", "good_mail_blocked"],
        "covariates": ["active_days_before"],
        "by": ["platform"],
    } %}
    {% set revenue = {
        "name": "revenue",
        "outcome": "ad_revenue",
        "drivers": ["active_days"],
        "covariates": ["active_days_before"],
    } %}
    {% set search = {
        "name": "what_drives_retention",
        "outcome": "active_days",
        "candidates": "all",
        "except": ["ad_revenue"],
        "covariates": ["active_days_before"],
        "compare_to": ["messages_opened"],
    } %}
    {% set stricter_filter = {
        "name": "stricter_filter",
        "analysis": "retention",
        "changes": {"spam_seen": -1.0, "good_mail_blocked": 0.2},
    } %}
    {% set halve_spam = {
        "name": "halve_spam",
        "analysis": "revenue",
        "changes": {"spam_seen": "-50%"},
    } %}
    {% do return(
        {
            "riv_assignments": "{{ ref('regularized_iv', 'riv_demo_assignments') }}",
            "riv_outcomes": "{{ ref('regularized_iv', 'riv_demo_outcomes') }}",
            "riv_analyses": [retention, revenue, search],
            "riv_scenarios": [stricter_filter, halve_spam],
        }
    ) %}
{% endmacro %}


{# Metrics that act on nothing, with how far each follows [spam_seen, good_mail_blocked]. Those
   that follow one are its echoes: tests that move it move them too. #}
{% macro riv_demo_bystanders() %}
    {% set metrics = {
        "spam_reports": [0.6, 0],
        "messages_deleted": [0.9, 0],
        "senders_blocked": [0.4, 0],
        "unsubscribes": [0.5, 0],
        "inbox_size": [1, -1],
        "messages_opened": [-0.5, -1],
        "junk_folder_visits": [0, 1.5],
        "marked_not_spam": [0, 2],
        "searches": [0.2, 1],
        "help_page_views": [0.3, 1.2],
    } %}
    {% for name in "messages_sent replies forwards drafts attachments contacts_added labels_made filters_made stars snoozes archives prints calendar_opens chats settings_views theme_changes notification_taps shortcuts_used".split() %}
        {% do metrics.update({name: [0, 0]}) %}
    {% endfor %}
    {{ return(metrics) }}
{% endmacro %}


{# A draw from (0, 1] for each key and stream. Unlike random(), it is the same on any number
   of threads. The outer hash mixes what DuckDB only combines, so that streams are independent. #}
{% macro riv_demo_uniform(key, stream) -%}
    ((hash(hash({{ key }}, '{{ stream }}')) + 0.5::double) / pow(2, 64))
{%- endmacro %}


{# A standard normal draw, by Box and Muller's transform. #}
{% macro riv_demo_normal(key, stream) -%}
    sqrt(-2 * ln({{ regularized_iv.riv_demo_uniform(key, stream ~ " radius") }}))
    * cos(2 * pi() * {{ regularized_iv.riv_demo_uniform(key, stream ~ " angle") }})
{%- endmacro %}


{# Prints the estimates beside the truth: `dbt run-operation riv_demo_summary`, after `dbt build`. #}
{% macro riv_demo_summary() %}
    {% set query %}
        select
            truth.outcome,
            truth.driver,
            truth.true_effect,
            any_value(estimate) filter (estimator = 'observational'),
            any_value(estimate) filter (estimator = 'tsls'),
            any_value(estimate) filter (estimator = 'adaptive'),
            any_value(ci_lower) filter (estimator = 'adaptive'),
            any_value(ci_upper) filter (estimator = 'adaptive')
        from {{ ref("regularized_iv", "riv_demo_truth") }} as truth
        inner join {{ ref("regularized_iv", "riv_estimator_comparison") }} using (analysis, driver)
        where analysis <> 'what_drives_retention'
        group by all
        order by truth.outcome, truth.true_effect desc
    {% endset %}
    {% set header = "%-12s %-18s %6s %14s %6s %9s  95%% interval" %}
    {% set line = "%-12s %-18s %+6.2f %+14.2f %+6.2f %+9.2f  [%+.2f, %+.2f]" %}
    {% set names = [
        "outcome",
        "driver",
        "truth",
        "observational",
        "tsls",
        "adaptive",
    ] %}
    {% do print(header | format(*names)) %}
    {% for row in run_query(query) %} {% do print(line | format(*row)) %} {% endfor %}
    {% set ranking = run_query(
        "select driver, probability from "
        ~ ref("regularized_iv", "riv_driver_ranking")
        ~ " where analysis= 'what_drives_retention' order by rank"
    ) %}
    {% do print(
        "\nOf %d metrics, those with over a 50%% chance of acting on active_days:"
        % ranking
        | length
    ) %}
    {% for row in ranking if row.probability > 0.5 %}
        {% do print("%-18s %4.2f" | format(*row)) %}
    {% endfor %}
{% endmacro %}
