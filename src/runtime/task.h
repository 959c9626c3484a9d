#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace uncanny::runtime {

struct Access {
  const void* begin;
  size_t bytes;
  bool writes;
};

// A callable, and the memory it touches if it has a member `std::span<const Access> accesses() const`. A task is
// built in its stream's queue and runs there, so it is never moved, and a small one never reaches the heap.
class alignas(64) Task {
 public:
  static constexpr size_t kInlineBytes = 240;

  template <typename Callable, typename... Args>
  explicit Task(std::in_place_type_t<Callable> /*type*/, Args&&... args) : methods_(&kMethods<Callable>) {
    if constexpr (kFits<Callable>) {
      new (storage_) Callable(std::forward<Args>(args)...);
    } else {
      new (storage_) Callable*(new Callable(std::forward<Args>(args)...));
    }
  }
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() { methods_->destroy(storage_); }

  void run() { methods_->run(storage_); }
  std::span<const Access> accesses() { return methods_->accesses(storage_); }

  template <typename Callable>
  static constexpr bool kFits = sizeof(Callable) <= kInlineBytes && alignof(Callable) <= 64;

 private:
  struct Methods {
    void (*run)(std::byte*);
    std::span<const Access> (*accesses)(std::byte*);
    void (*destroy)(std::byte*);
  };

  template <typename Callable>
  static Callable* stored(std::byte* storage) {
    if constexpr (kFits<Callable>) {
      return std::launder(reinterpret_cast<Callable*>(storage));
    } else {
      return *std::launder(reinterpret_cast<Callable**>(storage));
    }
  }

  template <typename Callable>
  static constexpr Methods kMethods = {
      .run = [](std::byte* storage) { (*stored<Callable>(storage))(); },
      .accesses = []([[maybe_unused]] std::byte* storage) -> std::span<const Access> {
        if constexpr (requires(const Callable& callable) { callable.accesses(); }) {
          return stored<Callable>(storage)->accesses();
        }
        return {};
      },
      .destroy =
          [](std::byte* storage) {
            if constexpr (kFits<Callable>) {
              std::destroy_at(stored<Callable>(storage));
            } else {
              delete stored<Callable>(storage);
            }
          },
  };

  std::byte storage_[kInlineBytes];
  const Methods* methods_;
};

}  // namespace uncanny::runtime
