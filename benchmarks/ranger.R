# Trains ranger on the doubles in ./X and ./y. Writes the best time, then its answers for ./X_test, to ./result.
library(ranger)
given <- commandArgs(trailingOnly = TRUE)
number <- function(at) as.integer(given[at])
doubles <- function(name) readBin(name, "double", file.size(name) / 8)
rows <- function(name) matrix(doubles(name), ncol = number(1), byrow = TRUE, dimnames = list(NULL, seq_len(number(1))))

x <- rows("X")
y <- if (given[2] == "classification") factor(doubles("y")) else doubles("y")
best <- Inf
for (round in seq_len(number(7))) {
  start <- Sys.time()
  model <- ranger(x = x, y = y, num.trees = number(3), mtry = number(4), min.node.size = 1, min.bucket = number(5),
                  num.threads = number(6), oob.error = FALSE, verbose = FALSE, seed = 1)
  best <- min(best, as.numeric(Sys.time() - start, units = "secs"))
}
answers <- predict(model, rows("X_test"), num.threads = number(6))$predictions
writeBin(c(best, as.numeric(as.character(answers))), "result")
