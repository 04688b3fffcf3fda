{# Each metric's name in the analyses beside its name in the input. #}
{% macro riv_metric_sources(settings) %}
    {% set rows = [] %}
    {% for name, metric in settings.metrics.items() if metric.column %}
        {% do rows.append([name, metric.column]) %}
    {% endfor %}
    {{ riv_values(["name", "source_name"], rows) }}
{% endmacro %}


{# A table of pairs may cover more metrics than the summaries, or fewer. Both at once is a
   misspelling, whose rows would be dropped in silence. #}
{% macro riv_check_pair_names(settings, available) %}
    {% set needed = (
        settings.metrics.values() | selectattr("column") | map(attribute="column") | list
    ) %}
    {% for name in ["summary_covariances", "noise_correlations"] if name in settings.inputs and available %}
        {% set input = settings.inputs[name] %}
        {% set query %}
            select {{ riv_as_text(input.columns.metric_a.sql) }} as metric from {{ input.relation }}
            union
            select {{ riv_as_text(input.columns.metric_b.sql) }} from {{ input.relation }}
        {% endset %}
        {% set named = run_query(query) | map(attribute=0) | select | sort %}
        {% set unknown, absent = (
            named | reject("in", available) | list,
            needed | reject("in", named) | list,
        ) %}
        {% if unknown and absent %}
            {% do riv_fail(
                "riv_"
                ~ name
                ~ " names the unknown metric '"
                ~ unknown[0]
                ~ "', and has no row for '"
                ~ absent[0]
                ~ "'. Valid metrics: "
                ~ riv_list_names(available | sort)
                ~ "."
            ) %}
        {% endif %}
    {% endfor %}
{% endmacro %}


{# A cumulative metric's covariance grows as a test runs, so an old one understates the noise. #}
{% macro riv_check_snapshots(settings) %}
    {% set stats, pairs = settings.inputs.summaries, settings.inputs.summary_covariances %}
    {% for input in [stats, pairs] if not (input and input.columns.as_of and input.columns.as_of.kind in ["date", "timestamp"]) %}
        {{ return(none) }}
    {% endfor %}
    {% set query %}
        select
            'riv_summary_covariances has an older as_of than riv_summaries for experiment '
            || stats.experiment_id || '. Export both from the same snapshot.' as message
        from ({{ riv_last_snapshots(stats, "metric") }}) as stats
        inner join ({{ riv_metric_sources(settings) }}) as sources on stats.metric = sources.source_name
        inner join ({{ riv_last_snapshots(pairs, "metric_a") }}) as pairs on stats.experiment_id = pairs.experiment_id
        group by stats.experiment_id
        having min(stats.as_of) - max(pairs.as_of) > {{ riv_days(1) }}
    {% endset %}
    {% do riv_fail_on_rows(query) %}
{% endmacro %}


{% macro riv_last_snapshots(input, metric) %}
    select
        {{ riv_as_text(input.columns.experiment_id.sql) }} as experiment_id,
        {{ riv_as_text(input.columns[metric].sql) }} as metric,
        max({{ riv_micros(input.columns.as_of) }}) as as_of
    from {{ input.relation }}
    group by 1, 2
{% endmacro %}
