// How a job's shapes and layouts place its matrices.
#pragma once

#include "aicore/matmul/view.h"

namespace uncanny::aicore::matmul {

// One product's operands, and the whole of its result.
struct Product {
  View a, b, c;
  Side bias;
};

// Faults on a job that cannot be computed.
void check(const Job& job);

Product product_of(const Job& job, const Side& c);

// The view of C's part of that shape alone, with no room between its rows or strips.
View packed_result(const Job& job, const Side& c, Shape shape);

// The request's batch, with any count that it leaves out taken from the tiling.
Request::Batch batch_of(const Job& job, const Request& request);
Product product_in_batch(const Job& job, const Request& request, const Request::Batch& batch, uint64_t index);

}  // namespace uncanny::aicore::matmul
