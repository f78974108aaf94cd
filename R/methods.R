#' @section In R:
#' A result is a list of tibbles and vectors with the field names that it has in Python. It holds
#' no Python object, so [saveRDS()] works, and the methods here need no Python.
#' @param x,object A result or a data set.
#' @param table The field that holds the table; by default the main one, such as `features`.
#' @param ... Not used.
#' @returns `tidy()` returns one of the result's tables. `glance()` returns one row with every
#'   field that is a single number or word, the `auc`, and intervals as `_low` and `_high`; for
#'   [analyze()], also those of each workflow, after its name. `summary()` returns both with the
#'   findings.
#' @seealso [autoplot()][autoplot.metabor_result], [predict()][predict.metabor_result]
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' result <- screen_features(simulate_dataset(seed = 1), seed = 1)
#' glance(result)
#' tidy(result)
#' @name metabor_result
NULL

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @export
format.metabor_object <- function(x, ...) {
  strsplit(attr(x, "metabor")$printed, "\n", fixed = TRUE)[[1]]
}

#' @export
format.metabor_dataset <- function(x, ...) {
  edited <- !identical(outline(x), attr(x, "metabor")$outline)
  if (!edited) {
    return(NextMethod())
  }
  size <- sprintf("Dataset, edited in R: %d samples by %d features", NROW(x$x), NCOL(x$x))
  sizes <- table(if (length(x$classes) > 0) x$y)
  c(size, sprintf("Class %s: %d", names(sizes), sizes))
}

# What the printed text of a data set depends on.
outline <- function(data) {
  c(list(dim(data$x), names(data$covariates)), unclass(data)[c("y", "classes", "subject", "batch")])
}

#' @rdname metabor_result
#' @export
print.metabor_object <- function(x, ...) {
  writeLines(format(x))
  invisible(x)
}

#' @importFrom utils str
#' @export
str.metabor_object <- function(object, ...) {
  str(unclass(object)[names(object)], ...)
}

#' @rdname metabor_result
#' @export
summary.metabor_object <- function(object, ...) {
  parts <- list(findings = format(object), figures = glance(object), table = tidy(object))
  structure(parts, class = "metabor_summary")
}

#' @export
print.metabor_summary <- function(x, ...) {
  writeLines(c(x$findings, ""))
  figures <- vapply(x$figures, format, "", digits = 3)[!vapply(x$figures, is.na, NA)]
  writeLines(c(paste0(format(names(figures)), "  ", figures), ""))
  print(x$table, n = 10)
  invisible(x)
}

#' @rdname metabor_result
#' @export
tidy.metabor_object <- function(x, table = NULL, ...) {
  tables <- names(Filter(is.data.frame, unclass(x)))
  main <- if (inherits(x, "metabor_dataset")) "samples" else attr(x, "metabor")$shown$main
  table <- table %||% main %||% tables[[1]]
  check_choice("table", table, tables)
  x[[table]]
}

#' @export
tidy.metabor_analysis <- function(x, table = NULL, ...) {
  if (!is.null(table)) {
    return(NextMethod())
  }
  parts <- workflows_of(x)
  field <- function(name, absent) {
    unname(vapply(parts, function(part) part[[name]] %||% absent, absent))
  }
  tibble::tibble(
    workflow = names(parts),
    p_value = field("p_value", NA_real_),
    finding = unname(vapply(parts, function(part) format(part)[[1]], ""))
  )
}

#' @rdname metabor_result
#' @export
glance.metabor_object <- function(x, ...) {
  fields <- attr(x, "metabor")$figures
  columns <- lapply(names(fields), function(name) {
    value <- x[[name]] %||% as.vector(NA, fields[[name]])
    if (!endsWith(name, "_interval")) {
      return(stats::setNames(list(value), name))
    }
    ends <- paste0(sub("interval$", "", name), c("low", "high"))
    stats::setNames(as.list(rep_len(value, 2)), ends)
  })
  row <- as.list(unlist(columns, recursive = FALSE))
  if (is.data.frame(metrics <- x[["metrics"]]) && "metric" %in% names(metrics)) {
    area <- metrics[match("auc", metrics$metric), c("value", "low", "high")]
    row[c("auc", "auc_low", "auc_high")] <- area
  }
  tibble::as_tibble(row)
}

#' @export
glance.metabor_dataset <- function(x, ...) {
  tibble::tibble(
    samples = nrow(x$x), features = ncol(x$x), classes = length(x$classes),
    missing = mean(is.na(unlist(x$x, use.names = FALSE)))
  )
}

#' @export
glance.metabor_panel <- function(x, ...) {
  row <- NextMethod()
  row$size <- length(x$panel)
  row
}

#' @export
glance.metabor_collection <- function(x, ...) {
  counts <- stats::setNames(as.list(x$verdicts$tasks), x$verdicts$verdict)
  tibble::tibble(tasks = nrow(x$tasks), failed = nrow(x$failed), !!!counts, seed = x$seed)
}

#' @export
glance.metabor_tasks <- function(x, ...) {
  tibble::tibble(tasks = nrow(x$tasks), skipped = nrow(x$skipped))
}

#' @export
glance.metabor_analysis <- function(x, ...) {
  parts <- lapply(workflows_of(x), function(part) {
    row <- as.list(glance(part))
    row[setdiff(names(row), c("positive", "seed"))]
  })
  row <- unlist(parts, recursive = FALSE)
  names(row) <- sub(".", "_", names(row), fixed = TRUE)
  tibble::as_tibble(c(NextMethod(), row))
}

workflows_of <- function(analysis) {
  Filter(function(field) inherits(field, "metabor_result"), unclass(analysis))
}

check_choice <- function(name, value, choices, call = rlang::caller_env()) {
  if (!rlang::is_string(value, choices)) {
    abort_input("{.arg {name}} must be {.or {.val {choices}}}, got {.val {value}}.", call)
  }
}
