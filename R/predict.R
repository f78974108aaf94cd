#' @rdname predict.metabor_result
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' study <- simulate_dataset(features = 50, seed = 1)
#' new <- study$samples$sample[c(1, 60)]
#' panel <- select_panel(as_dataset(study, exclude = new), repeats = 50, seed = 1)
#' predict(panel, study$x[new, ])
#' @importFrom stats predict
#' @export
predict.metabor_result <- function(object, newdata, ...) {
  call <- rlang::current_env()
  if (missing(newdata)) {
    abort_input("Give {.arg newdata}, the samples to classify.", call)
  }
  call_core("predict", list(result = object, newdata = newdata, ...), call)
}
