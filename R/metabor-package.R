#' @section Results:
#' Every function has the name, arguments and defaults of its twin in the Python package
#' `metabo_r`, and gives the same result for the same seed. See [metabor_result] for what results
#' share, and [metabor_check()] for the Python set-up.
#'
#' @section Conditions:
#' Bad input raises an error of class `metabor_error` before any long work. Warnings have the class
#' `metabor_warning`. Ctrl-C (Esc in RStudio) stops an analysis and leaves the session usable.
#' @keywords internal
#' @importFrom rlang %||% .data
"_PACKAGE"
