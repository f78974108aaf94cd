# What only R's help has. The rest is in api.R, which is written from Python's docstrings.

#' @name read_dataset
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' study <- simulate_dataset(features = 20, seed = 1)
#' file <- tempfile(fileext = ".csv")
#' write.csv(data.frame(group = study$y, study$x, check.names = FALSE), file)
#' read_dataset(file, target = "group")
NULL

#' @name as_dataset
#' @param data With a formula, the table that it refers to.
#' @param assay Of a `SummarizedExperiment`, the name or number of the assay to take. By default it
#'   is the first, and where there are several the notes say so.
#' @section Factors:
#' A factor that is ordered, or whose levels are not simply sorted, gives the order of the classes.
#' As in [glm()], the first level is the control.
#' @section Formulas:
#' `as_dataset(group ~ . - age, data = study)` names the classes, and the columns to use or to leave
#' out. Analyses take a formula too, as in `select_panel(group ~ ., data = study)`.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' as_dataset(iris, "Species", classes = c("versicolor", "virginica"))
#' as_dataset(Species ~ . - Sepal.Width, data = iris)
NULL

#' @name simulate_dataset
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' study <- simulate_dataset(features = 50, signals = 2, seed = 1)
#' subset(study$features, signal)
NULL

#' @name check_design
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' check_design(simulate_dataset(batches = 2, confounding = 0.7, seed = 1))
NULL

#' @name screen_features
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' screen_features(simulate_dataset(seed = 1), seed = 1)
NULL

#' @name benchmark_models
#' @section Your own models:
#' A named entry of `models` is a scikit-learn classifier and its search space:
#'
#' ```r
#' knn <- reticulate::import("sklearn.neighbors")$KNeighborsClassifier()
#' space <- list(n_neighbors = reticulate::tuple(1L, 9L))
#' benchmark_models(data, models = list("plsda", knn = list(knn, space)))
#' ```
#'
#' With named entries alone, they are added to all twelve. A result whose champion is your own
#' model keeps its tables but cannot predict.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' simulate_dataset(features = 50, seed = 1) |>
#'   benchmark_models(models = c("plsda", "tree"), trials = 5, permutations = 99, seed = 1)
NULL

#' @name forest_significance
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' simulate_dataset(features = 50, seed = 1) |>
#'   forest_significance(trees = 200, permutations = 99, seed = 1)
NULL

#' @name margin_map
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' study <- simulate_dataset(subjects = 15, features = 50, classes = 4, signals = 9, seed = 1)
#' margin_map(study, trees = 200, permutations = 0, seed = 1)$margins
NULL

#' @name group_ions
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' group_ions(simulate_dataset(features = 30, seed = 1), seed = 1)
NULL

#' @name ion_rules
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' ion_rules(list(ion = "[M+Li]+", charge = 1, mass_shift = 7.01545))
NULL

#' @name select_panel
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' simulate_dataset(features = 50, seed = 1) |>
#'   select_panel(repeats = 50, permutations = 99, seed = 1)
NULL

#' @name minimal_panel
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' simulate_dataset(features = 50, seed = 1) |>
#'   minimal_panel(models = "plsda", trials = 5, permutations = 99, seed = 1)
NULL

#' @name binary_tasks
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' binary_tasks(simulate_dataset(classes = 3, features = 20, seed = 1))
NULL

#' @name analyze
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' simulate_dataset(features = 50, seed = 1) |>
#'   analyze(models = "plsda", trials = 5, trees = 200, permutations = 99, repeats = 50, seed = 1)
NULL

#' @name save_result
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' file <- tempfile(fileext = ".zip")
#' save_result(screen_features(simulate_dataset(seed = 1), seed = 1), file)
#' load_result(file)
NULL

#' @name write_report
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' write_report(screen_features(simulate_dataset(seed = 1), seed = 1), tempfile(fileext = ".html"))
NULL

#' @name save_figure
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' result <- screen_features(simulate_dataset(seed = 1), seed = 1)
#' names(figures(result))
#' save_figure(result, tempfile(fileext = ".svg"))
NULL

#' @name run_app
#' @section In R:
#' R is busy until you press Ctrl-C (Esc in RStudio). Where reticulate manages Python, Shiny for
#' Python is downloaded on first use.
#' @examplesIf interactive()
#' run_app()
NULL
