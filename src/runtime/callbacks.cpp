#include "runtime/callbacks.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>

#include "runtime/per_process.h"

namespace uncanny::runtime {
namespace {

struct Subscriptions {
  std::mutex mutex;
  std::condition_variable changed;
  std::map<Handle, uint64_t> thread_of_stream;
  std::map<uint64_t, std::deque<std::packaged_task<void()>>> due;  // has an entry for each subscribed thread

  uint64_t thread_of(Handle stream) const {
    const auto found = thread_of_stream.find(stream);
    require(found != thread_of_stream.end(), Status::rt_stream_not_subscribed,
            "no thread takes this stream's callbacks; see aclrtSubscribeReport");
    return found->second;
  }
};

Subscriptions& subscriptions() { return per_process<Subscriptions>(); }

std::future<void> post(Handle stream, std::function<void()> callback) {
  Subscriptions& all = subscriptions();
  const std::scoped_lock lock(all.mutex);
  std::future<void> done = all.due.at(all.thread_of(stream)).emplace_back(std::move(callback)).get_future();
  all.changed.notify_all();
  return done;
}

}  // namespace

void subscribe(uint64_t thread, const Stream& stream) {
  Subscriptions& all = subscriptions();
  const std::scoped_lock lock(all.mutex);
  require(all.thread_of_stream.emplace(stream.handle(), thread).second, Status::rt_stream_subscribed,
          "a thread already takes this stream's callbacks");
  all.due.try_emplace(thread);
}

void unsubscribe(uint64_t thread, const Stream& stream) {
  Subscriptions& all = subscriptions();
  const std::scoped_lock lock(all.mutex);
  require(all.thread_of(stream.handle()) == thread, Status::rt_thread_not_subscribed,
          "thread {:#x} is not the one that takes this stream's callbacks", thread);
  all.thread_of_stream.erase(stream.handle());
  if (std::ranges::none_of(all.thread_of_stream, [&](const auto& entry) { return entry.second == thread; })) {
    all.due.erase(thread);
    all.changed.notify_all();
  }
}

void enqueue_callback(Stream& stream, std::function<void()> callback, bool blocking) {
  {
    const std::scoped_lock lock(subscriptions().mutex);
    subscriptions().thread_of(stream.handle());
  }
  stream.enqueue([handle = stream.handle(), callback = std::move(callback), blocking] {
    drain_current_queue();
    tell(&Observer::calls_host);
    std::future<void> done = post(handle, callback);
    if (!blocking) return;
    try {
      done.get();
    } catch (const std::future_error&) {
      fail(Status::rt_stream_not_subscribed, "a callback never ran: its thread was unsubscribed first");
    }
  });
}

void process_callback(Deadline deadline) {
  Subscriptions& all = subscriptions();
  const uint64_t thread = pthread_self();
  const auto has_news = [&] { return !all.due.contains(thread) || !all.due.at(thread).empty(); };

  std::unique_lock lock(all.mutex);
  if (deadline) {
    require(all.changed.wait_until(lock, *deadline, has_news), Status::rt_report_timeout, "no callback came in time");
  } else {
    all.changed.wait(lock, has_news);
  }
  require(all.due.contains(thread), Status::rt_thread_not_subscribed, "this thread is subscribed to no stream");
  std::packaged_task<void()> callback = std::move(all.due.at(thread).front());
  all.due.at(thread).pop_front();
  lock.unlock();
  callback();
}

}  // namespace uncanny::runtime
