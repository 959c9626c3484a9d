#include "aicore/observer.h"

namespace uncanny::aicore {
namespace {

constinit Observer* current = nullptr;
constinit uint32_t version = 0;

}  // namespace

void set_observer(Observer* observer) {
  current = observer;
  ++version;
}

Observer* observer() { return current; }
uint32_t observer_version() { return version; }

}  // namespace uncanny::aicore
