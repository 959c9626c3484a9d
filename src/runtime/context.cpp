#include "runtime/context.h"

#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <sstream>
#include <vector>

#include "base/chip.h"
#include "runtime/per_process.h"
#include "runtime/per_thread.h"

namespace uncanny::runtime {
namespace {

using Streams = std::vector<std::shared_ptr<Stream>>;

struct Context {
  static constexpr const char* kKind = "context";

  const int device;
  const Handle handle = new_handle();
  const std::shared_ptr<Stream> default_stream =
      std::make_shared<Stream>(device, handle, Stream::Kind::default_of_context);
  std::atomic<bool> destroyed = false;
  bool stop_on_failure = false;
};

struct Device {
  std::shared_ptr<Context> default_context;
  int users = 0;
  bool ever_used = false;
  Streams streams;  // of all its contexts
};

struct Registry {
  HandleTable<Context> contexts;
  HandleTable<Stream> streams;

  // Held to create or destroy anything, and never while tasks run.
  std::mutex mutex;
  std::array<Device, kMaxDevices> devices;
  std::optional<int> default_device;
};

Registry& registry() { return per_process<Registry>(); }

struct ThreadState {
  const Registry* owner = &registry();
  std::shared_ptr<Context> context;
  std::shared_ptr<Stream> last_stream;
};

ThreadState& this_thread() {
  ThreadState& state = per_thread<ThreadState>();
  // After a fork, the parent's objects are not even safe to destroy.
  if (state.owner != &registry()) [[unlikely]] {
    std::construct_at(&state);
  }
  return state;
}

[[gnu::cold]] void adopt_default_device() {
  std::unique_lock lock(registry().mutex);
  const std::optional<int> device = registry().default_device;
  lock.unlock();
  if (!device) {
    fail(Status::rt_no_context, "this thread has no context; call aclrtSetDevice or aclrtSetCurrentContext on it");
  }
  set_device(*device);
}

Context& context_of(ThreadState& thread) {
  if (!thread.context) adopt_default_device();
  require(!thread.context->destroyed.load(std::memory_order_relaxed), Status::rt_no_context,
          "this thread's context has been destroyed, by aclrtDestroyContext or the last aclrtResetDevice");
  return *thread.context;
}

// The next three need the registry's mutex.

void add_stream(const std::shared_ptr<Stream>& stream) {
  registry().streams.add(stream, stream->handle());
  registry().devices[stream->device()].streams.push_back(stream);
}

std::shared_ptr<Context> add_context(int device) {
  auto context = std::make_shared<Context>(device);
  registry().contexts.add(context, context->handle);
  add_stream(context->default_stream);
  registry().devices[device].ever_used = true;
  return context;
}

// Returns the context's streams, to be closed once the mutex is free.
Streams remove_context(Context& context) {
  registry().contexts.remove(context.handle);
  Streams removed;
  std::erase_if(registry().devices[context.device].streams, [&](const auto& stream) {
    if (stream->context() != context.handle) return false;
    removed.push_back(registry().streams.remove(stream->handle()));
    return true;
  });
  context.destroyed = true;
  return removed;
}

const std::shared_ptr<Stream>& stream_of(ThreadState& thread, Handle handle) {
  if (handle == nullptr) return context_of(thread).default_stream;
  if (!thread.last_stream || thread.last_stream->handle() != handle || thread.last_stream->is_closed()) [[unlikely]] {
    thread.last_stream = registry().streams.at(handle);
  }
  return thread.last_stream;
}

void check_context(ThreadState& thread, const Stream& stream) {
  const Context& context = context_of(thread);
  require(stream.context() == context.handle, Status::rt_wrong_context,
          "the stream belongs to context {} of device {}, but this thread's context is {} of device {}",
          stream.context(), stream.device(), context.handle, context.device);
}

void close_all(const Streams& streams) {
  for (const auto& stream : streams) stream->close(Stream::Pending::finish);
}

// The list ends at its first entry that is not a further, higher device.
int count_visible(const char* list) {
  if (list == nullptr || *list == '\0') return kMaxDevices;
  std::istringstream entries(list);
  int count = 0;
  char comma = ',';
  for (int device = 0, last = -1; comma == ',' && entries >> device && device > last && device < kMaxDevices; ++count) {
    last = device;
    entries >> comma;
  }
  return count;
}

}  // namespace

void check_environment() try {
  current_chip();
  accelerator();
} catch (const Error& error) {
  // Nothing will work, and the cause is in the environment, where a program's own messages would not point.
  static std::once_flag printed;
  std::call_once(printed, print_error, error);
  throw;
}

int device_count() {
  static const int count = count_visible(std::getenv("ASCEND_RT_VISIBLE_DEVICES"));
  return count;
}

void check_device(int64_t device) {
  require(device >= 0 && device < device_count(), Status::rt_invalid_device, "there is no device {}; there are {}",
          device, device_count());
  check_environment();
}

void set_device(int device) {
  check_device(device);
  const std::scoped_lock lock(registry().mutex);
  Device& state = registry().devices[device];
  if (!state.default_context) state.default_context = add_context(device);
  ++state.users;
  this_thread().context = state.default_context;
}

void reset_device(int device, Users users) {
  check_device(device);
  tell(&Observer::cleans_up);
  std::unique_lock lock(registry().mutex);
  Device& state = registry().devices[device];
  if (state.users == 0) {
    // Programs that only create contexts end with a reset too; it then has nothing to release.
    require(state.ever_used, Status::rt_no_context, "device {} has not been set", device);
    return;
  }
  state.users = users == Users::all ? 0 : state.users - 1;
  if (state.users > 0) return;
  const Streams streams = remove_context(*std::exchange(state.default_context, nullptr));
  lock.unlock();
  close_all(streams);
}

bool has_default_context(int device) {
  check_device(device);
  const std::scoped_lock lock(registry().mutex);
  return registry().devices[device].default_context != nullptr;
}

void set_default_device(std::optional<int> device) {
  if (device) check_device(*device);
  const std::scoped_lock lock(registry().mutex);
  registry().default_device = device;
}

void synchronize_device(int device, Deadline deadline) {
  std::unique_lock lock(registry().mutex);
  const Streams streams = registry().devices[device].streams;
  lock.unlock();

  std::optional<Error> first;
  for (const auto& stream : streams) {
    try {
      stream->synchronize(deadline);
    } catch (const Error& error) {
      if (!first) first = error;
    }
  }
  if (first) throw Error(*first);
}

Handle create_context(int device) {
  check_device(device);
  const std::scoped_lock lock(registry().mutex);
  return tell_created("a context", (this_thread().context = add_context(device))->handle);
}

void destroy_context(Handle handle) {
  std::unique_lock lock(registry().mutex);
  const auto context = registry().contexts.at(handle);
  const auto& default_context = registry().devices[context->device].default_context;
  require(context != default_context, Status::rt_invalid_parameter,
          "this is the default context of device {}, which only aclrtResetDevice destroys", context->device);
  tell(&Observer::destroys, handle);
  const Streams streams = remove_context(*context);
  if (this_thread().context == context && default_context) this_thread().context = default_context;
  lock.unlock();
  close_all(streams);
}

void set_current_context(Handle context) { this_thread().context = registry().contexts.at(context); }

Handle current_context() { return context_of(this_thread()).handle; }

int current_device() { return context_of(this_thread()).device; }

Handle create_stream() {
  const Handle handle = current_context();
  const std::scoped_lock lock(registry().mutex);
  const auto context = registry().contexts.at(handle);
  const auto stream = std::make_shared<Stream>(context->device, handle);
  stream->set_stop_on_failure(context->stop_on_failure);
  add_stream(stream);
  return tell_created("a stream", stream->handle());
}

void destroy_stream(Handle handle, Stream::Pending pending) {
  std::unique_lock lock(registry().mutex);
  const auto stream = registry().streams.at(handle);
  require(stream != registry().contexts.at(stream->context())->default_stream, Status::rt_invalid_parameter,
          "a default stream lasts as long as its context");
  tell(&Observer::destroys, handle);
  registry().streams.remove(handle);
  std::erase(registry().devices[stream->device()].streams, stream);
  lock.unlock();
  stream->close(pending);
}

void set_stop_on_failure(Stream& stream, bool stop) {
  if (!stop) return stream.set_stop_on_failure(false);
  const std::scoped_lock lock(registry().mutex);
  registry().contexts.at(stream.context())->stop_on_failure = true;
  for (const auto& other : registry().devices[stream.device()].streams) {
    if (other->context() == stream.context()) other->set_stop_on_failure(true);
  }
}

std::shared_ptr<Stream> find_stream(Handle handle) { return stream_of(this_thread(), handle); }

void check_in_current_context(const Stream& stream) { check_context(this_thread(), stream); }

Stream& own_stream(Handle handle) {
  ThreadState& thread = this_thread();
  Stream& stream = *stream_of(thread, handle);
  check_context(thread, stream);
  return stream;
}

}  // namespace uncanny::runtime
