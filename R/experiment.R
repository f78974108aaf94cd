# Bioconductor's SummarizedExperiment, in and out.

#' Convert a data set to a SummarizedExperiment
#'
#' It needs Bioconductor's package of that name. [as_dataset()] goes the other way.
#'
#' @param data A data set.
#' @returns A `SummarizedExperiment` with the assay `abundance`, features by samples. `rowData` has
#'   the annotations, and `colData` the metadata, the design and the classes as a factor. QC and
#'   blank injections are not in it.
#' @export
as_summarized_experiment <- function(data) {
  call <- rlang::current_env()
  if (!inherits(data, "metabor_dataset")) {
    abort_input("{.arg data} must be a data set, not {.obj_type_friendly {data}}.", call)
  }
  if (!isNamespaceLoaded("SummarizedExperiment")) {
    rlang::check_installed("SummarizedExperiment")
  }
  data <- call_core("subset_dataset", list(data = data), call) # checks any edits
  keyed <- function(table) data.frame(table[-1], row.names = table[[1]], check.names = FALSE)
  SummarizedExperiment::SummarizedExperiment(
    assays = list(abundance = t(as.matrix(data$x))),
    rowData = keyed(data$features), colData = keyed(sample_table(data))
  )
}

# Moves as_dataset()'s `assay`, which only R has, onto the experiment that it is of.
with_assay <- function(arguments, call) {
  assay <- arguments[["assay"]]
  arguments$assay <- NULL
  if (is.null(assay)) {
    return(arguments)
  }
  place <- Position(function(x) inherits(x, "SummarizedExperiment"), arguments)
  if (is.na(place)) {
    abort_input("{.arg assay} is for a {.cls SummarizedExperiment}.", call)
  }
  names <- assay_names(arguments[[place]])
  if (is.numeric(assay) && isTRUE(assay %in% seq_along(names))) {
    assay <- names[[assay]]
  }
  check_choice("assay", assay, names, call)
  attr(arguments[[place]], "metabor_assay") <- match(assay, names)
  arguments
}

assay_names <- function(x) {
  assays <- SummarizedExperiment::assays(x)
  names(assays) %||% as.character(seq_along(assays))
}

# The core takes it in the shape of an AnnData, which has its samples in rows.
from_experiment <- function(x) {
  names <- assay_names(x)
  chosen <- attr(x, "metabor_assay") %||% 1
  values <- t(as.matrix(SummarizedExperiment::assay(x, chosen)))
  annotations <- function(table) {
    table <- as.data.frame(table, optional = TRUE)
    to_python(table[vapply(table, is.atomic, NA)])
  }
  labels <- function(names, count) as.list(names %||% character(count))
  note <- sprintf(
    "The assay '%s' was taken, and not %s. Choose with assay= in as_dataset().",
    names[[chosen]], paste0("'", names[-chosen], "'", collapse = ", ")
  )
  reticulate::import("types", convert = FALSE)$SimpleNamespace(
    X = to_python(unname(values)),
    obs = annotations(SummarizedExperiment::colData(x)),
    var = annotations(SummarizedExperiment::rowData(x)),
    obs_names = labels(rownames(values), nrow(values)),
    var_names = labels(colnames(values), ncol(values)),
    note = if (length(names) > 1) note
  )
}
