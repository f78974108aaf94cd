#' @rdname predict.metabor_result
#' @param type `"table"` for the table below; `"prob"` for a column of probabilities for each class;
#'   or `"class"` for a factor.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' study <- simulate_dataset(features = 50, seed = 1)
#' panel <- select_panel(study[-c(1, 60), ], repeats = 50, seed = 1)
#' predict(panel, study[c(1, 60), ])
#' predict(panel, study[c(1, 60), ], type = "prob")
#' @importFrom stats predict
#' @export
predict.metabor_result <- function(object, newdata, type = "table", ...) {
  call <- rlang::current_env()
  if (missing(newdata) || !rlang::is_named2(list(...))) {
    abort_input("Give {.arg newdata}, the samples to classify, and any options by name.", call)
  }
  check_choice("type", type, c("table", if (length(object$classes) > 0) c("prob", "class")))
  table <- call_core("predict", list(result = object, newdata = newdata, ...), call)
  switch(type,
    table = table,
    class = stats::setNames(factor(table$prediction, object$classes), table$sample),
    prob = {
      columns <- class_probabilities(table, object$classes)
      if (length(columns) == 0) {
        abort_input("This result gives no probability for each class.", call)
      }
      data.frame(columns, row.names = table$sample, check.names = FALSE)
    }
  )
}

class_probabilities <- function(table, classes) {
  own <- paste0("probability_", classes)
  if (all(own %in% names(table))) {
    stats::setNames(as.list(table[own]), classes)
  } else if (length(classes) == 2 && "probability" %in% names(table)) {
    stats::setNames(list(1 - table$probability, table$probability), classes)
  }
}

#' @importFrom generics augment
#' @export
generics::augment

#' Add predictions to samples
#'
#' @param x A result that predicts, such as that of [select_panel()] or [analyze()].
#' @param newdata As in [predict()][predict.metabor_result]. By default the samples of the study,
#'   each predicted by models that did not see it, and with a row for each round of that.
#' @param ... Options of [predict()][predict.metabor_result].
#' @returns A tibble of the samples with `.pred_class`, and with the probability of each class as
#'   `.pred_` and its name. For a numeric outcome it has `.pred`.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' augment(select_panel(simulate_dataset(features = 50, seed = 1), repeats = 50, seed = 1))
#' @export
augment.metabor_result <- function(x, newdata = NULL, ...) {
  table <- if (is.null(newdata)) held_out(x, rlang::current_env()) else predict(x, newdata, ...)
  samples <- table[!grepl("^(prediction|probability)", names(table))]
  if ("class" %in% names(samples)) {
    samples$class <- factor(samples$class, x$classes)
  }
  if (is.data.frame(newdata) || is.matrix(newdata) || inherits(newdata, "metabor_dataset")) {
    given <- as_tibble(newdata, rownames = NULL)
    # Predictions keep the order of the rows, but QC and blank injections get none.
    if (nrow(given) == nrow(samples)) {
      samples[names(given)] <- given
    }
  }
  if (length(x$classes) == 0) {
    samples$.pred <- table$prediction
    return(samples)
  }
  columns <- c(
    list(class = factor(table$prediction, x$classes)), class_probabilities(table, x$classes)
  )
  samples[paste0(".pred_", names(columns))] <- columns
  samples
}

held_out <- function(x, call) {
  parts <- c(list(x), workflows_of(x)[c("recommended", "panel", "minimal_panel", "benchmark")])
  fields <- lapply(parts, function(part) unclass(part)[c("predictions", "held_out", "samples")])
  usable <- function(table) is.data.frame(table) && length(table[["prediction"]]) > 0
  Find(usable, unlist(fields, FALSE)) %||%
    abort_input("This result holds no held-out predictions. Give {.arg newdata}.", call)
}
