// The importer closes each subgraph: what it reads from outside are its last inputs, and its node's.
#include "graph/frameworks/onnx/onnx.h"
#include "graph/trace.h"

namespace uncanny::graph::onnx {
namespace {

int captured_count(const Call& c) {
  const int64_t count = c.integer("_captured");
  require(count >= 0 && count <= c.input_count(), "it has fewer inputs than its subgraphs read");
  return static_cast<int>(count);
}

Values run(const Call& c, const char* name, Values inputs) {
  std::ranges::copy(c.from(c.input_count() - captured_count(c)), std::back_inserter(inputs));
  return trace(c.graph(name), std::move(inputs));
}

// What a body gives in each turn, after the values that it passes on.
class Collector {
 public:
  Collector(const Graph& body, size_t passed) : body_(body), passed_(passed) {
    require(body.outputs.size() >= passed, "its body has too few outputs");
    rows_.resize(body.outputs.size() - passed);
  }

  // Leaves those that are passed on.
  void take(Values& outputs) {
    Values all = outputs;
    for (size_t i = 0; i < rows_.size(); ++i) rows_[i].push_back(outputs[passed_ + i]);
    outputs.resize(passed_);
    guard_.turned(all);
  }

  size_t count() const { return rows_.size(); }
  Value stacked(size_t index) const {
    if (!rows_[index].empty()) return stack(rows_[index], 0);
    const Port& declared = body_.outputs[passed_ + index];
    return full(declared.is_static() ? declared.shape->inserted(0, 0) : Dims{0}, 0, declared.dtype);
  }

 private:
  const Graph& body_;
  size_t passed_;
  std::vector<Values> rows_;
  LoopGuard guard_;
};

Values loop(const Call& c) {
  const Values own = c.from(0, captured_count(c));
  require(own.size() >= 2, "it needs inputs for its count and its condition");
  const int64_t most = own[0] ? own[0].integer() : INT64_MAX;
  Values carried(own.begin() + 1, own.end());
  if (!own[1]) carried[0] = number(1, Dtype::boolean);
  Collector collector(c.graph("body"), carried.size());
  for (int64_t turn = 0; turn < most && (!own[1] || carried[0].integer() != 0); ++turn) {
    carried.insert(carried.begin(), number(Scalar::whole(turn), Dtype::i64));
    carried = run(c, "body", std::move(carried));
    collector.take(carried);
  }
  carried.erase(carried.begin());
  for (size_t i = 0; i < collector.count(); ++i) carried.push_back(collector.stacked(i));
  return carried;
}

Values scan(const Call& c) {
  require_implemented(version(c) >= 9, "Scan of version 8");
  Values carried = c.from(0, captured_count(c));
  const int64_t count = c.integer("num_scan_inputs");
  require(count > 0 && count <= std::ssize(carried), "num_scan_inputs is {}", count);
  const auto option = [&](const char* name, size_t index) {
    const List all = c.ints(name, List());
    return index < all.size() ? all[index] : 0;
  };
  Values scanned(carried.end() - count, carried.end());
  carried.resize(carried.size() - count);
  for (size_t i = 0; i < scanned.size(); ++i) {
    scanned[i] = moved(scanned[i], option("scan_input_axes", i), 0);
    if (option("scan_input_directions", i) != 0) scanned[i] = flip(scanned[i], {0});
  }
  Collector collector(c.graph("body"), carried.size());
  for (int64_t turn = 0; turn < scanned[0].length(0); ++turn) {
    for (const Value& input : scanned) carried.push_back(select(input, 0, turn));
    carried = run(c, "body", std::move(carried));
    collector.take(carried);
  }
  for (size_t i = 0; i < collector.count(); ++i) {
    const Value all = collector.stacked(i);
    carried.push_back(
        moved(option("scan_output_directions", i) != 0 ? flip(all, {0}) : all, 0, option("scan_output_axes", i)));
  }
  return carried;
}

}  // namespace

UNCANNY_ONNX({"If", [](const Call& c) { return run(c, c[0].integer() != 0 ? "then_branch" : "else_branch", {}); }},
             {"Loop", loop}, {"Scan", scan});

}  // namespace uncanny::graph::onnx
