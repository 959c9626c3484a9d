// Devices, their contexts, and which of them each thread is using.
#pragma once

#include <memory>
#include <optional>

#include "runtime/handle_table.h"
#include "runtime/stream.h"

namespace uncanny::runtime {

// Throws, and says so once on stderr, if SOC_VERSION names an unknown chip or the back end cannot start.
void check_environment();

// Eight, unless ASCEND_RT_VISIBLE_DEVICES lists fewer.
int device_count();
void check_device(int64_t device);

// Makes the device's default context current, and counts one more user of it.
void set_device(int device);

// The last user's reset finishes the default context's tasks and destroys it.
enum class Users { one, all };
void reset_device(int device, Users users);

bool has_default_context(int device);

// A thread that has never had a context will then set this device by itself.
void set_default_device(std::optional<int> device);

// Waits for every stream of the device, then throws the first of their errors.
void synchronize_device(int device, Deadline deadline = {});

// The new context becomes current.
Handle create_context(int device);
void destroy_context(Handle context);
void set_current_context(Handle context);

// These throw if the calling thread has no current context.
Handle current_context();
int current_device();
Handle create_stream();

void destroy_stream(Handle stream, Stream::Pending pending);

// One stream that stops on failure makes all others of its context do so, as on the device.
void set_stop_on_failure(Stream& stream, bool stop);

// Null means the current context's default stream. Takes no lock when a thread names the same stream again.
std::shared_ptr<Stream> find_stream(Handle stream);

// Kernels and copies may go only to streams of the current context.
void check_in_current_context(const Stream& stream);

// Both of the above, at less cost. The thread keeps the stream alive until it names another.
Stream& own_stream(Handle stream);

}  // namespace uncanny::runtime
