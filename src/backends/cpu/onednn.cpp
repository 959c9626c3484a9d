#include "backends/cpu/onednn.h"

#include <dnnl_threadpool.hpp>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "backends/cpu/parallel.h"
#include "runtime/per_thread.h"

namespace uncanny::cpu::onednn {
namespace {

class Threads final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  explicit Threads(int count) : count_(count) {}

  int get_num_threads() const override { return count_; }
  bool get_in_parallel() const override { return is_inside_; }
  uint64_t get_flags() const override { return 0; }
  void wait() override {}

  void parallel_for(int count, const std::function<void(int, int)>& body) override {
    cpu::parallel_for(count, count_ > 1 ? kLeastSharedCost : 0, [&](int64_t begin, int64_t end) {
      const bool was_inside = std::exchange(is_inside_, true);
      for (int64_t i = begin; i < end; ++i) body(static_cast<int>(i), count);
      is_inside_ = was_inside;
    });
  }

 private:
  static inline thread_local bool is_inside_ = false;
  int count_;
};

// Each thread has its own, so nothing is locked. When `recent` fills it becomes `older`, and what was there is dropped.
struct ThreadState {
  static constexpr size_t kGeneration = 256;

  Threads all{thread_count()}, one{1};
  dnnl::stream stream = dnnl::threadpool_interop::make_stream(engine(), &all);
  dnnl::stream serial_stream = dnnl::threadpool_interop::make_stream(engine(), &one);
  std::unordered_map<std::string, Primitive> recent, older;
};

Primitive& find(const Key& key, const std::function<dnnl::primitive_desc_base()>& describe_it, bool is_serial) {
  ThreadState& state = runtime::per_thread<ThreadState>();
  if (const auto found = state.recent.find(key.bytes()); found != state.recent.end()) return found->second;
  auto known = state.older.extract(key.bytes());
  if (!known) {
    // Describing one primitive may ask for another, so the map waits until that is over.
    Primitive made(describe_it, is_serial);
    known = state.older.extract(state.older.try_emplace(key.bytes(), std::move(made)).first);
  }
  if (state.recent.size() >= ThreadState::kGeneration) state.older = std::exchange(state.recent, {});
  return state.recent.insert(std::move(known)).position->second;
}

}  // namespace

const dnnl::engine& engine() {
  static const auto* only = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *only;
}

dnnl::memory::data_type type_of(Dtype dtype) {
  using enum dnnl::memory::data_type;
  switch (dtype) {
    case Dtype::f32:
      return f32;
    case Dtype::f16:
      return f16;
    case Dtype::bf16:
      return bf16;
    case Dtype::i8:
      return s8;
    case Dtype::u8:
      return u8;
    case Dtype::i32:
      return s32;
    default:
      fail(Status::op_internal, "oneDNN does not compute in {}", dtype);
  }
}

dnnl::memory::desc describe(const Tensor& tensor) {
  if (!tensor) return {};
  return {{tensor.shape.begin(), tensor.shape.end()},
          type_of(tensor.dtype),
          dnnl::memory::dims(tensor.strides.begin(), tensor.strides.end())};
}

dnnl::primitive_attr attributes() {
  dnnl::primitive_attr common;
  common.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return common;
}

void Key::add(const Dims& dims) {
  add(dims.size());
  bytes_.append(reinterpret_cast<const char*>(dims.begin()), dims.size() * sizeof(int64_t));
}

void Key::add(const Tensor& tensor) {
  add(static_cast<int64_t>(tensor.dtype));
  add(tensor.shape);
  add(tensor.strides);
}

Primitive::Primitive(const std::function<dnnl::primitive_desc_base()>& describe_it, bool is_serial)
    : is_serial_(is_serial) {
  // oneDNN shares out a primitive's work when it makes it.
  dnnl_threadpool_interop_set_max_concurrency(is_serial ? 1 : thread_count());
  description_ = describe_it();
  if (!description_) return;
  primitive_ = dnnl::primitive(description_.get());
  scratch_bytes_ = description_.scratchpad_desc().get_size();
  is_fast_ = std::string_view(description_.impl_info_str()).find("ref") == std::string_view::npos;
}

dnnl::memory::desc Primitive::layout_of(int role) const {
  return description_.query_md(dnnl::query::exec_arg_md, role);
}

const dnnl::memory& Primitive::memory_for(int role) {
  for (const auto& [known, memory] : memories_) {
    if (known == role) return memory;
  }
  return memories_.emplace_back(role, dnnl::memory(layout_of(role), engine(), DNNL_MEMORY_NONE)).second;
}

void Primitive::run(std::initializer_list<Argument> arguments) {
  require(static_cast<bool>(primitive_), Status::op_unsupported, "oneDNN cannot compute this on this CPU");
  const Scratch scratch(scratch_bytes_);
  std::array<dnnl_exec_arg_t, 16> bound;
  int count = 0;
  const auto bind = [&](int role, const void* data) {
    const dnnl::memory& memory = memory_for(role);
    memory.set_data_handle(const_cast<void*>(data));
    bound.at(count++) = {role, memory.get()};
  };
  for (const auto& [role, data] : arguments) {
    if (data != nullptr) bind(role, data);
  }
  if (scratch_bytes_ != 0) bind(DNNL_ARG_SCRATCHPAD, scratch.as<void>());
  const ThreadState& state = runtime::per_thread<ThreadState>();
  const dnnl::stream& stream = is_serial_ ? state.serial_stream : state.stream;
  dnnl::error::wrap_c_api(dnnl_primitive_execute(primitive_.get(), stream.get(), count, bound.data()),
                          "oneDNN could not run a primitive");
}

Primitive& primitive_for(const Key& key, const std::function<dnnl::primitive_desc_base()>& describe_it) {
  return find(key, describe_it, false);
}

Primitive& serial_primitive_for(const Key& key, const std::function<dnnl::primitive_desc_base()>& describe_it) {
  return find(key, describe_it, true);
}

}  // namespace uncanny::cpu::onednn
