#pragma once

#include "graph/value.h"

namespace uncanny::graph {

// Rewrites the operations that the values wait for into fewer and faster ones. Each value stays what it was.
void fuse(const Values& values, bool (*stops)(const Datum&));

// Gives a layer whose weights are constant the form that the back end is fastest with, if there is one.
void pack_weights(Operation& layer);

}  // namespace uncanny::graph
