test_that("a result read by readRDS() prints and plots with no Python, and then predicts", {
  file <- withr::local_tempfile()
  saveRDS(made$analysis, file)
  seen <- callr::r(args = list(file), function(file) {
    library(metabor)
    result <- readRDS(file)
    loaded <- loadedNamespaces()
    printed <- capture.output(print(result))
    pdf(NULL)
    plot(result)
    summary(result)
    started <- reticulate::py_available()
    bundled <- list.files(system.file("python", package = "metabor"), recursive = TRUE)
    list(
      loaded = loaded, printed = printed, started = started, bundled = bundled,
      required = reticulate::py_require()$packages,
      predicted = predict(result$benchmark, result$data)
    )
  })
  expect_false(seen$started)
  expect_false("ggplot2" %in% seen$loaded)
  expect_equal(seen$printed, capture.output(print(made$analysis)))
  expect_equal(seen$predicted, predict(made$analysis$benchmark, made$data))
  expect_contains(seen$bundled, c("metabo_r/__init__.pyi", "metabo_r/core/saving.py"))
  expect_match(seen$required, "^numba>=", all = FALSE)
})

test_that("a progress bar shows, Ctrl-C stops within two seconds, and the session survives", {
  skip_on_os("windows")
  session <- callr::r_bg(stderr = "|", function() {
    data <- metabor::simulate_dataset(features = 1000, seed = 1)
    stopped <- tryCatch(
      metabor::forest_significance(data, permutations = 20000, seed = 1, jobs = 2),
      interrupt = function(condition) Sys.time()
    )
    threads <- reticulate::import("threading")$enumerate()
    list(
      stopped = stopped,
      working = sum(!vapply(threads, function(thread) thread$daemon, NA)),
      score = metabor::screen_features(data, seed = 1, progress = FALSE)$univariate_score
    )
  })
  withr::defer(session$kill())
  shown <- ""
  while (session$is_alive() && !grepl("[1-9]% [|].*left", shown)) {
    session$poll_io(1000)
    shown <- paste0(shown, session$read_error())
  }
  pressed <- Sys.time()
  expect_true(session$interrupt())
  session$wait(60000)
  after <- session$get_result()
  expect_lt(difftime(after$stopped, pressed, units = "secs"), 2)
  expect_equal(after$working, 1)
  expect_gt(after$score, 0.5)
  expect_length(session$kill_tree(), 0)
})

first_use <- function(python) {
  callr::r(env = c(RETICULATE_PYTHON = python, PYTHONPATH = ""), function() {
    Sys.unsetenv(c("PYTHON_SESSION_INITIALIZED", "R_SESSION_INITIALIZED"))
    said <- capture.output(type = "message", {
      error <- tryCatch(metabor::simulate_dataset(), error = identity)
    })
    list(error = error, said = said, check = metabor::metabor_check())
  })
}

test_that("a Python that is not there gives one message that says what to do", {
  seen <- first_use(file.path(tempdir(), "{absent}", "python"))
  expect_s3_class(seen$error, "metabor_setup_error")
  expect_match(conditionMessage(seen$error), "\\{absent\\}.*RETICULATE_PYTHON")
  expect_equal(conditionCall(seen$error), quote(metabor::simulate_dataset()))
  expect_length(seen$said, 0)
  expect_false(seen$check$ok)
})

test_that("a Python without the libraries gives the command that installs them", {
  bridge()
  folder <- withr::local_tempdir()
  system2(reticulate::py_exe(), c("-m", "venv", "--without-pip", shQuote(folder)))
  seen <- first_use(reticulate::virtualenv_python(folder))
  expect_s3_class(seen$error, "metabor_error")
  expect_match(conditionMessage(seen$error), "pip install.*\"numba>=")
  expect_length(seen$said, 0)
  expect_false(any(seen$check$libraries$ok))
})

test_that("metabor_check() finds a working set-up", {
  expect_true(suppressMessages(metabor_check())$ok)
  expect_equal(
    mapply(meets, c("2.10.0rc1", "2.1", NA), "pandas>=2.2", USE.NAMES = FALSE),
    c(TRUE, FALSE, FALSE)
  )
})
