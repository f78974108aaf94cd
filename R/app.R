#' Open the web app
#'
#' Serves a web page, to this computer alone, on which a study can be uploaded and analysed with no
#' code. R is busy until you press Ctrl-C (Esc in RStudio), which also interrupts running jobs.
#' Finished jobs are kept, and open again by their id.
#'
#' The app needs Shiny for Python. Where reticulate manages Python, that is downloaded on first use.
#'
#' @param port By default 8642, or a free one if that is taken.
#' @param folder Where jobs are kept, with their data. By default the environment variable
#'   `METABO_R_APP_FOLDER`, or else the user's folder for application data.
#' @param browser Whether to open the app in the default browser. Its address is printed either way.
#' @param jobs Threads for each analysis; by default all cores.
#' @returns `NULL`, invisibly, once the app has stopped.
#' @examplesIf interactive()
#' run_app()
#' @export
run_app <- function(port = NULL, folder = NULL, browser = TRUE, jobs = NULL) {
  reticulate::py_require(requirements$app)
  invisible(mirror("run_app"))
}
