{% macro riv_read_analyses() %}
    {% set given, analyses = riv_var("analyses"), [] %}
    {% set given = [given] if given is mapping else given %}
    {% do riv_expect(
        riv_is_list(given) and given,
        "riv_analyses",
        given,
        "a list such as [{name: retention, outcome: active_days, drivers: [spam_seen, clicks]}]",
    ) %}
    {% do riv_check_limit("riv_analyses", given, "analyses") %}
    {% for entry in given %}
        {% set analysis = riv_read_analysis("riv_analyses[" ~ loop.index0 ~ "]", entry) %}
        {% do riv_expect(
            analysis.name not in analyses | map(attribute="name"),
            "riv_analyses[" ~ loop.index0 ~ "].name",
            analysis.name,
            "different from every other analysis's name",
        ) %}
        {% do analyses.append(analysis) %}
    {% endfor %}
    {{ return(analyses) }}
{% endmacro %}


{% macro riv_read_analysis(setting, entry) %}
    {% do riv_expect_keys(
        setting,
        entry,
        [
            "name",
            "outcome",
            "drivers",
            "covariates",
            "candidates",
            "except",
            "compare_to",
            "by",
            "where",
            "l0_loss",
            "ignore",
            "fail_on",
        ],
    ) %}
    {% do riv_expect(
        riv_is_name(entry.name),
        setting ~ ".name",
        entry.name,
        "a name for the analysis",
    ) %}
    {% set setting = "riv_analyses." ~ entry.name %}
    {% do riv_expect(
        riv_is_name(entry.outcome),
        setting ~ ".outcome",
        entry.outcome,
        "one metric's name",
    ) %}
    {% do riv_expect(
        entry.drivers or entry.candidates,
        setting ~ ".drivers",
        entry.drivers,
        "a list of one or more metrics, unless the analysis has candidates",
    ) %}
    {% do riv_expect(
        entry.get("where") is none or entry.where is string,
        setting ~ ".where",
        entry.where,
        "a SQL condition in quotes",
    ) %}
    {% do riv_expect_choice(
        setting ~ ".l0_loss",
        entry.l0_loss or "unbiased",
        ["unbiased", "split_arm"],
    ) %}
    {% set analysis = {
        "name": entry.name | string,
        "outcome": entry.outcome | string,
        "has_all_candidates": entry.candidates == "all",
        "where": entry.where or none,
        "l0_loss": entry.l0_loss or "unbiased",
    } %}
    {% for key in ["drivers", "candidates", "except", "covariates", "compare_to", "by"] %}
        {% do analysis.update({key: riv_read_names(setting ~ "." ~ key, entry.get(key) or [])}) %}
    {% endfor %}
    {% do riv_expect(entry.candidates or not analysis.except, setting ~ ".except", analysis.except, "left out, as the analysis has no candidates") %}
    {% set metrics = [analysis.outcome] + analysis.drivers + analysis.covariates %}
    {% for metric in metrics if metrics.count(metric) > 1 %}
        {% do riv_fail(
            setting
            ~ " lists '"
            ~ metric
            ~ "' twice. A metric is the outcome, a driver or a covariate, once."
        ) %}
    {% endfor %}
    {% do riv_check_limit(setting, analysis.drivers, "drivers") %}
    {{ return(dict(analysis, metrics=metrics)) }}
{% endmacro %}


{# Past these, a build is refused before any heavy query. The library has the same limits on
   drivers, candidates and arms. #}
{% macro riv_limits() %}
    {{
        return(
            {
                "drivers": 64,
                "candidates": 1000,
                "segments": 100,
                "analyses": 500,
                "metrics": 1500,
                "arms": 200000,
                "arms_in_an_experiment": 1000,
            }
        )
    }}
{% endmacro %}


{% macro riv_check_limit(subject, found, name) %}
    {% if found | length > riv_limits()[name] %}
        {% do riv_fail(
            subject ~ " has " ~ found
            | length
            ~ " "
            ~ name
            ~ "; the limit is "
            ~ riv_limits()[name]
            ~ ". Drop or combine some."
        ) %}
    {% endif %}
{% endmacro %}


{% macro riv_read_names(setting, given) %}
    {% set names = given if riv_is_list(given) else [given] %}
    {% for name in names %}
        {% do riv_expect(riv_is_name(name), setting, given, "a list of names") %}
    {% endfor %}
    {{ return(names | map("string") | list) }}
{% endmacro %}
