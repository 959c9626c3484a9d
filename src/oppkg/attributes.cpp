#include "oppkg/attributes.h"

namespace uncanny::oppkg {

void AttributeBlock::start(size_t count) {
  words_.assign(count + 2, (count + 2) * sizeof(uint64_t));
  words_[0] = count;
  added_ = 0;
}

void* AttributeBlock::append(size_t bytes) {
  const size_t first = words_.size();
  words_.resize(first + (bytes + 7) / 8);
  words_[1 + ++added_] = words_.size() * sizeof(uint64_t);
  return words_.data() + first;
}

void AttributeBlock::add_text(std::string_view text) {
  std::ranges::copy(text, static_cast<char*>(append(text.size() + 1)));
}

void AttributeBlock::add(const AttributeValue& value) {
  const auto add_alternative = [&]<typename T>(const T& held) {
    if constexpr (std::is_same_v<T, std::monostate>) {
      append(0);
    } else if constexpr (std::is_arithmetic_v<T>) {
      add_number(held);
    } else if constexpr (std::is_same_v<T, std::string>) {
      add_text(held);
    } else if constexpr (std::is_arithmetic_v<typename T::value_type>) {
      add_list<typename T::value_type>(held);
    } else {
      size_t bytes = gert::ContinuousVectorVector::GetOverHeadLength(held.size());
      for (const auto& list : held) bytes += sizeof(gert::ContinuousVector) + list.size() * sizeof(int64_t);
      auto* lists = static_cast<gert::ContinuousVectorVector*>(append(bytes));
      lists->Init(held.size());
      for (const auto& list : held) {
        std::ranges::copy(list, static_cast<int64_t*>(lists->Add<int64_t>(list.size())->MutableData()));
      }
    }
  };
  std::visit(add_alternative, value);
}

}  // namespace uncanny::oppkg
