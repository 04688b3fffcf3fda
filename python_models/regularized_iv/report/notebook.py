"""One analysis as a fragment of HTML, with no script and no optional dependency."""

from regularized_iv.report import methods
from regularized_iv.report.markup import TEMPLATES
from regularized_iv.report.opening import opening
from regularized_iv.report.source import Results
from regularized_iv.report.trust import Trust

# Those that a fit has at hand. The others would each take further fits.
NOTEBOOK_TABLES = ("coefficients", "driver_ranking", "diagnostics", "exclusions")


def render_fragment(results: Results) -> str:
    return TEMPLATES.get_template("notebook.html").render(
        opening=opening(results, Trust(results)),
        listings=[methods.coefficients(results), methods.checks(results)],
    )
