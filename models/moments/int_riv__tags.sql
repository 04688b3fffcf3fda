-- What riv_experiments says of each experiment: when it started, and its value of each column that
-- an analysis splits by.
{% set settings = riv_settings() %}
{% set input = settings.inputs.experiments %}
{% set columns = input.columns if input else {} %}
{% set tags = {"": none} %}
{% for name, attribute in settings.attributes.items() if not attribute.id %}
    {% do tags.update({name: attribute.column.sql}) %}
{% endfor %}
{% for name, column in tags.items() %}
    {{ "union all" if not loop.first }}
    select distinct
        {{ riv_as_text(columns.experiment_id.sql if input else "null") }} as experiment_id,
        {{ riv_time(columns.started_at) }} as started_at,
        {{ riv_as_text(riv_literal(name)) }} as segment_by,
        {{ riv_segment_name(column or "null") }} as segment
    {% if input %} from {{ input.relation }}
    {% else %} where 1 = 0
    {% endif %}
{% endfor %}
