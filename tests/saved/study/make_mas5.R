# Writes mas5.tsv.gz here: what affy makes of the first two arrays, as log2 signal and p-values.
# The saved file is from affy 1.76.0.
library(affy)
writeLines(readLines("chip/Sim.CDF.gz"), file.path(tempdir(), "Sim.CDF"))
layout <- makecdfenv::make.cdf.env("Sim.CDF", cdf.path = tempdir())
batch <- ReadAffy(filenames = list.files("cel", full.names = TRUE)[1:2], cdfname = "layout")
calls <- mas5calls(batch)
found <- data.frame(
  signal = log2(exprs(mas5(batch))), p = assayData(calls)$se.exprs, call = exprs(calls)
)
write.table(format(found, digits = 7), gzfile("mas5.tsv.gz"), sep = "\t", quote = FALSE)
