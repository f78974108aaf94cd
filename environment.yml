# The interpreters and the R side. Python libraries come from pyproject.toml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pip
  - rpy2
  - pandoc
  - r-base=4.5
  - r-callr
  - r-cli
  - r-generics
  - r-ggplot2
  - r-glmnet
  - r-knitr
  - r-lintr
  - r-mass
  - r-pls
  - r-proc
  - r-randomforest
  - r-ranger
  - r-remotes
  - r-reticulate
  - r-rlang
  - r-rmarkdown
  - r-roxygen2
  - r-testthat
  - r-tibble
  - r-withr
