#pragma once

#include <map>

#include "aicore/matmul/feed.h"
#include "aicore/matmul/layout.h"

namespace uncanny::aicore::matmul {

// Computes the requests of all Matmul objects that share a cube unit, one base tile at a time.
class Engine {
 public:
  // Rows or strips of C that a request has written.
  struct Written {
    Side first;
    uint64_t bursts, bytes;
  };

  // False if there was no next tile. Adds to `written` unless it is null.
  bool run(Job& job, const adv::MatmulCallbacks& callbacks, Request& request, std::vector<Written>* written);

 private:
  bool next(Job& job, const Product& product, bool accumulates);
  void plan_memories(const Job& job, const Product& product);
  void claim_l0c(Job& job, bool needs_contents);
  void multiply(const Job& job, const Product& product, uint32_t first_k, uint32_t end_k, bool accumulates);
  void take(Job& job, const Product& product, Request& request);
  void write(Job& job, const View& target, uint8_t atomic);
  void write_all(Job& job, const Product& product, const Request& request);

  adv::MatmulCallbacks callbacks_ = {};
  std::vector<Written>* written_ = nullptr;

  Feed a_, b_;
  const Job* l1_user_ = nullptr;
  isa::Local l1_room_ = {};
  bool doubles_l0_ = false;

  // A tile that awaits taking is set aside while another object needs L0C. Objects here may have ended.
  const Job* l0c_user_ = nullptr;
  uint32_t untaken_bytes_ = 0;
  std::map<const Job*, std::vector<uint8_t>> set_aside_;
};

}  // namespace uncanny::aicore::matmul
