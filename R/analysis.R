#' Run every workflow that applies
#'
#' Each part equals the direct call with the same seed. With more than two classes the benchmark
#' runs on pairs of classes: on all of them for up to four classes, and otherwise on the first class
#' against the six largest others.
#'
#' @inheritParams benchmark_models
#' @inheritParams forest_significance
#' @inheritParams select_panel
#' @param workflows Some of `"benchmark"`, `"forest"`, `"ions"` (which brings the forest),
#'   `"panel"`, `"minimal_panel"`, `"margin_map"` and `"shared_signals"`; by default all that apply.
#' @param permutations Label shuffles for the forest. The other permutation tests take their own
#'   default number, or this one if it is smaller.
#' @returns A [result][metabor_result] with:
#' * `data`, `design`: the data set, and the result of [check_design()].
#' * `benchmark`, `forest`, `ions`, `panel`, `minimal_panel`, `margin_map`, `shared_signals`: the
#'   result of each workflow, or `NULL` if it did not run.
#' * `tasks`, `pairs`: with more than two classes, a benchmark per pair and a table that sums them
#'   up. Quote the table's `verdict`, which controls the false discovery rate over pairs.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' simulate_dataset(features = 50, seed = 1) |>
#'   analyze(models = "plsda", trials = 5, trees = 200, permutations = 99, repeats = 50, seed = 1)
#' @export
analyze <- function(data, protocol = "nested", workflows = NULL, models = NULL, splits = 8,
                    trials = 50, trees = 1000, permutations = 2000, repeats = 1000,
                    preparation = NULL, seed = NULL, jobs = NULL, progress = TRUE) {
  mirror("analyze")
}

#' Save and open results
#'
#' The file is a zip that R and Python both open, in this release and every later one. Nothing in
#' it is run as code. An existing file is replaced only once the new one is complete. Within R,
#' [saveRDS()] works too.
#'
#' @param result A result or a data set.
#' @param path The file.
#' @returns `save_result()` returns the path, invisibly. `load_result()` returns what was saved.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' file <- tempfile(fileext = ".zip")
#' save_result(screen_features(simulate_dataset(seed = 1), seed = 1), file)
#' load_result(file)
#' @export
save_result <- function(result, path) {
  invisible(mirror("save_result"))
}

#' @rdname save_result
#' @export
load_result <- function(path) {
  mirror("load_result")
}

#' Write the report of a result
#'
#' An existing file is replaced only once the new one is complete.
#'
#' @param result A result of [analyze()] or of any single workflow.
#' @param path Ending in `.html`, one self-contained page that opens offline. Ending in `.zip`, the
#'   export: that page, every table as CSV, every figure as SVG, the saved result, and the settings
#'   for `metabo-r analyze --settings`.
#' @returns The path, invisibly.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' write_report(screen_features(simulate_dataset(seed = 1), seed = 1), tempfile(fileext = ".html"))
#' @export
write_report <- function(result, path) {
  invisible(mirror("write_report"))
}

#' The report's figures
#'
#' These are the figures of [write_report()], which include a PCA and a clustered heat map of each
#' panel. For ggplots, see [autoplot()][autoplot.metabor_result].
#'
#' @inheritParams write_report
#' @param path Its ending gives the format: `.svg`, `.pdf` or `.png` (300 dots an inch).
#' @param name One of `names(figures(result))`; by default the first.
#' @returns `save_figure()` returns the path, invisibly. `figures()` returns a named list of
#'   Vega-Lite specifications as JSON text, the main figure first.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' result <- screen_features(simulate_dataset(seed = 1), seed = 1)
#' names(figures(result))
#' save_figure(result, tempfile(fileext = ".svg"))
#' @export
save_figure <- function(result, path, name = NULL) {
  invisible(mirror("save_figure"))
}

#' @rdname save_figure
#' @export
figures <- function(result) {
  mirror("figures")
}
