// REG_OP declares a class in ge::op. Each link of its chain ends one private function, declares its accessors, and
// starts the next function, so that the constructor registers the links in order.
#pragma once

#include "graph/graph.h"
#include "graph/operator_factory.h"

namespace ge {
namespace detail {
struct Chain {
  void link() const {}
};
}  // namespace detail

// A specification's dtypes are checked by the operator itself, when the graph is built.
struct TensorType {
  explicit TensorType(DataType /*dtype*/) {}
  TensorType(std::initializer_list<DataType> /*dtypes*/) {}
};

}  // namespace ge

// clang-format off
#define REG_OP(Type)                                                                                                   \
  namespace op {                                                                                                       \
  class Type : public ::ge::Operator {                                                                                 \
    using Self = Type;                                                                                                 \
   public:                                                                                                             \
    explicit Type(::ge::detail::Name name) : Operator(name, #Type) { uncanny_start(); }                                \
    Type() : Type("") {}                                                                                               \
   private:                                                                                                            \
    void uncanny_start() { ::ge::detail::Chain()

#define UNCANNY_LINK(next, registration, ...)                                                                          \
  link(); registration; next(); }                                                                                      \
  public: __VA_ARGS__                                                                                                  \
  private: void next() { ::ge::detail::Chain()

#define INPUT(x, types) UNCANNY_LINK(uncanny_input_##x, InputRegister(#x),                                             \
  static const char* name_in_##x() { return #x; }                                                                      \
  Self& set_input_##x(const Operator& source, uint32_t output = 0) { return SetInput(#x, source, output), *this; }     \
  Self& set_input_##x(const Operator& source, const std::string& output) { return SetInput(#x, source, Name(output)), *this; } \
  Self& set_input_##x##_by_name(const Operator& source, Name output) { return SetInput(#x, source, output), *this; }   \
  ::ge::TensorDesc get_input_desc_##x() const { return GetInputDescByName(#x); }                                       \
  ::ge::graphStatus update_input_desc_##x(const ::ge::TensorDesc& desc) { return UpdateInputDesc(#x, desc); })
#define OPTIONAL_INPUT(x, types) INPUT(x, types)

#define OUTPUT(x, types) UNCANNY_LINK(uncanny_output_##x, OutputRegister(#x),                                          \
  static const char* name_out_##x() { return #x; }                                                                     \
  ::ge::TensorDesc get_output_desc_##x() const { return GetOutputDescByName(#x); }                                     \
  ::ge::graphStatus update_output_desc_##x(const ::ge::TensorDesc& desc) { return UpdateOutputDesc(#x, desc); })

#define DYNAMIC_INPUT(x, types) UNCANNY_LINK(uncanny_input_##x, DynamicInputRegister(#x, 0),                           \
  Self& create_dynamic_input_##x(uint32_t count, bool = true) { return DynamicInputRegister(#x, count), *this; }       \
  Self& create_dynamic_input_byindex_##x(uint32_t count, size_t) { return create_dynamic_input_##x(count); }           \
  Self& set_dynamic_input_##x(uint32_t index, const Operator& source) { return SetInput(member(#x, index), source), *this; } \
  Self& set_dynamic_input_##x(uint32_t index, const Operator& source, Name output) {                                   \
    return SetInput(member(#x, index), source, output), *this;                                                         \
  }                                                                                                                    \
  ::ge::TensorDesc get_dynamic_input_desc_##x(uint32_t index) const { return GetDynamicInputDesc(#x, index); }         \
  ::ge::graphStatus update_dynamic_input_desc_##x(uint32_t index, const ::ge::TensorDesc& desc) {                      \
    return UpdateDynamicInputDesc(#x, index, desc);                                                                    \
  })

#define DYNAMIC_OUTPUT(x, types) UNCANNY_LINK(uncanny_output_##x, DynamicOutputRegister(#x, 0),                        \
  Self& create_dynamic_output_##x(uint32_t count, bool = true) { return DynamicOutputRegister(#x, count), *this; }     \
  ::ge::TensorDesc get_dynamic_output_desc_##x(uint32_t index) const { return GetDynamicOutputDesc(#x, index); }       \
  ::ge::graphStatus update_dynamic_output_desc_##x(uint32_t index, const ::ge::TensorDesc& desc) {                     \
    return UpdateDynamicOutputDesc(#x, index, desc);                                                                   \
  })

#define UNCANNY_ATTRIBUTE(x, Kind, registration) UNCANNY_LINK(uncanny_attribute_##x, registration,                     \
  static const char* name_attr_##x() { return #x; }                                                                    \
  Self& set_attr_##x(const Op##Kind& value) { return SetAttr(#x, value), *this; }                                      \
  Op##Kind get_attr_##x() const { Op##Kind value{}; return GetAttr(#x, value), value; })
#define REQUIRED_ATTR(x, Kind) UNCANNY_ATTRIBUTE(x, Kind, (void)0)
#define ATTR(x, Kind, ...) UNCANNY_ATTRIBUTE(x, Kind, ({ const Op##Kind usual = __VA_ARGS__; SetAttr(#x, usual); }))

#define GRAPH(x) UNCANNY_LINK(uncanny_graph_##x, (void)0,                                                              \
  Self& set_subgraph_builder_##x(const ::ge::SubgraphBuilder& builder) { return SetSubgraphBuilder(#x, 0, builder), *this; })
#define DYNAMIC_GRAPH(x) UNCANNY_LINK(uncanny_graph_##x, (void)0,                                                      \
  Self& create_dynamic_subgraph_##x(uint32_t) { return *this; }                                                        \
  Self& set_dynamic_subgraph_builder_##x(uint32_t index, const ::ge::SubgraphBuilder& builder) {                       \
    return SetSubgraphBuilder(#x, index, builder), *this;                                                              \
  })
#define DATATYPE(symbol, types) link(); ::ge::detail::Chain()

#define UNCANNY_END_OF_BUILT_IN(Type) link(); } }; }
#define OP_END_FACTORY_REG(Type) link(); } };                                                                          \
  static const ::ge::OperatorCreatorRegister uncanny_creator_##Type(                                                   \
      #Type, [](const char* name) -> ::ge::Operator { return Type(name); });                                           \
  }
// clang-format on
