#' @section Verbs:
#' `data[samples, features]` and `subset()` go through [subset_dataset()], so the design and the QC
#' injections follow, and the order stays. `rbind()` is [stack_datasets()]. `as.data.frame()` and
#' `as_tibble()` give a row for each sample: its metadata, class and design, then its values.
#' `summary()` and `dim()` work too, and see [as_summarized_experiment()].
#' @section Editing:
#' You may change its values, labels and design, and drop or add columns of `x`. An edit that leaves
#' the fields with different samples, or with samples in different orders, is refused.
#' @param x A data set.
#' @param i,j Samples and features: by name, by position, or as `TRUE` or `FALSE` for each.
#' @param subset A condition on the columns of `as.data.frame(x)`.
#' @param select Features, as in [subset()], or a condition on the columns of `x$features`.
#' @param ... For `rbind()`, the data sets, which may be named. Otherwise not used.
#' @param drop Not used: the result is always a data set.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' study <- simulate_dataset(features = 20, batches = 2, seed = 1)
#' dim(study[1:40, -1])
#' subset(study, batch == batch[[1]], select = mz > 200)
#' @rdname metabor_dataset
#' @export
`[.metabor_dataset` <- function(x, i, j, ..., drop = FALSE) {
  call <- rlang::current_env()
  if (nargs() - as.integer(!missing(drop)) < 3) {
    return(if (missing(i)) x else unclass(x)[i]) # one index picks fields, as in any list
  }
  samples <- if (!missing(i)) picked(rownames(x), i, "samples", call)
  features <- if (!missing(j)) picked(colnames(x), j, "features", call)
  call_core("subset_dataset", list(data = x, samples = samples, features = features), call)
}

picked <- function(names, index, what, call) {
  if (is.logical(index) && !length(index) %in% c(1, length(names))) {
    abort_input("Give `TRUE` or `FALSE` for each of the {length(names)} {what}.", call)
  }
  kept <- if (is.character(index) || is.factor(index)) as.character(index) else names[index]
  if (anyNA(kept) || anyDuplicated(kept)) {
    abort_input("Pick among the {length(names)} {what}, each once and with no `NA`.", call)
  }
  as.list(kept)
}

#' @rdname metabor_dataset
#' @export
subset.metabor_dataset <- function(x, subset, select, ...) {
  certain <- function(index) if (is.logical(index)) index & !is.na(index) else index
  rows <- if (missing(subset)) TRUE else eval(substitute(subset), as.data.frame(x), parent.frame())
  places <- c(as.list(stats::setNames(seq_len(ncol(x)), colnames(x))), x$features)
  columns <- if (missing(select)) TRUE else eval(substitute(select), places, parent.frame())
  x[certain(rows), certain(columns)]
}

#' @rdname metabor_dataset
#' @export
rbind.metabor_dataset <- function(...) {
  datasets <- list(...)
  if (!is.null(names(datasets))) {
    names(datasets) <- ifelse(nzchar(names(datasets)), names(datasets), seq_along(datasets))
  }
  call_core("stack_datasets", list(datasets = datasets), rlang::current_env())
}

#' @export
dim.metabor_dataset <- function(x) {
  dim(x$x)
}

#' @export
dimnames.metabor_dataset <- function(x) {
  list(x$samples$sample, names(x$x))
}

#' @importFrom tibble as_tibble
#' @export
as_tibble.metabor_dataset <- function(x, ...) {
  about <- sample_table(x)
  names(about) <- utils::tail(make.unique(c(names(x$x), names(about))), length(about))
  tibble::new_tibble(c(about, x$x), nrow = nrow(x))
}

#' @export
as.data.frame.metabor_dataset <- function(x, ...) {
  structure(as.data.frame(as_tibble(x)), row.names = rownames(x))
}

# The metadata, with the classes and the design under the names of the columns that they came from.
sample_table <- function(data) {
  table <- data$samples
  outcome <- if (length(data$classes) > 0) "class" else "outcome"
  table[names(data$covariates)] <- as.list(data$covariates)
  for (field in c("y", "subject", "batch", "order")) {
    if (!is.null(values <- unname(data[[field]]))) {
      name <- attr(data, "metabor")$items[[field]]$name %||% sub("^y$", outcome, field)
      classes <- field == "y" && length(data$classes) > 0
      table[[name]] <- if (classes) factor(values, data$classes) else values
    }
  }
  table
}
