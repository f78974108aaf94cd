# Figures of forest_significance(), margin_map(), shared_signals() and group_ions().

plot_null <- function(x) {
  measures <- sprintf(
    c("Accuracy %.2f (p = %.2g)", "Margin %.2f (p = %.2g)"),
    c(x$accuracy, x$margin), c(x$accuracy_p_value, x$p_value)
  )
  null <- data.frame(
    measure = rep(measures, each = nrow(x$null)), value = c(x$null$accuracy, x$null$margin)
  )
  observed <- data.frame(measure = measures, value = c(x$accuracy, x$margin))
  canvas(
    null, columns(x = "value"), paste0("Forest, ", comparison(x), ": ", x$grade),
    "Bars: forests on shuffled labels. Line: the forest on the real labels.",
    x = "Out-of-bag value", y = "Shuffles"
  ) +
    ggplot2::geom_histogram(bins = 25, fill = grey) +
    ggplot2::geom_vline(columns(xintercept = "value"), observed, colour = red, linewidth = 1) +
    ggplot2::facet_wrap("measure", scales = "free_x")
}

plot_importance <- function(x) {
  top <- utils::head(x$features, 20)
  ions <- x$ions[match(top$feature, x$ions$feature), ]
  ions$ion[is.na(ions$ion)] <- ""
  top$label <- ifelse(is.na(ions$group), "", paste0("   ", ions$group, " ", ions$ion))
  groups <- utils::head(as.character(sort(unique(ions$group))), length(distinct) - 1)
  top$group <- factor(ions$group, groups)
  canvas(
    top, columns(x = "importance", y = "feature", colour = "group"),
    paste("Top signals,", comparison(x)), "Colours and numbers mark groups of related signals.",
    x = "Importance (fall in out-of-bag accuracy)"
  ) +
    ggplot2::geom_segment(columns(yend = "feature"), xend = 0) +
    ggplot2::geom_point(columns(shape = "significant"), fill = "white", show.legend = TRUE) +
    ggplot2::geom_text(columns(label = "label"), hjust = 0, size = 3, colour = "grey20") +
    ggplot2::scale_shape_manual(
      "Significant",
      values = c(19, 21), limits = c("TRUE", "FALSE"), labels = c("yes", "no")
    ) +
    category_colours(c(groups, ""), guide = "none", na.value = grey) +
    ggplot2::scale_x_continuous(expand = ggplot2::expansion(c(0, 0.2))) +
    ggplot2::expand_limits(x = 0) +
    names_down(top$feature)
}

plot_p_values <- function(x) {
  features <- x$features[!is.na(x$features$p_value), ]
  canvas(
    features, columns(x = "rank", y = "p_value", colour = "significant"),
    paste("P-values of the signals,", comparison(x)),
    x = "Rank by importance", y = "Permutation p-value"
  ) +
    ggplot2::geom_point(size = 1.3, show.legend = TRUE) +
    ggplot2::scale_x_log10() +
    ggplot2::scale_y_sqrt(breaks = c(0, 0.01, 0.05, 0.25, 0.5, 1), limits = c(0, 1)) +
    highlight("Significant")
}

plot_margin_curve <- function(x) {
  title <- "Margin with only the leading signals"
  curve <- x$curve[!is.na(x$curve$margin), ]
  if (nrow(curve) < 2) {
    return(nothing_to_show(title, "Too few p-values admit a signal."))
  }
  how <- if (is_published(x)) {
    "Admitted on the samples that score them, which is optimistic."
  } else {
    "Admitted in training, scored on held-out samples."
  }
  canvas(
    curve, columns(x = "p_value", y = "margin"), title,
    paste(how, "Numbers: signals."),
    x = "Largest p-value admitted", y = "Margin"
  ) +
    chance_line(0) +
    ggplot2::geom_path(colour = blue) +
    ggplot2::geom_point(colour = blue) +
    ggplot2::geom_text(ggplot2::aes(label = round(.data$features)), vjust = -1, size = 3) +
    ggplot2::scale_y_continuous(expand = ggplot2::expansion(0.1)) +
    ggplot2::scale_x_log10()
}

plot_map <- function(x) {
  points <- x$coordinates
  tested <- !is.na(x$pairs$p_value)
  alike <- x$pairs[tested & !x$pairs$significant %in% TRUE, ]
  links <- points[match(alike$a, points$class), ]
  links[c("xend", "yend")] <- points[match(alike$b, points$class), c("x", "y")]
  reach <- 0.15 * max(x$distances)
  canvas(
    points, columns(x = "x", y = "y"),
    sprintf("Classes mapped by forest margin (stress %.3f)", x$stress),
    if (any(tested)) "Lines join classes that the forests do not tell apart.",
    x = "Sammon 1", y = "Sammon 2"
  ) +
    ggplot2::geom_segment(columns(xend = "xend", yend = "yend"), links, colour = grey) +
    ggplot2::geom_point(colour = blue, size = 3) +
    ggplot2::geom_text(ggplot2::aes(label = shorten(.data$class, 24)), vjust = -1, size = 3.5) +
    ggplot2::scale_x_continuous(expand = ggplot2::expansion(add = 1.5 * reach)) +
    ggplot2::scale_y_continuous(expand = ggplot2::expansion(add = reach)) +
    ggplot2::coord_equal(clip = "off")
}

# Values from -1 to 1, for pairs of names in the first two columns.
pair_tiles <- function(cells, levels, title, legend, subtitle = NULL) {
  names(cells) <- c("a", "b", "value")
  canvas(cells, columns(x = "a", y = "b", fill = "value"), title, subtitle) +
    ggplot2::geom_tile(colour = "white") +
    ggplot2::scale_fill_gradient2(legend, low = blue, high = red, limits = c(-1, 1)) +
    names_across(levels) +
    names_down(levels) +
    ggplot2::theme(legend.position = "right", panel.grid = ggplot2::element_blank())
}

plot_margins <- function(x) {
  cells <- as.data.frame.table(x$margins, stringsAsFactors = FALSE)
  cells <- cells[cells[[1]] != cells[[2]], ]
  pair_tiles(cells, x$classes, "Out-of-bag margin of each pair of classes", "Margin") +
    if (length(x$classes) <= 12) {
      ggplot2::geom_text(ggplot2::aes(label = sprintf("%.2f", .data$value)), size = 3)
    }
}

plot_shared <- function(x) {
  title <- "Top signals of each comparison"
  if (nrow(x$signals) == 0) {
    return(nothing_to_show(title, "No comparison gives a signal."))
  }
  top <- utils::head(x$features$feature, 25)
  signals <- x$signals[x$signals$feature %in% top, ]
  canvas(signals, columns(x = "comparison", y = "feature", size = "importance"), title) +
    ggplot2::geom_point(colour = blue) +
    ggplot2::scale_size_area("Importance", max_size = 4) +
    names_across(signals$comparison) +
    names_down(top) +
    ggplot2::theme(legend.position = "right")
}

plot_correlations <- function(x) {
  title <- "Correlations among the top signals"
  top <- utils::head(x$features$feature, 25)
  cells <- x$correlations[c("feature_1", "feature_2", "correlation")]
  cells <- cells[cells$feature_1 %in% top & cells$feature_2 %in% top, ]
  if (nrow(cells) == 0) {
    return(nothing_to_show(title, "There are fewer than two signals."))
  }
  cells <- rbind(cells, stats::setNames(cells[c(2, 1, 3)], names(cells)))
  pair_tiles(cells, top, title, "Correlation", "Net of class, batch and overall intensity.")
}

plot_ion_groups <- function(x) {
  title <- "Groups of related signals"
  groups <- utils::head(x$groups, 15)
  if (nrow(groups) == 0) {
    return(nothing_to_show(title, "No signals were grouped."))
  }
  mass <- ifelse(is.na(groups$neutral_mass), "", sprintf(", M = %.7g", groups$neutral_mass))
  groups$name <- paste0("Group ", groups$group, mass)
  ions <- merge(x$ions, groups[c("group", "name")])
  ions$label <- ifelse(is.na(ions$ion), shorten(ions$feature, 16), ions$ion)
  ions <- ions[order(ions$group, ions$mz), ]
  ions$place <- stats::ave(ions$group, ions$group, FUN = seq_along)
  ions$label <- paste0(ions$label, ifelse(is.na(ions$mz), "", sprintf(" %.7g", ions$mz)))
  canvas(
    ions[ions$place <= 4, ], columns(x = "place", y = "name", fill = "correlation"), title,
    "The leading groups, with up to four signals each and any m/z."
  ) +
    ggplot2::geom_tile(colour = "white", linewidth = 1) +
    ggplot2::geom_text(columns(label = "label"), size = 2.6) +
    ggplot2::scale_fill_gradient("Correlation", low = "grey95", high = "#56B4E9", limits = 0:1) +
    ggplot2::scale_x_continuous(NULL, NULL, expand = ggplot2::expansion()) +
    names_down(groups$name) +
    ggplot2::theme(panel.grid = ggplot2::element_blank())
}
