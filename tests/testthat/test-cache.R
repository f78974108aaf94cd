local_cache <- function(frame = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = frame)
  withr::local_envvar(R_USER_CACHE_DIR = folder, .local_envir = frame)
}

test_that("a session writes nothing into the library, and takes two cores in a check", {
  local_cache()
  listed <- function() list.files(system.file(package = "metabor"), recursive = TRUE)
  before <- listed()
  variables <- c(METABO_R_CORE = "", PYTHONPATH = "", `_R_CHECK_LIMIT_CORES_` = "TRUE")
  seen <- callr::r(env = variables, function() {
    Sys.unsetenv(c("METABO_R_CACHE", "LOKY_MAX_CPU_COUNT"))
    metabor::simulate_dataset(subjects = 5, features = 20, seed = 1)
    list(
      core = reticulate::import("metabo_r")$`__file__`,
      studies = reticulate::py_str(
        reticulate::import("metabo_r.io.repositories.settings")$cache_folder()
      ),
      cores = reticulate::import("os")$getenv("LOKY_MAX_CPU_COUNT")
    )
  })
  expect_equal(listed(), before)
  expect_match(c(seen$core, seen$studies), basename(Sys.getenv("R_USER_CACHE_DIR")), fixed = TRUE)
  expect_equal(seen$cores, "2")
})

test_that("the copy of the core is repaired, and made even where the user's cache cannot be", {
  local_cache()
  bundled <- withr::local_tempdir()
  dir.create(file.path(bundled, "metabo_r"))
  writeLines("whole", file.path(bundled, "metabo_r", "a.py"))
  writeLines("wrong", file.path(copied_core(bundled), "metabo_r", "a.py"))
  expect_equal(readLines(file.path(copied_core(bundled), "metabo_r", "a.py")), "whole")
  withr::local_envvar(R_USER_CACHE_DIR = withr::local_tempfile(lines = "not a folder"))
  expect_no_warning(copy <- copied_core(bundled))
  expect_equal(dirname(copy), file.path(tempdir(), "metabor"))
})

test_that("what has long been unused is removed", {
  local_cache()
  ages <- c(`cores/new` = 20, `cores/old` = 40, `studies/new` = 300, `studies/old` = 400)
  ages <- c(ages, `studies/read` = 400)
  folders <- cache_folder(names(ages))
  for (i in seq_along(ages)) {
    dir.create(folders[i], recursive = TRUE)
    file.create(file.path(folders[i], "a"))
    Sys.setFileTime(c(file.path(folders[i], "a"), folders[i]), Sys.time() - ages[i] * 86400)
  }
  Sys.setFileTime(cache_folder("studies/read/a"), Sys.time())
  prune_cache()
  expect_equal(dir.exists(folders), c(TRUE, FALSE, TRUE, FALSE, TRUE))
})
