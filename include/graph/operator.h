// A node of a graph that a program builds. Copies are the same node.
#pragma once

#include <map>

#include "graph/attr_value.h"

namespace ge {

class Graph;
class Operator;
class OperatorImpl;
using OperatorPtr = std::shared_ptr<Operator>;
using SubgraphBuilder = std::function<Graph()>;

// What returns no status and fails is reported when the graph is built.
class UNCANNY_GE_API Operator {
 protected:
  using Name = detail::Name;

 public:
  using OpInt = int64_t;
  using OpFloat = float;
  using OpString = std::string;
  using OpAscendString = AscendString;
  using OpBool = bool;
  using OpTensor = Tensor;
  using OpType = DataType;
  using OpListInt = std::vector<int64_t>;
  using OpListFloat = std::vector<float>;
  using OpListString = std::vector<std::string>;
  using OpListAscendString = std::vector<AscendString>;
  using OpListBool = std::vector<bool>;
  using OpListType = std::vector<DataType>;
  using OpListListInt = std::vector<std::vector<int64_t>>;

  Operator() = default;
  explicit Operator(Name type) : Operator("", type) {}
  Operator(Name name, Name type);
  virtual ~Operator() = default;

  bool IsEmpty() const { return impl == nullptr; }
  graphStatus GetName(AscendString& name) const;
  graphStatus GetOpType(AscendString& type) const;
  std::string GetName() const {
    AscendString name;
    return GetName(name), name.GetString();
  }
  std::string GetOpType() const {
    AscendString type;
    return GetOpType(type), type.GetString();
  }

  // A member of a list goes by the list's name and its index, as in "x0".
  Operator& SetInput(Name input, const Operator& source) { return SetInput(input, source, 0U); }
  Operator& SetInput(Name input, const Operator& source, Name output);
  Operator& SetInput(Name input, const Operator& source, uint32_t output);
  Operator& SetInput(uint32_t input, const Operator& source, uint32_t output);
  Operator& AddControlInput(const Operator& source);
  graphStatus GetInputConstData(Name input, Tensor& data) const;

  size_t GetInputsSize() const;
  size_t GetOutputsSize() const;
  int32_t GetDynamicInputNum(Name list) const;
  int32_t GetDynamicOutputNum(Name list) const;
  TensorDesc GetInputDesc(uint32_t index) const;
  TensorDesc GetOutputDesc(uint32_t index) const;
  TensorDesc GetInputDescByName(Name name) const;
  TensorDesc GetOutputDescByName(Name name) const;
  TensorDesc GetInputDesc(const std::string& name) const { return GetInputDescByName(name); }
  TensorDesc GetOutputDesc(const std::string& name) const { return GetOutputDescByName(name); }
  graphStatus UpdateInputDesc(const char* name, const TensorDesc& desc);
  graphStatus UpdateOutputDesc(const char* name, const TensorDesc& desc);
  graphStatus UpdateInputDesc(const std::string& name, const TensorDesc& desc) {
    return UpdateInputDesc(name.c_str(), desc);
  }
  graphStatus UpdateOutputDesc(const std::string& name, const TensorDesc& desc) {
    return UpdateOutputDesc(name.c_str(), desc);
  }
  TensorDesc GetDynamicInputDesc(Name list, uint32_t index) const { return GetInputDesc(member(list, index)); }
  TensorDesc GetDynamicOutputDesc(Name list, uint32_t index) const { return GetOutputDesc(member(list, index)); }
  graphStatus UpdateDynamicInputDesc(Name list, uint32_t index, const TensorDesc& desc) {
    return UpdateInputDesc(member(list, index), desc);
  }
  graphStatus UpdateDynamicOutputDesc(Name list, uint32_t index, const TensorDesc& desc) {
    return UpdateOutputDesc(member(list, index), desc);
  }

  Operator& SetAttr(Name name, const AttrValue& value);
  template <typename T>
  graphStatus GetAttr(Name name, T& value) const {
    const AttrValue found = attribute(name);
    return found.impl != nullptr ? found.GetValue(value) : GRAPH_FAILED;
  }
  // Those that are set, and those of the specification.
  graphStatus GetAllAttrNamesAndTypes(std::map<AscendString, AscendString>& types) const;
  graphStatus GetAllIrAttrNamesAndTypes(std::map<AscendString, AscendString>& types) const;

  // For REG_OP, and for plugins.
  void InputRegister(Name name);
  void OptionalInputRegister(Name name) { InputRegister(name); }
  void OutputRegister(Name name);
  void DynamicInputRegister(Name list, uint32_t count, bool /*is_push_back*/ = true);
  void DynamicOutputRegister(Name list, uint32_t count, bool /*is_push_back*/ = true);
  void SetSubgraphBuilder(Name name, uint32_t index, const SubgraphBuilder& builder);

  std::shared_ptr<OperatorImpl> impl;

 protected:
  static std::string member(Name list, uint32_t index) { return list.text + std::to_string(index); }

 private:
  AttrValue attribute(Name name) const;
};

}  // namespace ge
