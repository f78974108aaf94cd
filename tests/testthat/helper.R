small <- list(trials = 2, splits = 3, permutations = 39, seed = 1, jobs = 1, progress = FALSE)

quick_analysis <- function(data, ...) {
  rlang::exec(analyze, data, models = "forest", trees = 50, repeats = 10, !!!small, ...)
}

# Each is made when a test first uses it.
made <- new.env()
local(envir = made, {
  delayedAssign("data", simulate_dataset(15, 20, effect = 2.5, batches = 2, seed = 1))
  delayedAssign("analysis", quick_analysis(made$data))
  delayedAssign("noise", quick_analysis(simulate_dataset(12, 20, signals = 0, seed = 1)))
  delayedAssign("classes", {
    quick_analysis(simulate_dataset(10, 20, effect = 3, classes = 3, seed = 1))
  })
  delayedAssign("screen", screen_features(made$data, seed = 1))
  delayedAssign("validation", suppressWarnings(validate_panel(made$analysis, afresh(made$data))))
  delayedAssign("tasks", binary_tasks(made$classes$data, progress = FALSE))
  delayedAssign("collection", {
    rlang::exec(benchmark_collection, made$classes$data, tempfile(), models = "tree", !!!small)
  })
})

# New samples: each feature is shuffled within each class, with some noise.
afresh <- function(data) {
  withr::local_seed(1)
  data$x[] <- lapply(data$x, function(values) {
    stats::ave(values, data$y, FUN = sample) * stats::rlnorm(length(values), 0, 0.05)
  })
  data
}

workflows <- function(analysis) {
  Filter(function(field) inherits(field, "metabor_result"), unclass(analysis))
}

every_result <- function() {
  wholes <- mget(setdiff(ls(made), "data"), made)
  c(wholes, workflows(made$analysis), workflows(made$classes), workflows(made$noise))
}

core <- function() {
  bridge()
  reticulate::import("metabo_r", convert = FALSE)
}

real_data <- function(...) {
  folder <- Sys.getenv("METABO_R_TEST_DATA")
  testthat::skip_if(folder == "", "set METABO_R_TEST_DATA to the folder of real studies")
  file.path(folder, ...)
}

# A small study as an R user would hold it.
study_frame <- function() {
  withr::local_seed(1)
  values <- matrix(stats::rlnorm(80, 5), 20, dimnames = list(NULL, c("a", "b", "c", "d")))
  data.frame(group = rep(c("control", "case"), 10), values, row.names = paste0("id", 1:20))
}
