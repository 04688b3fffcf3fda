{# A row for each part of each analysis's metrics: one for a plain metric, two for a ratio. #}
{% macro riv_factor_rows(settings) %}
    {% set rows = [] %}
    {% for analysis in settings.analyses %}
        {% for metric, parts in analysis.bases.items() %}
            {% for part in parts %}
                {% do rows.append(
                    [
                        analysis.name,
                        metric,
                        (metric == analysis.outcome) | int,
                        part,
                        parts[0],
                        parts[-1],
                        parts | length,
                    ]
                ) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {{
        riv_values(
            ["analysis", "metric", "is_outcome", "part", "numerator", "denominator", "n_parts"],
            rows,
        )
    }}
{% endmacro %}
