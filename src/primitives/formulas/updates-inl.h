// The members of Formula that optimisers and random numbers are made of.
