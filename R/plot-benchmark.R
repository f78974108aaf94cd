# Figures of screen_features() and benchmark_models().

chance_line <- function(chance = 0.5) {
  ggplot2::geom_hline(yintercept = chance, linetype = "dotted")
}

# The scores to quote, as lines across the figure.
best_lines <- function(x, scores) {
  how <- if (is_published(x)) "Chosen on test scores (optimistic):" else "Chosen in training:"
  lines <- data.frame(best = sprintf("%s %.2f", names(scores), scores), score = scores)
  mapping <- columns(yintercept = "score", colour = "best", linetype = "best")
  list(
    ggplot2::geom_hline(mapping, lines, linewidth = 0.7),
    category_colours(lines$best, name = how),
    ggplot2::scale_linetype(how, limits = lines$best)
  )
}

ranked <- function(features) {
  features <- features[!is.na(features$score), ]
  features$rank <- seq_len(nrow(features))
  features
}

plot_screen <- function(x) {
  canvas(
    ranked(x$features), columns(x = "rank", y = "score"),
    paste("Single features,", comparison(x)), "The top points are the best of many, and overstate.",
    x = "Rank", y = "Held-out balanced accuracy"
  ) +
    chance_line() +
    ggplot2::geom_point(colour = "grey30", size = 1) +
    best_lines(x, c("best feature" = x$univariate_score))
}

plot_benchmark <- function(x) {
  sides <- factor(c("Models", "Single features, by rank"))
  features <- ranked(x$features)
  features$side <- sides[[2]]
  models <- ranked(x$models)
  models$side <- sides[[1]]
  # The models lie left of zero, so that one axis can label both sides.
  models$rank <- models$rank - nrow(models) - 1
  noise <- data.frame(side = sides[[2]], low = x$noise_range[[1]], high = x$noise_range[[2]])
  breaks <- function(limits) {
    if (limits[[2]] < 0) models$rank else unique(pmax(1, round(pretty(limits))))
  }
  labels <- function(at) ifelse(at < 0, shorten(models$model[match(at, models$rank)]), at)
  canvas(
    features, columns(x = "rank", y = "score"),
    paste0("Benchmark, ", comparison(x), ": ", x$verdict),
    "Band: the top feature in 95% of label shuffles. Bars: 95% intervals.",
    y = "Held-out balanced accuracy"
  ) +
    ggplot2::geom_rect(
      columns(ymin = "low", ymax = "high"), noise,
      xmin = -Inf, xmax = Inf, fill = "grey85", inherit.aes = FALSE
    ) +
    chance_line() +
    ggplot2::geom_point(colour = "grey30", size = 1) +
    ggplot2::geom_linerange(columns(ymin = "low", ymax = "high"), models, na.rm = TRUE) +
    ggplot2::geom_point(data = models, size = 2) +
    best_lines(x, c("best feature" = x$univariate_score, "best model" = x$multivariate_score)) +
    ggplot2::scale_x_continuous(
      NULL, breaks,
      labels = labels, expand = ggplot2::expansion(0.02, 0.5),
      guide = ggplot2::guide_axis(angle = 45)
    ) +
    ggplot2::facet_wrap("side", scales = "free_x")
}

plot_volcano <- function(x) {
  features <- x$features
  effect <- if (all(is.na(features$log2_fold_change))) "effect_size" else "log2_fold_change"
  features <- features[is.finite(features[[effect]]) & !is.na(features$p_value), ]
  features$height <- -log10(pmax(features$p_value, .Machine$double.xmin))
  features$differs <- features$q_value <= 0.05
  canvas(
    features, columns(x = effect, y = "height", colour = "differs"),
    paste("Single features,", comparison(x)),
    x = if (effect == "effect_size") "Effect size" else "log2 fold change", y = "-log10 p-value"
  ) +
    ggplot2::geom_point(size = 1.3, show.legend = TRUE) +
    highlight("Differs at a false discovery rate of 5%")
}

no_signal_caveat <- function(x) {
  if (x$verdict == "none") "There is no evidence of a signal, so this shows noise."
}

plot_consensus <- function(x) {
  title <- "What the models lean on"
  bars(x$consensus, "feature", "importance", title, "Mean share of importance", no_signal_caveat(x))
}

plot_cooccurrence <- function(x) {
  title <- "Features that trees use together"
  pairs <- x$cooccurrence[x$cooccurrence$size == 2, ]
  if (nrow(pairs) == 0) {
    return(nothing_to_show(title, "No tuned forest uses two features in a tree."))
  }
  pairs$pair <- make.unique(paste(shorten(pairs$feature_1, 26), "+", shorten(pairs$feature_2, 26)))
  bars(pairs, "pair", "share", title, "Share of trees", no_signal_caveat(x), width = 60)
}

score_curve <- function(curve, along, chance, title, subtitle, axis) {
  mapping <- columns(x = along, y = "score", ymin = "low", ymax = "high")
  canvas(curve, mapping, title, subtitle, x = axis, y = "Held-out balanced accuracy") +
    ggplot2::geom_ribbon(data = curve[!is.na(curve$low), ], fill = blue, alpha = 0.15) +
    chance_line(chance) +
    ggplot2::geom_path(colour = blue) +
    ggplot2::geom_point(colour = blue)
}

plot_deletion <- function(x) {
  title <- "Score as the top features are removed"
  if (nrow(x$deletion) < 2) {
    return(nothing_to_show(title, "No features were removed."))
  }
  score_curve(x$deletion, "removed", 0.5, title, no_signal_caveat(x), "Features removed") +
    ggplot2::scale_x_continuous(
      transform = "log1p", breaks = x$deletion$removed,
      guide = ggplot2::guide_axis(check.overlap = TRUE)
    )
}
