// What an operator's first phase makes and its second runs: primitives, in order, over views of buffers.
#pragma once

#include <cstring>
#include <type_traits>
#include <vector>

#include "primitives/backend.h"
#include "runtime/task.h"

namespace uncanny {
namespace runtime {
class Sequence;
}

class Plan {
 public:
  // An argument's memory, or a part of the workspace.
  struct Buffer {
    enum class Role : uint8_t { input, output, temporary };

    Role role;
    const char* name;
    uint8_t* address = nullptr;  // of an argument
    int64_t workspace_offset = 0;
    int64_t begin = INT64_MAX, end = 0;  // the bytes that steps touch
  };

  // Lets a braced list hold temporaries.
  struct Operand {
    Operand(const Tensor& tensor) : tensor(tensor) {}  // NOLINT(google-explicit-constructor)
    const Tensor& tensor;
  };
  using OperandList = std::initializer_list<Operand>;

  template <typename Primitive>
  void add(const Primitive& primitive, OperandList inputs, OperandList outputs) {
    static const prim::Kernel kernel = prim::kernel_named(Primitive::kName);
    add(kernel, primitive, inputs, outputs);
  }

  // For one that no back end has a part in.
  template <typename Primitive>
  void add(prim::Kernel kernel, const Primitive& primitive, OperandList inputs, OperandList outputs) {
    static_assert(std::is_trivially_copyable_v<Primitive> && sizeof(Primitive) <= sizeof(Step::primitive));
    if (Step* step = add_step(kernel, Primitive::kWorksInPlace, inputs, outputs)) {
      std::memcpy(step->primitive, static_cast<const void*>(&primitive), sizeof primitive);
    }
  }

  // A step that is no primitive, such as an Ascend C kernel. It may block, sees its operands overlap just as they were
  // given, and tells observers itself what it touches. It is given a copy of the data in place of a primitive.
  void add_call(prim::Kernel function, std::span<const uint64_t> data, prim::Operands inputs, prim::Operands outputs);

  // For a plan that waits for other devices.
  void launch_in(std::shared_ptr<runtime::Sequence> sequence) { sequence_ = std::move(sequence); }

  Tensor temporary(const Dims& shape, Dtype dtype);
  Tensor constant(std::span<const int64_t> values);

  // Broadcasts and converts.
  void copy(const Tensor& from, const Tensor& to);

  // Each gives the input itself if that will do, and otherwise a copy. An absent input stays absent.
  Tensor cast(const Tensor& input, Dtype dtype);
  Tensor contiguous(const Tensor& input, Dtype dtype);
  Tensor contiguous(const Tensor& input) { return contiguous(input, input.dtype); }
  Tensor reshaped(const Tensor& input, const Dims& shape);

  // Where to compute an output: itself if it is contiguous and has the dtype, and otherwise a temporary that is copied
  // to it before it is next used, or at the end.
  Tensor contiguous_output(const Tensor& output, Dtype dtype);
  Tensor contiguous_output(const Tensor& output) { return contiguous_output(output, output.dtype); }

  // For an output whose length along an axis only the data show. Steps write it densely from its start, and leave the
  // length in a temporary of one INT64. `shape` is the most that it may have.
  struct Shortening {
    int32_t output, length;  // buffers
    Dims shape;
    int axis;
    int64_t shape_at = -1;  // if steps leave the whole shape, where its rank and then its lengths are
  };
  void shorten(const Tensor& output, const Dims& shape, int axis, const Tensor& length) {
    shortenings_.push_back({output.buffer, length.buffer, shape, axis});
  }

  // The same for steps that leave a rank and then the lengths, in a part of a temporary.
  void reshape_to(const Tensor& output, const Tensor& shape) {
    shortenings_.push_back({output.buffer, shape.buffer, output.shape, 0, shape.offset});
  }

  // The rest is for the API that owns the plan.

  int32_t add_argument(Buffer::Role role, const char* name, void* address);
  void finish();
  // After `finish`: a temporary gives its place to others once its last step has run.
  void share_workspace();
  void clear();
  int64_t workspace_bytes() const { return workspace_bytes_; }
  bool may_block() const { return !call_data_.empty(); }
  const std::shared_ptr<runtime::Sequence>& sequence() const { return sequence_; }
  std::span<Buffer> buffers() { return buffers_; }

  // Gives every operand its address. Throws if one lies outside its allocation.
  void bind(uint8_t* workspace);
  std::span<const runtime::Access> accesses() const { return accesses_; }
  // An accelerator puts the name in the messages of faults that it finds later.
  void run(const char* name);
  // For work that is no stream's, and so means nothing to an observer.
  void run_unobserved(const char* name);

  std::span<const Shortening> shortenings() const { return shortenings_; }
  // In the task that has run the plan. It waits for an accelerator.
  Dims found_shape(const Shortening& shortening) const;

 private:
  struct Step {
    prim::Kernel kernel;
    uint32_t first_operand;
    uint32_t inputs, outputs;
    bool works_in_place;
    int32_t call_data = -1;  // where a call's data start
    alignas(8) std::byte primitive[192];
  };

  struct WriteBack {
    Tensor from, to;
  };

  // A step's output in an argument, with the bounds of that argument's buffer.
  struct Write {
    const uint8_t *begin, *end;
    const uint8_t* reach;  // the highest end of this write and those that are sorted before it
    uint32_t step, operand;
  };

  Step* add_step(prim::Kernel kernel, bool works_in_place, OperandList inputs, OperandList outputs);
  void add_operand(const Tensor& tensor);
  void write_back_before(OperandList operands);
  void point_operands_to_copies();
  void show_operands(const char* name) const;
  void sort_writes();
  bool is_overwritten_too_soon(const Tensor& read, uint32_t reader) const;
  void find_inputs_to_save();

  std::vector<Buffer> buffers_;
  std::vector<Tensor> operands_;
  std::vector<Step> steps_;
  std::vector<uint64_t> call_data_;
  std::shared_ptr<runtime::Sequence> sequence_;
  std::vector<WriteBack> write_backs_;
  std::vector<Shortening> shortenings_;
  std::vector<runtime::Access> accesses_;
  std::vector<Write> writes_;            // by address
  std::vector<int32_t> inputs_to_save_;  // sorted; an output that shares their memory is written before they are read
  std::vector<std::vector<uint8_t>> saved_inputs_;  // kept, so that a replay allocates nothing
  std::vector<uint8_t*> copies_;                    // what stands for the address of each input that is saved
  int64_t workspace_bytes_ = 0;
};

}  // namespace uncanny
