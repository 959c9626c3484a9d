// What atc and aclgrphBuildModel do to a graph before it is stored.
#pragma once

#include "graph/model/model.h"

namespace uncanny::graph {

// By the names of atc's flags.
using Options = std::map<std::string, std::string, std::less<>>;

// Those that a parser takes: out_nodes, input_shape and input_fp16_nodes. Each is taken out of the options.
void apply_parser_options(Graph& graph, Options& options);

// Applies all options, and checks that the graph compiles. It leaves what is known of the outputs in their ports.
Graph built(Graph graph, Options options);

// With a length of -1 where the model's other shapes differ.
std::vector<Port> described_outputs(Model& model);

// Throws unless atc takes the chip's name.
void require_soc_version(const std::string& name);

}  // namespace uncanny::graph
