# nolint start: object_name_linter. The names are Bioconductor's.
SummarizedExperiment <- setClass(
  "SummarizedExperiment",
  slots = c(assays = "list", rowData = "data.frame", colData = "data.frame")
)
assay <- function(x) x@assays[[1]]
colData <- function(x) x@colData
rowData <- function(x) x@rowData
# nolint end
