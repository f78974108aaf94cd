test_that("a data set has dimensions, and is cut with its design", {
  data <- made$data
  expect_equal(dim(data), c(30, 20))
  part <- data[-(1:3), colnames(data)[c(2, 5)]]
  expect_equal(as.matrix(part$x), as.matrix(data$x)[-(1:3), c(2, 5)])
  expect_equal(part$batch, data$batch[-(1:3)])
  expect_equal(dim(data[data$y == "case", ]), c(15, 20))
  expect_equal(rownames(data[7, ]), rownames(data)[[7]])
  expect_named(data[c("y", "classes")], c("y", "classes"))
  for (bad in list(31, c(1, 1), c(TRUE, FALSE), "nobody")) {
    expect_error(data[bad, ], class = "metabor_error")
  }
})

test_that("subset() takes conditions on samples and on features", {
  data <- made$data
  first <- data$batch[[1]]
  part <- subset(data, batch == first, select = mz > 300)
  expect_equal(rownames(part), names(which(data$batch == first)))
  expect_equal(colnames(part), data$features$feature[data$features$mz > 300])
  expect_equal(colnames(subset(as_dataset(study_frame(), "group"), select = b:c)), c("b", "c"))
})

test_that("a data set becomes a table that gives it back", {
  frame <- transform(study_frame(), age = 31:50)
  data <- as_dataset(frame, "group", covariates = "age")
  table <- as.data.frame(data)
  expect_equal(table[c("a", "b", "c", "d")], frame[2:5])
  expect_equal(table$group, factor(frame$group, c("control", "case")))
  expect_equal(tibble::as_tibble(data), tibble::as_tibble(table))
  expect_equal(as_dataset(table, "group")[c("x", "y", "classes")], data[c("x", "y", "classes")])
})

test_that("rbind() stacks cohorts as batches", {
  data <- as_dataset(study_frame(), "group")
  both <- rbind(first = data[1:8, ], second = data[9:20, -1])
  expect_equal(as.matrix(both$x), as.matrix(data$x)[, -1])
  expect_equal(c(table(both$batch)), c(first = 8, second = 12))
})

test_that("a formula names the classes and the features, in either order", {
  frame <- study_frame()
  expect_equal(as_dataset(group ~ ., data = frame)$x, as_dataset(frame, "group")$x)
  expect_equal(colnames(as_dataset(group ~ . - b - c, frame)), c("a", "d"))
  expect_equal(colnames(as_dataset(frame, group ~ a + c)), c("a", "c"))
  derived <- as_dataset(a > median(a) ~ ., frame)
  expect_equal(colnames(derived), c("b", "c", "d"))
  expect_equal(unname(derived$y == "TRUE"), frame$a > median(frame$a))
  direct <- screen_features(as_dataset(frame, "group"), splits = 3, seed = 1)$features
  expect_equal(screen_features(group ~ ., data = frame, splits = 3, seed = 1)$features, direct)
  expect_equal(screen_features(group ~ ., frame, splits = 3, seed = 1)$features, direct)
  expect_error(as_dataset(group ~ a + z, frame), "'z'", class = "metabor_error")
  expect_error(screen_features(group ~ .), "the table", class = "metabor_error")
})

test_that("predict() gives probabilities or a factor, and augment() adds them", {
  panel <- made$analysis$panel
  new <- made$data[c(1, 30), ]
  table <- predict(panel, new)
  probabilities <- predict(panel, new, type = "prob")
  expect_equal(dimnames(probabilities), list(rownames(new), c("control", "case")))
  expect_equal(probabilities$case, table$probability)
  expect_equal(unname(rowSums(probabilities)), c(1, 1))
  expect_equal(levels(predict(panel, new, type = "class")), c("control", "case"))
  added <- augment(panel, new)
  expect_equal(added[colnames(new)], tibble::as_tibble(new)[colnames(new)])
  expect_equal(added$.pred_case, table$probability)
  expect_equal(augment(panel)$.pred_case, panel$predictions$probability)
  expect_error(predict(panel, new, kind = "prob"), "no argument 'kind'", class = "metabor_error")
})

test_that("with three classes, every class has its probability", {
  new <- made$classes$data[c(1, 15, 30), ]
  probabilities <- as.matrix(predict(made$classes, new, type = "prob"))
  expect_equal(colnames(probabilities), made$classes$classes)
  expect_equal(unname(apply(probabilities, 1, max)), predict(made$classes, new)$probability)
  expect_equal(unname(rowSums(probabilities)), rep(1, 3))
})

test_that("a numeric outcome stays a number through the verbs and an analysis", {
  data <- as_dataset(a ~ b + c + d, study_frame())
  expect_equal(as.data.frame(data[1:18, ])$a, study_frame()$a[1:18])
  forest <- forest_significance(data, trees = 30, permutations = 19, seed = 1, progress = FALSE)
  expect_equal(augment(forest)$.pred, forest$samples$prediction)
  expect_equal(ggplot2::autoplot(forest, "predictions")$labels$y, "Observed a")
})

test_that("glance() has the AUC, and citation() works", {
  metrics <- made$analysis$panel$metrics
  expect_equal(glance(made$analysis)$panel_auc, metrics$value[metrics$metric == "auc"])
  expect_no_warning(cited <- citation("metabor"))
  expect_match(format(cited, "text"), "\\(20[0-9]{2}\\).*Biomarker Discovery")
})
