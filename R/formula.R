# Formulas such as `group ~ . - age`, in place of a data set.
#
# terms() is never called: it cannot expand the dot over thousands of features.

without_formula <- function(arguments, defaults, call) {
  if (inherits(arguments[["formula"]], "formula")) {
    arguments$formula <- deparse1(arguments$formula) # the core reads model formulas itself
  }
  formula <- Position(function(x) inherits(x, "formula"), arguments)
  making <- "y" %in% names(arguments)
  if (is.na(formula)) {
    if (making && !is.null(arguments[["data"]])) {
      abort_input("{.arg data} goes with a formula, as in {.code as_dataset(y ~ ., data)}.", call)
    }
    return(arguments[!(making & names(arguments) == "data")])
  }
  # The two may come in either order, and so lie in arguments that were not meant.
  places <- c(which(names(arguments) == "data"), seq_along(arguments))
  table <- Find(function(place) length(dim(arguments[[place]])) == 2, places)
  if (is.null(table) || !rlang::is_formula(arguments[[formula]], lhs = TRUE)) {
    abort_input("Give a formula such as {.code group ~ .} and the table that it refers to.", call)
  }
  given <- arguments[c(formula, table)]
  arguments[c(formula, table)] <- defaults[c(formula, table)]
  options <- if (making) arguments[!names(arguments) %in% c("x", "y", "data")]
  data <- formula_dataset(given[[1]], given[[2]], options, call)
  if (making) list(x = data) else replace(arguments, 1, list(data))
}

formula_dataset <- function(formula, table, options, call) {
  outcome <- formula[[2]]
  terms <- formula_terms(formula[[3]], call)
  options$exclude <- c(options$exclude, terms$removed)
  if (is.name(outcome)) {
    y <- as.character(outcome)
  } else {
    columns <- as.data.frame(table)
    y <- eval(outcome, columns, environment(formula))
    used <- intersect(all.vars(outcome), names(Filter(is.numeric, columns)))
    options$exclude <- c(options$exclude, used) # or the outcome would predict itself
  }
  data <- call_core("as_dataset", c(list(x = table, y = y), options), call)
  if ("." %in% terms$added) {
    return(data)
  }
  call_core("subset_dataset", list(data = data, features = terms$added), call)
}

formula_terms <- function(side, call) {
  terms <- list(added = character(), removed = character())
  while (!is.null(side)) {
    joined <- rlang::is_call(side, c("+", "-"), n = 2)
    term <- if (joined) side[[3]] else side
    if (!is.name(term)) {
      abort_input("A formula can add or remove columns, but not {.code {deparse1(term)}}.", call)
    }
    kind <- if (rlang::is_call(side, "-")) "removed" else "added"
    terms[[kind]] <- c(as.character(term), terms[[kind]])
    side <- if (joined) side[[2]]
  }
  terms$added <- setdiff(terms$added, terms$removed)
  terms
}
