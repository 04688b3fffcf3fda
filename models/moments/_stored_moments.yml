version: 2

models:
  - name: riv_stored_moments
    description: >
      The moments of final experiments, kept between runs. Rows are only ever added. For each
      experiment and definition, the record with the highest run_number is in force, and the rows
      whose run_number is its `version` hold the moments.
    columns:
      - {name: experiment_id, description: The experiment's id.}
      - name: definition
        description: >
          A hash of an analysis's metrics and of the tables that they come from, or `periods` for
          the sizes that all analyses share.
      - name: kind
        description: >
          `record`; `fit` or `predict` for moments; `count` for units by reason; `period` for units
          by period; `mix` for units by segment.
      - {name: segment, description: "The segment, where the definition splits units `by` a column."}
      - {name: arm_id, description: The arm's id; NULL for units that have none.}
      - {name: reason, description: "For a count, why its units are left out; NULL if they are in."}
      - {name: period_start, description: "In microseconds since 1970; -1 for a steady split."}
      - {name: metric_a, description: One metric of a pair.}
      - {name: metric_b, description: "The other, or the same for a variance."}
      - {name: n, description: The number of units.}
      - {name: n_with_row, description: How many of them have a row in riv_outcomes.}
      - {name: mean, description: The mean of metric_a.}
      - {name: covariance, description: The covariance between units (divisor n - 1).}
      - name: buckets
        description: >
          With candidates or compare_to, what each of 16 buckets of units adds to the error of
          metric_a's mean.
      - {name: run_number, description: "Counts the runs that added rows; 0 for migrated rows."}
      - {name: version, description: "The run_number of the rows in force; NULL for none."}
      - {name: is_outdated, description: Whether a metric has been redefined since those rows.}
      - {name: recipe, description: A hash of what calls for reducing the experiment again.}
      - {name: upstream, description: A hash of the project's code behind the metrics.}
      - {name: n_rows, description: The experiment's rows in riv_assignments when last seen.}
      - {name: first_checksum, description: Of the raw metrics of each arm's unit with the lowest id.}
      - {name: last_checksum, description: The same for the highest.}
      - {name: complete_through, description: riv_data_complete_through when last seen.}
      - {name: first_at, description: Its first exposure.}
      - {name: last_at, description: Its last exposure.}
      - {name: log_starts_at, description: Where the log of its events began when it was reduced.}
      - {name: stored_at, description: "When the run that added the row started, in UTC."}
      - {name: format_version, description: The version of this table's layout.}
