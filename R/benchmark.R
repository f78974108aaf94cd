#' Score each feature alone
#'
#' Each feature gets one threshold, which is scored on held-out samples. It takes two classes.
#'
#' @param data A data set, from [read_dataset()], [as_dataset()] or [simulate_dataset()].
#' @param protocol `"nested"` makes every choice inside the training part. `"published"` repeats
#'   the method's paper to the letter, which can be optimistic.
#' @param splits Outer folds; lowered to the number of subjects in the smaller class.
#' @param preparation A named list of the settings in [preparation] that are to differ from the
#'   defaults.
#' @param seed Fixes the result, for any `jobs`, in R and Python alike. By default it is drawn from
#'   R's generator, so [set.seed()] holds.
#' @param jobs Threads; by default, all usable cores.
#' @param progress Whether to show progress bars, or a `function(stage, done, total)` to call.
#' @returns A [result][metabor_result] with:
#' * `univariate_score`, `univariate_interval`: the balanced accuracy of the best feature, chosen in
#'   training, and its 95% interval.
#' * `features`: best first, with `feature`, `score`, `effect_size`, `log2_fold_change`, `p_value`,
#'   `q_value`, `times_chosen`, `as_good_as_best` and `separates`. The top `score` is the best of
#'   many, so it overstates; quote `univariate_score`.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' screen_features(simulate_dataset(seed = 1), seed = 1)
#' @export
screen_features <- function(data, protocol = "nested", splits = 8, preparation = NULL, seed = NULL,
                            jobs = NULL, progress = TRUE) {
  mirror("screen_features")
}

#' Compare the best single feature with the best of twelve tuned models
#'
#' Tells whether there is a signal, and whether one metabolite is enough. It takes two classes.
#'
#' @section Your own models:
#' A named entry of `models` is a scikit-learn classifier and its search space:
#'
#' ```r
#' knn <- reticulate::import("sklearn.neighbors")$KNeighborsClassifier()
#' space <- list(n_neighbors = reticulate::tuple(1L, 9L))
#' benchmark_models(data, models = list("plsda", knn = list(knn, space)))
#' ```
#'
#' With named entries alone, they are added to all twelve. A result whose champion is your own
#' model keeps its tables but cannot predict.
#'
#' @inheritParams screen_features
#' @param models Some of `"plsda"`, `"elastic_net"`, `"svm_linear"`, `"svm_rbf"`, `"tree"`,
#'   `"forest"`, `"scm"`, `"random_scm"`, `"adaboost"`, `"gradient_boosting"`, `"scm_boost"` and
#'   `"xgboost"`; by default all.
#' @param trials Settings that the Bayesian search tries, per model and split.
#' @param permutations Label shuffles in the test for any signal.
#' @returns A [result][metabor_result]. Scores are balanced accuracy, and intervals are 95%.
#' * `verdict`: `"multivariate"`, `"univariate"`, `"equivalent"`, `"inconclusive"` or `"none"`.
#' * `p_value`: of the permutation test for any signal.
#' * `univariate_score`, `univariate_interval`: of the best single feature, chosen in training.
#' * `multivariate_score`, `multivariate_interval`: of the best model, chosen in training.
#' * `difference`, `difference_interval`: multivariate minus univariate.
#' * `models`: the score of each model, best first.
#' * `features`: as in [screen_features()].
#' * `noise_range`: where the top score in `features` falls in 95% of label shuffles.
#' * `splits`: the feature, model and settings chosen in each split.
#' * `held_out`: each sample's prediction by the champion that did not train on it.
#' * `batches`: both scores with each batch left out of training.
#' * `covariates`: how well the covariates predict alone and with the metabolites.
#' * `rankings`, `consensus`: the leading features of each model, and over all models.
#' * `cooccurrence`: pairs and triplets of features that trees use together.
#' * `rules`, `rules_text`: the Set Covering Machine's rules, as a table and in words.
#' * `deletion`: the score after the top features are removed.
#' * `champion`, `predictor`: the best model's name, and that model tuned on all samples.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' simulate_dataset(features = 50, seed = 1) |>
#'   benchmark_models(models = c("plsda", "tree"), trials = 5, permutations = 99, seed = 1)
#' @export
benchmark_models <- function(data, models = NULL, protocol = "nested", splits = 8, trials = 50,
                             permutations = 499, preparation = NULL, seed = NULL, jobs = NULL,
                             progress = TRUE) {
  mirror("benchmark_models")
}

#' How measurements are prepared
#'
#' Analyses take these settings as a named list, such as `preparation = list(normalize = "pqn")`.
#' They are fitted inside each training part and stored with the model.
#'
#' * `max_missing` (0.2): drop a feature that is missing in more than this share of every class.
#' * `impute` (`"below"`): below the feature's observed range, with its `"median"`, or with
#'   `"zero"`.
#' * `normalize` (`"none"`): `"sum"` divides each sample by its total, and `"pqn"` by its median
#'   quotient to the median training sample.
#' * `log` (`"auto"`): take log2 for the models that need it; by default, where the table looks like
#'   raw intensities.
#' * `scale` (`"standard"`): or `"pareto"` or `"none"`, for the models that need it.
#' * `max_qc_rsd` (`NULL`): drop a feature whose relative standard deviation in QC injections is
#'   larger. 0.3 is usual.
#' * `min_blank_ratio` (`NULL`): drop a feature whose mean is less than this multiple of its mean in
#'   blanks. 3 is usual.
#' @name preparation
NULL
