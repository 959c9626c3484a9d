// Uncanny's .om files. One holds a graph with its options applied, and nothing that depends on a processor.
#pragma once

#include <filesystem>

#include "graph/ir.h"

namespace uncanny::graph {

std::string serialized(const Graph& graph);
// The graph's weights share the bytes. Throws, naming the cause, for anything but a whole model of Uncanny's.
Graph deserialized(std::shared_ptr<const std::string> bytes);

std::string read_file(const std::filesystem::path& path);
// Whole or not at all.
void write_file(const std::filesystem::path& path, std::string_view bytes);

// Errors name the file.
Graph load_model(const std::filesystem::path& path);

}  // namespace uncanny::graph
