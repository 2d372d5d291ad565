# Writes designs.tsv.gz and adjusted.tsv.gz: units, arithmetic on levels, and removeBatchEffect.
# Run in this folder: Rscript make_designs.R. The stored files are from limma 3.54.1.
library(limma)
sheet <- read.delim("sheet.tsv")
both <- read.delim("matrix.tsv.gz")
values <- as.matrix(both[!both$gaps, sheet$sample])
rownames(values) <- both$gene[!both$gaps]
sheet$pair <- factor(sheet$pair)
sheet$site <- rep(c("x", "y", "z"), each = 2, length.out = 12)
columns <- c("logFC", "CI.L", "CI.R", "t", "F", "P.Value", "adj.P.Val")
top <- function(case, fit, coefficients) {
  found <- topTable(eBayes(fit, trend = TRUE), coefficients, Inf, sort.by = "none", confint = TRUE)
  found[setdiff(columns, names(found))] <- NA
  data.frame(case, gene = rownames(found), signif(found[columns], 5), row.names = NULL)[1:40, ]
}
means <- avearrays(values, sheet$pair)
pairs <- sheet[!duplicated(sheet$pair), ]
treated <- sheet$class == "treated"
in_genotypes <- cbind(
  model.matrix(~pair, sheet),
  a = treated & sheet$genotype == "a", b = treated & sheet$genotype == "b"
)
tissues <- lmFit(values, model.matrix(~0 + tissue, sheet))
results <- rbind(
  top("between", lmFit(means, model.matrix(~genotype, pairs)), 2),
  top("between f", lmFit(means, model.matrix(~site, pairs)), 2:3),
  top("within", lmFit(values, in_genotypes), "a"),
  top("pooled", contrasts.fit(tissues, c(-1, 0.5, 0.5, 0, 0)), 1),
  top("synergy", contrasts.fit(tissues, c(1, -1, -1, 1, 0)), 1),
  top("interaction", lmFit(values, model.matrix(~class * site, sheet)), 5:6),
  top("average", contrasts.fit(lmFit(values, model.matrix(~class * genotype, sheet)),
                               c(0, 1, 0, 0.5)), 1)
)
write.table(results, gzfile("designs.tsv.gz"), sep = "\t", quote = FALSE, row.names = FALSE)
adjusted <- removeBatchEffect(values[1:20, ], sheet$tissue, covariates = sheet$age - mean(sheet$age),
                              design = model.matrix(~class, sheet))
write.table(round(adjusted, 5), gzfile("adjusted.tsv.gz"), sep = "\t", quote = FALSE, col.names = NA)
