// Settings that clients make and read back. Only custom operators are told of one.
#include "api/acl/settings.h"

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "acl/acl.h"
#include "acl/acl_op_compiler.h"
#include "api/status.h"
#include "runtime/context.h"
#include "runtime/per_process.h"

using namespace uncanny;
using api::guarded;
using api::not_null;

namespace {

struct Settings {
  std::mutex mutex;
  std::map<std::pair<runtime::Handle, aclSysParamOpt>, int64_t> system;  // the process's have no context
  // With compiling on, torch_npu would send every operator through aclop.
  std::map<aclCompileOpt, std::string> compiler = {{ACL_OP_JIT_COMPILE, "disable"}};
};

std::atomic<bool> was_ever_deterministic = false;  // spares most calls of an operator the lock

Settings& settings() { return runtime::per_process<Settings>(); }

void check_option(aclSysParamOpt option) {
  require(option <= ACL_OPT_STRONG_CONSISTENCY, Status::invalid_parameter, "there is no option {}",
          fmt::underlying(option));
}

void set_system_option(runtime::Handle context, aclSysParamOpt option, int64_t value) {
  check_option(option);
  require(value >= 0, Status::invalid_parameter, "the value is {}", value);
  const std::scoped_lock lock(settings().mutex);
  settings().system[{context, option}] = value;
  if (option == ACL_OPT_DETERMINISTIC && value != 0) was_ever_deterministic = true;
}

int64_t system_option(runtime::Handle context, aclSysParamOpt option, int64_t otherwise = 0) {
  check_option(option);
  const std::scoped_lock lock(settings().mutex);
  const auto found = settings().system.find({context, option});
  return found != settings().system.end() ? found->second : otherwise;
}

std::string required_option(aclCompileOpt option) {
  const std::optional<std::string> value = api::compile_option(option);
  require(value.has_value(), Status::unsupported, "option {} is not set", fmt::underlying(option));
  return *value;
}

}  // namespace

std::optional<std::string> api::compile_option(aclCompileOpt option) {
  const std::scoped_lock lock(settings().mutex);
  const auto found = settings().compiler.find(option);
  return found != settings().compiler.end() ? std::optional(found->second) : std::nullopt;
}

bool api::is_deterministic() {
  if (!was_ever_deterministic.load(std::memory_order_relaxed)) return false;
  const int64_t of_process = system_option(nullptr, ACL_OPT_DETERMINISTIC);
  return system_option(runtime::current_context(), ACL_OPT_DETERMINISTIC, of_process) != 0;
}

aclError aclrtSetSysParamOpt(aclSysParamOpt opt, int64_t value) {
  return guarded([&] { set_system_option(nullptr, opt, value); });
}

aclError aclrtGetSysParamOpt(aclSysParamOpt opt, int64_t* value) {
  return guarded([&] { *not_null(value, "value") = system_option(nullptr, opt); });
}

aclError aclrtCtxSetSysParamOpt(aclSysParamOpt opt, int64_t value) {
  return guarded([&] { set_system_option(runtime::current_context(), opt, value); });
}

aclError aclrtCtxGetSysParamOpt(aclSysParamOpt opt, int64_t* value) {
  return guarded([&] { *not_null(value, "value") = system_option(runtime::current_context(), opt); });
}

aclError aclSetCompileopt(aclCompileOpt opt, const char* value) {
  return guarded([&] {
    require(opt <= ACL_OP_DEBUG_OPTION, Status::invalid_parameter, "there is no option {}", fmt::underlying(opt));
    const std::scoped_lock lock(settings().mutex);
    settings().compiler[opt] = not_null(value, "value");
  });
}

size_t aclGetCompileoptSize(aclCompileOpt opt) {
  size_t size = 0;
  guarded([&] { size = required_option(opt).size() + 1; });
  return size;
}

aclError aclGetCompileopt(aclCompileOpt opt, char* value, size_t length) {
  return guarded([&] {
    const std::string text = required_option(opt);
    require(length > text.size(), Status::invalid_parameter, "length is {}; the value needs {}", length,
            text.size() + 1);
    value[text.copy(not_null(value, "value"), text.size())] = '\0';
  });
}

aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode) {
  return guarded([&] {
    require(mode < ACL_RT_OVERFLOW_MODE_UNDEF, Status::invalid_parameter, "there is no mode {}", fmt::underlying(mode));
    require(mode == ACL_RT_OVERFLOW_MODE_INFNAN, Status::rt_unsupported, "saturation is not implemented");
  });
}

aclError aclrtGetDeviceSatMode(aclrtFloatOverflowMode* mode) {
  return guarded([&] { *not_null(mode, "mode") = ACL_RT_OVERFLOW_MODE_INFNAN; });
}

aclError aclrtSetStreamOverflowSwitch(aclrtStream stream, uint32_t flag) {
  return guarded([&] {
    runtime::find_stream(stream);
    require(flag == 0, Status::rt_unsupported, "detecting saturation is not implemented");
  });
}

aclError aclrtGetStreamOverflowSwitch(aclrtStream stream, uint32_t* flag) {
  return guarded([&] {
    runtime::find_stream(stream);
    *not_null(flag, "flag") = 0;
  });
}
