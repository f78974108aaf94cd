test_that("bad input gives one message that names the cause and the user's call", {
  frame <- study_frame()
  with_text <- transform(frame, b = replace(b, 3, "{oops}"))
  lonely <- as_dataset(frame[-1], c(rep("control", 19), "case"))
  cases <- list(
    "{missing}.csv" = quote(read_dataset("{missing}.csv")),
    "'{grp}'" = quote(as_dataset(frame, "{grp}")),
    "'case'" = quote(forest_significance(lonely)),
    "{oops}" = quote(as_dataset(with_text, "group")),
    "trees must be a whole number" = quote(forest_significance(made$data, trees = NA)),
    "`data` is absent" = quote(benchmark_models()),
    "but not `a * b`" = quote(as_dataset(frame, group ~ a * b)),
    "\"m\"" = quote(as_dataset(data.frame(frame, m = I(diag(20))), "group")),
    "not valid in its encoding" = quote(as_dataset(frame, rep(c("a", "caf\xe9"), 10))),
    "No panel was chosen" = quote(predict(made$noise$panel, frame)),
    "newdata" = quote(predict(made$analysis)),
    "`type` must be \"screen_features\" or" = quote(plot(made$screen, "{x}"))
  )
  for (cause in names(cases)) {
    error <- expect_error(eval(cases[[cause]]), class = "metabor_error")
    expect_match(conditionMessage(error), cause, fixed = TRUE)
    expect_match(rlang::call_name(conditionCall(error)), rlang::call_name(cases[[cause]]))
    expect_false(inherits(error, "metabor_python_error"))
  }
})

test_that("any other failure in Python is an R error too", {
  failing <- reticulate::py_eval("lambda *_: {}['{key}']")
  expect_error(
    screen_features(made$data, progress = failing), "KeyError: '{key}'",
    fixed = TRUE, class = "metabor_error"
  )
})

test_that("messages use R's words, and a library's own warnings stay in Python", {
  expect_error(predict(made$analysis, 1:3), "a data frame, a named vector", class = "metabor_error")
  expect_error(read_dataset("a.csv", target = TRUE), "FALSE, got TRUE", class = "metabor_error")
  noisy <- reticulate::py_eval("lambda *_: __import__('numpy').float64(0) / 0")
  expect_no_warning(screen_features(made$data, progress = noisy))
  analysis <- made$analysis
  strictly <- reticulate::import("warnings")$catch_warnings(action = "error")
  expect_no_error(with(strictly, to_python(analysis)))
})

test_that("Python's warnings are R warnings, every time", {
  rescaled <- made$data$x * 1000
  expect_warning(predict(made$analysis, rescaled), "far outside", class = "metabor_warning")
  expect_warning(predict(made$analysis, rescaled), "far outside", class = "metabor_warning")
})
