#' Test a random forest, and each of its signals, against shuffled labels
#'
#' By default classes weigh alike in bootstraps and scores, subjects and batches are respected, and
#' the false discovery rate is controlled. It takes two classes or more.
#'
#' @inheritParams screen_features
#' @param trees Trees per forest.
#' @param permutations Label shuffles, each with a new forest.
#' @param test An independent data set, matched by feature name; or the name of a batch of `data`,
#'   which is then kept out of everything else.
#' @returns A [result][metabor_result] with:
#' * `accuracy`, `accuracy_p_value`: out-of-bag accuracy and its permutation p-value.
#' * `margin`, `p_value`: the mean vote share of the true class minus the largest other share, and
#'   its permutation p-value.
#' * `test_accuracy`, `test_margin`: the same on `test`.
#' * `null`, `null_quantiles`: accuracy and margin of every shuffle, and their upper quantiles.
#' * `features`: `feature`, `importance`, `p_value`, `q_value`, `significant` and `rank`.
#' * `curve`: accuracy and margin with only the features admitted at each p-value.
#' * `samples`: each sample's out-of-bag prediction and margin.
#' * `batches`: accuracy and margin with each batch left out.
#' * `covariates`: how well the covariates predict alone and with the forest's votes.
#' * `grade`, `grade_text`: `"no difference"`, `"weak"`, `"diffuse"` or `"interpretable"`, and why.
#' * `ions`, `grouped_share`: the ion groups among the top 30 signals, and the share in one.
#' * `profile`: what [group_ions()] needs to know of the top signals.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' simulate_dataset(features = 50, seed = 1) |>
#'   forest_significance(trees = 200, permutations = 99, seed = 1)
#' @export
forest_significance <- function(data, protocol = "nested", trees = 1000, permutations = 2000,
                                test = NULL, preparation = NULL, seed = NULL, jobs = NULL,
                                progress = TRUE) {
  mirror("forest_significance")
}

#' Map classes by the margins of their pairwise forests
#'
#' @inheritParams forest_significance
#' @param permutations Label shuffles behind each pair's p-value; 0 skips the test.
#' @returns A [result][metabor_result] with:
#' * `margins`, `distances`: square matrices, named by class. A margin below 0.01 is a distance of
#'   0.01.
#' * `pairs`: `a`, `b`, `accuracy`, `margin`, `p_value`, `q_value` and `significant`.
#' * `coordinates`: `class`, `x` and `y`.
#' * `stress`, `engine`: Sammon's stress, and what made the map: [MASS::sammon()], or `"exact"` for
#'   two classes.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' study <- simulate_dataset(subjects = 15, features = 50, classes = 4, signals = 9, seed = 1)
#' margin_map(study, trees = 200, permutations = 0, seed = 1)$margins
#' @export
margin_map <- function(data, protocol = "nested", trees = 1000, permutations = 199,
                       preparation = NULL, seed = NULL, jobs = NULL, progress = TRUE) {
  mirror("margin_map")
}

#' Compare the top forest signals of several two-class comparisons
#'
#' A comparison gives signals only if its margin is significant.
#'
#' @inheritParams forest_significance
#' @param reference Compare every other class with this one; by default, compare all pairs.
#' @param top The most signals taken from each comparison.
#' @returns A [result][metabor_result] with:
#' * `comparisons`: like the `pairs` of [margin_map()].
#' * `signals`: `comparison`, `feature`, `importance` and `rank`.
#' * `features`: the most widely shared first, with the comparisons that found each.
#' * `correlations`: among the first 200, net of class, batch and overall intensity.
#' @export
shared_signals <- function(data, reference = NULL, top = 30, protocol = "nested", trees = 1000,
                           permutations = 199, preparation = NULL, seed = NULL, jobs = NULL,
                           progress = TRUE) {
  mirror("shared_signals")
}

#' Group signals that are ions of one metabolite
#'
#' Isotopes, adducts, losses, dimers and charge states are grouped when they fit one neutral mass,
#' elute together, and correlate for another reason than class, batch or overall intensity.
#' Features with no m/z are grouped by that correlation alone.
#'
#' @inheritParams screen_features
#' @param source A result of [forest_significance()], or a data set with or without labels.
#' @param polarity `"positive"` or `"negative"`. By default it comes from annotations or names.
#' @param top How many of the best signals to group: by default 40 of a result and all of a data
#'   set.
#' @param rules The ions to look for, as from [ion_rules()].
#' @param ppm,mz_tolerance By how much an m/z may be off, in parts per million, or in daltons
#'   instead. Whole numbers are taken as nominal masses and need neither.
#' @param rt_tolerance The largest difference in retention time, in minutes.
#' @param min_correlation The least rank correlation: by default 0.4, or 0.7 with no m/z.
#' @param shuffles How often to shuffle the m/z labels: by default 200, falling to 20 for large
#'   tables.
#' @returns A [result][metabor_result] with:
#' * `ions`: a row per signal, with `feature`, `group`, `ion`, `neutral_mass` and the evidence.
#' * `groups`: a row per group.
#' * `rivals`: other readings of a group, with rough odds against the chosen one.
#' * `grouped`: the number of signals in groups.
#' * `chance_grouped`, `chance_groups`, `p_value`: the signals and groups found with the m/z labels
#'   shuffled, and the chance of grouping as many signals that way.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' group_ions(simulate_dataset(features = 30, seed = 1), seed = 1)
#' @export
group_ions <- function(source, polarity = NULL, top = NULL, rules = NULL, ppm = 10,
                       mz_tolerance = NULL, rt_tolerance = 0.1, min_correlation = NULL,
                       shuffles = NULL, seed = NULL, jobs = NULL, progress = TRUE) {
  mirror("group_ions")
}

#' The ions that are looked for
#'
#' @param extra Rows to add, as a data frame or a named list of columns. `molecules` (1) and
#'   `weight` (0.2) may be left out. A row replaces the built-in one with the same `ion`.
#' @returns A tibble to read, filter or give to [group_ions()]. An `ion` of neutral mass M lies at
#'   `(molecules * M + mass_shift) / abs(charge)`. Rows with charge 0 are isotopes. `weight`, up to
#'   1, is how common it is beside the main ion.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' ion_rules(list(ion = "[M+Li]+", charge = 1, mass_shift = 7.01545))
#' @export
ion_rules <- function(extra = NULL) {
  mirror("ion_rules")
}
