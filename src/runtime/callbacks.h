// Callbacks that a stream hands to a thread of the program's own.
#pragma once

#include <cstdint>
#include <functional>

#include "runtime/stream.h"

namespace uncanny::runtime {

// `thread` is a pthread_t. A stream has one such thread; a thread may serve many streams.
void subscribe(uint64_t thread, const Stream& stream);
void unsubscribe(uint64_t thread, const Stream& stream);

// If `blocking`, the stream's later tasks wait until the callback has returned.
void enqueue_callback(Stream& stream, std::function<void()> callback, bool blocking);

// Waits for one callback meant for the calling thread, and runs it.
void process_callback(Deadline deadline);

}  // namespace uncanny::runtime
