library(testthat)
library(metabor)

results <- as.data.frame(test_check("metabor"))
if (nzchar(Sys.getenv("METABO_R_NO_SKIPS")) && any(results$skipped)) {
  stop("METABO_R_NO_SKIPS allows no skip: ", toString(results$test[results$skipped]))
}
