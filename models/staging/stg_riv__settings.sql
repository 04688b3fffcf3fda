{% set relations = riv_relations() %}
{% set settings = riv_read_settings(relations) if riv_is_building() else none %}

select {{ riv_as_text(riv_literal(tojson(settings))) }} as settings
