"""Two runs, or two agents of one, paired by case. More than two also give a trend."""
