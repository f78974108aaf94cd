# Python computes and lays out every figure (metabo_r/report/drawing). This only draws them.

#' Plot a result
#'
#' `autoplot()` returns one of the report's figures as a ggplot, and `plot()` draws it. Neither
#' needs Python. [figures()] returns them all.
#'
#' @param object,x A result or a data set.
#' @param type One of `names(figures(x))`; by default the first. The name of the result may be left
#'   off, as in `"roc"` for `"panel_roc"`.
#' @param ... Not used.
#' @returns A ggplot; from `plot()`, invisibly.
#' @examplesIf reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' plot(screen_features(simulate_dataset(seed = 1), seed = 1), type = "volcano")
#' @name autoplot.metabor_result
#' @exportS3Method ggplot2::autoplot
autoplot.metabor_object <- function(object, type = NULL, ...) {
  one_figure(object, type)
}

#' @rdname autoplot.metabor_result
#' @export
plot.metabor_object <- function(x, type = NULL, ...) {
  figure <- one_figure(x, type)
  print(figure)
  invisible(figure)
}

# The further names that the help pages have given to figures.
synonyms <- c(
  screen_scores = "screen_features", forest_curve = "forest_margin_curve",
  margin_map_map = "margin_map_sammon", shared_signals_signals = "shared_signals_ranks",
  panel_frequency = "panel_features", panel_panels = "panel_frequencies",
  minimal_panel_frequency = "minimal_panel_features", minimal_panel_curve = "minimal_panel_sizes",
  tasks_tasks = "tasks_sizes", collection_models = "collection_wins"
)

one_figure <- function(x, type, call = rlang::caller_env()) {
  if (inherits(x, "metabor_dataset")) {
    x <- call_core("check_design", list(data = x), call)
  }
  drawings <- drawings_of(x, call)
  if (length(drawings) == 0) {
    abort_input("A {.cls {class(x)[[1]]}} has no figure.", call)
  }
  type <- type %||% names(drawings)[[1]]
  if (!rlang::is_string(type, names(drawings))) {
    drawings <- c(drawings, unlist(lapply(unname(workflows_of(x)), drawings_of, call), FALSE))
    drawings <- drawings[!duplicated(names(drawings))]
    section <- attr(x, "metabor")$shown$section %||% sub("^metabor_", "", class(x)[[1]])
    meant <- c(type, paste0(section, "_", type))
    type <- c(intersect(c(meant, synonyms[meant]), names(drawings)), type)[[1]]
    check_choice("type", type, names(drawings), call)
  }
  as_ggplot(drawings[[type]])
}

drawings_of <- function(x, call) {
  text <- attr(x, "metabor")$shown$drawings %||% call_bridge("drawings", list(result = x), call)
  jsonlite::parse_json(text, simplifyVector = TRUE, simplifyDataFrame = FALSE)
}

shapes <- c(circle = 16, triangle = 17, square = 15, diamond = 18, cross = 3, ring = 1)
pixel <- 25.4 / 96 # in millimetres

as_ggplot <- function(drawing) {
  wrap <- function(text, width) if (nzchar(text)) paste(strwrap(text, width), collapse = "\n")
  limits <- list(xlim = drawing$x$limits, ylim = drawing$y$limits, expand = FALSE, clip = "off")
  ggplot2::ggplot() +
    lapply(drawing$layers, as_layer) +
    position_scale(ggplot2::scale_x_continuous, drawing$x) +
    position_scale(ggplot2::scale_y_continuous, drawing$y) +
    key_scales(drawing) +
    shade_scale(drawing$shade) +
    do.call(if (drawing$equal) ggplot2::coord_fixed else ggplot2::coord_cartesian, limits) +
    ggplot2::labs(
      title = wrap(drawing$title, 65), subtitle = wrap(drawing$subtitle, 95),
      x = wrap(drawing$x$title, 70), y = wrap(drawing$y$title, 45), alt = drawing$caption
    ) +
    ggplot2::theme_classic() +
    ggplot2::theme(
      plot.title.position = "plot",
      plot.subtitle = ggplot2::element_text(size = 9, colour = "grey30"),
      plot.margin = ggplot2::margin(6, 16, 6, 6),
      legend.position = "bottom",
      legend.location = "plot"
    )
}

as_layer <- function(layer) {
  data <- tibble::as_tibble(layer$data)
  mark <- layer$mark
  fields <- switch(mark,
    band = c(x = "x", ymin = "y", ymax = "y2"),
    rect = c(xmin = "x", xmax = "x2", ymin = "y", ymax = "y2"),
    segment = c(x = "x", xend = "x2", y = "y", yend = "y2"),
    c(x = "x", y = "y", label = "label", group = "group")
  )
  look <- switch(mark,
    point = list(shape = shapes[[layer$shape]], size = layer$size * pixel),
    line = ,
    segment = list(linetype = layer$dash, linewidth = layer$size * pixel * 1.3),
    text = ,
    name = list(size = layer$size * pixel, hjust = if (layer$align == "left") 0 else 0.5),
    list(linewidth = 0)
  )
  area <- mark %in% c("rect", "band")
  keyed <- if ("key" %in% names(data)) c("colour", intersect(names(look), c("shape", "linetype")))
  fields[keyed] <- "key"
  fields <- c(fields, fill = "shade")
  mapping <- rlang::syms(fields[fields %in% names(data)])
  if (!area && !is.null(mapping$fill)) {
    mapping$colour <- quote(ggplot2::after_scale(fill))
  } else if (length(keyed) > 0 && area) {
    mapping$fill <- quote(ggplot2::after_scale(colour)) # the fill scale is the shade's
  } else if (length(keyed) == 0 && is.null(mapping$fill)) {
    look[[if (area) "fill" else "colour"]] <- layer$colour
  }
  if (layer$align == "left") {
    data$label <- paste0(" ", data$label)
  }
  geom <- switch(mark, line = "path", band = "ribbon", name = "text", mark)
  ggplot2::layer(
    geom, "identity", data, ggplot2::aes(!!!mapping), "identity",
    c(look[setdiff(names(look), keyed)], alpha = layer$opacity, na.rm = TRUE)
  )
}

position_scale <- function(scale, axis) {
  shown <- length(axis$at) > 0
  scale(
    breaks = if (shown) axis$at, labels = if (shown) axis$labels,
    transform = if (axis$log) "log10" else "identity",
    guide = if (shown) ggplot2::guide_axis(angle = if (isTRUE(axis$slanted)) 45 else 0) else "none"
  )
}

key_scales <- function(drawing) {
  of_keys <- function(field) vapply(drawing$keys, `[[`, "", field)
  keys <- of_keys("key")
  values <- list(
    colour = of_keys("colour"), shape = unname(shapes[of_keys("shape")]), linetype = of_keys("dash")
  )
  marks <- unlist(lapply(drawing$layers, function(layer) if (length(layer$data$key)) layer$mark))
  used <- c(length(keys) > 0, "point" %in% marks, any(c("line", "segment") %in% marks))
  across <- max(1, 90 %/% (max(0, nchar(keys)) + 8))
  guide <- ggplot2::guide_legend(ncol = min(across, max(1, length(keys))), order = 1)
  lapply(names(values)[used], function(aesthetic) {
    ggplot2::scale_discrete_manual(
      aesthetic,
      name = if (isTRUE(nzchar(drawing$legend))) drawing$legend,
      values = values[[aesthetic]], limits = keys,
      guide = if (is.null(drawing$legend)) "none" else guide
    )
  })
}

shade_scale <- function(shade) {
  if (!is.null(shade)) {
    ggplot2::scale_fill_gradientn(
      shade$title,
      colours = shade$colours, limits = shade$limits, n.breaks = 3,
      oob = function(x, range) pmin(pmax(x, range[[1]]), range[[2]]),
      guide = if (nzchar(shade$title)) "colourbar" else "none"
    )
  }
}
