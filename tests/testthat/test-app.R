test_that("the app serves until Ctrl-C, twice over, and the session survives", {
  skip_on_os("windows")
  folder <- withr::local_tempdir()
  session <- callr::r_bg(args = list(folder), stdout = "|", function(folder) {
    for (round in 1:2) {
      tryCatch(metabor::run_app(folder = folder, browser = FALSE), interrupt = identity)
    }
    list(
      required = reticulate::py_require()$packages,
      modules = names(reticulate::import("sys", convert = FALSE)$modules),
      threads = reticulate::import("threading")$active_count(),
      data = metabor::simulate_dataset(features = 20, seed = 1)
    )
  })
  withr::defer(session$kill())
  withr::local_envvar(no_proxy = "127.0.0.1")
  for (round in 1:2) {
    shown <- ""
    while (session$is_alive() && !grepl("Jobs are kept", shown)) {
      session$poll_io(1000)
      shown <- paste0(shown, session$read_output())
    }
    address <- regmatches(shown, regexpr("http://127.0.0.1:[0-9]+/[0-9a-f]+/", shown))
    expect_match(readLines(address, warn = FALSE), "Table of measurements", all = FALSE)
    expect_true(session$interrupt())
  }
  session$wait(60000)
  after <- session$get_result()
  expect_match(after$required, "^shiny>=", all = FALSE)
  expect_false("rpy2" %in% after$modules)
  expect_equal(after$threads, 1)
  expect_s3_class(after$data, "metabor_dataset")
  expect_true(dir.exists(file.path(folder, "jobs")))
})

test_that("a bad port is an error of the package", {
  expect_error(run_app(port = 0), "port must be", class = "metabor_error")
})
