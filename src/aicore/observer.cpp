#include "aicore/observer.h"

#include <vector>

namespace uncanny::aicore {
namespace {

// Kernels may run during static destruction.
[[clang::no_destroy]] constinit std::vector<Observer*> attached;

}  // namespace

void attach(Observer& observer) { attached.push_back(&observer); }
void detach(Observer& observer) { std::erase(attached, &observer); }
std::span<Observer* const> observers() { return attached; }

}  // namespace uncanny::aicore
