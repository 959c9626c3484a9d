// How the back end runs oneDNN: on our threads, with scratch memory of ours, and without making a primitive twice.
#pragma once

#include <dnnl.hpp>
#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include "primitives/tensor.h"

namespace uncanny::cpu::onednn {

const dnnl::engine& engine();

dnnl::memory::data_type type_of(Dtype dtype);

// Of at least one dimension. Most of oneDNN's fast code wants the strides to be those of some dense order.
dnnl::memory::desc describe(const Tensor& tensor);

// What every primitive's attributes start from.
dnnl::primitive_attr attributes();

// Everything that a primitive depends on.
class Key {
 public:
  template <typename... Parts>
  explicit Key(const char* kind, const Parts&... parts) : bytes_(kind) {
    (add(parts), ...);
  }
  const std::string& bytes() const { return bytes_; }

 private:
  void add(int64_t number) { bytes_.append(reinterpret_cast<const char*>(&number), sizeof number); }
  void add(const Dims& dims);
  void add(const Tensor& tensor);  // its dtype, shape and strides

  std::string bytes_;
};

class Primitive {
 public:
  struct Argument {
    int role;          // DNNL_ARG_*
    const void* data;  // left out if null
  };

  Primitive(const std::function<dnnl::primitive_desc_base()>& describe_it, bool is_serial);

  // False if oneDNN has no code for the description, or only its reference loops.
  bool is_fast() const { return is_fast_; }
  // For an operand whose layout was left to oneDNN.
  dnnl::memory::desc layout_of(int role) const;
  void run(std::initializer_list<Argument> arguments);

 private:
  const dnnl::memory& memory_for(int role);

  dnnl::primitive_desc_base description_;
  dnnl::primitive primitive_;
  size_t scratch_bytes_ = 0;
  bool is_fast_ = false;
  bool is_serial_;
  std::vector<std::pair<int, dnnl::memory>> memories_;
};

// Calls `describe_it` only if this thread has not met the key lately. The description may be empty. The result lasts
// until this thread has asked for a hundred others.
Primitive& primitive_for(const Key& key, const std::function<dnnl::primitive_desc_base()>& describe_it);

// The same, for a primitive that runs on the calling thread alone, so that its sums do not depend on the thread count.
// Its keys must differ from the others'.
Primitive& serial_primitive_for(const Key& key, const std::function<dnnl::primitive_desc_base()>& describe_it);

}  // namespace uncanny::cpu::onednn
