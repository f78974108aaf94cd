# Finding, starting and checking the Python that runs the core.

the <- new.env(parent = emptyenv())

read_requirements <- function(root) {
  project <- RcppTOML::parseTOML(file.path(root, "pyproject.toml"), escape = FALSE)$project
  list(
    python = project[["requires-python"]],
    packages = project[["dependencies"]],
    app = project[["optional-dependencies"]][["app"]]
  )
}

core_files <- function(root) {
  files <- file.path("metabo_r", list.files(file.path(root, "metabo_r"), recursive = TRUE))
  files[!grepl("__pycache__", files, fixed = TRUE)]
}

# These run at install time, in the source root, and need no symlink or configure script.
requirements <- read_requirements(".")
core_name <- substr(rlang::hash(unname(tools::md5sum(core_files(".")))), 1, 12)
if (basename(Sys.getenv("R_PACKAGE_DIR")) == "metabor") {
  stopifnot(
    length(core_files(".")) > 0,
    mirror_files(".", file.path(Sys.getenv("R_PACKAGE_DIR"), "python"))
  )
}

.onLoad <- function(libname, pkgname) {
  reticulate::py_require(requirements$packages, python_version = requirements$python)
  if (!tolower(Sys.getenv("_R_CHECK_LIMIT_CORES_")) %in% c("", "false")) {
    Sys.setenv(LOKY_MAX_CPU_COUNT = 2, OMP_NUM_THREADS = 2, OPENBLAS_NUM_THREADS = 2)
  }
}

core_folder <- function() {
  checkout <- Sys.getenv("METABO_R_CORE")
  if (nzchar(checkout)) checkout else copied_core(system.file("python", package = "metabor"))
}

# The module metabo_r.r_bridge. The first call starts Python.
bridge <- function(call = rlang::caller_env()) {
  if (is.null(the$bridge)) {
    the$bridge <- tryCatch(start_core(), error = function(error) abort_set_up(error, call))
  }
  the$bridge
}

start_core <- function() {
  config <- reticulate::py_config()
  if (!meets(format(config$version), requirements$python)) {
    stop(config$python, " is Python ", format(config$version), ", not ", requirements$python, ".")
  }
  libraries <- python_libraries()
  if (!all(libraries$ok)) {
    lacking <- paste0('"', libraries$required[!libraries$ok], '"', collapse = " ")
    stop(config$python, " lacks libraries. Run: ", config$python, " -m pip install ", lacking)
  }
  folder <- core_folder()
  prune_cache()
  variables <- reticulate::import("os", convert = FALSE)$environ
  variables$setdefault("METABO_R_CACHE", cache_folder("studies"))
  core <- reticulate::import_from_path("metabo_r", folder)
  version <- getNamespaceVersion("metabor")[[1]]
  if (core$`__version__` != version) {
    stop("This session has already imported metabo_r ", core$`__version__`, ", not ", version, ".")
  }
  reticulate::import("metabo_r.r_bridge")$use_r_session(compile_r)
  reticulate::import("metabo_r.r_bridge", convert = FALSE)
}

# The core holds the source of its call to MASS.
#' @importFrom MASS sammon
compile_r <- function(source) {
  eval(str2lang(source), baseenv())
}

python_libraries <- function() {
  # One with a platform marker is left to the installer.
  required <- grep(";", requirements$packages, value = TRUE, invert = TRUE, fixed = TRUE)
  name <- sub("[^[:alnum:]._-].*", "", required)
  metadata <- reticulate::import("importlib.metadata")
  version_of <- function(name) tryCatch(metadata$version(name), error = function(e) NA_character_)
  installed <- vapply(name, version_of, "", USE.NAMES = FALSE)
  ok <- mapply(meets, installed, required, USE.NAMES = FALSE)
  tibble::tibble(library = name, required, installed, ok)
}

# Whether a version is at least the one after ">=" in a requirement.
meets <- function(version, requirement) {
  lowest <- regmatches(requirement, regexpr("(?<=>=)[0-9.]+", requirement, perl = TRUE))
  release <- sub("^([0-9]+(\\.[0-9]+)*).*", "\\1", version)
  !is.na(version) && all(numeric_version(release) >= numeric_version(lowest))
}

abort_set_up <- function(error, call) {
  cli::cli_abort(
    c(
      "Python could not be set up for metabor.",
      x = "{conditionMessage(error)}",
      i = "To have a Python downloaded and managed for you, restart R while online and run
           {.code Sys.setenv(RETICULATE_PYTHON = \"managed\")} first.",
      i = "To use your own, set {.envvar RETICULATE_PYTHON} to its path instead.
           {.run metabor::metabor_check()} shows what it needs."
    ),
    class = c("metabor_setup_error", "metabor_error"),
    call = call
  )
}

#' Check the Python set-up
#'
#' Starts Python as the first analysis would, and says what it found or what is wrong.
#'
#' @section Which Python is used:
#' `library(metabor)` starts no Python. On first use, reticulate takes the Python that you have
#' configured, for example with the environment variable `RETICULATE_PYTHON`. With none, it
#' downloads one with the libraries that metabor needs (see [reticulate::py_require()]). The Python
#' package `metabo_r` itself is part of metabor.
#'
#' The core runs from a copy in [tools::R_user_dir()], where its kernels compile on first use. A
#' copy that is unused for 30 days is removed, as is a downloaded study after a year. Developers can
#' set `METABO_R_CORE` to a checkout to run its Python code in place of the bundled one.
#' @returns Invisibly, a list: `ok`; the `problem`, if any; the paths of `python` and of the `core`;
#'   and `libraries`, a tibble of each `library`, what is `required` and `installed`, and whether
#'   that is `ok`.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' metabor_check()
#' @export
metabor_check <- function() {
  outcome <- tryCatch(bridge(NULL), metabor_setup_error = identity)
  problem <- if (inherits(outcome, "metabor_setup_error")) conditionMessage(outcome)
  running <- reticulate::py_available()
  found <- list(
    ok = is.null(problem),
    problem = problem,
    python = if (running) reticulate::py_exe(),
    core = core_folder(),
    libraries = if (running) python_libraries()
  )
  cli::cli_text("metabor {getNamespaceVersion('metabor')}, with its core in {.path {found$core}}")
  if (running) {
    cli::cli_text("Python {format(reticulate::py_version())} at {.path {found$python}}")
    libraries <- found$libraries
    state <- ifelse(is.na(libraries$installed), "not installed", libraries$installed)
    marks <- ifelse(libraries$ok, "v", "x")
    cli::cli_bullets(stats::setNames(paste0(libraries$required, ": ", state), marks))
  } else {
    cli::cli_text("It needs Python {requirements$python} with {requirements$packages}.")
  }
  if (found$ok) cli::cli_alert_success("Ready.") else cli::cli_verbatim(problem)
  invisible(found)
}
