// What the handles of aclmdl stand for.
#pragma once

#include "acl/acl_mdl.h"
#include "api/aclop/objects.h"
#include "api/handles.h"
#include "graph/model/gears.h"
#include "graph/model/model.h"

namespace uncanny::api {

// Of the memory that programs are asked to provide.
inline constexpr size_t kTokenBytes = 512;

struct LoadedModel {
  // A model with gears shows programs one more input than its graph has.
  struct Side {
    std::vector<graph::Port> ports;
    std::vector<size_t> sizes;
  };

  explicit LoadedModel(graph::Graph graph);
  // Throws unless it is one of the model's.
  void choose_gear(graph::Gears::Kind kind, const graph::List& gear);

  std::shared_ptr<graph::Model> model;
  graph::Gears gears;
  std::vector<std::vector<graph::Type>> outputs_of_gears;  // empty if they depend on the data
  Side inputs, outputs;
  std::atomic<size_t> last_gear = SIZE_MAX;
  runtime::Handle stream = nullptr;  // for runs that a program waits for
  int device = 0;
};

std::shared_ptr<LoadedModel> loaded_model(uint32_t id);

struct Dataset {
  static constexpr const char* kKind = "dataset";
  struct Entry {
    aclDataBuffer* buffer;
    std::unique_ptr<aclTensorDesc> description = {};
    std::optional<graph::Array> settings = {};  // of a dynamic AIPP
  };

  Entry& at(size_t index) {
    require(index < entries.size(), Status::invalid_parameter, "the dataset has no buffer {}", index);
    return entries[index];
  }

  std::vector<Entry> entries;
  graph::List gear;
};

// The engine refuses with the operators' codes, and aclmdl has its own.
template <typename Body>
aclError model_call(const Body& body, const char* function = __builtin_FUNCTION()) {
  const auto translated = [&] {
    try {
      body();
    } catch (const Error& error) {
      if (error.status() != Status::op_invalid_parameter) throw;
      throw Error(Status::model_invalid_parameter, error.what());
    }
  };
  return guarded(translated, function);
}

}  // namespace uncanny::api
