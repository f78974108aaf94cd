# Figures of binary_tasks() and benchmark_collection().

plot_tasks <- function(x) {
  title <- "The size of each task"
  if (nrow(x$tasks) == 0) {
    return(nothing_to_show(title, "There are no tasks."))
  }
  mapping <- columns(x = "n_samples", y = "n_features")
  canvas(x$tasks, mapping, title, x = "Samples", y = "Features") +
    ggplot2::geom_point(colour = blue, alpha = 0.7) +
    ggplot2::scale_x_log10() +
    ggplot2::scale_y_log10()
}

# A point per task. Shapes repeat the colours, for those who cannot tell them apart.
by_verdict <- function(result, tasks, across, up, title, ...) {
  if (nrow(tasks) == 0) {
    return(nothing_to_show(title, "No task has finished."))
  }
  verdicts <- result$verdicts$verdict
  canvas(tasks, columns(x = across, y = up, colour = "verdict", shape = "verdict"), title, ...) +
    ggplot2::geom_point(size = 2, alpha = 0.8, show.legend = TRUE) +
    category_colours(verdicts, name = NULL, limits = verdicts) +
    ggplot2::scale_shape_manual(NULL, values = c(16, 17, 15, 18, 4), limits = verdicts)
}

plot_task_scores <- function(x) {
  by_verdict(
    x, x$tasks, "univariate_score", "multivariate_score", "Balanced accuracy on each task",
    if (is_published(x)) "Both are chosen on test scores, which is optimistic.",
    x = "Best single feature", y = "Best model"
  ) +
    if (nrow(x$tasks) > 0) ggplot2::geom_abline(linetype = "dotted")
}

plot_task_map <- function(x) {
  by_verdict(
    x, merge(x$map, x$tasks[c("task", "verdict")]), "x", "y", "Tasks, mapped by their descriptions",
    x = "Principal component 1", y = "Principal component 2"
  )
}

plot_verdicts <- function(x) {
  bars(x$verdicts, "verdict", "tasks", "Verdicts", "Tasks")
}

plot_wins <- function(x) {
  bars(x$models, "model", "wins", "Which model scores best", "Tasks won (ties are shared)")
}
