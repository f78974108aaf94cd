#' Plot a result
#'
#' `autoplot()` returns a ggplot, and `plot()` draws it. Neither needs Python. The colours are safe
#' for colour-blind readers, and a result with no evidence plots too.
#'
#' | result of | `type`, the default first |
#' | --- | --- |
#' | [screen_features()] | `scores`, `volcano` |
#' | [benchmark_models()] | `scores`, `volcano`, `importance`, `cooccurrence`, `deletion` |
#' | [forest_significance()] | `null`, `importance`, `p_values`, `curve` |
#' | [margin_map()] | `map`, `margins` |
#' | [shared_signals()] | `signals`, `correlations` |
#' | [group_ions()] | `groups` |
#' |[select_panel()]|`roc`, `calibration`, `values`, `frequency`, `volcano`, `balance`, `panels`|
#' | [minimal_panel()] | `curve`, and those of `select_panel()` but `panels` |
#' | [validate_panel()] | `roc`, `calibration` |
#' | [check_design()] | `balance`, `batches`, `missingness` |
#' | [binary_tasks()] | `tasks` |
#' | [benchmark_collection()] | `scores`, `verdicts`, `models`, `map` |
#' | a data set | `balance` |
#' | [analyze()] | a field and one of its types, such as `benchmark_scores` or `forest_null` |
#'
#' @param object,x A result or a data set.
#' @param type Which figure.
#' @param ... Not used.
#' @returns A ggplot; from `plot()`, invisibly.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' plot(screen_features(simulate_dataset(seed = 1), seed = 1), type = "volcano")
#' @name autoplot.metabor_result
#' @exportS3Method ggplot2::autoplot
autoplot.metabor_object <- function(object, type = NULL, ...) {
  draw(object, type)
}

#' @rdname autoplot.metabor_result
#' @export
plot.metabor_object <- function(x, type = NULL, ...) {
  figure <- draw(x, type)
  print(figure)
  invisible(figure)
}

draw <- function(x, type, call = rlang::caller_env()) {
  figures <- figures_of(x)
  if (length(figures) == 0) {
    abort_input("A {.cls {class(x)[[1]]}} has no figure.", call)
  }
  type <- type %||% names(figures)[[1]]
  check_choice("type", type, names(figures), call)
  figures[[type]](x)
}

figures_of <- function(x) {
  held_out <- list(roc = plot_roc, calibration = plot_calibration)
  panel <- c(
    held_out,
    values = plot_values, frequency = plot_frequency, volcano = plot_volcano,
    balance = function(x) plot_balance(x$class_sizes)
  )
  switch(class(x)[[1]],
    metabor_dataset = list(balance = plot_labels),
    metabor_design_check = list(
      balance = function(x) plot_balance(x$balance), batches = plot_batches,
      missingness = plot_missingness
    ),
    metabor_screen = list(scores = plot_screen, volcano = plot_volcano),
    metabor_benchmark = list(
      scores = plot_benchmark, volcano = plot_volcano, importance = plot_consensus,
      cooccurrence = plot_cooccurrence, deletion = plot_deletion
    ),
    metabor_forest = list(
      null = plot_null, importance = plot_importance, p_values = plot_p_values,
      curve = plot_margin_curve
    ),
    metabor_margin_map = list(map = plot_map, margins = plot_margins),
    metabor_shared_signals = list(signals = plot_shared, correlations = plot_correlations),
    metabor_ion_groups = list(groups = plot_ion_groups),
    metabor_panel = c(panel, panels = plot_panels),
    metabor_minimal_panel = c(curve = plot_sizes, panel),
    metabor_validation = held_out,
    metabor_tasks = list(tasks = plot_tasks),
    metabor_collection = list(
      scores = plot_task_scores, verdicts = plot_verdicts, models = plot_wins, map = plot_task_map
    ),
    metabor_analysis = analysis_figures(x)
  )
}

analysis_figures <- function(analysis) {
  parts <- workflows_of(analysis)
  parts <- parts[order(names(parts) == "design")]
  figures <- lapply(names(parts), function(name) {
    own <- lapply(figures_of(parts[[name]]), function(figure) function(x) figure(x[[name]]))
    stats::setNames(own, paste0(name, "_", names(own)))
  })
  unlist(figures, recursive = FALSE)
}

# Okabe and Ito's colours.
blue <- "#0072B2"
red <- "#D55E00"
grey <- "grey60"
distinct <- c(blue, red, "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000")

# Aesthetics that name columns as text.
columns <- function(...) {
  ggplot2::aes(!!!rlang::syms(list(...)))
}

canvas <- function(data, mapping, title, subtitle = NULL, ...) {
  wrap <- function(text, width) if (!is.null(text)) paste(strwrap(text, width), collapse = "\n")
  ggplot2::ggplot(data, mapping) +
    ggplot2::labs(title = wrap(title, 65), subtitle = wrap(subtitle, 85), ...) +
    ggplot2::theme_bw() +
    ggplot2::theme(
      panel.grid.minor = ggplot2::element_blank(),
      plot.title.position = "plot",
      strip.background = ggplot2::element_blank(),
      legend.position = "bottom"
    )
}

nothing_to_show <- function(title, reason) {
  canvas(data.frame(), ggplot2::aes(), title) +
    ggplot2::annotate("text", 0, 0, label = reason, colour = "grey30") +
    ggplot2::scale_x_continuous(NULL, NULL) +
    ggplot2::scale_y_continuous(NULL, NULL)
}

category_colours <- function(levels, aesthetics = "colour", ...) {
  many <- length(levels) > length(distinct)
  values <- if (many) grDevices::hcl.colors(length(levels)) else distinct[seq_along(levels)]
  ggplot2::scale_colour_manual(
    values = stats::setNames(values, levels), breaks = levels, labels = shorten,
    aesthetics = aesthetics, ...
  )
}

# Marks the rows where a logical column is true.
highlight <- function(name) {
  ggplot2::scale_colour_manual(
    name,
    values = c("TRUE" = red, "FALSE" = grey), limits = c("TRUE", "FALSE"), labels = c("yes", "no")
  )
}

# Long names keep both ends, which is where similar ones differ.
shorten <- function(names, width = 36) {
  long <- !is.na(names) & nchar(names) > width
  tail <- substring(names, nchar(names) - width %/% 3 + 1)
  ifelse(long, paste0(substr(names, 1, width - width %/% 3 - 3), "...", tail), names)
}

# A vertical axis of names, the first on top.
names_down <- function(names, width = 36) {
  ggplot2::scale_y_discrete(
    NULL,
    limits = rev(unique(names)), labels = function(names) shorten(names, width)
  )
}

names_across <- function(names) {
  ggplot2::scale_x_discrete(
    NULL,
    limits = unique(names), labels = shorten, guide = ggplot2::guide_axis(angle = 45)
  )
}

bars <- function(data, name, value, title, axis, subtitle = NULL, width = 36) {
  data <- utils::head(data, 20)
  canvas(data, columns(x = value, y = name), title, subtitle, x = axis) +
    ggplot2::geom_col(fill = blue, width = 0.7, orientation = "y") +
    names_down(data[[name]], width)
}

comparison <- function(x) {
  if (is.null(x$positive)) {
    return(paste(length(x$classes), "classes"))
  }
  paste(shorten(x$positive), "against", shorten(x$classes[[1]]))
}

is_published <- function(x) {
  identical(x$settings$protocol, "published")
}

plot_balance <- function(sizes) {
  bars(sizes, "class", "samples", "Class balance", "Samples")
}

plot_labels <- function(x) {
  if (is.null(x$y)) {
    return(nothing_to_show("Class balance", "The samples have no labels."))
  }
  plot_balance(data.frame(class = x$classes, samples = c(table(factor(x$y, x$classes)))))
}

plot_batches <- function(x) {
  if (nrow(x$batches) == 0) {
    return(nothing_to_show("Classes by batch", "No batch was given."))
  }
  mapping <- columns(x = "samples", y = "batch", fill = "class")
  canvas(x$batches, mapping, "Classes by batch", x = "Samples", fill = NULL) +
    ggplot2::geom_col(colour = "white", width = 0.7) +
    names_down(x$batches$batch) +
    category_colours(x$classes, "fill")
}

plot_missingness <- function(x) {
  bars(x$missingness, "class", "missing", "Missing values by class", "Share of values")
}
