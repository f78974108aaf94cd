# nolint start: object_name_linter. The names are Bioconductor's.
SummarizedExperiment <- setClass(
  "SummarizedExperiment",
  slots = c(assays = "list", rowData = "data.frame", colData = "data.frame")
)
assay <- function(x, i = 1) x@assays[[i]]
assays <- function(x) x@assays
colData <- function(x) x@colData
rowData <- function(x) x@rowData
# nolint end
