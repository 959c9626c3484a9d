// What optimisers and random numbers are made of.
