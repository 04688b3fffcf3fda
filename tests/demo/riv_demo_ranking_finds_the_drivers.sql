{{ config(enabled=regularized_iv.riv_is_demo()) }}

select driver, probability
from {{ ref("riv_driver_ranking") }}
full join {{ ref("riv_demo_truth") }} using (analysis, driver)
where
    analysis = 'what_drives_retention'
    and if(true_effect is null, probability < 0.5, probability >= 0.9) is not true
