#include "collectives/communicator.h"

#include <ranges>

#include "collectives/engine.h"
#include "runtime/per_process.h"

namespace uncanny::collectives {
namespace {

constexpr auto kFlushPeriod = std::chrono::milliseconds(20);

struct Registry {
  std::mutex mutex;
  std::vector<std::shared_ptr<Communicator>> all;

  std::shared_ptr<Communicator> get(runtime::Handle handle) {
    const std::scoped_lock lock(mutex);
    const auto found = std::ranges::find(all, handle, &Communicator::handle);
    return found == all.end() ? nullptr : *found;
  }

  auto find(runtime::Handle handle) {
    require(handle != nullptr, Status::op_null_parameter, "the communicator is null");
    const auto found = std::ranges::find(all, handle, &Communicator::handle);
    require(found != all.end(), Status::rt_invalid_handle, "{} is no communicator of this process; was it destroyed?",
            handle);
    return found;
  }
};

Registry& registry() { return runtime::per_process<Registry>(); }

std::unique_ptr<Engine> make_engine(Group& group) try {
  auto engine = std::make_unique<Engine>(group);
  // A peer opens this rank's shared memory when it first sends to it, which it cannot do once this rank has left.
  try {
    engine->run({.kind = Kind::barrier});
  } catch (...) {
    throw group.fail(current_error());  // before the engine goes
  }
  return engine;
} catch (...) {
  throw group.fail(current_error());
}

}  // namespace

Communicator::Communicator(std::unique_ptr<Group> group, int device, std::string name, size_t buffer_bytes)
    : group_(std::move(group)),
      caller_{group_->rank(), group_->ranks()},
      device_(device),
      name_(name.empty() ? fmt::format("uncanny-{:016x}", group_->id()) : std::move(name)),
      buffer_bytes_(buffer_bytes),
      sequence_(std::make_shared<runtime::Sequence>([handle = handle_](const std::string& reason) {
        if (const auto communicator = registry().get(handle)) communicator->abandon(reason);
      })),
      engine_(make_engine(*group_)),
      thread_([this] { serve(); }) {}

Communicator::~Communicator() {
  std::unique_lock lock(mutex_);
  is_closing_ = true;
  lock.unlock();
  has_work_.notify_one();
  thread_.join();
}

template <typename Work>
void Communicator::attempt(const Work& work) {
  const std::scoped_lock lock(engine_mutex_);
  throw_if_failed();
  try {
    work();
  } catch (...) {
    const Error error = group_->fail(current_error());
    has_failed_ = true;
    throw Error(error);
  }
}

void Communicator::throw_if_failed() const {
  if (has_failed_) throw Error(*group_->failure());  // NOLINT(bugprone-unchecked-optional-access)
}

void Communicator::run(const Call& call) {
  wait_for_all();
  attempt([&] { engine_->run(call); });
}

void Communicator::run(std::span<const Message> messages) {
  wait_for_all();
  attempt([&] { engine_->run(messages); });
}

Communicator::Number Communicator::start(Call call) {
  if (runtime::current_queue() != nullptr) {
    run(call);
    return last_finished_;
  }
  const std::scoped_lock lock(mutex_);
  started_.push_back(std::move(call));
  has_work_.notify_one();
  return ++last_started_;
}

bool Communicator::has_finished(Number number) const {
  const bool finished = last_finished_ >= number;
  throw_if_failed();
  return finished;
}

void Communicator::wait(Number number) {
  std::unique_lock lock(mutex_);
  has_progressed_.wait(lock, [&] { return last_finished_ >= number; });
  throw_if_failed();
}

void Communicator::wait_for_all() {
  std::unique_lock lock(mutex_);
  has_progressed_.wait(lock, [&] { return started_.empty(); });
  throw_if_failed();
}

void Communicator::abandon(const std::string& reason) {
  group_->fail({Status::collective_exception, reason});
  const std::scoped_lock lock(engine_mutex_);
  has_failed_ = true;
}

std::optional<Error> Communicator::failure() const { return group_->failure(); }

void Communicator::serve() {
  pthread_setname_np(pthread_self(), "uncanny-hccl");
  std::unique_lock lock(mutex_);
  while (!is_closing_ || !started_.empty()) {
    if (started_.empty()) has_work_.wait_for(lock, kFlushPeriod);
    const Call* call = started_.empty() ? nullptr : &started_.front();
    lock.unlock();
    try {
      if (call != nullptr) {
        attempt([&] { engine_->run(*call); });
      } else if (const std::unique_lock idle(engine_mutex_, std::try_to_lock); idle && !has_failed_) {
        engine_->flush();
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): whoever waits for the call will throw it
    }
    lock.lock();
    if (call == nullptr) continue;
    started_.pop_front();
    ++last_finished_;
    has_progressed_.notify_all();
  }
}

runtime::Handle add_communicator(std::shared_ptr<Communicator> communicator) {
  const std::scoped_lock lock(registry().mutex);
  return registry().all.emplace_back(std::move(communicator))->handle();
}

std::shared_ptr<Communicator> communicator_at(runtime::Handle handle) {
  const std::scoped_lock lock(registry().mutex);
  return *registry().find(handle);
}

std::shared_ptr<Communicator> remove_communicator(runtime::Handle handle) {
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().find(handle);
  std::shared_ptr<Communicator> removed = std::move(*found);
  registry().all.erase(found);
  return removed;
}

std::shared_ptr<Communicator> find_communicator(std::string_view name, int device) {
  const std::scoped_lock lock(registry().mutex);
  for (const std::shared_ptr<Communicator>& each : registry().all | std::views::reverse) {
    if (each->name() == name && each->device() == device) return each;
  }
  return nullptr;
}

}  // namespace uncanny::collectives
