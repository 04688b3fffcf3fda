{{ config(enabled=regularized_iv.riv_is_demo(), materialized="table") }}

select experiment_id, arm_id, unnest(range(first_unit_id, first_unit_id + n_units)) as unit_id
from {{ ref("riv_demo_arms") }}
