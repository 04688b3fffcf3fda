{# The distinct rows of riv_arms, which may not be set. #}
{% macro riv_arm_rows(input) %}
    {% set columns = input.columns if input else {} %}
    select distinct
        {% for name in ["experiment_id", "arm_id", "control_group_id"] %}
            nullif(
                {{ riv_as_text(columns[name].sql if name in columns else "null") }}, ''
            ) as {{ name }},
        {% endfor %}
        coalesce({{ riv_flag(columns.is_control) }}, false) as is_control,
        {{ riv_number(columns.planned_share) }} as planned_share
    {% if input %} from {{ input.relation }}
    {% else %} where 1 = 0
    {% endif %}
{% endmacro %}


{# The chi-square value that chance exceeds with probability 0.001: exact up to 20 degrees of
   freedom, and beyond by Wilson and Hilferty's formula, which is within 0.3% there. #}
{% macro riv_mismatch_threshold(freedom) %}
    {% set exact = [
        10.8276,
        13.8155,
        16.2662,
        18.4668,
        20.5150,
        22.4577,
        24.3219,
        26.1245,
        27.8772,
        29.5883,
        31.2641,
        32.9095,
        34.5282,
        36.1233,
        37.6973,
        39.2524,
        40.7902,
        42.3124,
        43.8202,
        45.3147,
    ] %}
    {% set spread = "(2e0 / (9 * " ~ freedom ~ "))" %}
    case
        {% for value in exact %} when {{ freedom }} = {{ loop.index }} then {{ value }} {% endfor %}
        when {{ freedom }} > 0
        then {{ freedom }} * power(1 - {{ spread }} + 3.0902 * sqrt({{ spread }}), 3)
    end
{% endmacro %}


{# The experiments whose arms' sizes, in the CTE `counts`, do not fit the shares in `planned`. #}
{% macro riv_mismatched_experiments() %}
    with
        sizes as (
            select analysis, experiment_id, arm_id, sum(n_units) as n_units
            from counts
            where reason is null or reason <> 'missing_id'
            group by analysis, experiment_id, arm_id
        ),

        observed as (
            select
                tested.analysis,
                planned.experiment_id,
                planned.planned_share,
                {{ riv_as_double("coalesce(sizes.n_units, 0)") }} as n_units
            from (select distinct analysis, experiment_id from sizes where n_units > 0) as tested
            inner join planned on tested.experiment_id = planned.experiment_id
            left join
                sizes
                on tested.analysis = sizes.analysis
                and planned.experiment_id = sizes.experiment_id
                and planned.arm_id = sizes.arm_id
            where planned.planned_share is not null
        ),

        expected as (
            select
                *,
                sum(n_units) over (partition by analysis, experiment_id)
                * planned_share
                / nullif(
                    sum(planned_share) over (partition by analysis, experiment_id), 0
                ) as n_expected
            from observed
        ),

        tests as (
            select
                analysis,
                experiment_id,
                sum(power(n_units - n_expected, 2) / nullif(n_expected, 0)) as chi_square,
                sum(case when n_expected > 0 then 1 else 0 end) - 1 as freedom,
                bool_or(n_expected = 0 and n_units > 0) as has_unplanned_units
            from expected
            group by analysis, experiment_id
        )

    select analysis, experiment_id
    from tests
    where has_unplanned_units or chi_square > {{ riv_mismatch_threshold("freedom") }}
{% endmacro %}
