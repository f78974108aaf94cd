#' Read a feature table, an instrument software's export or a repository's study
#'
#' The format is recognised by its structure. Every feature is kept, in the file's order.
#'
#' @param source A text table, a workbook, an mwTab or mzTab-M file, or a folder or zip of ISA-Tab
#'   or Workflow4Metabolomics tables; or an accession, as in [download_study()].
#' @param target The metadata column that holds the classes, in any letter case. It can be left out
#'   if there is just one grouping. `FALSE` reads new samples without labels, for
#'   [predict()][predict.metabor_result].
#' @param classes The classes to keep, with the control first and the positive class last.
#' @param positive The case class. With more than two classes, it is compared with the rest. By
#'   default the usual control and case words decide, then 1 or `TRUE`, then the last label by code
#'   point. The order of a factor's levels plays no part.
#' @param samples,features Separate tables of sample metadata and feature annotations, as files or
#'   data frames. They are joined by id.
#' @param assay Which matrix to read, where the source has several: its name or a telling part of
#'   it. Several names join their matrices by sample.
#' @param subject,batch,order,covariates The metadata columns of the study's design. `order` is the
#'   order of injection.
#' @param subject_pattern A regular expression (Python's syntax) that finds the subject in each
#'   sample id: its first group if it has one, or else the whole match.
#' @param exclude Columns that are not features, or samples to leave out.
#' @param orientation `"samples_in_rows"` or `"samples_in_columns"`, for a plain table that does not
#'   show it.
#' @param decimal `"."` or `","`, for numbers that do not show it.
#' @returns A data set, which is a list of class `metabor_dataset`:
#' * `x`: a tibble of samples by features, with the sample ids as row names.
#' * `y`: the label of each sample, named by id; `NULL` for unlabelled samples.
#' * `classes`: the labels, with the control first and the positive class last.
#' * `samples`, `features`: tibbles of the ids, then metadata and annotations.
#' * `controls`, `control_kinds`: the QC and blank injections, and which of the two each is.
#' * `subject`, `batch`, `order`, `covariates`: the design, each `NULL` unless given.
#' * `notes`: what reading noticed, dropped or assumed.
#'
#' You may change its values, labels and design, and drop or add columns of `x`. An edit that leaves
#' the fields with different samples, or with samples in different orders, is refused. To leave
#' samples out, use `as_dataset(data, exclude = )`.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' study <- simulate_dataset(features = 20, seed = 1)
#' file <- tempfile(fileext = ".csv")
#' write.csv(data.frame(group = study$y, study$x, check.names = FALSE), file)
#' read_dataset(file, target = "group")
#' @export
read_dataset <- function(source, target = NULL, classes = NULL, positive = NULL, samples = NULL,
                         assay = NULL, subject = NULL, subject_pattern = NULL, batch = NULL,
                         order = NULL, covariates = NULL, exclude = NULL, features = NULL,
                         orientation = NULL, decimal = NULL) {
  mirror("read_dataset")
}

#' List the matrices of a source
#'
#' @inheritParams read_dataset
#' @returns Their names, as `assay` in [read_dataset()] takes them.
#' @export
list_assays <- function(source) {
  mirror("list_assays")
}

#' Make a data set from values in memory
#'
#' @param x Samples by features, as a data frame, tibble or matrix; a `SummarizedExperiment`, of
#'   which the first assay is taken; or a data set whose classes or design are to change. Text and
#'   factor columns, and numeric ones such as age or injection order, become metadata.
#' @param y,subject,batch,order The name of a column of `x`, of its metadata or of `samples`; or a
#'   vector. A named vector aligns by id, and any other by position. With no `y` the samples are
#'   unlabelled; a data set keeps what is not given.
#' @param covariates Column names, a data frame, a named list of vectors, or one vector.
#' @param features,samples Data frames of feature annotations and of sample metadata, joined by the
#'   ids in their row names or in a column. One with no ids goes by position.
#' @inheritParams read_dataset
#' @inherit read_dataset return
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' as_dataset(iris, "Species", classes = c("versicolor", "virginica"))
#' @export
as_dataset <- function(x, y = NULL, classes = NULL, positive = NULL, subject = NULL,
                       subject_pattern = NULL, batch = NULL, order = NULL, covariates = NULL,
                       features = NULL, samples = NULL, exclude = NULL) {
  mirror("as_dataset")
}

#' Join data sets of one study by sample
#'
#' @param datasets A list of two or more data sets, such as the two ion modes. Without names they
#'   are numbered.
#' @returns A [data set][read_dataset] of the samples that all have, in the order of the first;
#'   `notes` lists the others. `features` gains `assay`, and a name that several use gets it in
#'   square brackets. Labels and subjects must agree.
#' @export
join_datasets <- function(datasets) {
  mirror("join_datasets")
}

#' Simulate an LC-MS study with a known answer
#'
#' @param subjects Subjects per class: one number, or one for each class.
#' @param features The number of features, counting every ion.
#' @param signals Metabolites that differ between classes. With 0 the study is pure noise.
#' @param effect Their shift, up or down, in standard deviations of log intensity.
#' @param classes How many classes, or their labels with the control first.
#' @param ions A metabolite gives between one and this many correlated ions (up to 4).
#' @param polarity `"positive"` or `"negative"`.
#' @param missing The share of values that are missing. Low values go missing more often.
#' @param replicates Near-identical injections per sample.
#' @param paired Whether every subject is measured in every class.
#' @param batches,batch_effect The number of batches, and the spread of their shifts on 30% of the
#'   metabolites.
#' @param confounding From 0, batches that are balanced over the classes, to 1, each class in its
#'   own batch.
#' @param seed Fixes the study. By default it is drawn from R's generator, so [set.seed()] holds.
#' @returns A [data set][read_dataset] whose `features` hold the truth: `metabolite`, `ion`,
#'   `neutral_mass`, `signal` (does it differ?), `effect` and `shifted_in` (the class).
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' study <- simulate_dataset(features = 50, signals = 2, seed = 1)
#' subset(study$features, signal)
#' @export
simulate_dataset <- function(subjects = 30, features = 200, signals = 5, effect = 1.2, classes = 2,
                             ions = 3, polarity = "positive", missing = 0.02, replicates = 1,
                             paired = FALSE, batches = 1, batch_effect = 1, confounding = 0,
                             seed = NULL) {
  mirror("simulate_dataset")
}

#' Report what in a study's design could mislead
#'
#' @inheritParams screen_features
#' @returns A [result][metabor_result] with:
#' * `balance`: the samples, subjects and share of each class.
#' * `missingness`: the share of values missing in each class, and a test of their difference.
#' * `duplicates`: groups of near-duplicate samples.
#' * `batches`: the samples of each batch and class.
#' * `confounding`: how batch, injection order and each covariate are associated with class.
#' * `warnings`: what deserves attention, in sentences.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' check_design(simulate_dataset(batches = 2, confounding = 0.7, seed = 1))
#' @export
check_design <- function(data) {
  mirror("check_design")
}
