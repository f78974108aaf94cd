#' Build two-class tasks from studies
#'
#' For each matrix and metadata variable, two values give one task, three give the three pairs, and
#' more give the four commonest against the rest. Variables that only describe the acquisition are
#' left out, and tasks that compare the same samples count once.
#'
#' @inheritParams screen_features
#' @param source A path, an accession or a data set; or a vector or list of them. The names of a
#'   list name the studies.
#' @param variables Use only these metadata columns, whatever they describe.
#' @param min_samples The fewest samples in a class.
#' @returns A [result][metabor_result] with:
#' * `tasks`: a row per task, with its study, assay, variable, classes, sizes and description.
#' * `skipped`: what gave no task, with the `reason`.
#' * `datasets`: the data set of each task, by name.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' binary_tasks(simulate_dataset(classes = 3, features = 20, seed = 1))
#' @export
binary_tasks <- function(source, variables = NULL, min_samples = 10, progress = TRUE) {
  mirror("binary_tasks")
}

#' Run the benchmark on every task of many studies
#'
#' @inheritParams benchmark_models
#' @inheritParams binary_tasks
#' @param sources Paths, accessions and data sets, as in [binary_tasks()].
#' @param out The folder that stores each task as it finishes. Another call with it runs only the
#'   tasks that are new, that failed, or whose data, settings, models or version have changed.
#' @param embed For the map of tasks: a function from a vector of descriptions to a matrix with one
#'   row for each. By default TF-IDF.
#' @param client A Dask scheduler's address, or a Dask client or cluster from reticulate. By default
#'   tasks run on this machine.
#' @param seed Fixes the result wherever it runs. By default it is the last one used with `out`, or
#'   else drawn from R's generator.
#' @returns A [result][metabor_result] with:
#' * `tasks`: a row per finished task, with its verdict, scores, best feature and best model.
#' * `failed`, `skipped`: what broke and what gave no task, with the `reason`.
#' * `scores`: the score of each model on each task.
#' * `verdicts`, `fat_data`: the tasks with each verdict; overall, and by whether they have more
#'   features than samples.
#' * `models`: the wins, mean score and mean rank of each model.
#' * `map`: each task on the first two principal components of its description.
#' * `timings`: the CPU seconds of each task, and whether it was reused.
#' @export
benchmark_collection <- function(sources, out, variables = NULL, min_samples = 10, models = NULL,
                                 protocol = "nested", splits = 8, trials = 50, permutations = 499,
                                 preparation = NULL, embed = NULL, client = NULL, seed = NULL,
                                 jobs = NULL, progress = TRUE) {
  mirror("benchmark_collection")
}

#' Map a collection's tasks by another embedding of their descriptions
#'
#' @inheritParams benchmark_collection
#' @param result A result of [benchmark_collection()] or [read_paper_table()].
#' @returns The same result with a new `map`.
#' @export
map_tasks <- function(result, embed = NULL) {
  mirror("map_tasks")
}

#' Read the benchmark paper's table of 835 tasks
#'
#' @inheritParams benchmark_collection
#' @param path The paper's Table S2 as CSV, with its column names.
#' @returns A result like that of [benchmark_collection()], with verdicts by the paper's rule.
#'   `tasks` has only the columns that the table gives, and `scores` only each task's best model.
#' @export
read_paper_table <- function(path, embed = NULL) {
  mirror("read_paper_table")
}

#' Public studies
#'
#' `download_study()` fetches a study's metadata and matrices into the cache, unless they are there.
#' [read_dataset()] does that itself when it is given an accession.
#'
#' @param accession A MetaboLights study such as `"MTBLS1"`, or a Metabolomics Workbench study or
#'   analysis such as `"ST000017"` or `"AN000035"`.
#' @param refresh Download it again. The old copy stays until the new one is complete.
#' @param progress Show a bar for slow files.
#' @param repository `"metabolights"` or `"workbench"`.
#' @returns `download_study()` returns the study's folder, and `list_studies()` the accessions of a
#'   repository's public studies.
#' @export
download_study <- function(accession, refresh = FALSE, progress = TRUE) {
  mirror("download_study")
}

#' @rdname download_study
#' @export
list_studies <- function(repository = "metabolights") {
  mirror("list_studies")
}
