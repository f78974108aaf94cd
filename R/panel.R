#' Find a small panel of features that tells classes apart
#'
#' A t-test filter gives candidates. On each of many resamples a forward search builds a panel from
#' them with diagonal LDA, and the commonest panel wins. All of it is repeated inside each training
#' part, so the score is what to expect on new samples. Noise gives no panel.
#'
#' @section Fields of every panel:
#' * `panel`: the names of the members; none without evidence of a difference.
#' * `score`, `score_interval`, `chance`: held-out balanced accuracy, its 95% interval, and what
#'   guessing would score.
#' * `p_value`: of the test for any signal.
#' * `features`, `members`: selection frequency, effect size and tests, of all features and of the
#'   panel's.
#' * `stand_ins`: features that can replace a member.
#' * `equation`, `coefficients`: the panel's score from measured values, as text and as numbers.
#' * `threshold`, `specificity_threshold`: call a sample positive above the first; the second gives
#'   the chosen specificity. `NULL` with more than two classes.
#' * `needs_whole_profile`: whether values must first be normalised with every other feature.
#' * `metrics`, `by_class`: accuracy, precision, recall, specificity, F1, AUC and predictive values,
#'   with intervals; overall and per class.
#' * `roc`, `calibration`, `predictions`: the held-out curves, and the answers behind them.
#' * `batches`: the score on each batch of a panel chosen without it.
#' * `covariates`: how well the covariates predict alone and with the panel.
#' * `class_sizes`, `values`: samples and subjects per class, and the members' prepared values.
#' * `predictor`: what [predict()][predict.metabor_result] and [validate_panel()] apply.
#'
#' @inheritParams benchmark_models
#' @param repeats Resamples for the wrapper.
#' @param cutoff,max_candidates The filter's p-value cut-off (`NULL` chooses it), and the most
#'   features that may pass.
#' @param folds Of the cross-validation inside the filter and the wrapper.
#' @param max_size The largest panel tried.
#' @param criterion,min_gain The search stops when the criterion, `"log_loss"` or `"accuracy"`,
#'   improves by no more than this. `NULL` means log loss, or accuracy under the published protocol.
#' @param max_correlation Features this correlated do not share a panel. `NULL` means 0.8, or no
#'   limit under the published protocol.
#' @param rounds How often the outer folds are dealt. `NULL` means 2, or 100 under the published
#'   protocol.
#' @param holdout Score on this share of the subjects instead, and choose the panel on the rest.
#' @param alpha Give no panel unless the test for any signal passes at this level.
#' @param specificity,prevalence Report the sensitivity at this specificity, and predictive values
#'   at this prevalence.
#' @param panel,prespecified Fit and score these features instead. As they may have been picked on
#'   these samples, the score is capped at that of a nested selection, unless `prespecified` says
#'   they were not.
#' @returns A [result][metabor_result] with the fields of every panel, and:
#' * `panels`: every panel that the wrapper built, the commonest first.
#' * `cutoff`, `candidates`: the filter's cut-off, and the features that passed it.
#' * `fixed_score`: for a given `panel`, its score with the members held fixed.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' simulate_dataset(features = 50, seed = 1) |>
#'   select_panel(repeats = 50, permutations = 99, seed = 1)
#' @export
select_panel <- function(data, protocol = "nested", repeats = 1000, cutoff = NULL,
                         max_candidates = 100, folds = 5, max_size = 9, criterion = NULL,
                         min_gain = 0.01, max_correlation = NULL, splits = 8, rounds = NULL,
                         holdout = NULL, permutations = 499, alpha = 0.05, specificity = 0.9,
                         prevalence = NULL, panel = NULL, prespecified = FALSE, preparation = NULL,
                         seed = NULL, jobs = NULL, progress = TRUE) {
  mirror("select_panel")
}

#' Find the fewest features that do about as well as the best model
#'
#' Panels of each size are chosen inside each training part and compared with the best model that
#' may use every feature. It takes two classes.
#'
#' @inheritParams select_panel
#' @inheritParams benchmark_models
#' @inheritSection select_panel Fields of every panel
#' @param tolerance How much balanced accuracy the panel may give up.
#' @returns A [result][metabor_result] with the fields of every panel, and:
#' * `size`: the number of members.
#' * `curve`: the nested score of each size.
#' * `full_score`, `full_score_interval`: of the best model that may use every feature.
#' * `reached`: whether any size came within the tolerance.
#' * `alternatives`: other panels of the same size that do as well.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' simulate_dataset(features = 50, seed = 1) |>
#'   minimal_panel(models = "plsda", trials = 5, permutations = 99, seed = 1)
#' @export
minimal_panel <- function(data, tolerance = 0.02, max_size = 15, models = NULL, splits = 8,
                          trials = 50, permutations = 499, alpha = 0.05, specificity = 0.9,
                          prevalence = NULL, preparation = NULL, seed = NULL, jobs = NULL,
                          progress = TRUE) {
  mirror("minimal_panel")
}

#' Classify new samples
#'
#' Features are matched by name, and prepared as they were in training. It warns where the new
#' values are on another scale, or where samples are left out.
#'
#' @param object A result of [select_panel()], [minimal_panel()], [benchmark_models()] or
#'   [analyze()].
#' @param newdata A data set, a data frame, a matrix with column names, one sample as a named
#'   vector, or a file.
#' @param ... Must be empty.
#' @returns A tibble of `sample`, `prediction` and `probability`: that of the positive class or,
#'   with more than two classes, of the one predicted. It takes the classes as equally common.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' study <- simulate_dataset(features = 50, seed = 1)
#' new <- study$samples$sample[c(1, 60)]
#' panel <- select_panel(as_dataset(study, exclude = new), repeats = 50, seed = 1)
#' predict(panel, study$x[new, ])
#' @importFrom stats predict
#' @export
predict.metabor_result <- function(object, newdata, ...) {
  call <- rlang::current_env()
  if (missing(newdata) || ...length() > 0) {
    abort_input("Give {.arg newdata}, the samples to classify, and no other argument.", call)
  }
  call_core("predict", list(result = object, newdata = newdata), call)
}

#' Score a panel, or the benchmark's champion, on samples that it has not seen
#'
#' Nothing is refitted. Labels are matched to the result's classes by their text.
#'
#' @inheritParams predict.metabor_result
#' @param result A result of [select_panel()], [minimal_panel()], [benchmark_models()] or
#'   [analyze()].
#' @param target The column of labels, where `newdata` is a data frame or a file.
#' @param specificity,prevalence As in [select_panel()]. `NULL` keeps what the result used.
#' @returns A [result][metabor_result] with:
#' * `score`, `score_interval`: balanced accuracy and its 95% interval.
#' * `metrics`, `by_class`, `roc`, `calibration`: as in [select_panel()].
#' * `predictions`: `sample`, `class`, `prediction` and `probability`.
#' * `features`: the features that the model took from the new samples.
#' @export
validate_panel <- function(result, newdata, target = NULL, specificity = NULL, prevalence = NULL) {
  mirror("validate_panel")
}
