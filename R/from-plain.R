# The plain values of metabo_r/plain.py as R values.
#
# R has no tuple, no scalar and fewer number types, so each object keeps a layout that says what
# its fields were. With it, as_plain() gives Python the same object back.

from_plain <- function(node) {
  if (!is.list(node)) {
    return(nan_to_na(node))
  }
  switch(node$type,
    tuple = ,
    list = from_items(node$items),
    dict = lapply(node$items, from_plain),
    array = from_array(node),
    series = stats::setNames(from_column(node), from_index(node$index)),
    table = from_table(node),
    object = from_object(node)
  )
}

from_object <- function(node) {
  fields <- lapply(node$items, from_plain)
  about <- node[c("name", "printed", "figures", "shown")]
  about$items <- lapply(node$items, layout_of)
  about$outline <- if (node$name == "Dataset") outline(fields)
  structure(fields, class = node$classes, metabor = about)
}

# reticulate has already made a vector of items that share a type.
from_items <- function(items) {
  if (length(items) == 0) {
    return(character())
  }
  if (is.list(items) && !all(vapply(items, is.numeric, NA))) {
    return(lapply(items, from_plain))
  }
  nan_to_na(unlist(items))
}

from_array <- function(node) {
  values <- from_column(node)
  if (length(dim(node$values)) > 1) dim(values) <- dim(node$values)
  values
}

from_column <- function(node) {
  if (node$dtype == "category") {
    levels <- as.character(from_column(node$levels))
    return(factor(node$values, seq_along(levels) - 1, levels, ordered = node$ordered))
  }
  values <- unlist(node$values)
  type <- r_type(node$dtype)
  if (type == "integer" && any(abs(values) > .Machine$integer.max, na.rm = TRUE)) {
    type <- "double"
  }
  values <- nan_to_na(as.vector(values, type))
  values[as.logical(node$missing)] <- NA
  values
}

from_index <- function(node) {
  if (!is.null(node)) as.character(from_column(node))
}

from_table <- function(node) {
  columns <- lapply(node$blocks, function(block) {
    if (block$dtype != "float64") {
      return(list(from_column(block)))
    }
    values <- nan_to_na(block$values)
    lapply(seq_len(ncol(values)), function(column) values[, column])
  })
  columns <- as.list(unlist(columns, recursive = FALSE))
  names(columns) <- from_index(node$columns) %||% sprintf("V%d", seq_along(columns))
  table <- tibble::new_tibble(columns, nrow = node$rows)
  ids <- from_index(node$index)
  if (length(ids) == 0 || keyed_by_first_column(node)) {
    table
  } else if (identical(ids, names(table))) {
    structure(as.matrix(table), dimnames = list(ids, ids))
  } else {
    structure(table, row.names = ids, class = c("metabor_table", class(table)))
  }
}

# A tibble drops its row names when it is subset, and here they are the sample ids.
#' @export
`[.metabor_table` <- function(x, i, j, ..., drop = FALSE) {
  part <- NextMethod()
  picks_rows <- !missing(i) && nargs() - as.integer(!missing(drop)) > 2
  if (is.data.frame(part) && tibble::has_rownames(x)) {
    ids <- if (picks_rows) paste(rlang::set_names(rownames(x))[i]) else rownames(x)
    part <- structure(part, row.names = make.unique(ids))
  }
  part
}

# Such a table needs no row names in R.
keyed_by_first_column <- function(node) {
  first <- if (length(node$blocks) > 0) node$blocks[[1]]$values
  is.character(first) && identical(first, node$index$values)
}

layout_of <- function(node) {
  if (!is.list(node)) {
    return(NULL)
  }
  switch(node$type,
    tuple = ,
    list = ,
    dict = list(type = node$type, items = if (is.list(node$items)) lapply(node$items, layout_of)),
    array = node[c("type", "dtype")],
    series = node[c("type", "dtype", "name")],
    table = table_layout(node),
    object = NULL
  )
}

table_layout <- function(node) {
  dtypes <- lapply(node$blocks, function(block) {
    rep(block$dtype, if (block$dtype == "float64") ncol(block$values) else 1)
  })
  dtypes <- stats::setNames(as.character(unlist(dtypes)), as.character(from_index(node$columns)))
  list(type = "table", dtypes = dtypes[dtypes != "float64"], keyed = keyed_by_first_column(node))
}

r_type <- function(dtype) {
  types <- c(float = "double", int = "integer", uint = "integer", bool = "logical")
  family <- sub("[0-9]+$|ean$", "", tolower(dtype))
  if (family %in% names(types)) types[[family]] else "character"
}

nan_to_na <- function(x) {
  if (is.double(x) && anyNA(x)) x[is.na(x)] <- NA
  x
}
