{{ config(enabled=regularized_iv.riv_is_demo()) }}

-- Three standard errors hold for nearly any draw of the data. The bound on the
-- standard error keeps a uselessly wide interval from passing.
select analysis, driver, true_effect, estimate, std_error, status
from {{ ref("riv_demo_truth") }}
left join {{ ref("riv_coefficients") }} using (analysis, driver)
where
    (
        status = 'ok'
        and abs(estimate - true_effect) < 3 * std_error
        and std_error < 0.15 * abs(true_effect)
    )
    is not true
