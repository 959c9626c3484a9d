#include "api/aclop/objects.h"

#include "api/status.h"

using namespace uncanny;
using api::guarded;
using api::not_null;

namespace {

template <typename T>
std::span<const T> span_of(const T* values, int count, const char* name) {
  require(count >= 0, Status::invalid_parameter, "{} has {} values", name, count);
  return {count == 0 ? values : not_null(values, name), static_cast<size_t>(count)};
}

template <typename Element, typename T>
std::vector<Element> list_of(const T* values, int count) {
  const std::span<const T> span = span_of(values, count, "values");
  return {span.begin(), span.end()};
}

template <typename T, typename Read>
T read(const aclTensorDesc* desc, T on_failure, const Read& get, const char* function = __builtin_FUNCTION()) {
  guarded([&] { on_failure = get(*not_null(desc, "desc")); }, function);
  return on_failure;
}

template <typename Make>
aclError set(aclopAttr* attr, const char* name, const Make& make, const char* function = __builtin_FUNCTION()) {
  return guarded([&] { not_null(attr, "attr")->values.insert_or_assign(not_null(name, "attrName"), make()); },
                 function);
}

// 0 if a length is unknown.
size_t element_count(const aclTensorDesc& desc) {
  return std::ranges::any_of(desc.shape, [](int64_t length) { return length < 0; }) ? 0 : desc.shape.product();
}

}  // namespace

aclTensorDesc* aclCreateTensorDesc(aclDataType dataType, int numDims, const int64_t* dims, aclFormat format) {
  aclTensorDesc* desc = nullptr;
  guarded([&] {
    const Dims shape = span_of(dims, numDims, "dims");
    desc = new aclTensorDesc{dataType, shape, shape, format, format};
  });
  return desc;
}

void aclDestroyTensorDesc(const aclTensorDesc* desc) { delete desc; }

aclError aclSetTensorOriginFormat(aclTensorDesc* desc, aclFormat format) {
  return guarded([&] { not_null(desc, "desc")->format = format; });
}

aclError aclSetTensorOriginShape(aclTensorDesc* desc, int numDims, const int64_t* dims) {
  return guarded([&] { not_null(desc, "desc")->shape = span_of(dims, numDims, "dims"); });
}

aclError aclSetTensorFormat(aclTensorDesc* desc, aclFormat format) {
  return guarded([&] { not_null(desc, "desc")->storage_format = format; });
}

aclError aclSetTensorShape(aclTensorDesc* desc, int numDims, const int64_t* dims) {
  return guarded([&] { not_null(desc, "desc")->storage_shape = span_of(dims, numDims, "dims"); });
}

aclError aclSetTensorPlaceMent(aclTensorDesc* desc, aclMemType memType) {
  return guarded([&] { not_null(desc, "desc")->placement = memType; });
}

aclError aclSetTensorConst(aclTensorDesc* desc, void* dataBuffer, size_t length) {
  return guarded([&] {
    const char* bytes = static_cast<const char*>(not_null(dataBuffer, "dataBuffer"));
    not_null(desc, "desc")->constant.assign(bytes, bytes + length);
  });
}

void aclSetTensorDescName(aclTensorDesc* desc, const char* name) {
  guarded([&] { not_null(desc, "desc")->name = not_null(name, "name"); });
}

const char* aclGetTensorDescName(aclTensorDesc* desc) {
  return read(desc, "", [](const aclTensorDesc& given) { return given.name.c_str(); });
}

aclDataType aclGetTensorDescType(const aclTensorDesc* desc) {
  return read(desc, ACL_DT_UNDEFINED, [](const aclTensorDesc& given) { return given.dtype; });
}

aclFormat aclGetTensorDescFormat(const aclTensorDesc* desc) {
  return read(desc, ACL_FORMAT_UNDEFINED, [](const aclTensorDesc& given) { return given.format; });
}

size_t aclGetTensorDescNumDims(const aclTensorDesc* desc) {
  return read(desc, 0, [](const aclTensorDesc& given) { return given.shape.size(); });
}

aclError aclGetTensorDescDimV2(const aclTensorDesc* desc, size_t index, int64_t* dimSize) {
  return guarded([&] {
    const Dims& shape = not_null(desc, "desc")->shape;
    require(std::cmp_less(index, shape.size()), Status::invalid_parameter, "the shape {} has no dimension {}", shape,
            index);
    *not_null(dimSize, "dimSize") = shape[static_cast<int64_t>(index)];
  });
}

size_t aclGetTensorDescElementCount(const aclTensorDesc* desc) { return read(desc, size_t{0}, element_count); }

size_t aclGetTensorDescSize(const aclTensorDesc* desc) {
  return read(desc, size_t{0},
              [](const aclTensorDesc& given) { return element_count(given) * aclDataTypeSize(given.dtype); });
}

aclopAttr* aclopCreateAttr() { return new (std::nothrow) aclopAttr; }

void aclopDestroyAttr(const aclopAttr* attr) { delete attr; }

aclError aclopSetAttrBool(aclopAttr* attr, const char* attrName, uint8_t attrValue) {
  return set(attr, attrName, [&] { return int64_t{attrValue != 0 ? 1 : 0}; });
}

aclError aclopSetAttrInt(aclopAttr* attr, const char* attrName, int64_t attrValue) {
  return set(attr, attrName, [&] { return attrValue; });
}

aclError aclopSetAttrFloat(aclopAttr* attr, const char* attrName, float attrValue) {
  return set(attr, attrName, [&] { return double{attrValue}; });
}

aclError aclopSetAttrString(aclopAttr* attr, const char* attrName, const char* attrValue) {
  return set(attr, attrName, [&] { return std::string(not_null(attrValue, "attrValue")); });
}

aclError aclopSetAttrDataType(aclopAttr* attr, const char* attrName, aclDataType attrValue) {
  return set(attr, attrName, [&] { return int64_t{attrValue}; });
}

aclError aclopSetAttrListBool(aclopAttr* attr, const char* attrName, int numValues, const uint8_t* values) {
  return set(attr, attrName, [&] { return list_of<int64_t>(values, numValues); });
}

aclError aclopSetAttrListInt(aclopAttr* attr, const char* attrName, int numValues, const int64_t* values) {
  return set(attr, attrName, [&] { return list_of<int64_t>(values, numValues); });
}

aclError aclopSetAttrListFloat(aclopAttr* attr, const char* attrName, int numValues, const float* values) {
  return set(attr, attrName, [&] { return list_of<float>(values, numValues); });
}

aclError aclopSetAttrListListInt(aclopAttr* attr, const char* attrName, int numLists, const int* numValues,
                                 const int64_t* const values[]) {
  return set(attr, attrName, [&] {
    std::vector<std::vector<int64_t>> lists;
    for (const int count : span_of(numValues, numLists, "numValues")) {
      lists.push_back(list_of<int64_t>(not_null(values, "values")[lists.size()], count));
    }
    return lists;
  });
}
