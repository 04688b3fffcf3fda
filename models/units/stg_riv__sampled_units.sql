-- A few units of each experiment, the same in every run while its log does not change.
{{ config(enabled=riv_has_units(), materialized="ephemeral") }}
with arms as (select * from {{ ref("stg_riv__arms") }} where has_ids)

select experiment_id, first_unit_id as unit_id, true as is_first, first_at, last_at
from arms
union all
select experiment_id, last_unit_id, false, first_at, last_at
from arms
