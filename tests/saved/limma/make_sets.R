# Writes sets.tsv.gz from set_matrix.tsv.gz, which it simulates, and sheet.tsv.
# Run in this folder: Rscript make_sets.R. The stored files are from limma 3.54.1.
library(limma)
set.seed(1)
sheet <- read.delim("sheet.tsv")
sets <- split(1:240, rep(1:12, each = 20))
x <- 8 + matrix(rnorm(400 * 12, sd = 0.3), 400, dimnames = list(sprintf("g%03d", 1:400), sheet$sample))
for (k in 1:12) {
  shared <- rnorm(12, sd = 0.02 * k) + c(0.5, -0.5, 0, 0)[k %% 4 + 1] * (sheet$class == "treated")
  x[sets[[k]], ] <- x[sets[[k]], ] + rep(shared, each = 20)
}
x <- round(x, 2)
save <- function(table, name) write.table(table, gzfile(name), sep = "\t", quote = FALSE, row.names = FALSE)
save(data.frame(gene = rownames(x), x), "set_matrix.tsv.gz")

cases <- list(groups = ~class, covariate = ~class + age, pairs = ~class + factor(pair), weights = ~class)
results <- NULL
for (case in names(cases)) for (k in 1:12) {
  design <- model.matrix(cases[[case]], sheet)
  weights <- if (case == "weights") 1:12
  # Without the other genes' mean in each sample, fry asks the competitive question.
  centred <- sweep(x, 2, colMeans(x[-sets[[k]], ]))
  by_fry <- fry(centred, sets[k], design, 2, array.weights = weights, standardize = "none")
  by_camera <- camera(x, sets[k], design, 2, weights = weights, inter.gene.cor = NA, trend.var = TRUE)
  results <- rbind(results, data.frame(case, set = k, NGenes = by_camera$NGenes, Direction = by_camera$Direction,
                                       camera = signif(by_camera$PValue, 5), fry = signif(by_fry$PValue, 5)))
}
save(results, "sets.tsv.gz")
