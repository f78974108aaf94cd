test_that("every public function has the arguments and defaults that it has in Python", {
  public <- reticulate::py_to_r(core()$`__all__`)
  inspect <- reticulate::import("inspect")
  builtins <- reticulate::import_builtins()
  mirrored <- setdiff(Filter(function(name) inspect$isfunction(core()[[name]]), public), "predict")
  own <- c("metabor_check", "as_summarized_experiment", "tidy", "glance", "augment")
  expect_setequal(getNamespaceExports("metabor"), c(mirrored, own))
  for (name in mirrored) {
    parameters <- builtins$dict(inspect$signature(core()[[name]])$parameters)
    defaults <- lapply(parameters, function(parameter) {
      if (reticulate::is_py_object(parameter$default)) rlang::missing_arg() else parameter$default
    })
    if (name == "as_dataset") defaults[c("data", "assay")] <- list(NULL) # only R has them
    expect_equal(as.list(formals(getExportedValue("metabor", name))), defaults, label = name)
  }
})

test_that("the two packages have one version", {
  expect_equal(format(packageVersion("metabor")), reticulate::py_to_r(core()$`__version__`))
})

test_that("a seed gives the result that it gives in a Python of its own", {
  file <- withr::local_tempfile(fileext = ".zip")
  script <- withr::local_tempfile(lines = c(
    "import sys",
    "sys.path.insert(0, sys.argv[1])",
    "import metabo_r",
    "data = metabo_r.simulate_dataset(subjects=15, features=20, effect=2.5, batches=2, seed=1)",
    "result = metabo_r.analyze(data, models='forest', trees=50, repeats=10, trials=2, splits=3,",
    "    permutations=39, seed=1, jobs=2, progress=False)",
    "metabo_r.save_result(result, sys.argv[2])"
  ))
  analysis <- made$analysis
  expect_equal(system2(reticulate::py_exe(), shQuote(c(script, core_folder(), file))), 0)
  # With R's OpenBLAS in the process, numpy's own eigh() and svd() differ in their last digit.
  expect_equal(load_result(file), analysis, tolerance = 1e-10, ignore_attr = "metabor")
})

test_that("every result goes back to Python whole", {
  file <- withr::local_tempfile(fileext = ".zip")
  for (result in mget(ls(made), made)) {
    save_result(unserialize(serialize(result, NULL)), file)
    expect_identical(load_result(file), result)
  }
})

test_that("results hold tibbles and vectors, and the margins are a named matrix", {
  leaves <- rapply(unname(every_result()), typeof)
  expect_setequal(leaves, c("logical", "integer", "double", "character"))
  expect_s3_class(made$analysis$benchmark$models, "tbl_df")
  expect_type(made$analysis$ions$ions$group, "integer")
  map <- made$classes$margin_map
  expect_equal(dimnames(map$margins), list(map$classes, map$classes))
  expect_equal(map$margins[cbind(map$pairs$a, map$pairs$b)], map$pairs$margin)
})

test_that("the map comes from this session's MASS", {
  map <- made$classes$margin_map
  expect_equal(map$engine, "MASS::sammon")
  expect_false("rpy2" %in% names(reticulate::import("sys", convert = FALSE)$modules))
})

test_that("the help pages name every field", {
  pages <- tools::Rd_db("metabor")
  skip_if(length(pages) == 0, "the package is not installed")
  text <- vapply(pages, function(page) paste(as.character(page), collapse = ""), "")
  results <- list(
    analyze = made$analysis, benchmark_models = made$analysis$benchmark,
    forest_significance = made$analysis$forest, group_ions = made$analysis$ions,
    select_panel = made$analysis$panel, minimal_panel = made$analysis$minimal_panel,
    check_design = made$analysis$design, margin_map = made$classes$margin_map,
    shared_signals = made$classes$shared_signals, screen_features = made$screen,
    validate_panel = made$validation, binary_tasks = made$tasks,
    benchmark_collection = made$collection, metabor_dataset = made$data
  )
  for (name in names(results)) {
    page <- paste(text[paste0(c(name, "metabor_result"), ".Rd")], collapse = "")
    named <- function(field) grepl(sprintf("\\code{%s}", field), page, fixed = TRUE)
    expect_equal(Filter(Negate(named), names(results[[name]])), character(), label = name)
  }
})

test_that("set.seed() fixes a result, and a given seed leaves R's generator alone", {
  data <- made$data
  first <- withr::with_seed(1, screen_features(data))
  expect_identical(withr::with_seed(1, screen_features(data)), first)
  expect_false(withr::with_seed(2, screen_features(data))$seed == first$seed)
  withr::local_seed(3)
  before <- .Random.seed
  expect_identical(screen_features(data, seed = first$seed), first)
  expect_identical(.Random.seed, before)
})

test_that("a collection with no seed follows set.seed(), and resumes", {
  collect <- function(out) {
    benchmark_collection(made$data, out, models = "tree", trials = 2, splits = 3, progress = FALSE)
  }
  out <- withr::local_tempdir()
  first <- withr::with_seed(1, collect(out))
  expect_equal(first$seed, withr::with_seed(1, screen_features(made$data))$seed)
  expect_true(all(collect(out)$timings$reused))
})

test_that("scikit-learn models and R functions can be passed", {
  knn <- reticulate::import("sklearn.neighbors")$KNeighborsClassifier()
  models <- list("tree", knn = list(knn, list(n_neighbors = reticulate::tuple(1L, 5L))))
  stages <- character()
  result <- benchmark_models(
    made$data, models,
    trials = 2, splits = 3, permutations = 19, seed = 1,
    progress = function(stage, done, total) if (done == total) stages <<- c(stages, stage)
  )
  expect_setequal(result$models$model, c("tree", "knn"))
  expect_gt(length(stages), 0)

  along_a_line <- function(texts) cbind(seq_along(texts), nchar(texts) * 0)
  expect_equal(abs(map_tasks(made$collection, along_a_line)$map$x), c(1, 0, 1))
})

test_that("reports and figures are written from R", {
  folder <- withr::local_tempdir()
  page <- write_report(made$screen, file.path(folder, "report.html"))
  best <- made$screen$features$feature[[1]]
  expect_match(readLines(page, warn = FALSE), best, fixed = TRUE, all = FALSE)
  charts <- figures(made$screen)
  expect_s3_class(charts[[1]], "ggplot")
  figure <- save_figure(made$screen, file.path(folder, "figure.svg"), names(charts)[[1]])
  expect_match(readLines(figure, warn = FALSE)[[1]], "<svg")
})

test_that("a real study gives its known answer", {
  source <- real_data("isatab", "MTBLS2289")
  data <- read_dataset(source, target = "Genotype", classes = c("Col-0 WT", "35S:BRL3-GFP"))
  best <- screen_features(data, seed = 1)$features$feature[1:2]
  expect_setequal(tolower(best), c("4-hydroxyproline", "proline"))
})
