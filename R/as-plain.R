# R values as the plain values of metabo_r/plain.py.
#
# reticulate would turn an integer NA into -2147483648, a logical NA into TRUE and a character NA
# into "NA", so missing values travel as a mask or as NaN.

as_plain <- function(x, layout = NULL) {
  if (is.null(x)) {
    NULL
  } else if (inherits(x, "metabor_object")) {
    plain_object(x)
  } else if (is.data.frame(x)) {
    plain_table(x, layout)
  } else if (length(dim(x)) == 2) {
    plain_matrix(as.matrix(x), layout)
  } else if (rlang::is_bare_list(x)) {
    plain_list(x, layout)
  } else {
    plain_vector(as_vector(x), layout)
  }
}

plain_object <- function(x) {
  layout <- attr(x, "metabor")
  if (is.null(layout)) {
    unconvertible("has lost its attributes. Use it as it was returned.")
  }
  fields <- rlang::set_names(names(layout$items))
  items <- lapply(fields, function(field) as_plain(x[[field]], layout$items[[field]]))
  list(type = "object", name = layout$name, items = items)
}

plain_list <- function(x, layout) {
  keys <- if (is.null(names(x))) seq_along(x) else rlang::set_names(names(x))
  known <- as.list(layout$items)
  items <- lapply(keys, function(key) as_plain(x[[key]], known[key][[1]]))
  type <- layout$type %||% if (is.null(names(x))) "list" else "dict"
  list(type = type, items = if (type == "dict") rlang::set_names(items, names(x)) else items)
}

plain_vector <- function(x, layout) {
  unnamed <- if (length(x) == 1) "scalar" else "list"
  type <- layout$type %||% if (is.null(names(x))) unnamed else "series"
  switch(type,
    scalar = scalars(x)[[1]],
    series = c(
      list(type = type, name = layout$name, index = plain_index(names(x))),
      plain_column(x, layout$dtype)
    ),
    array = c(list(type = type), plain_column(x, layout$dtype)),
    tuple = ,
    list = list(type = type, items = scalars(x)),
    unconvertible("has a vector where a {type} was. Use it as it was returned.")
  )
}

scalars <- function(x) {
  items <- as.list(as.vector(x))
  items[is.na(x)] <- NaN
  items
}

plain_matrix <- function(x, layout) {
  if (identical(layout$type, "array")) {
    return(list(type = "array", dtype = layout$dtype, values = as_floats(x, dim(x))))
  }
  if (!is.numeric(x)) {
    table <- as.data.frame(unname(x))
    return(table_node(table_blocks(table, NULL), nrow(x), rownames(x), colnames(x)))
  }
  block <- list(dtype = "float64", values = as_floats(x, dim(x)))
  if (is.null(unlist(dimnames(x)))) {
    c(list(type = "array"), block)
  } else {
    table_node(list(block), nrow(x), rownames(x), colnames(x))
  }
}

plain_table <- function(x, layout) {
  has_row_names <- .row_names_info(x) > 0
  ids <- if (isTRUE(layout$keyed)) x[[1]] else if (has_row_names) rownames(x)
  table_node(table_blocks(x, layout$dtypes), nrow(x), ids, names(x))
}

table_node <- function(blocks, rows, ids, names) {
  list(
    type = "table", rows = rows, index = plain_index(ids), columns = plain_index(names),
    blocks = blocks
  )
}

# Neighbouring numeric columns travel as one matrix, which is what keeps wide tables quick.
table_blocks <- function(x, dtypes) {
  columns <- as.list(x)
  special <- vapply(columns, is.object, NA, USE.NAMES = FALSE)
  numbers <- !special & vapply(columns, is.numeric, NA, USE.NAMES = FALSE)
  nested <- lengths(columns, use.names = FALSE) != nrow(x)
  others <- which(!numbers & !nested)
  nested[others] <- vapply(columns[others], rlang::is_bare_list, NA)
  if (any(nested)) {
    unconvertible("has a list or a table in column {.val {names(x)[nested]}}. Give plain columns.")
  }
  columns[special] <- lapply(columns[special], as_vector)
  dtypes <- c(character(), dtypes)[names(x)]
  numbers[special] <- vapply(columns[special], is.numeric, NA)
  floats <- numbers & is.na(dtypes)
  runs <- cumsum(!floats | !c(FALSE, utils::head(floats, -1)))
  lapply(unname(split(seq_along(columns), runs)), function(run) {
    if (!floats[[run[[1]]]]) {
      return(plain_column(as_vector(columns[[run]]), stats::na.omit(dtypes[[run]])))
    }
    values <- as_floats(unlist(columns[run], use.names = FALSE), c(nrow(x), length(run)))
    list(dtype = "float64", values = values)
  })
}

plain_index <- function(labels) {
  if (!is.null(labels)) plain_column(as_vector(as.character(labels)))
}

# `dtype` is what the column was in Python, and holds unless R has since changed its type.
plain_column <- function(x, dtype = NULL) {
  if (is.factor(x)) {
    codes <- as.integer(x) - 1L
    return(list(
      dtype = "category", values = as.array(replace(codes, is.na(codes), -1L)),
      levels = plain_index(levels(x)), ordered = is.ordered(x)
    ))
  }
  missing <- is.na(unname(x))
  if (length(dtype) == 0 || r_type(dtype) != typeof(x)) {
    dtype <- switch(typeof(x), logical = "boolean", character = "str", "float64")
  } else if (any(missing)) {
    dtype <- switch(typeof(x), logical = "boolean", integer = "Int64", dtype)
  }
  values <- replace(as.vector(x), missing, if (is.double(x)) NaN else vector(typeof(x), 1))
  list(
    dtype = dtype,
    values = if (is.character(x)) as.list(values) else as.array(values),
    missing = if (any(missing)) as.array(missing)
  )
}

as_floats <- function(x, shape) {
  x <- as.double(x)
  if (anyNA(x)) x[is.na(x)] <- NaN # NA is a signalling NaN, about which numpy warns
  dim(x) <- shape
  x
}

# A factor, or a bare vector of logicals, numbers or valid text. Dates and the like become text.
as_vector <- function(x) {
  usable <- typeof(x) %in% c("logical", "integer", "double", "character") || inherits(x, "POSIXlt")
  if (!usable || length(dim(x)) > 2) {
    unconvertible("cannot be {.obj_type_friendly {x}}. Give a vector, a table or a list.")
  }
  if (is.object(x) && !is.factor(x)) {
    x <- stats::setNames(if (is.numeric(x)) as.double(x) else as.character(x), names(x))
  }
  if (is.character(x) && !all(validEnc(x))) {
    unconvertible("has text that is not valid in its encoding. Read it with its file's encoding.")
  }
  x
}

# as_argument() puts the name of the argument in front.
unconvertible <- function(message, env = rlang::caller_env()) {
  rlang::abort(cli::format_inline(message, .envir = env), class = "metabor_unconvertible")
}
