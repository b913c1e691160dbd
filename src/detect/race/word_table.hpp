// A value for each of some words, by the word's address divided by four. A warp's flags are usually
// neighbours, so a group of words shares an entry.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace warpcheck::detect {

// A word that has not been given a value may have none, or a default one. A value stays where it is.
template <class Value, uint64_t Group = 8>
class WordTable {
 public:
  WordTable() = default;
  WordTable(const WordTable&) = delete;
  WordTable& operator=(const WordTable&) = delete;

  bool empty() const { return count_ == 0; }
  void clear() {
    count_ = 0;
    entries_.clear();
    chunks_.clear();
  }

  Value* find(uint64_t word) const {
    Values* values = empty() ? nullptr : entries_[index_of(word / Group)].values;
    return values != nullptr ? &(*values)[word % Group] : nullptr;
  }

  Value& operator[](uint64_t word) {
    Value* found = find(word);
    return found != nullptr ? *found : add(word / Group)[word % Group];
  }

  // Calls `visit` with each word and its value.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [group, values] : entries_) {
      for (uint64_t member = 0; values != nullptr && member < Group; ++member)
        visit(group * Group + member, (*values)[member]);
    }
  }

 private:
  using Values = std::array<Value, Group>;

  struct Entry {
    uint64_t group = 0;
    Values* values = nullptr;
  };

  // Of the group's entry, or else of the vacant one that it would take.
  size_t index_of(uint64_t group) const {
    size_t index = group * factor_ >> shift_;
    while (entries_[index].group != group && entries_[index].values != nullptr)
      index = (index + 1) & (entries_.size() - 1);
    return index;
  }

  [[gnu::noinline]] Values& add(uint64_t group) {
    constexpr size_t kLargestChunk = 256;
    if (2 * ++count_ > entries_.size()) grow();
    if (chunks_.empty() || chunks_.back().size() == chunks_.back().capacity())
      chunks_.emplace_back().reserve(std::min(count_, kLargestChunk));
    Values& values = chunks_.back().emplace_back();
    entries_[index_of(group)] = {group, &values};
    return values;
  }

  void grow() {
    const std::vector<Entry> old =
        std::exchange(entries_, std::vector<Entry>(std::max<size_t>(2 * entries_.size(), 8)));
    shift_ = std::countl_zero(entries_.size()) + 1;
    for (const Entry& entry : old) {
      if (entry.values != nullptr) entries_[index_of(entry.group)] = entry;
    }
  }

  // Tables that shared one hash would fill each other in clusters.
  const uint64_t factor_ = (reinterpret_cast<uintptr_t>(this) + 1) * 0x9E3779B97F4A7C15U;
  size_t count_ = 0;
  int shift_ = 0;
  std::vector<Entry> entries_;  // At most half are in use.
  std::vector<std::vector<Values>> chunks_;
};

}  // namespace warpcheck::detect
