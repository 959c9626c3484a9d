// Joins custom operators and kernels to PyTorch's dispatcher and to torch_npu's streams. It is boxed, and told of each
// operator at run time, so PyTorch's headers are compiled once for all of them.
#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "acl/acl.h"
#include "aclnn/custom_operator.h"
#include "wheel.h"

namespace {

constexpr c10::DeviceType kNpu = c10::DeviceType::PrivateUse1;

constexpr std::array<std::pair<at::ScalarType, aclDataType>, 15> kDtypes = {{
    {at::kFloat, ACL_FLOAT},
    {at::kHalf, ACL_FLOAT16},
    {at::kBFloat16, ACL_BF16},
    {at::kDouble, ACL_DOUBLE},
    {at::kBool, ACL_BOOL},
    {at::kChar, ACL_INT8},
    {at::kShort, ACL_INT16},
    {at::kInt, ACL_INT32},
    {at::kLong, ACL_INT64},
    {at::kByte, ACL_UINT8},
    {at::kUInt16, ACL_UINT16},
    {at::kUInt32, ACL_UINT32},
    {at::kUInt64, ACL_UINT64},
    {at::kComplexFloat, ACL_COMPLEX64},
    {at::kComplexDouble, ACL_COMPLEX128},
}};

void check(int status) { TORCH_CHECK(status == 0, aclGetRecentErrMsg(), " (error ", status, ")"); }

at::DimVector shape_of(const aclTensor* handle) {
  int64_t* lengths = nullptr;
  uint64_t rank = 0;
  check(aclGetViewShape(handle, &lengths, &rank));
  const std::unique_ptr<int64_t[]> owner(lengths);
  return {lengths, lengths + rank};
}

// The launch joins the wheel's task queue, behind the operators that are still in it.
template <typename Launch>
void enqueue(const std::string& name, c10::DeviceIndex device, Launch launch) {
  aclrtStream stream = c10_npu::getCurrentNPUStream(device).stream(/*empty_queue=*/false);
  at_npu::native::OpCommand::RunOpApiV2(name, [=] { return launch(stream); }, /*synchronise=*/false);
}

void empty_queue(c10::DeviceIndex device) { c10_npu::getCurrentNPUStream(device).stream(/*empty_queue=*/true); }

// The wheel does not pass PyTorch's setting on for an extension. It is put back, since the wheel's operators share it.
class DeterministicAsPyTorch {
 public:
  explicit DeterministicAsPyTorch(c10::DeviceIndex device) {
    if (setting() == wanted_) return;
    empty_queue(device);
    was_changed_ = setting() != wanted_;
    check(aclrtCtxSetSysParamOpt(ACL_OPT_DETERMINISTIC, wanted_ ? 1 : 0));
  }
  DeterministicAsPyTorch(const DeterministicAsPyTorch&) = delete;
  ~DeterministicAsPyTorch() {
    if (was_changed_) aclrtCtxSetSysParamOpt(ACL_OPT_DETERMINISTIC, wanted_ ? 0 : 1);
  }

 private:
  static bool setting() {
    int64_t value = 0;
    check(aclrtCtxGetSysParamOpt(ACL_OPT_DETERMINISTIC, &value));
    return value != 0;
  }

  const bool wanted_ = at::globalContext().deterministicAlgorithms();
  bool was_changed_ = false;
};

// What Python says of an operator. A site has a place for each input, attribute and output.
struct Operator {
  UncannyOperatorSite* site;
  std::string name;
  std::vector<int64_t> places;    // of the schema's arguments
  std::vector<int64_t> results;   // the places of the outputs that the call makes
  int64_t leading_list;           // the argument that gives lists of results their length
  std::vector<int64_t> computed;  // the places of the outputs whose shapes depend on the data
};

// The handles of one call. An executor needs none of them.
class Arguments {
 public:
  explicit Arguments(const char* forms) : forms_(forms), pointers_(forms_.size()), numbers_(forms_.size()) {}
  Arguments(const Arguments&) = delete;
  ~Arguments() {
    for (size_t place = 0; place < forms_.size(); ++place) destroy(forms_[place], pointers_[place]);
  }

  const void* const* get() const { return pointers_.data(); }
  char form(size_t place) const { return forms_[place]; }

  void set_tensors(size_t place, at::ArrayRef<const aclTensor*> handles) {
    pointers_[place] =
        form(place) == 't' ? static_cast<const void*>(handles[0]) : aclCreateTensorList(handles.data(), handles.size());
  }

  // The value must outlive this.
  void set(size_t place, const c10::IValue& value) {
    pointers_[place] = pointer_to(value, form(place), numbers_[place]);
  }

 private:
  union Number {
    bool truth;
    int64_t whole;
    double real;
  };

  static const aclScalar* scalar(const c10::IValue& value) {
    Number number{};
    if (value.isBool()) return aclCreateScalar(&(number.truth = value.toBool()), ACL_BOOL);
    if (value.isInt()) return aclCreateScalar(&(number.whole = value.toInt()), ACL_INT64);
    return aclCreateScalar(&(number.real = value.toScalar().toDouble()), ACL_DOUBLE);
  }

  template <typename T, typename Create, typename Convert>
  static const void* array(const c10::IValue& list, Create create, Convert convert) {
    c10::SmallVector<T, 8> values;
    for (const c10::IValue& value : list.toListRef()) values.push_back(static_cast<T>(std::invoke(convert, value)));
    return create(values.data(), values.size());
  }

  static const void* pointer_to(const c10::IValue& value, char form, Number& number) {
    switch (form) {
      case 'b':
        return &(number.truth = value.toBool());
      case 'i':
        return &(number.whole = value.toInt());
      case 'd':
        return &(number.real = value.toDouble());
      case 'c':
        return value.toStringRef().c_str();
      case 's':
        return scalar(value);
      case 'S':
        return array<const aclScalar*>(value, aclCreateScalarList, scalar);
      case 'I':
        return array<int64_t>(value, aclCreateIntArray, &c10::IValue::toInt);
      case 'F':
        return array<float>(value, aclCreateFloatArray, &c10::IValue::toDouble);
      default:
        return array<bool>(value, aclCreateBoolArray, &c10::IValue::toBool);
    }
  }

  static void destroy(char form, const void* handle) {
    if (form == 't') aclDestroyTensor(static_cast<const aclTensor*>(handle));
    if (form == 'l') aclDestroyTensorList(static_cast<const aclTensorList*>(handle));
    if (form == 's') aclDestroyScalar(static_cast<const aclScalar*>(handle));
    if (form == 'S') aclDestroyScalarList(static_cast<const aclScalarList*>(handle));
    if (form == 'I') aclDestroyIntArray(static_cast<const aclIntArray*>(handle));
    if (form == 'F') aclDestroyFloatArray(static_cast<const aclFloatArray*>(handle));
    if (form == 'B') aclDestroyBoolArray(static_cast<const aclBoolArray*>(handle));
  }

  std::string_view forms_;
  c10::SmallVector<const void*, 16> pointers_;
  c10::SmallVector<Number, 16> numbers_;
};

class Call {
 public:
  Call(const Operator& op, const c10::FunctionSchema& schema, at::ArrayRef<c10::IValue> values)
      : op_(op), arguments_(op.site->forms) {
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t place = op.places[i];
      const char form = arguments_.form(place);
      if (values[i].isNone()) continue;
      if (form == 't') {
        add_tensors(place, schema.arguments()[i], values[i]);
      } else if (form == 'l') {
        add_tensors(place, schema.arguments()[i], values[i].toListRef());
      } else {
        arguments_.set(place, values[i]);
      }
    }
    if (!op.results.empty()) add_results(values);
  }

  void run() {
    const c10::Device device = use_device();
    uint64_t bytes = 0;
    aclOpExecutor* executor = nullptr;
    {
      const DeterministicAsPyTorch setting(device.index());
      check(uncanny_prepare_operator(op_.site, arguments_.get(), &bytes, &executor));
    }
    // The allocator lends memory again only to later work on the same stream, so none needs to be held.
    const at::Tensor workspace = bytes != 0 ? empty(static_cast<int64_t>(bytes), at::kByte) : at::Tensor();
    void* const address = bytes != 0 ? workspace.data_ptr() : nullptr;
    const auto launch = [=, site = op_.site](aclrtStream stream) {
      return uncanny_launch_operator(site, address, bytes, executor, stream);
    };
    if (op_.computed.empty()) {
      enqueue(op_.name, device.index(), launch);
    } else {
      check(launch(c10_npu::getCurrentNPUStream(device.index()).stream(/*empty_queue=*/true)));
    }
    for (const Output& output : outputs_) finish(output);
  }

  void push_results(torch::jit::Stack& stack) {
    for (const int64_t place : op_.results) {
      std::vector<at::Tensor> tensors;
      for (const Output& output : outputs_) {
        if (output.place == place) tensors.push_back(output.dense);
      }
      stack.push_back(arguments_.form(place) == 't' ? c10::IValue(tensors[0]) : c10::IValue(tensors));
    }
  }

 private:
  struct Output {
    int64_t place;
    aclTensor* handle;
    at::Tensor dense;
    at::Tensor given;  // undefined for a result
  };

  // An operator with no tensors runs on the current device.
  c10::Device use_device() {
    if (!guard_.current_device()) guard_.reset_device(c10::Device(kNpu, c10_npu::current_device()));
    return *guard_.current_device();
  }

  at::Tensor empty(at::IntArrayRef shape, at::ScalarType dtype) {
    return at::empty(shape, at::TensorOptions(use_device()).dtype(dtype));
  }

  aclDataType dtype_of(const at::Tensor& tensor, const std::string& name) const {
    const auto* found = std::ranges::find(kDtypes, tensor.scalar_type(), &decltype(kDtypes)::value_type::first);
    TORCH_CHECK(found != kDtypes.end(), op_.name, ": ", name, " is ", tensor.scalar_type(),
                ", which no operator takes");
    return found->second;
  }

  static aclTensor* describe(const at::Tensor& dense, aclDataType dtype) {
    auto format = static_cast<aclFormat>(at_npu::native::get_npu_format(dense));
    // The wheel names the dimensions of plain tensors by their rank alone.
    if (format == ACL_FORMAT_NCHW || format == ACL_FORMAT_NCDHW || format == ACL_FORMAT_NCL) format = ACL_FORMAT_ND;
    const at::IntArrayRef shape = dense.sizes();
    const auto packed = format != ACL_FORMAT_ND ? at_npu::native::get_npu_storage_sizes(dense) : std::vector<int64_t>();
    const at::IntArrayRef stored = format != ACL_FORMAT_ND ? packed : shape;
    return aclCreateTensor(shape.data(), shape.size(), dtype, nullptr, 0, format, stored.data(), stored.size(),
                           dense.data_ptr());
  }

  void add_tensors(size_t place, const c10::Argument& argument, at::ArrayRef<c10::IValue> values) {
    // Nothing may throw between making the handles and handing them over.
    const size_t first = inputs_.size();
    for (const c10::IValue& value : values) {
      const at::Tensor& tensor = value.toTensor();
      if (!guard_.current_device() && tensor.device().type() == kNpu) guard_.reset_device(tensor.device());
      TORCH_CHECK(guard_.current_device() == tensor.device(), op_.name, ": ", argument.name(), " is on ",
                  tensor.device(), ", but all tensors must be on one NPU");
      inputs_.emplace_back(tensor.contiguous(), dtype_of(tensor, argument.name()));
    }
    c10::SmallVector<const aclTensor*, 4> handles;
    for (size_t i = 0; i < values.size(); ++i) {
      const auto& [dense, dtype] = inputs_[first + i];
      aclTensor* handle = describe(dense, dtype);
      handles.push_back(handle);
      if (argument.alias_info() != nullptr) outputs_.push_back({int64_t(place), handle, dense, values[i].toTensor()});
    }
    arguments_.set_tensors(place, handles);
  }

  size_t length_of_result(size_t place, at::ArrayRef<c10::IValue> values) const {
    if (arguments_.form(place) == 't') return 1;
    TORCH_CHECK(op_.leading_list >= 0, op_.name, " gives a list but takes none; pass its outputs to the overload out");
    return values[op_.leading_list].toListRef().size();
  }

  void add_results(at::ArrayRef<c10::IValue> values) {
    const size_t first = outputs_.size();
    for (const int64_t place : op_.results) {
      c10::SmallVector<const aclTensor*, 4> handles;
      while (handles.size() < length_of_result(place, values)) {
        aclTensor* blank = aclCreateTensor(nullptr, 0, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, nullptr);
        handles.push_back(blank);
        outputs_.push_back({place, blank, {}, {}});
      }
      arguments_.set_tensors(place, handles);
    }
    check(uncanny_infer_operator(op_.site, arguments_.get()));
    for (size_t i = first; i < outputs_.size(); ++i) {
      aclDataType dtype = ACL_DT_UNDEFINED;
      check(aclGetDataType(outputs_[i].handle, &dtype));
      const auto* found = std::ranges::find(kDtypes, dtype, &decltype(kDtypes)::value_type::second);
      TORCH_CHECK(found != kDtypes.end(), op_.name, " infers the data type ", dtype, ", which PyTorch lacks");
      outputs_[i].dense = empty(shape_of(outputs_[i].handle), found->first);
      check(aclSetRawTensorAddr(outputs_[i].handle, outputs_[i].dense.data_ptr()));
    }
  }

  void finish(const Output& output) const {
    const auto& [place, handle, dense, given] = output;
    if (std::ranges::count(op_.computed, place) != 0) {
      const at::DimVector shape = shape_of(handle);
      dense.resize_(shape);
      if (given.defined()) given.resize_(shape);
    }
    if (!given.defined()) return;
    dense.is_same(given) ? given.unsafeGetTensorImpl()->bump_version() : void(given.copy_(dense));
  }

  const Operator& op_;
  c10::OptionalDeviceGuard guard_;
  Arguments arguments_;
  c10::SmallVector<std::pair<at::Tensor, aclDataType>, 8> inputs_;
  c10::SmallVector<Output, 4> outputs_;
};

struct Kernel : c10::OperatorKernel {
  explicit Kernel(Operator described) : op(std::move(described)) {}

  void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet /*keys*/, torch::jit::Stack* stack) const {
    Call call(op, handle.schema(), torch::jit::last(*stack, op.places.size()));
    call.run();
    torch::jit::drop(*stack, op.places.size());
    call.push_results(*stack);
  }

  Operator op;
};

// Gives a schema that Python has defined its kernel, in place of any earlier one. The site must last for good.
void implement(const std::string& space, const std::string& overload, int64_t site_address, std::vector<int64_t> places,
               std::vector<int64_t> results, int64_t leading_list, std::vector<int64_t> computed) {
  static auto& libraries = *new std::map<std::pair<std::string, std::string>, std::optional<torch::Library>>;
  auto* site = reinterpret_cast<UncannyOperatorSite*>(site_address);
  Operator op{site, site->name, std::move(places), std::move(results), leading_list, std::move(computed)};
  // This key has every back end, so that a tensor on the CPU gets a plain message.
  libraries[{space, overload}]
      .emplace(torch::Library::IMPL, space, c10::DispatchKey::CompositeExplicitAutograd, __FILE__, __LINE__)
      .impl(overload.c_str(), torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Kernel>(std::move(op))));
}

void launch_kernel(const std::string& name, int64_t function, int64_t blocks, std::vector<int64_t> words,
                   int64_t device) {
  const c10::DeviceGuard guard(c10::Device(kNpu, static_cast<c10::DeviceIndex>(device)));
  enqueue(name, static_cast<c10::DeviceIndex>(device), [=, words = std::move(words)](aclrtStream stream) {
    return aclrtLaunchKernel(reinterpret_cast<aclrtFuncHandle>(function), blocks, words.data(),
                             words.size() * sizeof(int64_t), stream);
  });
}

}  // namespace

TORCH_LIBRARY(uncanny_binding, library) {
  library.def("implement", implement);
  library.def("launch_kernel", launch_kernel);
}
