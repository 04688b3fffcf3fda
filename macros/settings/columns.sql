{# An engine's error quotes the line that failed, so the var's name goes on that line. #}
{% macro riv_describe(name, relation) %}
    {% set found = {} %}
    {% set query = "select * from /* riv_" ~ name ~ " */ " ~ relation ~ " where 1 = 0" %}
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


{% macro riv_map_columns(name, spec, mapping, found) %}
    {% set columns = {} %}
    {% for ours, role in spec.items() if mapping.get(ours, ours) is not none %}
        {% set theirs = riv_match(mapping.get(ours, ours), found) %}
        {% if theirs is not none %}
            {% do riv_check_role(name, found[theirs], role.rstrip("?")) %}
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
    {% do riv_check_role(name, inputs[name].columns[ours], role) %}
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


{% macro riv_check_role(name, column, role) %}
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
    {% if column.kind not in kinds %}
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


{% macro riv_flag(column) %}
    {% if column and column.kind in ["integer", "fractional"] %}
        {{ return("(" ~ column.sql ~ " <> 0)") }}
    {% endif %}
    {{ return("cast(" ~ (column.sql if column else "null") ~ " as boolean)") }}
{% endmacro %}
