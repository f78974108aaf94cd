# The peers' predictions for the folds that arena.py wrote to a folder: a column for each peer,
# then one for the lasso of each size.
given <- commandArgs(TRUE)
most_features <- as.integer(given[2])

predictions <- function(x, y, inner, new, family) {
  nets <- lapply(c(0, 1, 0.5), function(alpha) {
    glmnet::cv.glmnet(x, y, family = family, alpha = alpha, foldid = inner)
  })
  path <- nets[[2]]$glmnet.fit
  # The least shrunken lasso of each size, or of the next size up if the path skips it.
  steps <- vapply(seq_len(most_features), function(size) {
    max(which(path$df <= max(size, min(path$df[path$df > 0]))))
  }, 1L)
  latent <- pls::plsr(
    y ~ x, ncomp = min(10, ncol(x)), validation = "CV", segments = split(seq_along(y), inner)
  )
  classes <- family == "binomial"
  forest <- ranger::ranger(
    x = x, y = if (classes) factor(y) else y, probability = classes, num.threads = 1, seed = 1
  )
  votes <- as.matrix(predict(forest, new, num.threads = 1)$predictions)
  top <- order(-abs(cor(x, y)))[1:5] # the order of the pooled t-tests
  cbind(
    vapply(nets, function(net) predict(net, new, s = "lambda.min")[, 1], numeric(nrow(new))),
    predict(latent, new, ncomp = which.min(latent$validation$PRESS))[, 1, 1],
    votes[, ncol(votes)],
    cbind(1, new[, top]) %*% na_as_zero(coef(glm(y ~ x[, top], family = family))),
    predict(path, new)[, steps]
  )
}

na_as_zero <- function(values) replace(values, is.na(values), 0)

for (file in list.files(given[1], full.names = TRUE)) {
  numbers <- readBin(file, "double", file.size(file) / 8)
  table <- matrix(numbers[-1], nrow = numbers[1])
  y <- table[, 1]
  x <- table[, -(1:2)]
  colnames(x) <- paste0("f", seq_len(ncol(x)))
  known <- !is.na(y)
  family <- if (all(y[known] %in% 0:1)) "binomial" else "gaussian"
  found <- suppressWarnings(predictions(x[known, ], y[known], table[known, 2], x[!known, ], family))
  writeBin(as.vector(t(found)), file)
}
