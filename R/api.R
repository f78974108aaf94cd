# Written by docs/make_api.py from the Python functions. Do not edit by hand.

#' Run every workflow that applies
#'
#' @description
#' Each part equals the direct call with the same seed.
#'
#' A long analysis first says how long it expects to take, unless `progress` is off.
#'
#' With more than two classes the benchmark runs on pairs of classes: on all of them for up to four
#' classes, and otherwise on the first class against the six largest others.
#'
#' @param data A data set with two classes or more, or a numeric outcome.
#' @param protocol `"nested"`, or `"published"` to repeat the papers, which can be optimistic.
#' @param workflows Some of `"recommended"` ([recommend_panel()]), `"benchmark"`, `"differences"`
#'   ([compare_features()]), `"pls"`, `"forest"`, `"ions"` (which brings the forest), `"panel"`,
#'   `"minimal_panel"`, `"margin_map"` and `"shared_signals"`; by default all that apply.
#' @param models Some of `"plsda"`, `"elastic_net"`, `"svm_linear"`, `"svm_rbf"`, `"tree"`,
#'   `"forest"`, `"scm"`, `"random_scm"`, `"adaboost"`, `"gradient_boosting"`, `"scm_boost"` and
#'   `"xgboost"`; by default all. A named list `list(name = list(estimator, space))` adds
#'   scikit-learn classifiers, with scikit-optimize search spaces, to all twelve; put it in a list
#'   to add them to the names in that list instead.
#' @param engine `"fast"` fits and tunes the models with our own kernels. `"reference"` uses
#'   scikit-learn, XGBoost and scikit-optimize themselves, and is many times slower.
#' @param splits Outer folds; lowered to the number of subjects in the smaller class.
#' @param trials Settings that the Bayesian search tries, per model and split. By default it gives
#'   up hopeless settings and ends when it stops gaining, after 16 to 50. The published protocol and
#'   the reference engine try all 50.
#' @param trees Trees per forest.
#' @param permutations Label shuffles, each with a new forest. By default they stop once the answer
#'   has settled, at 127 to 2,000; the published protocol takes all 2,000. The other permutation
#'   tests take their own default number of shuffles, or `permutations` if that is fewer.
#' @param repeats Resamples for the wrapper.
#' @param cutoff,max_candidates The filter's p-value cut-off (NULL chooses it), and the most
#'   features that may pass.
#' @param folds Of the cross-validation inside the filter and the wrapper.
#' @param max_size,min_gain The search stops at this size, or when the criterion improves by no more
#'   than this. NULL means log loss, accuracy under the published protocol, and squared error for a
#'   number.
#' @param max_correlation Features this correlated do not share a panel. NULL means 0.8, or 1 (no
#'   limit) under the published protocol.
#' @param holdout Score on this share of the subjects instead, and choose and fit the panel on the
#'   rest.
#' @param specificity,prevalence Report the sensitivity at this specificity, and predictive values
#'   at this prevalence.
#' @param polarity `"positive"` or `"negative"`. By default it is the forest's, or comes from the
#'   annotations or names.
#' @param test An independent data set, matched by feature name; or the name of a batch of `data`,
#'   which is then kept out of everything else.
#' @param correct Whether to correct drift and batches by the QC injections, where held-out ones
#'   show that it helps. The published protocol never does.
#' @param preparation A [Preparation][preparation], or a named list of its fields.
#' @param seed Fixes the result, for any number of jobs. By default one is drawn. In R it is drawn
#'   from R's generator, so [set.seed()] holds.
#' @param jobs Threads; by default all cores.
#' @param progress Whether to show progress bars.
#' @returns A [result][metabor_result]. `data`, as analysed; `design`, from [check_design()];
#'   `quality`, from [assess_quality()]. Then each workflow's result, NULL unless it ran:
#'   `recommended`, `benchmark`, `differences`, `pls`, `forest`, `ions`, `panel`, `minimal_panel`,
#'   `margin_map` and `shared_signals`. With more than two classes, `tasks` holds a benchmark per
#'   pair, by name, and `pairs` sums them up: `task`, `control`, `positive`, `verdict`, `p_value`,
#'   `q_value`, `univariate_score`, `multivariate_score` and the best `feature`. Quote that
#'   `verdict`: it is `"none"` unless the pair holds at a false discovery rate of 5%.
#'
#' * `data`, `design`: The data set as analysed, and the result of [check_design()].
#' * `quality`, `benchmark`, `differences`, `pls`, `forest`, `ions`, `margin_map`, `shared_signals`:
#'   The result of each workflow; NULL unless it ran.
#' * `recommended`, `panel`, `minimal_panel`: Likewise. The answer names the first of these panels
#'   that was found.
#' @export
analyze <- function(data, protocol = "nested", workflows = NULL, models = NULL, engine = "fast",
                    splits = 8, trials = NULL, trees = 1000, permutations = NULL, repeats = 1000,
                    cutoff = NULL, max_candidates = 100, folds = 5, max_size = 9, min_gain = 0.01,
                    max_correlation = NULL, holdout = NULL, specificity = 0.9, prevalence = NULL,
                    polarity = NULL, test = NULL, correct = TRUE, preparation = NULL, seed = NULL,
                    jobs = NULL, progress = TRUE) {
  mirror("analyze")
}

#' Make a data set from values in memory
#'
#' @description
#' Make a data set from values in memory.
#'
#' @param x Samples by features: a data frame, an array, a SummarizedExperiment, or a
#'   [Dataset][metabor_dataset] whose classes or design are to change. A data frame's text columns,
#'   and numeric ones such as age or injection order, become metadata.
#' @param y,subject,batch,order The name of a column of `x`, of its metadata or of `samples`; or a
#'   vector. A named vector aligns by id and anything else by position. With no `y` the samples are
#'   unlabelled, for [predict][predict.metabor_result]; a [Dataset][metabor_dataset] keeps what is
#'   not given. A categorical `y` that is ordered, or whose levels are not simply sorted, gives the
#'   order of the classes. A column that plainly is the subject, the batch or the order is used
#'   without being named; FALSE turns that off.
#' @param classes The classes to keep, with the control first and the positive class last.
#' @param positive The case class. With more than two classes, it is compared with the rest. By
#'   default the usual control and case words decide, then 1 or TRUE, then the last in natural
#'   order.
#' @param subject_pattern A regular expression that finds the subject in each sample id: its first
#'   group if it has one, or else the whole match.
#' @param covariates Column names, a data frame, a named list of vectors, or one vector.
#' @param features,samples Tables of feature annotations and of sample metadata, joined by the ids
#'   in their row names or in a column. A table with no ids and a default index goes by position.
#' @param exclude Columns that are not features, or samples to leave out.
#' @param measurements Which columns or rows are the features: names, a range such as
#'   `"Alanine:Valine"` or `"5:120"`, or a pattern such as `"PC*"` or `"^M[0-9]"`. Where samples are
#'   in columns, it can name those columns instead.
#' @param log_base The base, if the values are logarithms already.
#' @param outcome `"classes"` or `"numeric"`. By default a target of many different numbers is
#'   numeric, unless they repeat as doses and time points do.
#' @returns A [data set][metabor_dataset].
#' @export
as_dataset <- function(x, y = NULL, classes = NULL, positive = NULL, subject = NULL,
                       subject_pattern = NULL, batch = NULL, order = NULL, covariates = NULL,
                       features = NULL, samples = NULL, exclude = NULL, measurements = NULL,
                       log_base = NULL, outcome = NULL, data = NULL, assay = NULL) {
  mirror("as_dataset")
}

#' Report how well each feature and injection was measured
#'
#' @description
#' Nothing is dropped or changed.
#'
#' It needs no classes and no QC injections, and its `notes` say what it then cannot know. Zeros
#' count as not detected. RSDs and rates are fractions, so 0.3 is 30%.
#'
#' @param data A data set, from [read_dataset()], [as_dataset()] or [simulate_dataset()].
#' @returns A [result][metabor_result]. `judgement`: one sentence. `grade`: `"good"` if 80% of the
#'   features have an RSD of 30% or less, `"fair"` if half do, else `"poor"`; without QCs,
#'   `"unknown"`. `needs_attention`: the grade is fair or poor, or over a tenth of the features have
#'   drift or a batch effect. `features`, per `feature`: the `rsd` and `robust_rsd` in all QCs, the
#'   `screened_rsd` without outlying and conditioning ones, and the `rsd_before` any correction; the
#'   `d_ratio` and `robust_d_ratio` of QC to sample spread; the `blank_ratio`; the `detection_rate`
#'   and `qc_detection_rate`; and the shares of variance that are `drift` and `batch_effect`, with
#'   `drift_q_value` and `batch_q_value`. `samples`, per `sample`: its `class`, `batch`, `order` and
#'   `position` in the run; its `total_signal`; its `signal`, the median fold over the median
#'   sample, which measures dilution, and `signal_before` any correction; the share `missing`; its
#'   `score_distance` and `orthogonal_distance`, for which 1 is the limit; and `outlier`.
#'   `controls`: the like for QCs and blanks, with their `kind` and the `use` of each QC. `pca`: the
#'   scores `PC1` to `PC5` of samples and QCs. `components`: the share of `variance` of each
#'   `component`. `corrected`: whether the values are; `correction` says how. `only_dilution`:
#'   whether the outcome goes with dilution and with nothing else. `warnings`: what deserves
#'   attention, in sentences.
#' @export
assess_quality <- function(data) {
  mirror("assess_quality")
}

#' Run benchmark_models on every task that binary_tasks finds in the sources
#'
#' @description
#' Run [benchmark_models()] on every task that [binary_tasks()] finds in the sources.
#'
#' @param sources Paths, accessions and data sets: one, a list, or a named list that names them.
#' @param out The folder that stores each task as it finishes. Another call with it runs only the
#'   tasks that are new, that failed, or whose data, settings, models or version have changed.
#' @param variables Use only these metadata columns, whatever they describe.
#' @param min_samples The fewest samples in a class.
#' @param outcome `"numeric"` makes a task of each continuous variable instead, scored by R².
#' @param models Some of `"plsda"`, `"elastic_net"`, `"svm_linear"`, `"svm_rbf"`, `"tree"`,
#'   `"forest"`, `"scm"`, `"random_scm"`, `"adaboost"`, `"gradient_boosting"`, `"scm_boost"` and
#'   `"xgboost"`; by default all. A named list `list(name = list(estimator, space))` adds
#'   scikit-learn classifiers, with scikit-optimize search spaces, to all twelve; put it in a list
#'   to add them to the names in that list instead. Add your own classifier to `models` to see how
#'   it ranks. If it is not from an installed package, tasks are stored only if its class has a
#'   `__version__`, which you change whenever you change its code.
#' @param engine `"fast"` fits and tunes the models with our own kernels. `"reference"` uses
#'   scikit-learn, XGBoost and scikit-optimize themselves, and is many times slower.
#' @param protocol `"nested"` picks the feature and the model inside each training part.
#'   `"published"` repeats the benchmark paper, which picks both on the test scores and so is
#'   optimistic.
#' @param splits Outer folds; lowered to the number of subjects in the smaller class.
#' @param trials Settings that the Bayesian search tries, per model and split. By default it gives
#'   up hopeless settings and ends when it stops gaining, after 16 to 50. The published protocol and
#'   the reference engine try all 50.
#' @param permutations Label shuffles in the test for any signal.
#' @param preparation A [Preparation][preparation], or a named list of its fields.
#' @param embed For the map of tasks: a function from a list of descriptions to a matrix with one
#'   row for each. By default TF-IDF.
#' @param client A Dask client, a cluster or a scheduler's address. By default tasks run on this
#'   machine.
#' @param seed Fixes the result wherever it runs. By default the last one used with `out`, if any.
#'   In R it is drawn from R's generator, so [set.seed()] holds.
#' @param jobs Threads; by default all cores.
#' @param progress Whether to show progress bars.
#' @returns A [result][metabor_result]. `tasks` (one row each), `failed`, `skipped`, `scores`,
#'   `verdicts`, `fat_data`, `models`, `map` and `timings`, as the class describes them.
#'
#' * `tasks`: One row for each finished task: the columns of [binary_tasks()]; `verdict`, `p_value`,
#'   `univariate_score`, `multivariate_score` and `difference` as in [benchmark_models()], with
#'   intervals such as `difference_low` and `difference_high`; `best_feature` and `best_model` by
#'   held-out score; `champion`; `notes`; and the task's own `seed`.
#' * `failed`: Each `task` that broke and each `study` that could not be read, with the `reason`.
#' * `skipped`: What gave no task: `study`, `assay`, `variable` and `reason`.
#' * `scores`: The `score` of each `model` on each `task`.
#' * `verdicts`: The number of `tasks` with each `verdict`, and their `share`.
#' * `fat_data`: The same by `shape`: `"fat"` has more features than samples, `"not fat"` has not.
#' * `models`: Per `model`, most first: `wins` (tasks with the top score; a tie is shared), their
#'   `share`, and its `mean_score` and `mean_rank`.
#' * `map`: Each `task` on the first two principal components, `x` and `y`, of its description.
#' * `timings`: The `cpu_seconds` that each `task` took, and whether it was `reused` from before.
#' @export
benchmark_collection <- function(sources, out, variables = NULL, min_samples = 10,
                                 outcome = "classes", models = NULL, engine = "fast",
                                 protocol = "nested", splits = 8, trials = NULL, permutations = 499,
                                 preparation = NULL, embed = NULL, client = NULL, seed = NULL,
                                 jobs = NULL, progress = TRUE) {
  mirror("benchmark_collection")
}

#' Compare the best single feature with the best model, and score twelve tuned models
#'
#' @description
#' Compare the best single feature with the best model, and score twelve tuned models.
#'
#' @param data A data set with two classes, or a numeric outcome. That takes the regression forms of
#'   the models, which AdaBoost and the three SCMs lack.
#' @param models Some of `"plsda"`, `"elastic_net"`, `"svm_linear"`, `"svm_rbf"`, `"tree"`,
#'   `"forest"`, `"scm"`, `"random_scm"`, `"adaboost"`, `"gradient_boosting"`, `"scm_boost"` and
#'   `"xgboost"`; by default all. A named list `list(name = list(estimator, space))` adds
#'   scikit-learn classifiers, with scikit-optimize search spaces, to all twelve; put it in a list
#'   to add them to the names in that list instead.
#' @param engine `"fast"` fits and tunes the models with our own kernels. `"reference"` uses
#'   scikit-learn, XGBoost and scikit-optimize themselves, and is many times slower.
#' @param protocol `"nested"` picks the feature and the model inside each training part.
#'   `"published"` repeats the benchmark paper, which picks both on the test scores and so is
#'   optimistic.
#' @param splits Outer folds; lowered to the number of subjects in the smaller class.
#' @param trials Settings that the Bayesian search tries, per model and split. By default it gives
#'   up hopeless settings and ends when it stops gaining, after 16 to 50. The published protocol and
#'   the reference engine try all 50.
#' @param permutations Label shuffles in the test for any signal.
#' @param specificity,prevalence Report the sensitivity at this specificity, and predictive values
#'   at this prevalence.
#' @param preparation A [Preparation][preparation], or a named list of its fields.
#' @param seed Fixes the result, for any number of jobs. By default one is drawn. In R it is drawn
#'   from R's generator, so [set.seed()] holds.
#' @param jobs Threads; by default all cores.
#' @param progress Whether to show progress bars.
#' @returns A [result][metabor_result]. `verdict`, `p_value`, `univariate_score`,
#'   `multivariate_score`, `difference`, their intervals, `models`, `features` and the other fields
#'   that the class lists.
#'
#' * `verdict`: `"multivariate"`, `"univariate"`, `"equivalent"`, `"inconclusive"` or `"none"`.
#' * `p_value`: Of the permutation test for any signal.
#' * `univariate_score`, `univariate_interval`: Of the best single feature, chosen in training.
#' * `multivariate_score`, `multivariate_interval`: Of the best model, fitted and chosen in
#'   training: see `model`.
#' * `difference`, `difference_interval`: Multivariate minus univariate.
#' * `gain`, `gain_interval`: The same in AUC, which is steadier, over repeated folds. It decides
#'   the verdict. Each limit holds with about 95% confidence, and the upper one is the most that a
#'   model could add. NULL without a signal.
#' * `models`: Best first: `model`, `score`, `low`, `high`, `inner_score` (within training, and
#'   optimistic), `times_chosen` and the mean `trials` that ran. The top score is the best of many,
#'   so it overstates.
#' * `features`: As in [screen_features()].
#' * `noise_range`: Where the top score in `features` falls in 95% of label shuffles.
#' * `splits`: Per `split`: the chosen `feature`, and the best tuned `model` with its `settings`.
#' * `held_out`: Per `sample`: its `class`, and the `prediction` and `probability` of the best model
#'   that did not train on it. For a numeric outcome, `observed` and `prediction`.
#' * `batches`: Per `batch`: `samples`, both scores with that batch left out of all training, or the
#'   `reason` why it cannot be scored.
#' * `covariates`: How well the covariates predict alone and with the metabolites.
#' * `rankings`: The leading features of each `model`: `feature`, `importance` (a share) and `rank`.
#' * `consensus`: Every `feature` by its mean `importance` over models, with `models_in_top_10`.
#' * `cooccurrence`: Pairs and triplets (`size`, `feature_1` to `feature_3`) by the mean number of
#'   `trees` in a tuned forest that use them all, and that number as a `share`.
#' * `rules`, `rules_text`: The Set Covering Machine tuned on all samples, as a table and in words.
#' * `deletion`: The `score` (`low` to `high`) after the top features are `removed`.
#' * `champion`: Of the tuned `models`, the one that does best within the training parts.
#' * `model`, `predictor`: The best model: `"blend"`, or the champion where that is clearly better.
#'   And that model fitted to all samples, for [predict][predict.metabor_result] and
#'   [validate_panel()].
#' * `ratios`: Pairs of correlated features whose ratio says more than either does: the `numerator`,
#'   which is the higher in the last class, `denominator`, `correlation` and `p_value`.
#' * `adjusted_for`: The covariates, and the injection order if it follows the classes, that scores
#'   allow for.
#' * `unadjusted_p_value`, `unadjusted_score`: The test for a signal, and the score, with no regard
#'   to `adjusted_for`; else NULL.
#' * `metrics`: `metric`, `value`, `low`, `high`, for `balanced_accuracy`, `accuracy`, `precision`,
#'   `recall`, `specificity`, `f1`, `auc`, `sensitivity_at_specificity`, `brier`,
#'   `calibration_slope`, `calibration_intercept` and, given a prevalence, `ppv` and `npv`. With
#'   more than two classes, means over them. For a number: `r_squared`, `rmse`, `mae`, `bias`
#'   (predicted minus observed) and `calibration_slope`.
#' * `by_class`: `class`, then the same for each class against the rest.
#' * `confusion`: Per true `class` and `prediction`: the `samples`, as a mean over rounds, and their
#'   `share` of the class, weighted as the score is.
#' * `roc`: `class`, `threshold`, `sensitivity` (`low` to `high`), `specificity`.
#' * `calibration`: Bins of risk at the study's own prevalence, or of the predicted number: `class`,
#'   `predicted`, `observed`, `low`, `high`, `share`.
#' * `decision_curve`: With two classes, per `threshold` of risk: the `net_benefit` of acting on the
#'   model, that of acting on everyone (`treat_all`), and the `prevalence` that both assume.
#' * `predictions`: The answers behind all these: `sample`, `round`, `class` (for a number,
#'   `observed`), `prediction`, `probability`.
#' * `participants`: The subjects by `characteristic` and `level`, as text: in `all`, and in each
#'   class.
#' * `flow`: What became of the samples and the features: `unit`, `step`, `count`.
#' @export
benchmark_models <- function(data, models = NULL, engine = "fast", protocol = "nested", splits = 8,
                             trials = NULL, permutations = 499, specificity = 0.9,
                             prevalence = NULL, preparation = NULL, seed = NULL, jobs = NULL,
                             progress = TRUE) {
  mirror("benchmark_models")
}

#' Build the benchmark paper's two-class tasks, for each matrix and metadata variable
#'
#' @description
#' Two values give one task, three give the three pairs, and more give the four commonest against
#' the rest. Variables that only describe the acquisition are left out, and tasks that compare the
#' same samples count once. Subjects and batches that the metadata shows go with each task.
#'
#' @param source A path, an accession or a [Dataset][metabor_dataset]; or a list of them, or a named
#'   list that names them. A data set with labels gives the tasks of those labels.
#' @param variables Use only these metadata columns, whatever they describe.
#' @param min_samples The fewest samples in a class.
#' @param progress Whether to show progress bars.
#' @returns A [result][metabor_result]. `tasks`, with `task` (a unique name), `study`, `assay`,
#'   `variable`, `control`, `case`, `n_control`, `n_case`, `n_samples`, `n_features`, where its
#'   `subject` and `batch` came from (empty if it has none), `organism`, `technique`, `keyword` and
#'   `description`; `skipped`, with `study`, `assay`, `variable` and `reason`; and `datasets`, the
#'   [Dataset][metabor_dataset] of each task by name.
#' @export
binary_tasks <- function(source, variables = NULL, min_samples = 10, progress = TRUE) {
  mirror("binary_tasks")
}

#' Report what in a study's design could mislead
#'
#' @description
#' No design is refused.
#'
#' @param data A data set, from [read_dataset()], [as_dataset()] or [simulate_dataset()].
#' @returns A [result][metabor_result]. `balance`, per `class`: its `samples`, `subjects` and
#'   `share` of the subjects. `missingness`, per `class`: the share of values `missing`, the
#'   `absent_features` that it never shows, and one `p_value` for the classes' samples missing
#'   equally much. `duplicates`, per near-duplicate sample: `group`, `sample`, `class` and
#'   `subject`. `batches`: the `samples` of each `batch` and `class`. `confounding`, per `factor` of
#'   `kind` batch, order or covariate: its `association` with class from 0 to 1, the `p_value`, and
#'   whether class is `separable` from it at all. `warnings`: what deserves attention, in sentences.
#' @export
check_design <- function(data) {
  mirror("check_design")
}

#' Estimate and test how each feature changes with the target, or with any term of a formula
#'
#' @description
#' Each feature gets a linear model on the samples in which it was measured; raw intensities are
#' taken as log2 first. Without a formula, the target is adjusted for the study's batch, injection
#' order, covariates and subjects.
#'
#' @param data A data set with two classes or more, or a numeric target.
#' @param formula The model as R writes it, such as `"~ genotype * drought + (1 | subject)"`. It can
#'   name any sample column, and `target`, `subject`, `batch` and `order`.
#' @param contrast What to test: a term (`"genotype:drought"`), a term within each level of a factor
#'   (`"drought | genotype"`), two levels (`"KO - WT"`) or a coefficient (`"genotypeKO"`). By
#'   default, the last term that holds the target, or else the last term.
#' @param moderated Draw each feature's variance towards that of the others, as limma does.
#' @param robust Guard the tests against unequal variances, skew and outliers, and test
#'   often-missing features for where they are detected too. By default on for the study's own
#'   design, and off for a formula, which then gives the values of `lm`, limma or lmerTest.
#' @param preparation A [Preparation][preparation], or a named list of its fields. Nothing is
#'   imputed or scaled, and no feature is dropped for missing values unless `max_missing` is given.
#' @returns A [result][metabor_result]. `features`, strongest evidence first: `feature`; the
#'   `estimate` on the `scale` of the model with its 95% interval `low` to `high`; `fold_change` and
#'   `log2_fold_change`; `p_value` and `q_value`; `standard_error` and `df`; the unadjusted `auc` of
#'   two groups; `n` measured, and `n_` and `median_` (in measured units) for each of the `groups`;
#'   `only_in`, the one group that a feature was detected in; and a `note`. Where the term takes
#'   several comparisons, `p_value` tests them together, the estimate is that of the strongest,
#'   named in `contrast`, and `contrasts` lists them all. `values` holds the measurements of the
#'   leading features, with the numeric column named by `along` where a slope was asked for.
#'   `formula`, `contrast` and `adjusted_for` say what was fitted.
#' @export
compare_features <- function(data, formula = NULL, contrast = NULL, moderated = TRUE, robust = NULL,
                             preparation = NULL) {
  mirror("compare_features")
}

#' Remove drift and batch effects
#'
#' @description
#' The corrected values never depend on the classes.
#'
#' Missing values and zeros stay as they are. QC injections that condition the instrument or are
#' outlying are not fitted. Before a batch's first QC and after its last, the curve stays level.
#'
#' @param data A data set, from [read_dataset()], [as_dataset()] or [simulate_dataset()].
#' @param method `"qc"` fits each feature's level and drift to the QC injections of each batch, as
#'   smoothly as they call for. `"spline"` is the usual cubic smoothing spline through them.
#'   `"correlated"` adds to `"qc"` what the other features of an injection tell of its technical
#'   error, as SERRF does. `"batch"` centres each batch on its study samples, and `"trend"` also
#'   removes their trend along the run; these two need no QCs. `"auto"` picks by the error in
#'   held-out QCs, and leaves alone the features that it would make worse.
#' @returns A [data set][metabor_dataset]. On the scale of the input. Its `correction` records what
#'   was done to each feature. Each QC in `controls` was corrected by a fit that left it out, so
#'   their RSDs are honest.
#' @export
correct_dataset <- function(data, method = "auto") {
  mirror("correct_dataset")
}

#' Fetch a public study's metadata and matrices into the cache, unless they are there
#'
#' @description
#' Fetch a public study's metadata and matrices into the cache, unless they are there.
#'
#' @param accession A MetaboLights study such as `"MTBLS1"`, or a Metabolomics Workbench study or
#'   analysis such as `"ST000017"` or `"AN000035"`.
#' @param refresh Download it again. The old copy stays until the new one is complete.
#' @param progress Show a bar for slow files.
#' @returns The study's folder.
#' @export
download_study <- function(accession, refresh = FALSE, progress = TRUE) {
  mirror("download_study")
}

#' Every figure of a result by name, the main one first
#'
#' @description
#' They are Altair charts in Python, whose `description` is the caption, and ggplots in R. A name
#' starts with the part that it shows, as in `"panel_roc"`. A figure with nothing to show, such as
#' the PCA where no panel was chosen, is left out.
#'
#' @param result What an analysis returned.
#' @returns The figures, by name.
#' @export
figures <- function(result) {
  mirror("figures")
}

#' Fit PLS to a numeric target or PLS-DA to classes, or their orthogonal forms
#'
#' @description
#' Batch, injection order and covariates are taken out of the features and the target first, so
#' every figure is of what lies beyond them. Q² and the plotted scores come from samples that the
#' model did not see, with each subject kept on one side.
#'
#' @param data A data set with 2 to 20 classes, or a numeric target.
#' @param components Predictive components. By default each training part chooses for itself.
#' @param orthogonal Orthogonal components, for OPLS or OPLS-DA of two classes; `"auto"` chooses one
#'   or more.
#' @param splits,repeats Folds of the cross-validation, and how often it is repeated.
#' @param permutations Shuffles of the target for the test of Q²; 0 leaves the test out.
#' @param preparation A [Preparation][preparation], or a named list of its fields, such as
#'   `{"scale": "pareto"}`.
#' @param seed Fixes the result, for any number of jobs. By default one is drawn. In R it is drawn
#'   from R's generator, so [set.seed()] holds.
#' @param jobs Threads; by default all cores.
#' @param progress Whether to show progress bars.
#' @returns A [result][metabor_result]. `q2` with its `p_value` and the shuffles' `null_q2`; the
#'   training fit `r2x` and `r2y`, by component in `explained`; the `method` and its numbers of
#'   `components` and `orthogonal` components. `scores` has each `sample`, its `target`, its
#'   held-out `score_1` and `score_2` (in OPLS, the first orthogonal one), and its training scores
#'   `fitted_1` and on. `features`, by falling `vip`, has the first component's `loading` and
#'   `weight`, the S-plot's `covariance` and `correlation`, the loadings of later components from
#'   `loading_2`, and why a feature was `dropped`.
#' @export
fit_pls <- function(data, components = NULL, orthogonal = 0, splits = 7, repeats = 3,
                    permutations = 199, preparation = NULL, seed = NULL, jobs = NULL,
                    progress = TRUE) {
  mirror("fit_pls")
}

#' Test a random forest, and each of its signals, against forests on shuffled labels
#'
#' @description
#' Test a random forest, and each of its signals, against forests on shuffled labels.
#'
#' @param data A data set with two classes or more, or a numeric outcome.
#' @param protocol `"nested"` balances classes in bootstraps and scores, respects subjects and
#'   batches, and controls the false discovery rate. `"published"` repeats the forest paper: plain
#'   bootstraps, p = b / B, and signals significant at a p-value of 0.0025.
#' @param trees Trees per forest.
#' @param permutations Label shuffles, each with a new forest. By default they stop once the answer
#'   has settled, at 127 to 2,000; the published protocol takes all 2,000.
#' @param test An independent data set, matched by feature name; or the name of a batch of `data`,
#'   which is then kept out of everything else.
#' @param polarity `"positive"` or `"negative"`. By default it is the forest's, or comes from the
#'   annotations or names.
#' @param preparation A [Preparation][preparation], or a named list of its fields.
#' @param seed Fixes the result, for any number of jobs. By default one is drawn. In R it is drawn
#'   from R's generator, so [set.seed()] holds.
#' @param jobs Threads; by default all cores.
#' @param progress Whether to show progress bars.
#' @returns A [result][metabor_result]. `accuracy`, `margin`, `p_value`, `accuracy_p_value`,
#'   `null_quantiles`, `features`, `grade` and the other fields that the class lists.
#'
#' * `accuracy`, `score`, `accuracy_p_value`: Out-of-bag accuracy, under both names, and its
#'   permutation p-value.
#' * `margin`, `p_value`: The mean out-of-bag vote share of the true class minus the largest other
#'   share, and its permutation p-value.
#' * `signal_p_value`: Of the test for any signal that all workflows share. It decides the grade.
#' * `test_accuracy`, `test_margin`: The same on the independent test set; NULL without one.
#' * `null_quantiles`: `quantile` (0.9, 0.95, 0.99), `accuracy` and `margin` on shuffled labels.
#' * `null`: `accuracy` and `margin` of every shuffle.
#' * `features`: Most important first: `feature`, `importance` (the unscaled fall in accuracy),
#'   `p_value` (against its own null), `q_value` (which decides), `significant` and `rank`. A
#'   feature that preparation drops has no figures, and the reason in `dropped`.
#' * `curve`: `accuracy` and `margin` with only the `features` (a count) admitted at each `p_value`.
#'   By default they are admitted in training folds and scored on the others.
#' * `samples`: Per `sample`: its `class`, out-of-bag `prediction` and `margin`.
#' * `batches`: Per `batch`: `samples`, `accuracy` and `margin` with that batch left out, or the
#'   `reason` why it cannot be scored.
#' * `covariates`: How well the covariates predict alone and with the forest's votes.
#' * `grade`, `grade_text`: `"no difference"`, `"weak"`, `"clear"`, `"diffuse"` or
#'   `"interpretable"`, and the sentence that gives its grounds.
#' * `ions`, `grouped_share`: The ion groups among the top 40 signals, as [group_ions()] gives them,
#'   and the share of the top 30 that are in one.
#' * `profile`: What [group_ions()] needs to know of the top signals.
#' * `ratios`: Pairs of correlated features whose ratio says more than either does: the `numerator`,
#'   which is the higher in the last class, `denominator`, `correlation` and `p_value`.
#' * `adjusted_for`: The covariates, and the injection order if it follows the classes, that scores
#'   allow for.
#' * `unadjusted_p_value`, `unadjusted_score`: The test for a signal, and the score, with no regard
#'   to `adjusted_for`; else NULL.
#' @export
forest_significance <- function(data, protocol = "nested", trees = 1000, permutations = NULL,
                                test = NULL, polarity = NULL, preparation = NULL, seed = NULL,
                                jobs = NULL, progress = TRUE) {
  mirror("forest_significance")
}

#' Group signals that are isotopes, adducts, losses, dimers or charge states of one metabolite
#'
#' @description
#' Signals are grouped when they fit one neutral mass, elute together, and correlate for another
#' reason than class, batch or overall sample intensity. Features with no m/z are grouped by that
#' correlation alone.
#'
#' @param source A result of [forest_significance()], or a [Dataset][metabor_dataset], with or
#'   without labels.
#' @param polarity `"positive"` or `"negative"`. By default it is the forest's, or comes from the
#'   annotations or names.
#' @param top How many of the best signals to group: by default 40 of a result and all of a data
#'   set. A data set's best differ most between classes or, without labels, are the most intense.
#' @param rules The ions to look for, as from [ion_rules()].
#' @param ppm,mz_tolerance By how much an m/z may be off, in parts per million, or in daltons
#'   instead. Neither is needed for m/z values that are whole numbers, which are taken as nominal
#'   masses.
#' @param rt_tolerance The largest difference in retention time, in minutes.
#' @param min_correlation The least rank correlation: by default 0.4, or 0.7 for features with no
#'   m/z.
#' @param shuffles How often to shuffle the m/z labels: by default 200, falling to 20 for large
#'   tables.
#' @param seed Fixes the result, for any number of jobs. By default one is drawn. In R it is drawn
#'   from R's generator, so [set.seed()] holds.
#' @param jobs Threads; by default all cores.
#' @param progress Whether to show progress bars.
#' @returns A [result][metabor_result]. `ions` has a row per signal, best first: `feature`, `group`
#'   (missing if it has none), `ion`, `neutral_mass`, `mz`, `rt`, the `correlation` that ties it in,
#'   the kind of `evidence` and its `rivals` in words. `groups` has a row per group: `group`,
#'   `neutral_mass`, `rt`, `size`, `features`, `ions`, its weakest `correlation` and `evidence`.
#'   `rivals` has a row per feature of each other reading: `group`, `rival`, `neutral_mass`, rough
#'   `odds` against the chosen reading, `feature` and `ion`. `grouped` counts the signals in groups.
#'   `chance_grouped` and `chance_groups` are the mean numbers of signals and groups with the m/z
#'   labels shuffled, and `p_value` is for grouping as many signals by chance; all three are missing
#'   where no signal has an m/z.
#' @export
group_ions <- function(source, polarity = NULL, top = NULL, rules = NULL, ppm = 10,
                       mz_tolerance = NULL, rt_tolerance = 0.1, min_correlation = NULL,
                       shuffles = NULL, seed = NULL, jobs = NULL, progress = TRUE) {
  mirror("group_ions")
}

#' The table of ions that group_ions looks for, to read, filter or extend
#'
#' @description
#' The table of ions that [group_ions()] looks for, to read, filter or extend.
#'
#' @param extra Rows to add, as a table or a named list of columns. `molecules` (1) and `weight`
#'   (0.2) may be left out. A row replaces the built-in one with the same `ion`.
#' @returns An `ion` of neutral mass M lies at `(molecules * M + mass_shift) / abs(charge)`; the
#'   sign of `charge` is its polarity. Rows with charge 0 are isotopes, which any ion may show
#'   `mass_shift` higher. `weight`, up to 1, is how common it is beside the main ion.
#' @export
ion_rules <- function(extra = NULL) {
  mirror("ion_rules")
}

#' Join data sets of one study by sample id, with their features side by side
#'
#' @description
#' Join data sets of one study by sample id, with their features side by side.
#'
#' @param datasets Two or more data sets. A named list also names them; otherwise they are numbered.
#' @returns A [data set][metabor_dataset]. The samples that all have, in the order of the first;
#'   `notes` lists the others. `features` gains `assay`, and a name that several use gets it in
#'   square brackets. Labels and subjects must agree. Batches are crossed, and the rest of the
#'   design comes from the first data set that has it. Either all or none may have been corrected.
#' @export
join_datasets <- function(datasets) {
  mirror("join_datasets")
}

#' The names of a source's matrices, as assay in read_dataset takes them
#'
#' @description
#' The names of a source's matrices, as `assay` in [read_dataset()] takes them.
#'
#' @param source A file, a folder or an accession, as for [read_dataset()].
#' @returns As described above.
#' @export
list_assays <- function(source) {
  mirror("list_assays")
}

#' The accessions of the public studies of "metabolights" or "workbench", in order
#'
#' @description
#' The accessions of the public studies of `"metabolights"` or `"workbench"`, in order.
#'
#' @param repository As described above.
#' @returns As described above.
#' @export
list_studies <- function(repository = "metabolights") {
  mirror("list_studies")
}

#' Open what save_result wrote, in R or Python, with this release or an earlier one
#'
#' @description
#' Nothing in the file is run as code.
#'
#' @param path The file.
#' @returns As it was saved.
#' @export
load_result <- function(path) {
  mirror("load_result")
}

#' The same result, with its map drawn from another embedding of the task descriptions
#'
#' @description
#' `embed` takes a list of texts and returns a matrix with one row for each; by default TF-IDF.
#'
#' @param result What an analysis returned.
#' @param embed As described above.
#' @returns A [result][metabor_result].
#'
#' * `tasks`: One row for each finished task: the columns of [binary_tasks()]; `verdict`, `p_value`,
#'   `univariate_score`, `multivariate_score` and `difference` as in [benchmark_models()], with
#'   intervals such as `difference_low` and `difference_high`; `best_feature` and `best_model` by
#'   held-out score; `champion`; `notes`; and the task's own `seed`.
#' * `failed`: Each `task` that broke and each `study` that could not be read, with the `reason`.
#' * `skipped`: What gave no task: `study`, `assay`, `variable` and `reason`.
#' * `scores`: The `score` of each `model` on each `task`.
#' * `verdicts`: The number of `tasks` with each `verdict`, and their `share`.
#' * `fat_data`: The same by `shape`: `"fat"` has more features than samples, `"not fat"` has not.
#' * `models`: Per `model`, most first: `wins` (tasks with the top score; a tie is shared), their
#'   `share`, and its `mean_score` and `mean_rank`.
#' * `map`: Each `task` on the first two principal components, `x` and `y`, of its description.
#' * `timings`: The `cpu_seconds` that each `task` took, and whether it was `reused` from before.
#' @export
map_tasks <- function(result, embed = NULL) {
  mirror("map_tasks")
}

#' Grow a forest for every pair of classes, and map the classes by their margins
#'
#' @description
#' Grow a forest for every pair of classes, and map the classes by their margins.
#'
#' @param data A data set with two classes or more.
#' @param protocol `"nested"` balances classes in bootstraps and scores, respects subjects and
#'   batches, and controls the false discovery rate. `"published"` repeats the forest paper: plain
#'   bootstraps, p = b / B, and signals significant at a p-value of 0.0025.
#' @param trees Trees per forest.
#' @param permutations Label shuffles behind each pair's p-value; 0 skips the test. With more than
#'   15 pairs, those of equal size share their shuffles, so their p-values are approximate.
#' @param preparation A [Preparation][preparation], or a named list of its fields.
#' @param seed Fixes the result, for any number of jobs. By default one is drawn. In R it is drawn
#'   from R's generator, so [set.seed()] holds.
#' @param jobs Threads; by default all cores.
#' @param progress Whether to show progress bars.
#' @returns A [result][metabor_result]. `margins` and `distances`, square tables by class, where a
#'   margin below 0.01 is a distance of 0.01; `pairs`, with `a`, `b`, `accuracy`, `margin`,
#'   `p_value`, `q_value` and `significant`; `coordinates`, with `class`, `x` and `y`; Sammon's
#'   `stress`; and the `engine` that made the map: `"MASS::sammon"`, `"scipy"` where there is no R,
#'   or `"exact"` for two classes.
#' @export
margin_map <- function(data, protocol = "nested", trees = 1000, permutations = 199,
                       preparation = NULL, seed = NULL, jobs = NULL, progress = TRUE) {
  mirror("margin_map")
}

#' The methods paragraph of a result, with its references, as its report has it
#'
#' @description
#' The methods paragraph of a result, with its references, as its report has it.
#'
#' @param result Of [analyze()], or of any single analysis.
#' @returns As described above.
#' @export
methods_text <- function(result) {
  mirror("methods_text")
}

#' Find the fewest features whose nested score is close to that of the best full model
#'
#' @description
#' Panels of each size are chosen inside each training part, for a linear discriminant that uses
#' correlations. The headline `score` chooses the size there too. It takes two classes or a numeric
#' outcome.
#'
#' @param data A data set, from [read_dataset()], [as_dataset()] or [simulate_dataset()].
#' @param tolerance How much balanced accuracy, or R², the panel may give up.
#' @param max_size The largest panel tried.
#' @param models,engine,splits,trials The full models, the outer folds and the tuning trials, as in
#'   [benchmark_models()].
#' @param permutations,alpha Give no panel unless a test with this many label permutations finds a
#'   signal at this level.
#' @param specificity,prevalence Report the sensitivity at this specificity, and predictive values
#'   at this prevalence.
#' @param preparation The settings of [Preparation][preparation] that are to differ from the
#'   defaults, as a named list.
#' @param seed Fixes the result, for any number of jobs. By default one is drawn. In R it is drawn
#'   from R's generator, so [set.seed()] holds.
#' @param jobs Threads; by default all cores.
#' @param progress Whether to show progress bars.
#' @returns A [result][metabor_result]. `size`, `panel`, `curve`, `full_score`,
#'   `full_score_interval`, `reached`, `alternatives`, `score`, `score_interval`, `chance`,
#'   `p_value`, `features`, `members`, `stand_ins`, `equation`, `equation_needs`, `coefficients`,
#'   `threshold`, `specificity_threshold`, `needs_whole_profile`, `metrics`, `by_class`,
#'   `confusion`, `roc`, `calibration`, `decision_curve`, `predictions`, `participants`, `flow`,
#'   `batches`, `covariates`, `class_sizes`, `values` and `predictor`, as described under
#'   `Performance`, `Panel` and `MinimalPanelResult`.
#'
#' * `size`: The number of members; 0 without a panel.
#' * `curve`: The nested score of each size: `size`, `score`, `low`, `high`, `smoothed_score` (with
#'   partial credit near the threshold), `within_tolerance` (of `full_score`) and the `panel` of
#'   that size, as chosen on all samples.
#' * `full_score`, `full_score_interval`: The nested score of the best model that may use every
#'   feature, and its 95% interval.
#' * `reached`: Whether any size came within the tolerance. If none did, `panel` is the smallest
#'   within the tolerance of the best size.
#' * `alternatives`: Other panels of the same size that do as well: `panel`, and its `difference` in
#'   cross-validated score from the one chosen.
#' * `panel`: The names of the members; none without evidence of a difference.
#' * `score`, `score_interval`, `chance`: Held-out balanced accuracy (R² for a number), its 95%
#'   interval, and the score of guessing.
#' * `p_value`: Of the test for any signal; NULL under the published protocol.
#' * `features`: Every feature, the most often chosen first: `feature`, `frequency`, `in_panel`,
#'   `effect_size`, `log2_fold_change`, `p_value`, `q_value`, and why it was `dropped`.
#' * `members`: The panel's rows of `features`, with the `stability` of each: how often it or a
#'   stand-in was chosen.
#' * `stand_ins`: Features that can replace a member: `member`, `feature`, `correlation` (of ranks,
#'   within classes), `effect_size`.
#' * `equation`: The panel's score from the table's values, as text. With two classes it is the log
#'   odds of the positive class, were both equally common. With more there is a line for each class.
#'   For a numeric outcome it is the prediction.
#' * `equation_needs`: What else it takes to apply the equation by hand, in sentences.
#' * `coefficients`: The same as numbers: `class`, `feature`, `weight`, `log2` (is the value
#'   logged?), `floor` (lower values are raised to it), `fill` (for a missing value), `intercept`.
#'   With `normalize_by`, the value is the member's ratio to that column. A skewed number adds
#'   `ceiling` and `offset`: keep the sum between 0 and the first, square it, and add the second.
#' * `threshold`, `specificity_threshold`: With two classes, call a sample positive above the first;
#'   the second gives the chosen specificity. With more classes both are NULL, and the highest score
#'   wins.
#' * `needs_whole_profile`: Whether values must first be normalised with every other feature of the
#'   sample.
#' * `batches`: The score on each batch of a panel chosen without it: `batch`, `samples`, `score`,
#'   `low`, `high`, or the `reason` why it cannot be scored.
#' * `covariates`: The covariates alone and with the panel: `model`, `covariates`, `score`, `low`,
#'   `high`, `p_value`, `auc`, and the `auc_gain` from `gain_low` to `gain_high`.
#' * `class_sizes`: `class`, `samples`, `subjects`.
#' * `values`: The members' prepared values: `sample`, `class` (or `outcome`), `feature`, `value`.
#' * `predictor`: What [predict][predict.metabor_result] and [validate_panel()] apply; NULL without
#'   a panel.
#' * `ratios`: Pairs of correlated features whose ratio says more than either does: the `numerator`,
#'   which is the higher in the last class, `denominator`, `correlation` and `p_value`.
#' * `adjusted_for`: The covariates, and the injection order if it follows the classes, that scores
#'   allow for.
#' * `unadjusted_p_value`, `unadjusted_score`: The test for a signal, and the score, with no regard
#'   to `adjusted_for`; else NULL.
#' * `metrics`: `metric`, `value`, `low`, `high`, for `balanced_accuracy`, `accuracy`, `precision`,
#'   `recall`, `specificity`, `f1`, `auc`, `sensitivity_at_specificity`, `brier`,
#'   `calibration_slope`, `calibration_intercept` and, given a prevalence, `ppv` and `npv`. With
#'   more than two classes, means over them. For a number: `r_squared`, `rmse`, `mae`, `bias`
#'   (predicted minus observed) and `calibration_slope`.
#' * `by_class`: `class`, then the same for each class against the rest.
#' * `confusion`: Per true `class` and `prediction`: the `samples`, as a mean over rounds, and their
#'   `share` of the class, weighted as the score is.
#' * `roc`: `class`, `threshold`, `sensitivity` (`low` to `high`), `specificity`.
#' * `calibration`: Bins of risk at the study's own prevalence, or of the predicted number: `class`,
#'   `predicted`, `observed`, `low`, `high`, `share`.
#' * `decision_curve`: With two classes, per `threshold` of risk: the `net_benefit` of acting on the
#'   model, that of acting on everyone (`treat_all`), and the `prevalence` that both assume.
#' * `predictions`: The answers behind all these: `sample`, `round`, `class` (for a number,
#'   `observed`), `prediction`, `probability`.
#' * `participants`: The subjects by `characteristic` and `level`, as text: in `all`, and in each
#'   class.
#' * `flow`: What became of the samples and the features: `unit`, `step`, `count`.
#' @export
minimal_panel <- function(data, tolerance = 0.02, max_size = 15, models = NULL, engine = "fast",
                          splits = 8, trials = NULL, permutations = 499, alpha = 0.05,
                          specificity = 0.9, prevalence = NULL, preparation = NULL, seed = NULL,
                          jobs = NULL, progress = TRUE) {
  mirror("minimal_panel")
}

#' How many subjects would validate a model to a given precision, or settle an open verdict
#'
#' @description
#' It allows for the uncertainty of the present study, but not for a model that does worse in
#' another population.
#'
#' @param result Of [analyze()], a panel workflow, [benchmark_models()], [validate_panel()] or
#'   [recalibrate()].
#' @param precision Half the width that a 95% interval may have: of the AUC, the sensitivity and the
#'   specificity, or of R².
#' @param power The chance of reaching each goal.
#' @param prevalence The share of cases among those to be recruited; by default, half. A verdict is
#'   planned with the classes as common as they are now.
#' @returns A [result][metabor_result]. `validation_subjects`, `verdict_subjects`, and the size for
#'   each goal in `goals`.
#'
#' * `goals`: Per `goal`: the value that is `expected`, and the `subjects` needed. With two classes,
#'   also how many of them are `cases` and `controls`.
#' * `validation_subjects`: The subjects that give every metric its precision; NULL if there is no
#'   model to validate.
#' * `verdict_subjects`: The subjects in all that would settle an inconclusive verdict; else NULL.
#' @export
plan_study <- function(result, precision = 0.1, power = 0.8, prevalence = NULL) {
  mirror("plan_study")
}

#' Predict new samples with a panel or with the benchmark's model
#'
#' @description
#' Features are matched by name, and prepared as they were in training. A sample far outside the
#' training range, as after a change of units or logs, gets no prediction but a reason.
#'
#' @param object Of a panel workflow, [benchmark_models()] or [recalibrate()]; or of [analyze()],
#'   for its panel.
#' @param newdata A [Dataset][metabor_dataset] with or without labels, a data frame, one sample as a
#'   named vector, or a file.
#' @param ... Options of the Python function, by name.
#' * `extrapolate`: Predict the samples that have a reason against them too.
#' * `same_qc`: For a model trained on corrected data: whether the new QC injections are of the
#'   training study's material, so that the two runs can be aligned by them.
#' * `reading`: Options of [read_dataset()] for a file, or of [as_dataset()] for a table, as a named
#'   list.
#' @returns `sample`, `prediction`, `probability` and `reason`. The probability is that of the
#'   positive class, were the classes equally common. With more than two it is that of the class
#'   predicted, and each class has its own column, such as `probability_A`. For a number, `low` and
#'   `high` give the 95% prediction interval instead.
#' @name predict.metabor_result
NULL

#' The table after filtering, normalising and filling, to look at or to take to another tool
#'
#' @description
#' The steps are learned from all samples here. To score a model, give [analyze()] the data set
#' itself, so that it learns them from the training samples alone.
#'
#' @param data A data set, from [read_dataset()], [as_dataset()] or [simulate_dataset()].
#' @param preparation The settings of [Preparation][preparation] that are to differ from the
#'   defaults, as a named list.
#' @param correct First correct drift and batch effects if QC injections show that it helps, as
#'   [analyze()] does.
#' @param scaled Also take logs and scale. Otherwise the values keep their units.
#' @returns Samples by the features that were kept, in the order of `data`. Write it with `to_csv`
#'   in Python or `write.csv` in R.
#' @export
prepare_dataset <- function(data, preparation = NULL, correct = TRUE, scaled = TRUE) {
  mirror("prepare_dataset")
}

#' Read a feature table, an instrument software's export or a repository's study
#'
#' @description
#' Read a feature table, an instrument software's export or a repository's study.
#'
#' @param source A text table, a workbook, an mwTab or mzTab-M file, or a folder or zip of ISA-Tab
#'   or Workflow4Metabolomics tables. The format is recognised by its structure. Or the accession of
#'   a public study, such as `"MTBLS1"` or `"ST000017"`; see [download_study()].
#' @param target The metadata column that holds the classes or the numeric outcome, in any letter
#'   case. It can be left out if there is just one grouping. FALSE reads new samples without labels,
#'   for [predict][predict.metabor_result].
#' @param classes The classes to keep, with the control first and the positive class last.
#' @param positive The case class. With more than two classes, it is compared with the rest. By
#'   default the usual control and case words decide, then 1 or TRUE, then the last in natural
#'   order.
#' @param samples,features Separate tables of sample metadata and feature annotations, as files or
#'   DataFrames. They are joined by id.
#' @param assay Which matrix to read, where the source has several: its name or a telling part of
#'   it. A list joins matrices by sample.
#' @param subject,batch,order,covariates The metadata columns of the study's design. `order` is the
#'   order of injection. A column that plainly is the subject, the batch or the order is used
#'   without being named; FALSE turns that off. `"Group+Mouse"` combines two columns.
#' @param subject_pattern A regular expression that finds the subject in each sample id: its first
#'   group if it has one, or else the whole match.
#' @param exclude Columns that are not features, or samples to leave out.
#' @param orientation `"samples_in_rows"` or `"samples_in_columns"`, for a plain table that does not
#'   show it.
#' @param decimal `"."` or `","`, for numbers that do not show it.
#' @param measurements Which columns or rows are the features: names, a range such as
#'   `"Alanine:Valine"` or `"5:120"`, or a pattern such as `"PC*"` or `"^M[0-9]"`. Where samples are
#'   in columns, it can name those columns instead.
#' @param encoding The encoding of text that is not Unicode, such as `"gbk"` or `"cp1252"`.
#' @param log_base The base, if the values are logarithms already.
#' @param outcome `"classes"` or `"numeric"`. By default a target of many different numbers is
#'   numeric, unless they repeat as doses and time points do.
#' @returns A [data set][metabor_dataset]. Every feature, in the file's order. QC and blank
#'   injections are in `controls`, and `reading` gives the role of every row and column, and `notes`
#'   what was assumed.
#' @export
read_dataset <- function(source, target = NULL, classes = NULL, positive = NULL, samples = NULL,
                         assay = NULL, subject = NULL, subject_pattern = NULL, batch = NULL,
                         order = NULL, covariates = NULL, exclude = NULL, features = NULL,
                         orientation = NULL, decimal = NULL, measurements = NULL, encoding = NULL,
                         log_base = NULL, outcome = NULL) {
  mirror("read_dataset")
}

#' Read the benchmark paper's table of 835 tasks (its Table S2), to report on it like a run
#'
#' @description
#' Read the benchmark paper's table of 835 tasks (its Table S2), to report on it like a run.
#'
#' @param path The table as CSV, with the paper's column names.
#' @param embed For the map of tasks: a function from a list of descriptions to a matrix with one
#'   row for each. By default TF-IDF.
#' @returns A [result][metabor_result]. With verdicts by the paper's rule. `tasks` has only the
#'   columns that the table gives, and `scores` only the best model of each task.
#'
#' * `tasks`: One row for each finished task: the columns of [binary_tasks()]; `verdict`, `p_value`,
#'   `univariate_score`, `multivariate_score` and `difference` as in [benchmark_models()], with
#'   intervals such as `difference_low` and `difference_high`; `best_feature` and `best_model` by
#'   held-out score; `champion`; `notes`; and the task's own `seed`.
#' * `failed`: Each `task` that broke and each `study` that could not be read, with the `reason`.
#' * `skipped`: What gave no task: `study`, `assay`, `variable` and `reason`.
#' * `scores`: The `score` of each `model` on each `task`.
#' * `verdicts`: The number of `tasks` with each `verdict`, and their `share`.
#' * `fat_data`: The same by `shape`: `"fat"` has more features than samples, `"not fat"` has not.
#' * `models`: Per `model`, most first: `wins` (tasks with the top score; a tie is shared), their
#'   `share`, and its `mean_score` and `mean_rank`.
#' * `map`: Each `task` on the first two principal components, `x` and `y`, of its description.
#' * `timings`: The `cpu_seconds` that each `task` took, and whether it was `reused` from before.
#' @export
read_paper_table <- function(path, embed = NULL) {
  mirror("read_paper_table")
}

#' Refit only a model's slope, intercept and thresholds to a new cohort
#'
#' @description
#' Use it where a model ranks a cohort well, but its threshold does not carry over. The features,
#' their weights and the preparation stay. The new decision is scored by cross-validation.
#'
#' @param result Of a panel workflow, [benchmark_models()] or [recalibrate()]; or of [analyze()],
#'   for its panel.
#' @param newdata A [Dataset][metabor_dataset] with or without labels, a data frame, one sample as a
#'   named vector, or a file.
#' @param target The column of the outcome, where `newdata` is a data frame or a file. Labels are
#'   matched to the result's classes by their text.
#' @param specificity,prevalence Report the sensitivity at this specificity, and predictive values
#'   at this prevalence. NULL keeps what the result used.
#' @param extrapolate Predict the samples that have a reason against them too.
#' @param same_qc For a model trained on corrected data: whether the new QC injections are of the
#'   training study's material, so that the two runs can be aligned by them.
#' @param reading Options of [read_dataset()] for a file, or of [as_dataset()] for a table, as a
#'   named list.
#' @param seed Fixes the folds, and so the scores. The decision itself does not depend on it. In R
#'   it is drawn from R's generator, so [set.seed()] holds.
#' @returns A [result][metabor_result]. The fields of a validation, `frozen_score`, `slope` and
#'   `intercepts`. Give it to [predict][predict.metabor_result] and [validate_panel()] in place of
#'   the result.
#'
#' * `frozen_score`, `frozen_score_interval`: The score of the model as it was, on the same samples.
#' * `slope`, `intercepts`: The new score is the slope times the old one, plus the intercept. With
#'   more than two classes there is an intercept for each.
#' * `specificity_threshold`: With two classes, the new score above which the wanted specificity is
#'   reached.
#' * `equation`, `coefficients`, `equation_needs`: For a panel, as in `Panel`, with the new decision
#'   in them.
#' * `predictor`: What [predict][predict.metabor_result] and [validate_panel()] apply.
#' * `score`, `score_interval`: Balanced accuracy, or R².
#' * `features`: The features that the model took from the new samples.
#' * `metrics`: `metric`, `value`, `low`, `high`, for `balanced_accuracy`, `accuracy`, `precision`,
#'   `recall`, `specificity`, `f1`, `auc`, `sensitivity_at_specificity`, `brier`,
#'   `calibration_slope`, `calibration_intercept` and, given a prevalence, `ppv` and `npv`. With
#'   more than two classes, means over them. For a number: `r_squared`, `rmse`, `mae`, `bias`
#'   (predicted minus observed) and `calibration_slope`.
#' * `by_class`: `class`, then the same for each class against the rest.
#' * `confusion`: Per true `class` and `prediction`: the `samples`, as a mean over rounds, and their
#'   `share` of the class, weighted as the score is.
#' * `roc`: `class`, `threshold`, `sensitivity` (`low` to `high`), `specificity`.
#' * `calibration`: Bins of risk at the study's own prevalence, or of the predicted number: `class`,
#'   `predicted`, `observed`, `low`, `high`, `share`.
#' * `decision_curve`: With two classes, per `threshold` of risk: the `net_benefit` of acting on the
#'   model, that of acting on everyone (`treat_all`), and the `prevalence` that both assume.
#' * `predictions`: The answers behind all these: `sample`, `round`, `class` (for a number,
#'   `observed`), `prediction`, `probability`.
#' * `participants`: The subjects by `characteristic` and `level`, as text: in `all`, and in each
#'   class.
#' * `flow`: What became of the samples and the features: `unit`, `step`, `count`.
#' @export
recalibrate <- function(result, newdata, target = NULL, specificity = NULL, prevalence = NULL,
                        extrapolate = FALSE, same_qc = TRUE, reading = NULL, seed = NULL) {
  mirror("recalibrate")
}

#' Recommend one panel, with its equation, its held-out score and the score of every size
#'
#' @description
#' A model of all features is fitted first. The panel is the few features, or ratios, that best do
#' its work. Members and size are chosen again inside each training part, so the score is what to
#' expect on new samples. The seed does not change the members, and noise gives no panel.
#'
#' @param data A data set, from [read_dataset()], [as_dataset()] or [simulate_dataset()].
#' @param size The number of members. NULL weighs what each adds against the cost of measuring it.
#' @param max_size The largest panel that may be recommended, and the end of the `curve`.
#' @param splits Score by this many folds.
#' @param permutations,alpha Give no panel unless a test with this many label permutations finds a
#'   signal at this level.
#' @param specificity,prevalence Report the sensitivity at this specificity, and predictive values
#'   at this prevalence.
#' @param preparation The settings of [Preparation][preparation] that are to differ from the
#'   defaults, as a named list.
#' @param seed Fixes the result, for any number of jobs. By default one is drawn. In R it is drawn
#'   from R's generator, so [set.seed()] holds.
#' @param jobs Threads; by default all cores.
#' @param progress Whether to show progress bars.
#' @returns A [result][metabor_result]. `panel`, `size`, `score`, `score_interval`, `chance`,
#'   `p_value`, `curve`, `contrasts`, `members`, `stand_ins`, `features`, `equation`,
#'   `equation_needs`, `coefficients`, `threshold`, `specificity_threshold`, `needs_whole_profile`,
#'   `metrics`, `by_class`, `confusion`, `roc`, `calibration`, `decision_curve`, `predictions`,
#'   `participants`, `flow`, `batches`, `covariates`, `class_sizes`, `values` and `predictor`, as
#'   described under `Performance`, `Panel` and `RecommendedPanelResult`.
#'
#' * `size`: The number of members; 0 without a panel. They stand in the order in which they joined.
#' * `curve`: The held-out score with the size held fixed: `size`, `score`, `low`, `high`, and the
#'   `panel` that `size=` would give.
#' * `contrasts`: Members that joined as a ratio: `numerator`, `denominator`.
#' * `panel`: The names of the members; none without evidence of a difference.
#' * `score`, `score_interval`, `chance`: Held-out balanced accuracy (R² for a number), its 95%
#'   interval, and the score of guessing.
#' * `p_value`: Of the test for any signal; NULL under the published protocol.
#' * `features`: Every feature, the most often chosen first: `feature`, `frequency`, `in_panel`,
#'   `effect_size`, `log2_fold_change`, `p_value`, `q_value`, and why it was `dropped`.
#' * `members`: The panel's rows of `features`, with the `stability` of each: how often it or a
#'   stand-in was chosen.
#' * `stand_ins`: Features that can replace a member: `member`, `feature`, `correlation` (of ranks,
#'   within classes), `effect_size`.
#' * `equation`: The panel's score from the table's values, as text. With two classes it is the log
#'   odds of the positive class, were both equally common. With more there is a line for each class.
#'   For a numeric outcome it is the prediction.
#' * `equation_needs`: What else it takes to apply the equation by hand, in sentences.
#' * `coefficients`: The same as numbers: `class`, `feature`, `weight`, `log2` (is the value
#'   logged?), `floor` (lower values are raised to it), `fill` (for a missing value), `intercept`.
#'   With `normalize_by`, the value is the member's ratio to that column. A skewed number adds
#'   `ceiling` and `offset`: keep the sum between 0 and the first, square it, and add the second.
#' * `threshold`, `specificity_threshold`: With two classes, call a sample positive above the first;
#'   the second gives the chosen specificity. With more classes both are NULL, and the highest score
#'   wins.
#' * `needs_whole_profile`: Whether values must first be normalised with every other feature of the
#'   sample.
#' * `batches`: The score on each batch of a panel chosen without it: `batch`, `samples`, `score`,
#'   `low`, `high`, or the `reason` why it cannot be scored.
#' * `covariates`: The covariates alone and with the panel: `model`, `covariates`, `score`, `low`,
#'   `high`, `p_value`, `auc`, and the `auc_gain` from `gain_low` to `gain_high`.
#' * `class_sizes`: `class`, `samples`, `subjects`.
#' * `values`: The members' prepared values: `sample`, `class` (or `outcome`), `feature`, `value`.
#' * `predictor`: What [predict][predict.metabor_result] and [validate_panel()] apply; NULL without
#'   a panel.
#' * `ratios`: Pairs of correlated features whose ratio says more than either does: the `numerator`,
#'   which is the higher in the last class, `denominator`, `correlation` and `p_value`.
#' * `adjusted_for`: The covariates, and the injection order if it follows the classes, that scores
#'   allow for.
#' * `unadjusted_p_value`, `unadjusted_score`: The test for a signal, and the score, with no regard
#'   to `adjusted_for`; else NULL.
#' * `metrics`: `metric`, `value`, `low`, `high`, for `balanced_accuracy`, `accuracy`, `precision`,
#'   `recall`, `specificity`, `f1`, `auc`, `sensitivity_at_specificity`, `brier`,
#'   `calibration_slope`, `calibration_intercept` and, given a prevalence, `ppv` and `npv`. With
#'   more than two classes, means over them. For a number: `r_squared`, `rmse`, `mae`, `bias`
#'   (predicted minus observed) and `calibration_slope`.
#' * `by_class`: `class`, then the same for each class against the rest.
#' * `confusion`: Per true `class` and `prediction`: the `samples`, as a mean over rounds, and their
#'   `share` of the class, weighted as the score is.
#' * `roc`: `class`, `threshold`, `sensitivity` (`low` to `high`), `specificity`.
#' * `calibration`: Bins of risk at the study's own prevalence, or of the predicted number: `class`,
#'   `predicted`, `observed`, `low`, `high`, `share`.
#' * `decision_curve`: With two classes, per `threshold` of risk: the `net_benefit` of acting on the
#'   model, that of acting on everyone (`treat_all`), and the `prevalence` that both assume.
#' * `predictions`: The answers behind all these: `sample`, `round`, `class` (for a number,
#'   `observed`), `prediction`, `probability`.
#' * `participants`: The subjects by `characteristic` and `level`, as text: in `all`, and in each
#'   class.
#' * `flow`: What became of the samples and the features: `unit`, `step`, `count`.
#' @export
recommend_panel <- function(data, size = NULL, max_size = 35, splits = 8, permutations = 499,
                            alpha = 0.05, specificity = 0.9, prevalence = NULL, preparation = NULL,
                            seed = NULL, jobs = NULL, progress = TRUE) {
  mirror("recommend_panel")
}

#' Open the web app, and serve it to this computer alone until Ctrl-C
#'
#' @description
#' Its address holds a secret token, which is new at each start. It needs the `app` extra. Jobs that
#' are still running at Ctrl-C are interrupted.
#'
#' @param port By default 8642, or a free one if that is taken.
#' @param folder Where jobs are kept, with their data. By default the environment variable
#'   `METABO_R_APP_FOLDER`, or else the user's folder for application data.
#' @param browser Whether to open the app in the default browser. Its address is printed either way.
#' @param jobs Threads for each analysis; by default all cores.
#' @returns Nothing.
#' @export
run_app <- function(port = NULL, folder = NULL, browser = TRUE, jobs = NULL) {
  invisible(mirror("run_app"))
}

#' Save one figure of a result, and return the path
#'
#' @description
#' Save one figure of a result, and return the path.
#'
#' @param result What an analysis returned.
#' @param path Its ending gives the format: `.svg`, `.pdf` or `.png` (300 dots an inch).
#' @param name One of the names in [figures()]; by default the first.
#' @returns The path, invisibly.
#' @export
save_figure <- function(result, path, name = NULL) {
  invisible(mirror("save_figure"))
}

#' Save a result, or a data set, as a zip that load_result opens in R and Python
#'
#' @description
#' An existing file is replaced only once the new one is complete.
#'
#' @param result What an analysis returned.
#' @param path The file.
#' @returns The path, invisibly.
#' @export
save_result <- function(result, path) {
  invisible(mirror("save_result"))
}

#' Score each feature alone, by a single threshold, on held-out samples
#'
#' @description
#' Score each feature alone, by a single threshold, on held-out samples.
#'
#' @param data A data set with two classes, or a numeric outcome.
#' @param protocol `"nested"` picks the best feature inside each training part. `"published"`
#'   repeats the benchmark paper, which picks it on the test scores and so is optimistic.
#' @param splits Outer folds; lowered to the number of subjects in the smaller class.
#' @param preparation A [Preparation][preparation], or a named list of its fields.
#' @param seed Fixes the result, for any number of jobs. By default one is drawn. In R it is drawn
#'   from R's generator, so [set.seed()] holds.
#' @param jobs Threads; by default all cores.
#' @param progress Whether to show progress bars.
#' @returns A [result][metabor_result]. `univariate_score`, the balanced accuracy of the best
#'   feature, with its 95% `univariate_interval`; and `features`, best first, with `feature`,
#'   `score`, `effect_size`, `log2_fold_change`, the rank test's `p_value` and `q_value`,
#'   `times_chosen` (splits whose training part picked it), `as_good_as_best` (significant, and not
#'   clearly below the top score) and `separates` (the classes do not overlap). A feature that
#'   preparation drops has no figures, and the reason in `dropped`. The top `score` is the best of
#'   many, so it overstates; quote `univariate_score`.
#' @export
screen_features <- function(data, protocol = "nested", splits = 8, preparation = NULL, seed = NULL,
                            jobs = NULL, progress = TRUE) {
  mirror("screen_features")
}

#' Find a small panel by the filter and wrapper method, for classes or a numeric outcome
#'
#' @description
#' On each of many resamples a t-test filter gives candidates, and a forward search builds a panel
#' from them with diagonal LDA (least squares for a number). The commonest panel wins. All of it is
#' repeated inside each training part, so the score is what to expect on new samples. Noise gives no
#' panel.
#'
#' @param data A data set, from [read_dataset()], [as_dataset()] or [simulate_dataset()].
#' @param protocol `"published"` filters once, always gives a panel, and scores it on the samples
#'   that chose it.
#' @param repeats Resamples for the wrapper.
#' @param cutoff,max_candidates The filter's p-value cut-off (NULL chooses it), and the most
#'   features that may pass.
#' @param folds Of the cross-validation inside the filter and the wrapper.
#' @param max_size,criterion,min_gain The search stops at this size, or when the criterion improves
#'   by no more than this. NULL means log loss, accuracy under the published protocol, and squared
#'   error for a number.
#' @param max_correlation Features this correlated do not share a panel. NULL means 0.8, or 1 (no
#'   limit) under the published protocol.
#' @param splits,rounds Score by this many folds, dealt this many times. NULL means 2 rounds, or 100
#'   under the published protocol.
#' @param holdout Score on this share of the subjects instead, and choose and fit the panel on the
#'   rest.
#' @param permutations,alpha Give no panel unless a test with this many label permutations finds a
#'   signal at this level.
#' @param specificity,prevalence Report the sensitivity at this specificity, and predictive values
#'   at this prevalence.
#' @param panel,prespecified Fit and score these features instead. As they may have been picked on
#'   these samples, the score is capped at that of a nested selection, unless `prespecified` says
#'   they were not.
#' @param preparation The settings of [Preparation][preparation] that are to differ from the
#'   defaults, as a named list.
#' @param seed Fixes the result, for any number of jobs. By default one is drawn. In R it is drawn
#'   from R's generator, so [set.seed()] holds.
#' @param jobs Threads; by default all cores.
#' @param progress Whether to show progress bars.
#' @returns A [result][metabor_result]. `panel`, `score`, `score_interval`, `chance`, `p_value`,
#'   `panels`, `features`, `members`, `stand_ins`, `cutoff`, `candidates`, `fixed_score`,
#'   `equation`, `equation_needs`, `coefficients`, `threshold`, `specificity_threshold`,
#'   `needs_whole_profile`, `metrics`, `by_class`, `confusion`, `roc`, `calibration`,
#'   `decision_curve`, `predictions`, `participants`, `flow`, `batches`, `covariates`,
#'   `class_sizes`, `values` and `predictor`, as described under `Performance`, `Panel` and
#'   `PanelResult`.
#'
#' * `panels`: Every panel that the wrapper built, the chosen one first and then the commonest:
#'   `panel` (names joined by `" + "`), `size`, `count`, `frequency`.
#' * `cutoff`, `candidates`: The filter's usual p-value cut-off in the resamples that built the
#'   panel; and the members with the features that pass it on all samples, the best first. NULL and
#'   empty without a panel.
#' * `fixed_score`: For a given `panel`, the cross-validated score with its members held fixed; else
#'   NULL. Every table and threshold is of that panel. Only `score` and its interval may be capped.
#' * `panel`: The names of the members; none without evidence of a difference.
#' * `score`, `score_interval`, `chance`: Held-out balanced accuracy (R² for a number), its 95%
#'   interval, and the score of guessing.
#' * `p_value`: Of the test for any signal; NULL under the published protocol.
#' * `features`: Every feature, the most often chosen first: `feature`, `frequency`, `in_panel`,
#'   `effect_size`, `log2_fold_change`, `p_value`, `q_value`, and why it was `dropped`.
#' * `members`: The panel's rows of `features`, with the `stability` of each: how often it or a
#'   stand-in was chosen.
#' * `stand_ins`: Features that can replace a member: `member`, `feature`, `correlation` (of ranks,
#'   within classes), `effect_size`.
#' * `equation`: The panel's score from the table's values, as text. With two classes it is the log
#'   odds of the positive class, were both equally common. With more there is a line for each class.
#'   For a numeric outcome it is the prediction.
#' * `equation_needs`: What else it takes to apply the equation by hand, in sentences.
#' * `coefficients`: The same as numbers: `class`, `feature`, `weight`, `log2` (is the value
#'   logged?), `floor` (lower values are raised to it), `fill` (for a missing value), `intercept`.
#'   With `normalize_by`, the value is the member's ratio to that column. A skewed number adds
#'   `ceiling` and `offset`: keep the sum between 0 and the first, square it, and add the second.
#' * `threshold`, `specificity_threshold`: With two classes, call a sample positive above the first;
#'   the second gives the chosen specificity. With more classes both are NULL, and the highest score
#'   wins.
#' * `needs_whole_profile`: Whether values must first be normalised with every other feature of the
#'   sample.
#' * `batches`: The score on each batch of a panel chosen without it: `batch`, `samples`, `score`,
#'   `low`, `high`, or the `reason` why it cannot be scored.
#' * `covariates`: The covariates alone and with the panel: `model`, `covariates`, `score`, `low`,
#'   `high`, `p_value`, `auc`, and the `auc_gain` from `gain_low` to `gain_high`.
#' * `class_sizes`: `class`, `samples`, `subjects`.
#' * `values`: The members' prepared values: `sample`, `class` (or `outcome`), `feature`, `value`.
#' * `predictor`: What [predict][predict.metabor_result] and [validate_panel()] apply; NULL without
#'   a panel.
#' * `ratios`: Pairs of correlated features whose ratio says more than either does: the `numerator`,
#'   which is the higher in the last class, `denominator`, `correlation` and `p_value`.
#' * `adjusted_for`: The covariates, and the injection order if it follows the classes, that scores
#'   allow for.
#' * `unadjusted_p_value`, `unadjusted_score`: The test for a signal, and the score, with no regard
#'   to `adjusted_for`; else NULL.
#' * `metrics`: `metric`, `value`, `low`, `high`, for `balanced_accuracy`, `accuracy`, `precision`,
#'   `recall`, `specificity`, `f1`, `auc`, `sensitivity_at_specificity`, `brier`,
#'   `calibration_slope`, `calibration_intercept` and, given a prevalence, `ppv` and `npv`. With
#'   more than two classes, means over them. For a number: `r_squared`, `rmse`, `mae`, `bias`
#'   (predicted minus observed) and `calibration_slope`.
#' * `by_class`: `class`, then the same for each class against the rest.
#' * `confusion`: Per true `class` and `prediction`: the `samples`, as a mean over rounds, and their
#'   `share` of the class, weighted as the score is.
#' * `roc`: `class`, `threshold`, `sensitivity` (`low` to `high`), `specificity`.
#' * `calibration`: Bins of risk at the study's own prevalence, or of the predicted number: `class`,
#'   `predicted`, `observed`, `low`, `high`, `share`.
#' * `decision_curve`: With two classes, per `threshold` of risk: the `net_benefit` of acting on the
#'   model, that of acting on everyone (`treat_all`), and the `prevalence` that both assume.
#' * `predictions`: The answers behind all these: `sample`, `round`, `class` (for a number,
#'   `observed`), `prediction`, `probability`.
#' * `participants`: The subjects by `characteristic` and `level`, as text: in `all`, and in each
#'   class.
#' * `flow`: What became of the samples and the features: `unit`, `step`, `count`.
#' @export
select_panel <- function(data, protocol = "nested", repeats = 1000, cutoff = NULL,
                         max_candidates = 100, folds = 5, max_size = 9, criterion = NULL,
                         min_gain = 0.01, max_correlation = NULL, splits = 8, rounds = NULL,
                         holdout = NULL, permutations = 499, alpha = 0.05, specificity = 0.9,
                         prevalence = NULL, panel = NULL, prespecified = FALSE, preparation = NULL,
                         seed = NULL, jobs = NULL, progress = TRUE) {
  mirror("select_panel")
}

#' Compare the top forest signals of several two-class comparisons
#'
#' @description
#' A comparison gives signals only if its margin is significant, and then only those more important
#' than all but 0.25% of features on shuffled labels.
#'
#' @param data A data set with two classes or more.
#' @param reference Compare every other class with this one; by default, compare all pairs.
#' @param top The most signals taken from each comparison.
#' @param protocol `"nested"` balances classes in bootstraps and scores, respects subjects and
#'   batches, and controls the false discovery rate. `"published"` repeats the forest paper: plain
#'   bootstraps, p = b / B, and signals significant at a p-value of 0.0025.
#' @param trees Trees per forest.
#' @param permutations Label shuffles behind each pair's p-value; 0 skips the test. With more than
#'   15 pairs, those of equal size share their shuffles, so their p-values are approximate.
#' @param preparation A [Preparation][preparation], or a named list of its fields.
#' @param seed Fixes the result, for any number of jobs. By default one is drawn. In R it is drawn
#'   from R's generator, so [set.seed()] holds.
#' @param jobs Threads; by default all cores.
#' @param progress Whether to show progress bars.
#' @returns A [result][metabor_result]. `comparisons`, like the `pairs` of [margin_map()];
#'   `signals`, with `comparison`, `feature`, `importance` and `rank`; `features`, most widely
#'   shared first, with `feature`, `comparisons` (a count), `found_in`, the largest `importance` and
#'   `shared`; and `correlations` among the first 200 (`feature_1`, `feature_2`, `correlation`), net
#'   of class, batch and overall intensity.
#' @export
shared_signals <- function(data, reference = NULL, top = 30, protocol = "nested", trees = 1000,
                           permutations = 199, preparation = NULL, seed = NULL, jobs = NULL,
                           progress = TRUE) {
  mirror("shared_signals")
}

#' Simulate an LC-MS study with log-normal intensities and a known answer
#'
#' @description
#' Simulate an LC-MS study with log-normal intensities and a known answer.
#'
#' @param subjects Subjects per class: one number, or one for each class.
#' @param features Number of features, counting every ion.
#' @param signals Metabolites that differ between classes. With 0 the study is pure noise.
#' @param effect Their shift, up or down, in standard deviations of log intensity. Each one shifts
#'   in one of the classes after the first, in turn.
#' @param classes How many classes, or their labels with the control first.
#' @param ions A metabolite gives between one and this many correlated ions (up to 4): the main ion,
#'   its isotope and two adducts. With 1, features are independent.
#' @param polarity `"positive"` or `"negative"`.
#' @param missing Share of values that are missing. Low values go missing more often.
#' @param replicates Near-identical injections per sample.
#' @param paired Whether every subject is measured in every class.
#' @param batches,batch_effect Number of batches, and the spread of their shifts on 30% of the
#'   metabolites.
#' @param confounding From 0, batches that are balanced over the classes, to 1, each class in its
#'   own batch.
#' @param seed Fixes the study. In R it is drawn from R's generator, so [set.seed()] holds.
#' @returns A [data set][metabor_dataset]. `features` holds the truth: `metabolite`, `ion`,
#'   `neutral_mass`, `signal` (does it differ?), `effect` and `shifted_in` (the class), beside `mz`,
#'   `rt` and `polarity`.
#' @export
simulate_dataset <- function(subjects = 30, features = 200, signals = 5, effect = 1.2, classes = 2,
                             ions = 3, polarity = "positive", missing = 0.02, replicates = 1,
                             paired = FALSE, batches = 1, batch_effect = 1, confounding = 0,
                             seed = NULL) {
  mirror("simulate_dataset")
}

#' Put cohorts one under another, on the features that all of them have
#'
#' @description
#' Put cohorts one under another, on the features that all of them have.
#'
#' @param datasets Two or more data sets. A named list also names them; otherwise they are numbered.
#' @returns A [data set][metabor_dataset]. `samples` gains `cohort`. Each cohort is a batch, or
#'   keeps its own batches, and the injection order runs through them. A sample id that several use
#'   gets its cohort in square brackets. Subjects with the same id are one subject, whichever cohort
#'   they are in. Either all or none may have been corrected.
#' @export
stack_datasets <- function(datasets) {
  mirror("stack_datasets")
}

#' Keep some samples or features of a data set
#'
#' @description
#' Keep some samples or features of a data set.
#'
#' @param data The data set.
#' @param samples,features Sample ids or feature names; or true or false for each. By default, all.
#' @returns A [data set][metabor_dataset]. In the order of `data`, with its design and its QC and
#'   blank injections. Classes with no sample left are dropped.
#' @export
subset_dataset <- function(data, samples = NULL, features = NULL) {
  mirror("subset_dataset")
}

#' Score a panel, or the benchmark's model, on labelled samples that it has not seen
#'
#' @description
#' Nothing is refitted. The cohort's subjects, batches, order and covariates count as they do in
#' every score. It is refused if it holds training samples, or if over a fifth of it gets no
#' prediction.
#'
#' @param result Of a panel workflow, [benchmark_models()] or [recalibrate()]; or of [analyze()],
#'   for its panel.
#' @param newdata A [Dataset][metabor_dataset] with or without labels, a data frame, one sample as a
#'   named vector, or a file.
#' @param target The column of the outcome, where `newdata` is a data frame or a file. Labels are
#'   matched to the result's classes by their text.
#' @param specificity,prevalence Report the sensitivity at this specificity, and predictive values
#'   at this prevalence. NULL keeps what the result used.
#' @param extrapolate Predict the samples that have a reason against them too.
#' @param same_qc For a model trained on corrected data: whether the new QC injections are of the
#'   training study's material, so that the two runs can be aligned by them.
#' @param reading Options of [read_dataset()] for a file, or of [as_dataset()] for a table, as a
#'   named list.
#' @returns A [result][metabor_result]. `score`, `score_interval`, `metrics`, `confusion`, `roc`,
#'   `calibration`, `decision_curve`, `predictions`, `participants` and `flow`.
#'
#' * `score`, `score_interval`: Balanced accuracy, or R².
#' * `features`: The features that the model took from the new samples.
#' * `metrics`: `metric`, `value`, `low`, `high`, for `balanced_accuracy`, `accuracy`, `precision`,
#'   `recall`, `specificity`, `f1`, `auc`, `sensitivity_at_specificity`, `brier`,
#'   `calibration_slope`, `calibration_intercept` and, given a prevalence, `ppv` and `npv`. With
#'   more than two classes, means over them. For a number: `r_squared`, `rmse`, `mae`, `bias`
#'   (predicted minus observed) and `calibration_slope`.
#' * `by_class`: `class`, then the same for each class against the rest.
#' * `confusion`: Per true `class` and `prediction`: the `samples`, as a mean over rounds, and their
#'   `share` of the class, weighted as the score is.
#' * `roc`: `class`, `threshold`, `sensitivity` (`low` to `high`), `specificity`.
#' * `calibration`: Bins of risk at the study's own prevalence, or of the predicted number: `class`,
#'   `predicted`, `observed`, `low`, `high`, `share`.
#' * `decision_curve`: With two classes, per `threshold` of risk: the `net_benefit` of acting on the
#'   model, that of acting on everyone (`treat_all`), and the `prevalence` that both assume.
#' * `predictions`: The answers behind all these: `sample`, `round`, `class` (for a number,
#'   `observed`), `prediction`, `probability`.
#' * `participants`: The subjects by `characteristic` and `level`, as text: in `all`, and in each
#'   class.
#' * `flow`: What became of the samples and the features: `unit`, `step`, `count`.
#' @export
validate_panel <- function(result, newdata, target = NULL, specificity = NULL, prevalence = NULL,
                           extrapolate = FALSE, same_qc = TRUE, reading = NULL) {
  mirror("validate_panel")
}

#' Write the report of an analysis or of any single result, and return the path
#'
#' @description
#' An existing file is replaced only once the new one is complete.
#'
#' @param result What an analysis returned.
#' @param path Ending in `.html`, one self-contained page that opens offline. Ending in `.zip`, the
#'   export: that page, a workbook of the tables that a paper needs, every table as CSV, every
#'   figure as SVG, the saved result (which for an analysis holds the data), and the settings for
#'   `metabo-r analyze --settings`.
#' @returns The path, invisibly.
#' @export
write_report <- function(result, path) {
  invisible(mirror("write_report"))
}

#' Measurements, class labels and the design of a study
#'
#' @description
#' Make one with [read_dataset()], [as_dataset()] or [simulate_dataset()]. Sample ids and feature
#' names are unique text, and everything per sample is indexed like `x`.
#'
#' @section Fields:
#' * `x`: Samples by features, as floats, with missing values as NA.
#' * `y`: The text label of each sample, or its number if the outcome is numeric; NULL for new
#'   samples that are only to be predicted.
#' * `classes`: The labels in order: the control first and the positive class last. Empty for a
#'   number.
#' * `samples`: The column `sample`, then the sample metadata.
#' * `features`: The column `feature`, then what is known of `name`, `mz`, `rt` (minutes) and
#'   `polarity`, then other annotations. Indexed by feature.
#' * `controls`: QC and blank injections by features. They belong to no class.
#' * `control_kinds`: `"qc"` or `"blank"` for each row of `controls`.
#' * `control_samples`, `control_batch`, `control_order`: The metadata, batch and injection order of
#'   each row of `controls`, where known.
#' * `subject`, `batch`: Text per sample, or NULL. Each is named after the column that it came from.
#' * `order`: The injection order as numbers, or NULL.
#' * `covariates`: Numeric or text columns per sample, or NULL.
#' * `switched_off`: Which of `"subject"`, `"batch"` and `"order"` were given as FALSE. These are
#'   neither looked for nor inferred.
#' * `log_base`: The base, if the values are declared to be logarithms already.
#' * `correction`: What [correct_dataset()] did to the values; NULL if they are as read.
#' * `reading`: A row for each row and column of the source: the `source`, `axis`, `number` and
#'   `name`, the `role` that it was given, and the `reason`.
#' * `notes`: What reading noticed, dropped or assumed, in sentences.
#' @name metabor_dataset
NULL

#' How measurements are prepared
#'
#' @description
#' Analyses also take a named list (in R, a list) of these fields.
#'
#' @section Fields:
#' * `max_missing`: Drop a feature that is missing in more than this share of every class, unless it
#'   differs between the classes beyond doubt.
#' * `impute`: `"below"` the feature's observed range, with its `"median"`, with `"zero"`, or by
#'   `"knn"` with the mean of the five most alike training samples.
#' * `normalize`: `"none"`; `"sum"`, which divides each sample by its total; `"pqn"`, which divides
#'   it by its median quotient to the median training sample; or `"column"`, which `normalize_by`
#'   implies.
#' * `normalize_by`: Divide each sample by this feature or sample column: an internal standard,
#'   creatinine or a weight. New samples must have it too.
#' * `log`: Take log2 for the models that need it. `"auto"` does so where the table looks like raw
#'   intensities. Data read with `log_base`, and a feature with negative values, is never logged.
#' * `scale`: `"standard"`, `"pareto"` or `"none"`, for the models that need it.
#' * `max_qc_rsd`: Drop a feature whose relative standard deviation in QC injections is larger (0.3
#'   is usual).
#' * `max_d_ratio`: Drop a feature whose standard deviation in QC injections is a larger share of
#'   that in the samples (0.5 is usual).
#' * `min_blank_ratio`: Drop a feature whose mean is less than this multiple of its mean in blanks
#'   (3 is usual).
#'
#' The defaults are `max_missing = 0.2`, `impute = "below"`, `normalize = "none"`, `normalize_by =
#' NULL`, `log = "auto"`, `scale = "standard"`, `max_qc_rsd = NULL`, `max_d_ratio = NULL`,
#' `min_blank_ratio = NULL`.
#' @name preparation
NULL

#' The fields that all results share
#'
#' @description
#' Results hold only tables, arrays, scalars, tuples, dicts and other such dataclasses, which is
#' what lets R copy them and [save_result()] store them.
#'
#' @section Fields:
#' * `classes`: The class labels, with the control first and the positive class last.
#' * `positive`: The class taken as the case; NULL with more than two classes.
#' * `outcome`: The name of a numeric outcome, which has no classes; else NULL.
#' * `settings`: The options that the analysis ran with.
#' * `seed`: Give it again to repeat the result; NULL where nothing was drawn at random.
#' * `notes`: What the analysis noticed or changed, in sentences.
#' * `cautions`: What in the design could mislead, and is not allowed for, in sentences.
#' * `inseparable`: Where the outcome cannot be told apart from the design: why, and what would
#'   settle it.
#' * `steps`: The record of what ran, in sentences, from which [methods_text()] is written.
#' * `origin`: The files behind it, what reading set aside, and the design warnings.
#' * `version`: The version of metabo_r that made the result.
#' @name metabor_result
NULL
