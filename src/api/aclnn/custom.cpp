// The aclnn functions of custom operators.
#include "aclnn/custom_operator.h"
#include "api/acl/settings.h"
#include "api/aclnn/executor.h"
#include "api/aclnn/objects.h"
#include "oppkg/description.h"
#include "oppkg/launch.h"
#include "oppkg/statuses.h"
#include "primitives/write_scalar.h"
#include "runtime/per_thread.h"

using namespace uncanny;
using api::given;
using api::object_of;
using oppkg::Node;
using oppkg::Operator;
using oppkg::Parameter;

namespace {

// A caller may leave out a later version's parameter, and give a tensor for an input that could be on the host.
void require_same_forms(const UncannyOperatorSite& site, const Operator& op) {
  const std::string wanted = op.signature().forms();
  const auto& inputs = op.signature().inputs;
  bool agree = std::strlen(site.forms) == wanted.size();
  for (size_t i = 0; agree && i < wanted.size(); ++i) {
    const bool may_be_tensor = i < inputs.size() && inputs[i].host == Parameter::Host::array_or_tensor;
    agree = site.forms[i] == wanted[i] || site.forms[i] == '-' || (site.forms[i] == 't' && may_be_tensor);
  }
  require(agree, oppkg::kInvalidOperatorFile,
          "this function was generated from another definition of {} than the installed one; rebuild and install both",
          op.type());
}

const Operator& operator_of(UncannyOperatorSite* site) {
  const std::atomic_ref found(given("site", site).found);
  if (found.load(std::memory_order_acquire) == nullptr) {
    const std::string package = site->package != nullptr ? site->package : oppkg::package_beside(site);
    const Operator& op = Operator::find(site->type, package.empty() ? nullptr : package.c_str());
    require_same_forms(*site, op);
    found.store(&op, std::memory_order_release);
  }
  return *static_cast<const Operator*>(found.load(std::memory_order_relaxed));
}

// Reads the arguments of one call into a node, and binds its tensors.
class Reader {
 public:
  Reader(api::Binder& bind, Node& node, const char* forms, const void* const* arguments)
      : bind_(bind), node_(node), signature_(node.op().signature()), forms_(forms), arguments_(arguments) {}

  void read_all() {
    for (size_t i = 0; i < signature_.inputs.size(); ++i) read_input(i);
    size_t next = signature_.inputs.size();
    for (const oppkg::Attribute& attribute : signature_.attributes) read_attribute(attribute, next++);
    for (size_t i = 0; i < signature_.outputs.size(); ++i) read_output(i, next++);
  }

 private:
  template <typename T>
  const T* argument(size_t index) const {
    return static_cast<const T*>(arguments_[index]);
  }

  bool is_absent(const Parameter& parameter, size_t index) const {
    return forms_[index] == '-' || (arguments_[index] == nullptr && parameter.is_optional());
  }

  bool is_output_too(const Parameter& input) const {
    return std::ranges::count(signature_.outputs, input.name, &Parameter::name) != 0;
  }

  void read_input(size_t i) {
    const Parameter& input = signature_.inputs[i];
    const char* name = input.name.c_str();
    if (is_absent(input, i)) {
      if (forms_[i] == 't') bind_.optional(name, nullptr);  // it still has an index
      // Public tiling functions count it when they ask for a later input.
      return node_.inputs.skip();
    }
    switch (forms_[i]) {
      case 't':
        if (is_output_too(input)) return add_both(i, bind_.in_out(name, argument<aclTensor>(i)));
        return add(node_.inputs, i, bind_.stored(name, argument<aclTensor>(i)), argument<aclTensor>(i));
      case 'l':
        if (!is_output_too(input)) return add_all(node_.inputs, i, bind_.tensors(name, argument<aclTensorList>(i)));
        for (const uncanny::ops::InOut& pair : bind_.in_out_tensors(name, argument<aclTensorList>(i)))
          add_both(i, pair);
        return;
      case 's': {
        const Scalar scalar = api::Binder::scalar(name, argument<aclScalar>(i));
        return add_on_host(i, std::span(&scalar, 1), scalar.dtype);
      }
      case 'S': {
        const std::vector<Scalar> scalars = api::Binder::scalars(name, argument<aclScalarList>(i));
        return add_on_host(i, std::span(scalars), scalars.empty() ? Dtype::undefined : scalars[0].dtype);
      }
      case 'I':
        return add_on_host(i, api::Binder::ints(name, argument<aclIntArray>(i)), Dtype::i64);
      case 'F':
        return add_on_host(i, api::Binder::floats(name, argument<aclFloatArray>(i)), Dtype::f32);
      default:
        return add_on_host(i, api::Binder::bools(name, argument<aclBoolArray>(i)), Dtype::boolean);
    }
  }

  void read_attribute(const oppkg::Attribute& attribute, size_t index) {
    oppkg::AttributeBlock& block = node_.attributes;
    const char* name = attribute.name.c_str();
    if (forms_[index] == '-' || (arguments_[index] == nullptr && !attribute.is_required)) {
      return block.add(attribute.value);
    }
    switch (forms_[index]) {
      case 'b':
        return block.add_number(given(name, argument<bool>(index)));
      case 'i':
        return block.add_number(given(name, argument<int64_t>(index)));
      case 'd':
        return block.add_number(static_cast<float>(given(name, argument<double>(index))));
      case 'c':
        return block.add_text(api::Binder::text(name, argument<char>(index)));
      case 'I':
        return block.add_list<int64_t>(api::Binder::ints(name, argument<aclIntArray>(index)));
      case 'F':
        return block.add_list<float>(api::Binder::floats(name, argument<aclFloatArray>(index)));
      default:
        return block.add_list<bool>(api::Binder::bools(name, argument<aclBoolArray>(index)));
    }
  }

  void read_output(size_t i, size_t index) {
    const Parameter& output = signature_.outputs[i];
    const char* name = output.name.c_str();
    if (forms_[index] == '-') {
      for (const auto& [input, tensor] : written_) {
        if (signature_.inputs[input].name == output.name) node_.outputs.add(i, tensor, tensor.shape);
      }
    } else if (forms_[index] == 'l') {
      add_all(node_.outputs, i, bind_.out_tensors(name, argument<aclTensorList>(index)));
    } else if (is_absent(output, index)) {
      bind_.optional_out(name, nullptr);
    } else {
      add(node_.outputs, i, bind_.stored_out(name, argument<aclTensor>(index)), argument<aclTensor>(index));
    }
  }

  static void add(Node::Side& side, size_t parameter, const Tensor& tensor, const aclTensor* handle) {
    side.add(parameter, tensor, object_of(tensor.name, handle).view.shape);
  }

  static void add_all(Node::Side& side, size_t parameter, const std::vector<Tensor>& tensors) {
    for (const Tensor& tensor : tensors) {
      require(static_cast<bool>(tensor), Status::op_null_parameter, "a member of {} is null", tensor.name);
      side.add(parameter, tensor, tensor.shape);
    }
  }

  void add_both(size_t input, const uncanny::ops::InOut& pair) {
    node_.inputs.add(input, pair.in, pair.in.shape);
    written_.emplace_back(input, pair.out);
  }

  // The type that the definition asks for; else the values' own, if it lists that; else the first that it lists.
  Dtype dtype_on_host(const Parameter& input, Dtype own) const {
    if (input.host_dtype) return static_cast<Dtype>(*input.host_dtype);
    if (const int other = signature_.input_named(input.host_dtype_of); other >= 0 && arguments_[other] != nullptr) {
      const char* name = input.host_dtype_of.c_str();
      if (forms_[other] == 't') return object_of(name, argument<aclTensor>(other)).view.dtype;
      if (forms_[other] == 'l' && argument<aclTensorList>(other)->Size() != 0) {
        return object_of(name, (*argument<aclTensorList>(other))[0]).view.dtype;
      }
    }
    const bool is_listed = std::ranges::count(input.dtypes, static_cast<ge::DataType>(own)) != 0;
    return is_listed ? own : static_cast<Dtype>(input.dtypes[0]);
  }

  template <typename T>
  void add_on_host(size_t i, std::span<const T> values, Dtype own) {
    const Dtype dtype = dtype_on_host(signature_.inputs[i], own);
    std::byte* element = node_.inputs.add_on_host(i, dtype, {std::ssize(values)}).data();
    for (const T& value : values) {
      if constexpr (std::is_integral_v<T>) {
        write_scalar(Scalar::whole(value), dtype, element);
      } else {
        write_scalar(value, dtype, element);
      }
      element += bytes_of(dtype);
    }
  }

  api::Binder& bind_;
  Node& node_;
  const oppkg::Signature& signature_;
  const char* forms_;
  const void* const* arguments_;
  std::vector<std::pair<size_t, Tensor>> written_;  // the inputs that are outputs too
};

void describe_as(const aclTensor* handle, const Node::Operand& inferred) {
  api::TensorObject& tensor = object_of("an output", handle);
  tensor.set_dense(inferred.shape);
  tensor.set_dtype(static_cast<aclDataType>(inferred.tensor.dtype));
}

struct Description {
  std::string text;
};

}  // namespace

aclnnStatus uncanny_prepare_operator(UncannyOperatorSite* site, const void* const* arguments, uint64_t* workspaceSize,
                                     aclOpExecutor** executor) {
  const char* name = site != nullptr ? site->name : __func__;
  const auto plan = [&](api::Binder& bind) {
    const auto node = Node::of(operator_of(site));
    Reader(bind, *node, site->forms, arguments).read_all();
    oppkg::plan_launch(bind.plan, *node, api::is_deterministic());
  };
  return api::prepare(name, workspaceSize, executor, plan, name);
}

aclnnStatus uncanny_launch_operator(const UncannyOperatorSite* site, void* workspace, uint64_t workspaceSize,
                                    aclOpExecutor* executor, aclrtStream stream) {
  return api::launch(site != nullptr ? site->name : __func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus uncanny_infer_operator(UncannyOperatorSite* site, const void* const* arguments) {
  const auto infer = [&] {
    const auto node = Node::of(operator_of(site));
    const api::OwnExecutor unused = api::new_executor(site->name);
    api::Binder bind(*unused);
    Reader(bind, *node, site->forms, arguments).read_all();
    node->infer();
    const size_t count = node->op().signature().outputs.size(), first = std::strlen(site->forms) - count;
    for (size_t i = 0; i < count; ++i) {
      const char form = site->forms[first + i];
      const void* argument = arguments[first + i];
      for (size_t member = 0; const Node::Operand& output : node->outputs.of(i)) {
        if (form == 't') describe_as(static_cast<const aclTensor*>(argument), output);
        if (form == 'l') describe_as((*static_cast<const aclTensorList*>(argument))[member++], output);
      }
    }
  };
  return api::guarded(infer, site != nullptr ? site->name : __func__);
}

aclnnStatus uncanny_describe_operators(const char* library, const char** description) {
  return api::guarded([&] {
    std::string& text = runtime::per_thread<Description>().text;
    text = oppkg::describe(oppkg::host_library(&given("library", library)));
    given("description", description) = text.c_str();
  });
}
