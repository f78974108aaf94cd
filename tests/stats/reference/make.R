# Simulates two small studies and writes what limma and lmerTest find in them.
# In this folder: Rscript make.R limma; Rscript make.R lmerTest
write <- function(table, name) write.csv(table, name, row.names = FALSE, na = "")
with_gaps <- function(x, share) replace(round(x, 3), runif(length(x)) < share, NA)

factorial_study <- function() {
  set.seed(1)
  samples <- expand.grid(copy = 1:3, genotype = c("a", "b", "c"), drought = c("no", "yes"))[-1, -1]
  samples$age <- round(runif(17, 20, 60))
  x <- matrix(rnorm(17 * 30, sd = rep(sqrt(4 / rchisq(30, 4)), each = 17)), 17)
  x[, 1:5] <- x[, 1:5] + 2 * (samples$genotype == "b") * (samples$drought == "yes")
  x[, 16:30] <- with_gaps(x[, 16:30], 0.06)
  x <- round(x, 3)
  colnames(x) <- sprintf("m%02d", 1:30)
  write(cbind(samples, x), "factorial.csv")

  design <- model.matrix(~ genotype * drought + age, samples)
  fit <- limma::eBayes(limma::lmFit(t(x), design))
  one <- limma::topTable(fit, "genotypeb:droughtyes", Inf, sort.by = "none", confint = TRUE)
  # With missing values limma's F is approximate, so it gets the complete features alone.
  whole <- limma::eBayes(limma::lmFit(t(x[, 1:15]), design))
  both <- limma::topTable(whole, grep(":", colnames(design)), Inf, sort.by = "none")
  write(data.frame(
    feature = colnames(x), estimate = one$logFC, low = one$CI.L, high = one$CI.R,
    p_value = one$P.Value, q_value = one$adj.P.Val, overall = both$P.Value[1:30]
  ), "factorial_limma.csv")
}

repeated_study <- function() {
  set.seed(2)
  samples <- expand.grid(time = c("t0", "t1", "t2"), person = sprintf("p%02d", 1:14))
  samples$group <- ifelse(as.integer(samples$person) <= 6, "a", "b")
  samples <- samples[-c(2, 9, 10, 30), ]
  own <- matrix(rnorm(14 * 10, sd = rep(seq(0, 3, length.out = 10), each = 14)), 14)
  x <- with_gaps(own[samples$person, ] + rnorm(380) + (samples$time == "t2"), 0.08)
  colnames(x) <- sprintf("m%02d", 1:10)
  write(cbind(samples, x), "repeated.csv")

  write(do.call(rbind, lapply(colnames(x), function(feature) {
    samples$value <- x[, feature]
    fit <- lmerTest::lmer(value ~ group * time + (1 | person), samples)
    one <- coef(summary(fit))["groupb", ]
    overall <- anova(fit)[["Pr(>F)"]]
    data.frame(
      feature, estimate = one[[1]], standard_error = one[[2]], df = one[[3]], p_value = one[[5]],
      group = overall[1], time = overall[2], interaction = overall[3]
    )
  })), "repeated_lmertest.csv")
}

switch(commandArgs(TRUE), limma = factorial_study(), lmerTest = repeated_study())
