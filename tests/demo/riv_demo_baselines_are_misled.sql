{{ config(enabled=regularized_iv.riv_is_demo()) }}

with
    spam as (
        select *
        from {{ ref("riv_estimator_comparison") }}
        inner join {{ ref("riv_demo_truth") }} using (analysis, driver)
        where driver = 'spam_seen'
    )

select 'the observational slope should have the wrong sign' as failure
where not exists (from spam where estimator = 'observational' and estimate * true_effect < 0)
union all
select 'tsls should miss the truth by over four standard errors'
where
    not exists (from spam where estimator = 'tsls' and abs(estimate - true_effect) > 4 * std_error)
