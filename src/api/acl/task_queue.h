#pragma once

namespace uncanny::api {

// Each task queue of torch_npu has a thread that polls every 50 µs. Beside a card that costs nothing, but here each
// wake-up interrupts the device's own work: a fifth of a model's time on two cores. If the caller is such a queue's
// consumer, this has the pollers wait their turn. They keep their share of the CPU.
void quieten_task_queue();

}  // namespace uncanny::api
