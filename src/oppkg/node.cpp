#include "oppkg/node.h"

#include "base/chip.h"
#include "oppkg/mirrors.h"
#include "oppkg/statuses.h"
#include "oppkg/types.h"
#include "ops/formats.h"
#include "runtime/per_thread.h"

namespace uncanny::oppkg {
namespace {

// CANN's is the size of the kernel's struct, which the host cannot know of a plain one.
constexpr size_t kTilingCapacity = 64 << 10;

using SpareNodes = std::vector<std::unique_ptr<Node>>;

struct SpareTilingData {
  std::vector<uint64_t> words;
};

fe::PlatFormInfos* platform() {
  static fe::PlatFormInfos infos(current_chip());
  return &infos;
}

// Host code reads dimensions past the rank, and finds zeros.
void assign(gert::Shape& to, const Dims& from) {
  for (size_t i = from.size(); i < to.GetDimNum(); ++i) to[i] = 0;
  std::copy(from.begin(), from.end(), &to[0]);
  to.SetDimNum(from.size());
}

// Plain formats only name the dimensions, so any may stand for any other.
bool is_format(Format given, ge::Format wanted, bool exactly) {
  const auto format = static_cast<Format>(wanted);
  return given == format || (!exactly && !ops::is_private(given) && !ops::is_private(format));
}

}  // namespace

void Node::Side::start(size_t parameters) {
  places_.assign(parameters, {});
  count_ = gaps_ = 0;
}

Node::Operand& Node::Side::next() {
  if (count_ == operands_.size()) {
    operands_.emplace_back();
    tensors_.emplace_back();
  }
  return operands_[count_++];
}

Node::Operand& Node::Side::append(size_t parameter) {
  for (; gaps_ > 0; --gaps_) next() = {.is_gap = true};
  gert::AnchorInstanceInfo& place = places_[parameter];
  if (place.GetInstanceNum() == 0) place.SetInstanceStart(count_);
  place.SetInstantiationNum(place.GetInstanceNum() + 1);
  return next();
}

void Node::Side::add(size_t parameter, const Tensor& tensor, const Dims& shape) {
  Operand& operand = append(parameter);
  operand.tensor = tensor;
  operand.shape = shape;
  operand.is_on_host = operand.is_gap = false;
}

std::span<std::byte> Node::Side::add_on_host(size_t parameter, Dtype dtype, const Dims& shape) {
  add(parameter, {.shape = shape, .strides = dense_strides(shape), .dtype = dtype}, shape);
  Operand& operand = operands_[count_ - 1];
  operand.is_on_host = true;
  operand.host.resize(shape.product() * bytes_of(dtype));
  return operand.host;
}

gert::ComputeNodeInfo::Side Node::Side::publish() {
  for (size_t i = 0; i < count_; ++i) {
    Operand& operand = operands_[i];
    const Tensor& stored = operand.tensor;
    gert::Tensor& shown = tensors_[i];
    if (operand.is_gap) {
      shown.SetPlacement(gert::kTensorPlacementEnd);
      continue;
    }
    assign(shown.MutableOriginShape(), operand.shape);
    assign(shown.MutableStorageShape(), stored.shape);
    shown.SetDataType(static_cast<ge::DataType>(stored.dtype));
    shown.SetStorageFormat(static_cast<ge::Format>(stored.format));
    shown.SetOriginFormat(ops::is_private(stored.format) ? ge::FORMAT_ND : shown.GetStorageFormat());
    shown.MutableTensorData().SetAddr(operand.is_on_host ? operand.host.data() : nullptr, nullptr);
    shown.SetPlacement(operand.is_on_host ? gert::kOnHost : gert::kOnDeviceHbm);
    shown.SetSize((stored.count() * bits_of(stored.dtype) + 7) / 8);
  }
  return {places_.data(), places_.size(), tensors_.data(), count_};
}

std::unique_ptr<Node, Node::Release> Node::of(const Operator& op) {
  SpareNodes& spares = runtime::per_thread<SpareNodes>();
  std::unique_ptr<Node, Release> node(spares.empty() ? new Node : spares.back().release());
  if (!spares.empty()) spares.pop_back();
  const Signature& signature = op.signature();
  node->op_ = &op;
  node->inputs.start(signature.inputs.size());
  node->outputs.start(signature.outputs.size());
  node->attributes.start(signature.attributes.size() + op.private_attributes().size());
  return node;
}

void Node::Release::operator()(Node* node) const { runtime::per_thread<SpareNodes>().emplace_back(node); }

bool Node::takes(size_t variant, bool by_outputs_too, bool exactly) {
  const auto side_fits = [&](Side& side, const std::vector<Parameter>& parameters) {
    for (size_t i = 0; i < parameters.size(); ++i) {
      for (const Operand& operand : side.of(i)) {
        if (operand.tensor.dtype != static_cast<Dtype>(parameters[i].dtypes[variant])) return false;
        if (!is_format(operand.tensor.format, parameters[i].formats[variant], exactly)) return false;
      }
    }
    return true;
  };
  const Signature& signature = op_->signature();
  return side_fits(inputs, signature.inputs) && (!by_outputs_too || side_fits(outputs, signature.outputs));
}

size_t Node::variant(bool by_outputs_too) {
  for (const bool exactly : {true, false}) {
    for (size_t variant = 0; variant < op_->signature().variants; ++variant) {
      if (takes(variant, by_outputs_too, exactly)) return variant;
    }
  }
  refuse_dtypes(by_outputs_too);
}

void Node::refuse_dtypes(bool by_outputs_too) {
  const auto named = [](auto dtype, auto format) {
    const std::string name(stored_name(static_cast<ge::DataType>(dtype)));
    const bool is_private = ops::is_private(static_cast<Format>(format));
    return is_private ? name + " in " + ge::GetFormatName(static_cast<ge::Format>(format)) : name;
  };
  const Signature& signature = op_->signature();
  std::vector<std::string> given;
  std::vector<std::vector<std::string>> wanted(signature.variants);
  const auto list = [&](Side& side, const std::vector<Parameter>& parameters) {
    for (size_t i = 0; i < parameters.size(); ++i) {
      const Parameter& parameter = parameters[i];
      for (const Operand& operand : side.of(i)) {
        const std::string text = parameter.name + " as " + named(operand.tensor.dtype, operand.tensor.format);
        if (given.empty() || given.back() != text) given.push_back(text);
      }
      for (size_t variant = 0; variant < wanted.size() && !side.of(i).empty(); ++variant) {
        wanted[variant].push_back(named(parameter.dtypes[variant], parameter.formats[variant]));
      }
    }
  };
  list(inputs, signature.inputs);
  if (by_outputs_too) list(outputs, signature.outputs);
  std::set<std::string> choices;
  for (const auto& one : wanted) choices.insert(fmt::format("({})", fmt::join(one, ", ")));
  fail(Status::op_invalid_parameter, "{} does not take {}; it takes {}", op_->type(), fmt::join(given, ", "),
       fmt::join(choices, " or "));
}

void Node::publish(const char* step) {
  for (const AttributeValue& value : op_->private_attributes()) attributes.add(value);
  const char* type = op_->type().c_str();
  info_ = {type, type, inputs.publish(), outputs.publish(), attributes.get()};
  step_.SetKernelName(type);
  step_.SetKernelType(step);
}

gert::KernelContext Node::context(std::span<gert::Chain> values, size_t input_count) const {
  gert::KernelContext context;
  *context.GetContext() = {input_count, values.size() - input_count, &info_, &step_, values.data()};
  return context;
}

void* Node::make_compile_info() const {
  const Functions& functions = op_->functions();
  std::unique_ptr<void, void (*)(void*)> info(functions.compile_info_creator(), functions.compile_info_deleter);
  gert::Chain values[3];
  values[0].GetValue<const char*>() = "{}";
  values[1].Set(platform(), nullptr);
  values[2].Set(info.get(), nullptr);
  gert::KernelContext parsing = context(values, 2);
  op_->call(functions.tiling_parse, &parsing, kTilingFailed, "tiling parse");
  return info.release();
}

Node::Tiling Node::tile(bool deterministic) {
  using Context = gert::TilingContext;
  const Functions& functions = op_->functions();
  const std::string& type = op_->type();
  require(functions.tiling != nullptr, kTilingFailed, "{} has no tiling function", type);
  publish("Tiling");

  const size_t capacity = std::max(kTilingCapacity, functions.max_tiling_data_size);
  if (tiling_data_.size() < capacity) tiling_data_.resize(capacity);
  std::fill_n(tiling_data_.begin(), std::exchange(used_tiling_bytes_, capacity), std::byte{});
  gert::TilingData data;
  data.Init(capacity, tiling_data_.data());
  WorkspaceList<size_t> workspaces;

  gert::Chain values[Context::kInputNum + size_t{Context::kOutputNum}];
  gert::Chain* const results = values + Context::kInputNum;
  if (functions.tiling_parse != nullptr && functions.compile_info_creator != nullptr &&
      functions.compile_info_deleter != nullptr) {
    values[Context::kInputCompileInfo].Set(op_->compile_info([&] { return make_compile_info(); }), nullptr);
  }
  values[Context::kInputPlatformInfo].Set(platform(), nullptr);
  values[Context::kInputDeterministic].GetValue<int32_t>() = deterministic ? 1 : 0;
  results[Context::kOutputTilingData].Set(&data, nullptr);
  results[Context::kOutputWorkspace].Set(&workspaces, nullptr);
  gert::KernelContext tiling = context(values, Context::kInputNum);
  const auto require_room = [&] {
    require(data.wanted_size() <= capacity, kTilingFailed, "the tiling data of {} has {} bytes; the limit is {}", type,
            data.wanted_size(), capacity);
  };
  try {
    const Mirrors mirrors(std::span(tiling_data_).first(capacity));
    op_->call(functions.tiling, &tiling, kTilingFailed, "tiling");
    require(!mirrors.has_refused(), kTilingFailed,
            "the tiling function of {} gives SetDataPtr a place outside its tiling data, which is not implemented",
            type);
  } catch (const Error&) {
    require_room();  // the likelier cause
    throw;
  }
  require_room();
  used_tiling_bytes_ = data.GetDataSize();

  Tiling result{results[Context::kOutputTilingKey].GetValue<uint64_t>(),
                results[Context::kOutputBlockDim].GetValue<uint32_t>(), 0,
                std::span(tiling_data_).first(data.GetDataSize())};
  require(result.blocks != 0, kTilingFailed, "the tiling function of {} set no blocks; call SetBlockDim", type);
  for (const size_t bytes : workspaces.used()) {
    require(bytes <= current_chip().memory_bytes, kTilingFailed, "the tiling of {} asks for a workspace of {} bytes",
            type, bytes);
    result.workspace_bytes += bytes;
  }
  return result;
}

void Node::infer_largest_shapes() {
  const size_t input_count = inputs.count_, output_count = outputs.count_;
  std::vector<gert::Range<gert::Shape>> shapes(input_count + output_count);
  std::vector<gert::TensorRange> tensors(input_count);
  std::vector<gert::Shape> least(output_count), most(output_count);
  std::vector<gert::Chain> values(2 * input_count + output_count);
  for (size_t i = 0; i < input_count; ++i) {
    values[2 * i].Set(&(shapes[i] = gert::Range(&inputs.tensors_[i].MutableOriginShape())), nullptr);
    values[2 * i + 1].Set(&(tensors[i] = gert::TensorRange(&inputs.tensors_[i])), nullptr);
  }
  for (size_t i = 0; i < output_count; ++i) {
    values[2 * input_count + i].Set(&(shapes[input_count + i] = {&least[i], &most[i]}), nullptr);
  }
  gert::KernelContext ranges = context(values, 2 * input_count);
  op_->call(op_->functions().infer_shape_range, &ranges, kInferenceFailed, "shape range");
  for (size_t parameter = 0; parameter < outputs.places_.size(); ++parameter) {
    const size_t i = outputs.places_[parameter].GetInstanceStart();
    if (!op_->signature().outputs[parameter].shape_is_computed || outputs.of(parameter).empty()) continue;
    outputs.tensors_[i].MutableOriginShape() = *shapes[input_count + i].GetMax();
  }
}

void Node::infer() {
  const Signature& signature = op_->signature();
  const Functions& functions = op_->functions();
  const size_t chosen = variant(/*by_outputs_too=*/false);
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    const Parameter& output = signature.outputs[i];
    const int leader =
        signature.input_named(output.follows_in(::ops::FollowType::SHAPE) ? output.follows : output.name);
    const std::span<const Operand> leaders = leader >= 0 ? inputs.of(leader) : std::span<Operand>();
    require(functions.infer_shape != nullptr || !leaders.empty(), kInferenceFailed,
            "{} has no InferShape, so the shape of {} is unknown", op_->type(), output.name);
    for (size_t member = 0; Operand& operand : outputs.of(i)) {
      operand.shape = leaders.empty() ? Dims() : leaders[std::min(member++, leaders.size() - 1)].shape;
      operand.tensor.dtype = static_cast<Dtype>(output.dtypes[chosen]);
    }
  }
  publish("InferShape");
  gert::KernelContext plain = context({}, 0);
  if (functions.infer_datatype != nullptr) op_->call(functions.infer_datatype, &plain, kInferenceFailed, "data type");
  if (functions.infer_shape != nullptr) op_->call(functions.infer_shape, &plain, kInferenceFailed, "shape");
  if (functions.infer_shape_range != nullptr && functions.IsOutputShapeDependOnCompute()) infer_largest_shapes();
  for (size_t i = 0; i < outputs.count_; ++i) {
    const gert::Shape& shape = outputs.tensors_[i].GetOriginShape();
    const std::span lengths(&shape[0], shape.GetDimNum());
    require(lengths.size() <= kMostDimensions && std::ranges::all_of(lengths, [](int64_t each) { return each >= 0; }),
            kInferenceFailed, "{} infers the shape {} for its output {}", op_->type(), lengths, i);
    outputs.operands_[i].shape = lengths;
    outputs.operands_[i].tensor.dtype = static_cast<Dtype>(outputs.tensors_[i].GetDataType());
  }
}

}  // namespace uncanny::oppkg

void* uncanny_spare_tiling_data(size_t bytes) {
  std::vector<uint64_t>& words = uncanny::runtime::per_thread<uncanny::oppkg::SpareTilingData>().words;
  words.resize(std::max(words.size(), bytes / 8 + 1));
  return words.data();
}
