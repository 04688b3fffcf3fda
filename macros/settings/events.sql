{# The metrics of a fact table, which is a riv_events with no `event` column. #}
{% macro riv_fact_columns(inputs) %}
    {% if not inputs.events or "event" in inputs.events.columns %} {{ return([]) }} {% endif %}
    {% set keys = [inputs.events.columns.unit_id.name, inputs.events.columns.occurred_at.name] %}
    {{ return(inputs.events.all_columns | reject("in", keys) | list) }}
{% endmacro %}


{# {aggregate, window}, with the `event` that picks its rows and the column `of_column` that it reads,
   where it has them. #}
{% macro riv_read_event_metric(setting, name, entry, inputs) %}
    {% do riv_expect(
        inputs.events,
        "riv_events",
        none,
        "a table of events, since " ~ setting ~ " is an event metric",
    ) %}
    {% do riv_require_column(inputs, "assignments", "assigned_at", "time") %}
    {% set is_fact = "event" not in inputs.events.columns %}
    {% set aggregate = entry.get("aggregate", "sum" if is_fact else none) %}
    {% do riv_expect_choice(
        setting ~ ".aggregate", aggregate, ["sum", "count", "any", "days", "mean"]
    ) %}
    {% set metric = {"aggregate": aggregate, "window": riv_read_window(setting, entry)} %}
    {% if "event" in entry %}
        {% do riv_require_column(inputs, "events", "event", "id") %}
        {% do riv_expect(
            riv_is_name(entry.event), setting ~ ".event", entry.event, "one event's name"
        ) %}
        {% do metric.update(event=entry.event | string) %}
    {% endif %}
    {% if "dated" in entry %}
        {% do riv_expect(
            entry.dated is boolean, setting ~ ".dated", entry.dated, "true or false"
        ) %}
        {% do metric.update(is_said_dated=entry.dated) %}
    {% endif %}

    {% set columns = inputs.events.all_columns %}
    {% set column = riv_match(entry.column or name, columns) if entry.column or is_fact else none %}
    {% if column is none and (entry.column or is_fact and aggregate in ["sum", "mean"]) %}
        {% do riv_expect_choice(setting ~ ".column", entry.column or name, columns) %}
    {% elif column is none and aggregate in ["sum", "mean"] %}
        {% do riv_require_column(inputs, "events", "value", "number") %}
    {% endif %}
    {% set column = (
        inputs.events.columns.value.name
        if column is none and aggregate in ["sum", "mean"]
        else column
    ) %}
    {% if column is not none %}
        {% do riv_check_role("events", inputs.events.relation, columns[column], "number") %}
        {% do metric.update(of_column=column) %}
    {% endif %}
    {{ return(metric) }}
{% endmacro %}


{% macro riv_read_window(setting, entry) %}
    {% set default = riv_var("window_days") %}
    {% set default = (
        [0, riv_read_number(default)]
        if riv_is_number(riv_read_number(default))
        else default
    ) %}
    {% set is_own = "window_days" in entry or default is none %}
    {% set window = entry.window_days if is_own else default %}
    {% do riv_expect(
        riv_is_list(window)
        and window | length == 2
        and riv_is_number(window[0])
        and riv_is_number(window[1])
        and -36500 <= window[0] < window[1] <= 36500,
        setting ~ ".window_days" if is_own else "riv_window_days",
        window,
        "[start, end] in days from first assignment, with start before end, such as [0, 28]"
        ~ (
            " (riv_window_days sets it for every event metric)"
            if window is undefined
            else ""
        ),
    ) %}
    {{ return(window) }}
{% endmacro %}


{# riv_data_complete_through as (its text, the query if it is SQL, the message if it is wrong). #}
{% macro riv_given_complete_through() %}
    {% set given = riv_var("data_complete_through") %}
    {% set text = given | string | trim %}
    {% set is_sql = given is not none and not text[:1].isdigit() %}
    {% set query = (
        "select " ~ riv_time_as_text("(" ~ text ~ ")") ~ " as through" if is_sql else none
    ) %}
    {% set message = riv_unexpected(
        "riv_data_complete_through",
        none if given is none else text,
        "the last day with complete events: a date such as '2026-06-30', a timestamp, or SQL such as current_date - 2",
    ) %}
    {{ return((text, query, message)) }}
{% endmacro %}


{% macro riv_date_trials(inputs) %}
    {% set _, query, message = riv_given_complete_through() if inputs.events else [none] * 3 %}
    {{ return([(message, query)] if query else []) }}
{% endmacro %}


{# riv_data_complete_through as the first microsecond that the data does not cover. #}
{% macro riv_read_complete_through() %}
    {% set text, query, message = riv_given_complete_through() %}
    {% set text = run_query(query)[0][0] | string if query else text %}
    {% set day = "(\\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\\d|3[01])" %}
    {% set time = (
        "([ T]([01]\\d|2[0-3]):[0-5]\\d(:[0-5]\\d(\\.\\d+)?)?(Z|[+-]\\d\\d(:?\\d\\d)?)?)?"
    ) %}
    {% set match = modules.re.fullmatch(day ~ time, text) %}
    {% set datetime, timedelta = (
        modules.datetime.datetime,
        modules.datetime.timedelta,
    ) %}
    {% set date = match and datetime(match[1] | int, match[2] | int, 1) + timedelta(
        match[3] | int - 1
    ) %}
    {% if not match or date.month != match[2] | int %} {% do riv_fail(message) %} {% endif %}
    {% set moment = datetime.fromisoformat(text) + timedelta(0 if match[4] else 1) %}
    {% set utc = moment.replace(tzinfo=none) - (moment.utcoffset() or timedelta(0)) %}
    {{ return((utc - datetime(1970, 1, 1)) // timedelta(microseconds=1)) }}
{% endmacro %}
