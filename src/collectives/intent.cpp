#include "collectives/intent.h"

#include "base/error.h"

namespace uncanny::collectives {
namespace {

std::string described(const Intent& intent) {
  std::string text = fmt::format("{}", intent.kind);
  if (intent.kind != Kind::barrier) text += fmt::format(" of {}", intent.dtype);
  if (intent.reduction != Reduction::none) text += fmt::format(" by {}", intent.reduction);
  const bool has_root = intent.kind == Kind::reduce || intent.kind == Kind::broadcast || intent.kind == Kind::scatter;
  return has_root ? fmt::format("{} with root {}", text, intent.root) : text;
}

void require_same_length(uint32_t sender, const Intent& sent, uint32_t receiver, const Intent& received) {
  require(sent.sends == received.expects || (received.may_receive_less && sent.sends < received.expects),
          Status::collective_exception,
          "the calls do not match: in {}, rank {} sends {} elements, but rank {} expects {} from it", sent.kind, sender,
          sent.sends / bytes_of(sent.dtype), receiver, received.expects / bytes_of(sent.dtype));
}

}  // namespace

void require_match(uint32_t rank, const Intent& own, uint32_t peer, const Intent& theirs) {
  const Kind twin = own.kind == Kind::send ? Kind::receive : own.kind == Kind::receive ? Kind::send : own.kind;
  if (theirs.kind != twin || theirs.dtype != own.dtype || theirs.reduction != own.reduction ||
      theirs.root != own.root) {
    fail(Status::collective_exception, "the calls do not match: rank {} calls {}, but rank {} calls {}", rank,
         described(own), peer, described(theirs));
  }
  require_same_length(rank, own, peer, theirs);
  require_same_length(peer, theirs, rank, own);
}

}  // namespace uncanny::collectives
