# Writes functions.tsv.gz: the test of age in designs that have each function of numbers.
# Run in this folder: Rscript make_functions.R. The stored file is from limma 3.54.1.
library(limma)
library(splines)
sheet <- read.delim("sheet.tsv")
both <- read.delim("matrix.tsv.gz")
values <- as.matrix(both[!both$gaps, sheet$sample])
rownames(values) <- both$gene[!both$gaps]
center <- function(x) x - mean(x)
terms <- c(
  "log(age)", "log(age, 3)", "log2(age + 1)", "log10(age)", "sqrt(age)", "exp(-age / 50)",
  "center(age)", "scale(age)", "scale(log(age), scale = FALSE)", "as.numeric(age)", "I(age^2)",
  "I(2^-(age / 40)^2 * 3 - 1)", "age + I(age**2)", "poly(age, 1)", "poly(age, 3)",
  "poly(age, 2, raw = TRUE)", "bs(age)", "bs(age, df = 5)", "bs(age, knots = c(45, 55), degree = 1)",
  "ns(age, df = 3)", "ns(age, 4)", "ns(age, knots = 50)"
)
results <- NULL
for (term in terms) {
  design <- model.matrix(as.formula(paste("~ class +", term)), sheet)
  fit <- eBayes(lmFit(values, design), trend = TRUE)
  top <- topTable(fit, 3:ncol(design), number = Inf, sort.by = "none")[1:20, ]
  change <- if (ncol(design) == 3) signif(top$logFC, 6) else NA
  results <- rbind(results, data.frame(term, gene = rownames(top), logFC = change,
                                       P.Value = signif(top$P.Value, 6)))
}
write.table(results, gzfile("functions.tsv.gz"), sep = "\t", quote = FALSE, row.names = FALSE)
