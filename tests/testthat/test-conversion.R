test_that("NA of every type stays missing", {
  frame <- study_frame()
  frame$counts <- c(NA, (2:20 * 7L) %% 23L)
  frame$a[[2]] <- NA
  frame$smoker <- c(TRUE, FALSE, NA, rep(c(TRUE, TRUE, FALSE), length.out = 17))
  frame$site <- c("x", "y", "x", NA, rep(c("x", "y", "y", "x"), 4))
  frame$diet <- factor(frame$site, c("y", "x", "unused"))
  expect_no_warning(data <- as_dataset(frame, "group", measurements = "a:counts"))
  expect_equal(data$x$counts, frame$counts)
  expect_equal(data$x$a, frame$a)
  expect_equal(is.na(data$samples$smoker), is.na(frame$smoker))
  expect_equal(data$samples$site, frame$site)
  expect_equal(as.character(data$samples$diet), frame$site)

  counts <- matrix(c(NA, (2:40 * 3L) %% 41L), 20)
  expect_equal(as_dataset(counts, frame$group)$x[[1]], counts[, 1])
})

test_that("an NA label drops its sample, and the positive class ignores its type", {
  x <- study_frame()[-1]
  sick <- c(NA, rep(c(TRUE, FALSE), length.out = 19))
  words <- ifelse(sick, "case", "control")
  labels <- list(
    "TRUE" = sick, "1" = as.integer(sick), "1" = as.double(sick), case = words,
    case = factor(words, c("case", "control", "unused"))
  )
  for (k in seq_along(labels)) {
    data <- as_dataset(x, labels[[k]])
    expect_equal(data$classes[[2]], names(labels)[[k]])
    expect_equal(data$y == data$classes[[2]], setNames(sick, rownames(x))[-1])
  }
})

test_that("a named vector aligns by id, in data frames, tibbles and matrices", {
  frame <- study_frame()
  y <- rev(setNames(frame$group, rownames(frame)))
  batch <- rev(setNames(factor(rep(1:2, each = 10)), rownames(frame)))
  with_ids <- tibble::as_tibble(frame[-1], rownames = "sample")
  for (x in list(frame[-1], as.matrix(frame[-1]), with_ids)) {
    data <- as_dataset(x, y, batch = batch)
    expect_equal(data$y, rev(y))
    expect_equal(unname(data$batch), rep(c("1", "2"), each = 10))
    expect_equal(as.matrix(data$x), as.matrix(frame[-1]))
  }
})

test_that("a table with no row names goes by position, even where the ids are numbers", {
  frame <- study_frame()
  x <- `rownames<-`(frame[-1], 20:1)
  extra <- tibble::tibble(age = 31:50, site = factor(rep(1:4, 5)))
  data <- as_dataset(x, tibble::tibble(frame$group), covariates = extra)
  expect_equal(data$y, setNames(frame$group, 20:1))
  expect_equal(data$covariates$age, extra$age)
  expect_equal(data$covariates$site, as.character(extra$site))
  expect_type(as_dataset(x, frame$group, covariates = extra$site)$covariates[[1]], "character")
})

test_that("names survive, and a name on an option does not matter", {
  frame <- study_frame()
  odd <- c("PC(16:0/18:1)", "\u03b2-alanine", "132.0766", iconv("caf\u00e9 {x}", "UTF-8", "latin1"))
  names(frame)[-1] <- odd
  result <- screen_features(
    as_dataset(frame, c(column = "group"), classes = c(a = "case", b = "control")),
    splits = c(n = 4), preparation = c(normalize = "sum")
  )
  expect_setequal(result$features$feature, odd)
  expect_equal(result$positive, "control")
  expect_no_error(screen_features(made$data, preparation = list()))
  expect_equal(result$settings$preparation$normalize, "sum")
})

test_that("a wide data frame converts exactly and quickly", {
  withr::local_seed(1)
  frame <- data.frame(group = rep_len(c("a", "b"), 141), matrix(rlnorm(141 * 17222), 141))
  data <- as_dataset(frame, "group")
  expect_true(identical(unname(as.list(data$x)), unname(as.list(frame[-1]))))
  expect_lt(system.time(to_python(data))[["user.self"]], 1)
  expect_equal(nrow(screen_features(data, splits = 2, progress = FALSE)$features), 17222)
})

test_that("a factor's own order decides the positive class, and holds in tables and plots", {
  x <- made$classes$data$x
  levels <- c("none", "low", "high")
  dose <- factor(levels[match(made$classes$data$y, made$classes$classes)], levels)
  frame <- data.frame(dose, x, check.names = FALSE)
  for (data in list(as_dataset(x, dose), as_dataset(frame, "dose"), as_dataset(dose ~ ., frame))) {
    expect_equal(data$classes, levels)
  }
  design <- check_design(data)
  expect_equal(design$balance$class, levels)
  expect_equal(ggplot2::get_guide_data(ggplot2::autoplot(design), "y")$.label, levels)
  expect_equal(levels(as.data.frame(data)$dose), levels)
  expect_equal(check_design(as_dataset(x[dose != "none", ], dose[dose != "none"]))$positive, "high")
})

test_that("a SummarizedExperiment is turned, says which assay it gave, and can be made", {
  # A stand-in with the same accessors, since Bioconductor is not a dependency.
  library <- withr::local_tempdir()
  install.packages(test_path("SummarizedExperiment"), library, NULL, type = "source", quiet = TRUE)
  stand_in <- loadNamespace("SummarizedExperiment", lib.loc = library)
  withr::defer(unloadNamespace("SummarizedExperiment"))
  frame <- study_frame()
  experiment <- stand_in$SummarizedExperiment(
    assays = list(raw = t(frame[-1]), halved = t(frame[-1]) / 2),
    rowData = data.frame(mz = c(100.1, 200.2, 300.3, NA)), colData = frame[1]
  )
  data <- as_dataset(experiment, "group")
  expect_equal(as.matrix(data$x), as.matrix(frame[-1]))
  expect_equal(data$y, setNames(frame$group, rownames(frame)))
  expect_equal(data$features$mz, c(100.1, 200.2, 300.3, NA))
  expect_output(print(data), "The assay 'raw' was taken, and not 'halved'")
  expect_equal(as_dataset(experiment, "group", assay = "halved")$x$a, frame$a / 2)
  expect_error(as_dataset(experiment, "group", assay = "log"), "halved", class = "metabor_error")

  again <- as_dataset(as_summarized_experiment(data), "group")
  fields <- c("x", "y", "classes", "features")
  expect_equal(again[fields], data[fields])
})

test_that("a printed data set says what reading set aside", {
  frame <- study_frame()
  file <- withr::local_tempfile(fileext = ".csv")
  write.csv(rbind(frame, Mean = c(group = NA, lapply(frame[-1], mean))), file, na = "")
  data <- read_dataset(file)
  expect_output(print(data), "'Mean'")
  expect_equal(data$reading$role[data$reading$name %in% "Mean"], "summary")
})

test_that("rows picked from a data set keep their ids", {
  data <- made$data
  expect_equal(rownames(data$x[c(5, 2), 1:2]), c("S005", "S002"))
  expect_equal(rownames(data$x[1:2]), data$samples$sample)
  expect_equal(as_dataset(data$x[20:1, ], data$y)$y, data$y[20:1])
  rows <- predict(made$analysis, data$x[c(5, 2), ])
  expect_equal(rows, predict(made$analysis, data)[c(5, 2), ])
  expect_equal(predict(made$analysis, unlist(data$x[5, ]))$probability, rows$probability[[1]])
})

test_that("edits to a data set are honoured", {
  data <- made$data
  data$x <- data$x[1:3]
  data$x$planted <- seq_along(data$y) / 100 + (data$y == "case")
  data$x[1, 1] <- NA
  data$batch <- NULL
  result <- screen_features(data, seed = 1)
  expect_setequal(result$features$feature, names(data$x))
  expect_true(result$features$separates[result$features$feature == "planted"])
  expect_output(print(data), "edited in R: 30 samples by 4 features")

  data$y <- factor(rep(c("case", "control"), 15))
  data$subject <- rep(1:15, each = 2)
  again <- as_dataset(data)
  expect_equal(unname(again$y), as.character(data$y))
  expect_equal(unname(again$subject), as.character(data$subject))
})

test_that("edits that leave doubt are refused", {
  refused <- function(message, ...) {
    data <- made$data
    data[...names()] <- list(...)
    expect_error(screen_features(data), message, class = "metabor_error")
  }
  x <- made$data$x
  refused("x has 29 samples where samples has 30", x = x[-1, ])
  refused("x and samples no longer list the same ids", x = x[30:1, ])
  refused("y and samples no longer list the same ids", y = rev(made$data$y))
  refused("not in classes: 'other'", y = replace(made$data$y, 1, "other"))
  refused("batch has missing values", batch = replace(made$data$batch, 1, NA))
  refused("not numbers: 'text'", x = cbind(x, text = "a"))
  refused("'x' is missing", x = NULL)
})
