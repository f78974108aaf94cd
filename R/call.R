# Calling the core, with its errors and warnings made R's own.

per_sample <- c("y", "subject", "batch", "order", "covariates")
# On Windows, Python's ~ is another folder than R's.
paths <- c("source", "sources", "path", "out", "folder", "samples", "features", "newdata")

# Call the Python function `name` with the arguments of the R function that this is called from.
mirror <- function(name, frame = rlang::caller_env()) {
  formal <- names(formals(rlang::frame_fn(frame)))
  arguments <- mget(formal, frame)
  absent <- formal[vapply(arguments, rlang::is_missing, NA)]
  if (length(absent) > 0) {
    abort_input("{.arg {absent}} {?is/are} absent but must be supplied.", frame)
  }
  if (name == "run_app") {
    reticulate::py_require(requirements$app)
    if (Sys.getenv("RSTUDIO_PROGRAM_MODE") == "server") {
      bridge(frame)$open_pages_with(to_python(function(url) utils::browseURL(url)))
    }
  }
  if (name == "figures") {
    return(lapply(drawings_of(arguments$result, frame), as_ggplot))
  }
  if (name == "as_dataset") {
    arguments <- with_assay(arguments, frame)
  }
  call_core(name, without_formula(arguments, formals(rlang::frame_fn(frame)), frame), frame)
}

call_core <- function(name, arguments, call) {
  unseeded <- "seed" %in% names(arguments) && is.null(arguments$seed)
  drawn_seed <- if (unseeded) sample.int(.Machine$integer.max, 1)
  outcome <- call_bridge("call", arguments, call, function(given) list(name, given, drawn_seed))
  for (text in outcome$warnings) {
    cli::cli_warn("{text}", class = "metabor_warning")
  }
  from_plain(outcome$value)
}

# `arrange` makes the arguments of the bridge's function from the user's, once they are converted.
call_bridge <- function(name, arguments, call, arrange = identity) {
  core <- bridge(call)
  withCallingHandlers(
    {
      given <- Map(as_argument, arguments, names(arguments), list(call))
      reticulate::py_to_r(do.call(core[[name]], arrange(given)))
    },
    python.builtin.Exception = function(error) abort_python(error, call)
  )
}

as_argument <- function(x, name, call) {
  withCallingHandlers(
    to_python(as_meant(x, name)),
    metabor_unconvertible = function(error) {
      abort_input("{.arg {name}} {conditionMessage(error)}", call)
    }
  )
}

# An R value does not show whether its names are ids, keys or an accident. Its argument does.
as_meant <- function(x, name) {
  if (is.character(x) && name %in% paths) {
    x[] <- path.expand(x)
  }
  if (name %in% per_sample) {
    as_per_sample(x, name)
  } else if (name == "preparation" && (!is.null(names(x)) || identical(x, list()))) {
    rlang::set_names(as.list(x), rlang::names2(x))
  } else if (!is.null(x) && is.atomic(x) && !(name == "newdata" && is.numeric(x))) {
    `names<-`(x, NULL)
  } else {
    x
  }
}

as_per_sample <- function(x, name) {
  # pandas would number such rows from 0, and those numbers could pass for sample ids.
  if (is.matrix(x) || is.data.frame(x)) {
    x <- as.data.frame(x)
    if (!tibble::has_rownames(x)) {
      x <- if (name != "covariates" && ncol(x) == 1) x[[1]] else as.list(x)
    }
  }
  if (name == "covariates" && is.factor(x)) {
    x <- list(covariate = x)
  }
  if (name == "covariates" && rlang::is_bare_list(x)) {
    lapply(x, keep_categories)
  } else if (rlang::is_string(x)) {
    unname(x)
  } else {
    keep_categories(x)
  }
}

# As text, a factor would lose its order, and levels such as 1, 2 and 3 would be a quantity.
keep_categories <- function(x) {
  if (!is.factor(x) || !is.null(names(x))) {
    return(x)
  }
  bridge()$receive(as_plain(x, list(type = "series")))$array
}

to_python <- function(x) {
  if (is.null(x) || reticulate::is_py_object(x)) {
    x
  } else if (is.function(x)) {
    reticulate::r_to_py(x, convert = TRUE)
  } else if (inherits(x, "SummarizedExperiment")) {
    from_experiment(x)
  } else if (rlang::is_bare_list(x)) {
    from_list(x)
  } else {
    bridge()$receive(as_plain(x))
  }
}

# A list with some names, such as list("tree", knn = ...), becomes ["tree", {"knn": ...}].
from_list <- function(x) {
  items <- lapply(x, to_python)
  named <- rlang::have_name(x)
  if (anyDuplicated(names(x)[named])) {
    unconvertible("has the name {.val {names(x)[named][anyDuplicated(names(x)[named])]}} twice.")
  }
  if (all(named)) items else c(unname(items[!named]), if (any(named)) list(items[named]))
}

abort_input <- function(message, call, env = rlang::caller_env()) {
  cli::cli_abort(message, class = "metabor_error", call = call, .envir = env)
}

abort_python <- function(error, call) {
  # Reported as it stands: cli would read braces in a user's text as code, and rewrap it.
  if (inherits(error, "metabo_r.core.errors.InputError")) {
    text <- reticulate::py_to_r(bridge()$in_r_words(reticulate::py_str(error)))
    rlang::abort(text, "metabor_error", call = call, use_cli_format = FALSE)
  }
  cli::cli_abort(
    c(
      "Python failed.",
      x = "{sub('python.builtin.', '', class(error)[[1]])}: {reticulate::py_str(error)}",
      i = "{.run reticulate::py_last_error()} shows where."
    ),
    class = c("metabor_python_error", "metabor_error"),
    call = call
  )
}
