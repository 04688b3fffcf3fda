{% macro riv_describe(relation) %}
    {% set found = {} %}
    {% set query = "select * from " ~ relation ~ " where 1 = 0" %}
    {% for column, type in riv_column_types(query).items() %}
        {% do found.update(
            {
                column: {
                    "name": column,
                    "sql": riv_quote(column),
                    "type": type,
                    "kind": riv_kind(type),
                }
            }
        ) %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{% macro riv_map_columns(name, relation, spec, mapping, found) %}
    {% set columns = {} %}
    {% for ours, role in spec.items() if mapping.get(ours, ours) is not none %}
        {% set theirs = riv_match(mapping.get(ours, ours), found) %}
        {% if theirs is not none %}
            {% do riv_check_role(name, relation, found[theirs], role.rstrip("?")) %}
            {% do columns.update({ours: dict(found[theirs], is_mapped=ours in mapping)}) %}
        {% endif %}
    {% endfor %}
    {% for ours, role in spec.items() if ours not in columns and (mapping.get(ours) is not none or "?" not in role) %}
        {% do riv_missing_column(name, ours, found, mapping.get(ours)) %}
    {% endfor %}
    {% if name == "summaries" and not (columns.variance or columns.std_dev or columns.std_error) %}
        {% do riv_fail(
            "riv_summaries needs a column variance, std_dev or std_error. Its columns: "
            ~ riv_list_names(found)
            ~ ". Name one in riv_columns.summaries."
        ) %}
    {% endif %}
    {{ return(columns) }}
{% endmacro %}


{# An optional column that a setting turns out to need. #}
{% macro riv_require_column(inputs, name, ours, role) %}
    {% if ours not in inputs[name].columns %}
        {% do riv_missing_column(name, ours, inputs[name].all_columns) %}
    {% endif %}
    {% do riv_check_role(name, inputs[name].relation, inputs[name].columns[ours], role) %}
{% endmacro %}


{% macro riv_missing_column(name, ours, found, theirs=none) %}
    {% do riv_fail(
        "riv_"
        ~ name
        ~ " has no column '"
        ~ (theirs or ours)
        ~ "'. Its columns: "
        ~ riv_list_names(found)
        ~ ". Name the right one with riv_columns: {"
        ~ name
        ~ ": {"
        ~ ours
        ~ ": your_column}}."
    ) %}
{% endmacro %}


{# A column with no values has whatever type its loader guessed, and is read as NULLs of the right one. #}
{% macro riv_check_role(name, relation, column, role) %}
    {% set kinds, remedy = {
        "id": (
            ["text", "integer", "uuid", "boolean"],
            "Ids must be text or integers, which cannot round two ids to one. Cast it where it is exact.",
        ),
        "number": (
            ["integer", "fractional", "boolean"],
            "Cast it to a number.",
        ),
        "time": (["date", "timestamp"], "Cast it to a date or timestamp."),
        "flag": (["boolean", "integer", "fractional", "text"], "Cast it to a boolean."),
        "any": ([column.kind], ""),
    }[role] %}
    {% if column.kind in kinds %} {{ return(none) }} {% endif %}
    {% set query = (
        "select 1 as found from "
        ~ relation
        ~ " where "
        ~ column.sql
        ~ " is not null limit 1"
    ) %}
    {% if run_query(query) | length %}
        {% do riv_fail(
            "The column '"
            ~ column.name
            ~ "' of riv_"
            ~ name
            ~ " has type "
            ~ column.type
            ~ ". "
            ~ remedy
        ) %}
    {% elif role != "id" %}
        {% set type = "date" if role == "time" else "int" %}
        {% do column.update(sql="cast(null as " ~ type ~ ")", type=type, kind=riv_kind(type)) %}
    {% endif %}
{% endmacro %}


{# Times may be text in ISO form. A column with a single value orders nothing, whatever its type. #}
{% macro riv_read_time_column(name, input, ours) %}
    {% set column = input.columns[ours] %}
    {% if column.kind in ["date", "timestamp"] %} {{ return(none) }} {% endif %}
    {% set text = "nullif(trim(" ~ riv_as_text(column.sql) ~ "), '')" %}
    {% set first, last = run_query(
        "select min("
        ~ text
        ~ ") || '|' as low, max("
        ~ text
        ~ ") || '|' as high from "
        ~ input.relation
    )[0] %}
    {% set iso = "\\d{4}-\\d\\d-\\d\\d([ T]\\d\\d:\\d\\d.*)?\\|" %}
    {% if first and modules.re.fullmatch(iso, first) and modules.re.fullmatch(iso, last) %}
        {% set kind = "date" if (first ~ last) | length == 22 else "timestamp" %}
        {% do column.update(sql=riv_text_as_time(text), type="timestamp_ntz", kind=kind) %}
    {% elif first == last %}
        {% do column.update(sql="cast(null as date)", type="date", kind="date") %}
    {% else %} {% do riv_check_role(name, input.relation, column, "time") %}
    {% endif %}
{% endmacro %}


{# The name itself if it is among `names`, else its only match in another letter case. #}
{% macro riv_match(name, names) %}
    {% if name | string in names %} {{ return(name | string) }} {% endif %}
    {% set matches = [] %}
    {% for other in names if other | lower == name | lower %}
        {% do matches.append(other) %}
    {% endfor %}
    {{ return(matches[0] if matches | length == 1 else none) }}
{% endmacro %}


{# An input's column as a double or a boolean, whatever its type; NULL if it is absent. #}
{% macro riv_number(column) %}
    {% if not column %} {{ return(riv_as_double("null")) }} {% endif %}
    {% if column.kind == "fractional" %} {{ return(riv_fraction(column.sql)) }} {% endif %}
    {{
        return(
            riv_as_double(
                "cast(" ~ column.sql ~ " as int)" if column.kind == "boolean" else column.sql
            )
        )
    }}
{% endmacro %}


{% macro riv_time(column) %}
    {{ return(riv_micros(column) if column else "cast(null as bigint)") }}
{% endmacro %}


{% macro riv_flag(column) %}
    {% if column and column.kind in ["integer", "fractional"] %}
        {{ return("(" ~ column.sql ~ " <> 0)") }}
    {% endif %}
    {% set value = column.sql if column else "null" %}
    {% if column and column.kind == "text" %}
        {% set value = "nullif(trim(" ~ riv_as_text(value) ~ "), '')" %}
    {% endif %}
    {{ return("cast(" ~ value ~ " as boolean)") }}
{% endmacro %}
