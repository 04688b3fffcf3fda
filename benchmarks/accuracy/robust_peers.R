# Reads effects with independent noise, and prints two lines of slopes for each draw: those of
# constrained maximum likelihood, then those of the weighted median. See robust_peers.py.
suppressMessages(library(MendelianRandomization))

# The package tries every number of invalid instruments up to half, which takes hours here.
INVALID_SHARES <- c(0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.08, 0.12, 0.2)

for (draw in split(effects <- read.csv(file("stdin")), effects$draw)) {
  x <- as.matrix(draw[startsWith(names(draw), "x")])
  error <- as.matrix(draw[startsWith(names(draw), "se_x")])
  invalid <- unique(round(INVALID_SHARES * nrow(x)))
  n <- draw$n[1]
  if (ncol(x) == 1) {
    input <- mr_input(x[, 1], error[, 1], draw$y, draw$se_y)
    fits <- alist(mr_cML(input, DP = FALSE, K_vec = invalid, n = n), mr_median(input, iterations = 2))
  } else {
    input <- mr_mvinput(x, error, draw$y, draw$se_y)
    fits <- alist(mr_mvcML(input, n, DP = FALSE, K_vec = invalid), mr_mvmedian(input, iterations = 2))
  }
  for (fit in fits) {
    # A fit that does not converge gives no answer.
    slopes <- tryCatch(suppressWarnings(eval(fit))@Estimate, error = function(e) rep(NaN, ncol(x)))
    cat(slopes, "\n")
  }
}
