// What losses and norms are made of.
