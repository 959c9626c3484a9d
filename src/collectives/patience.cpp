#include "collectives/patience.h"

#include <algorithm>
#include <thread>

#include "base/thread_pool.h"

namespace uncanny::collectives {

using namespace std::chrono_literals;

void Patience::pause(const std::function<Ranks()>& awaited) {
  constexpr uint32_t kSpins = 8;
  if (++turns_ < kSpins) return relax_cpu();
  const Clock::time_point now = Clock::now();
  if (turns_ == kSpins) start_ = last_look_ = now;
  if (now - last_look_ > 1ms) look_around(now, awaited());
  // Data move only while both ends run, so naps begin once even a gigabit network should have been done.
  const Clock::duration awake = bytes_ ? 20ms + 10ns * static_cast<int64_t>(*bytes_) : 1ms;
  if (now - start_ < awake) return std::this_thread::yield();
  std::this_thread::sleep_for(std::min<Clock::duration>((now - start_) / 16, 1ms));
}

void Patience::look_around(Clock::time_point now, const Ranks& awaited) {
  last_look_ = now;
  if (const std::optional<Error> failure = group_->failure()) throw Error(*failure);
  // A rank may leave as soon as its own part is done, and its last bytes may be slower than the news.
  const bool is_near = group_->address().is_loopback();
  const Clock::duration grace = bytes_ ? (is_near ? 1s : 5s) : is_near ? 10ms : 1s;
  const auto gone =
      std::ranges::find_if(awaited, [&](uint32_t rank) { return group_->departure_of(rank).has_value(); });
  if (gone == awaited.end()) {
    noticed_departure_.reset();
  } else if (!noticed_departure_) {
    noticed_departure_ = now;
  } else if (now - *noticed_departure_ > grace) {
    fail(Status::collective_exception, "rank {} waits in {}, but rank {} {}", group_->rank(), call_, *gone,
         group_->departure_of(*gone).value_or(""));
  }
  require(now - start_ < timeout_ || awaited.empty(), Status::collective_timeout,
          "rank {} has waited in {} for HCCL_EXEC_TIMEOUT, {} s, and {} did not {}", group_->rank(), call_,
          timeout_.count(), named(awaited), bytes_ ? "all go on with it" : "make the matching call");
}

}  // namespace uncanny::collectives
