#include "runtime/pool.h"

#include "runtime/per_process.h"

namespace uncanny::runtime {

ThreadPool& pool() { return per_process<ThreadPool>(); }

}  // namespace uncanny::runtime
