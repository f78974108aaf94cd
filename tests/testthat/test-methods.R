test_that("every result prints, and has a summary, a table and a row", {
  for (result in c(every_result(), list(made$data))) {
    expect_output(print(result), format(result)[[1]], fixed = TRUE)
    expect_output(print(summary(result)), "A tibble")
    expect_s3_class(tidy(result), "tbl_df")
    expect_equal(nrow(glance(result)), 1)
  }
})

test_that("glance() has the same columns with and without evidence", {
  rows <- rbind(glance(made$analysis), glance(made$noise))
  expect_equal(rows$benchmark_verdict, c(made$analysis$benchmark$verdict, "none"))
  expect_equal(rows$panel_size, c(length(made$analysis$panel$panel), 0))
  expect_equal(rows$panel_score_high[[2]], made$noise$panel$score_interval[[2]])
  expect_equal(lapply(glance(made$analysis), typeof), lapply(glance(made$noise), typeof))
})

test_that("tidy() gives the main table, or the one named", {
  benchmark <- made$analysis$benchmark
  expect_identical(tidy(benchmark), benchmark$models)
  expect_identical(tidy(benchmark, "features"), benchmark$features)
  expect_error(tidy(benchmark, "verdict"), "consensus", class = "metabor_error")
})

test_that("every figure of Python's is a ggplot of the same name, with and without evidence", {
  withr::local_pdf(NULL)
  seen <- character()
  for (result in every_result()) {
    drawings <- drawings_of(result)
    for (name in setdiff(sub("task_[2-9]", "task_1", names(drawings)), seen)) {
      expect_silent(ggplot2::ggplot_build(ggplot2::autoplot(result, name)))
    }
    seen <- union(seen, names(drawings))
  }
  expect_contains(seen, c("panel_pca", "panel_heatmap", "margin_map_sammon", "collection_map"))
  in_python <- reticulate::py_to_r(core()$figures(to_python(made$noise)))
  expect_named(figures(made$noise), names(in_python))
  expect_s3_class(plot(made$screen), "ggplot")
  expect_s3_class(plot(made$data), "ggplot")
})

test_that("a figure shows the result's own numbers, and says when they are optimistic", {
  forest <- made$analysis$forest
  lines <- ggplot2::layer_data(ggplot2::autoplot(forest), 2)
  expect_equal(lines$x[[2]], forest$margin, tolerance = 1e-6)
  published <- select_panel(made$data, "published", repeats = 5, rounds = 2, seed = 1)
  expect_match(ggplot2::autoplot(published)$labels$subtitle, "optimistic")
})

test_that("a figure goes by its short name too, and draws for a result that holds none", {
  title <- function(...) ggplot2::autoplot(...)$labels$title
  panel <- made$analysis$panel
  expect_equal(title(panel, "frequency"), title(made$analysis, "panel_features"))
  expect_equal(title(made$analysis, "benchmark_volcano"), "Volcano plot")
  attr(panel, "metabor")$shown <- NULL
  expect_equal(title(panel, "pca"), title(made$analysis, "panel_pca"))
})

test_that("no export masks base R, ggplot2 or tibble", {
  others <- c("base", "stats", "utils", "graphics", "methods", "ggplot2", "tibble")
  taken <- unlist(lapply(others, getNamespaceExports))
  expect_equal(intersect(getNamespaceExports("metabor"), taken), character())
})
