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

test_that("every figure draws, with and without evidence", {
  withr::local_pdf(NULL)
  for (result in mget(ls(made), made)) {
    types <- names(figures_of(result))
    expect_gt(length(types), 0)
    # The smallest panel shares these with the other.
    for (type in grep("^minimal_panel_[^c]|^design_balance", types, invert = TRUE, value = TRUE)) {
      expect_silent(ggplot2::ggplot_build(ggplot2::autoplot(result, type)))
    }
  }
  expect_s3_class(plot(made$screen), "ggplot")
})

test_that("a figure shows the result's own numbers, and says when they are optimistic", {
  forest <- made$analysis$forest
  lines <- ggplot2::layer_data(ggplot2::autoplot(forest), 2)
  expect_equal(lines$xintercept, c(forest$accuracy, forest$margin))
  published <- select_panel(made$data, "published", repeats = 5, rounds = 2, seed = 1)
  expect_match(ggplot2::autoplot(published)$labels$subtitle, "optimistic")
})

test_that("no export masks base R, ggplot2 or tibble", {
  others <- c("base", "stats", "utils", "graphics", "methods", "ggplot2", "tibble")
  taken <- unlist(lapply(others, getNamespaceExports))
  expect_equal(intersect(getNamespaceExports("metabor"), taken), character())
})
