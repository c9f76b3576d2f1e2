"""How the cases were sampled. A design turns a statistic's influence values into a variance."""
