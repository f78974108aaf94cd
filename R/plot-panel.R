# Figures of select_panel(), minimal_panel() and validate_panel().

# Says which samples a figure of performance rests on.
scored_on <- function(x) {
  if (inherits(x, "metabor_validation")) {
    "On new samples."
  } else if (is_published(x) && is.null(x$settings$holdout)) {
    "On the samples that chose the panel, which is optimistic."
  } else if (length(x$panel) == 0) {
    "No panel was chosen. This is how the search did on held-out samples."
  } else {
    "On held-out samples."
  }
}

against_diagonal <- function(result, table, mapping, title, ...) {
  legend <- if (is.null(result$positive)) "legend" else "none"
  canvas(table, mapping, title, scored_on(result), colour = NULL, ...) +
    ggplot2::geom_abline(linetype = "dotted") +
    ggplot2::geom_path(linewidth = 0.8) +
    category_colours(unique(table$class), guide = legend) +
    ggplot2::coord_cartesian(xlim = 0:1, ylim = 0:1)
}

plot_roc <- function(x) {
  auc <- x$metrics$value[x$metrics$metric == "auc"]
  against_diagonal(
    x, x$roc, ggplot2::aes(1 - .data$specificity, .data$sensitivity, colour = .data$class),
    sprintf("ROC curve, %s (AUC %.2f)", comparison(x), auc),
    x = "1 - specificity", y = "Sensitivity"
  )
}

plot_calibration <- function(x) {
  against_diagonal(
    x, x$calibration, columns(x = "predicted", y = "observed", colour = "class"),
    paste("Calibration,", comparison(x)),
    x = "Predicted probability", y = "Observed share, with 95% interval"
  ) +
    ggplot2::geom_pointrange(columns(ymin = "low", ymax = "high"), size = 0.3, na.rm = TRUE)
}

plot_values <- function(x) {
  title <- "The panel's members"
  if (nrow(x$values) == 0) {
    return(nothing_to_show(title, "No panel was chosen."))
  }
  values <- x$values
  values$feature <- factor(values$feature, x$panel)
  canvas(
    values, columns(x = "class", y = "value", colour = "class"), title,
    "These samples chose the members, so new ones may overlap more.",
    y = "Prepared value"
  ) +
    ggplot2::geom_boxplot(outlier.shape = NA, colour = "grey40") +
    ggplot2::geom_point(position = ggplot2::position_jitter(0.2, 0, seed = 1), size = 0.9) +
    category_colours(x$classes, guide = "none") +
    names_across(x$classes) +
    ggplot2::facet_wrap("feature", labeller = ggplot2::as_labeller(function(n) shorten(n, 24)))
}

plot_frequency <- function(x) {
  title <- "How often each feature is chosen"
  top <- utils::head(x$features[which(x$features$frequency > 0), ], 20)
  if (nrow(top) == 0) {
    return(nothing_to_show(title, "No panel was chosen."))
  }
  mapping <- columns(x = "frequency", y = "feature", colour = "in_panel")
  canvas(top, mapping, title, x = "Share of resamples") +
    ggplot2::geom_segment(columns(yend = "feature"), xend = 0) +
    ggplot2::geom_point(size = 2.5, show.legend = TRUE) +
    ggplot2::expand_limits(x = 0:1) +
    highlight("In the panel") +
    names_down(top$feature)
}

plot_panels <- function(x) {
  title <- "The commonest panels"
  if (length(x$panel) == 0 || nrow(x$panels) == 0) {
    return(nothing_to_show(title, "No panel was chosen by search."))
  }
  panels <- utils::head(x$panels, 8)
  lines <- lapply(strsplit(panels$panel, " + ", fixed = TRUE), function(members) {
    rows <- split(shorten(members, 20), (seq_along(members) - 1) %/% 3)
    vapply(rows, paste, "", collapse = " + ")
  })
  panels$panel <- make.unique(vapply(lines, paste, "", collapse = " +\n"))
  bars(panels, "panel", "frequency", title, "Share of resamples", width = 1000)
}

plot_sizes <- function(x) {
  title <- if (x$size == 0) "Score by size: no panel" else paste("Score by size:", x$size, "chosen")
  if (nrow(x$curve) == 0) {
    return(nothing_to_show(title, "No size was scored."))
  }
  about <- sprintf("Dashed: the best full model, %.2f. Band: 95%% interval.", x$full_score)
  score_curve(x$curve, "size", x$chance, title, about, "Features in the panel") +
    ggplot2::geom_hline(yintercept = x$full_score, colour = red, linetype = "dashed") +
    ggplot2::geom_point(data = x$curve[x$curve$size == x$size, ], shape = 21, size = 5) +
    ggplot2::scale_x_continuous(breaks = function(limits) unique(round(pretty(limits))))
}
