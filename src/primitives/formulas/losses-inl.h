// The members of Formula that losses and norms are made of.
