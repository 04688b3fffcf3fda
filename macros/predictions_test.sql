{# Experiments whose arms' chances of being best add up to more than one, or are negative. #}
{% test riv_chances_add_up(model) %}
    select analysis, experiment_id
    from {{ model }}
    group by analysis, experiment_id
    having sum(prob_best) > 1.000001 or min(prob_best) < 0
{% endtest %}
