// A value for each of some words, by the word's address divided by four. A warp's flags are usually
// neighbours, so a few words share an entry, and the latest entry is remembered.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

namespace warpcheck::detect {

// A word that has not been given a value may have none, or a default one.
template <class Value>
class WordTable {
 public:
  WordTable() = default;
  WordTable(const WordTable&) = delete;
  WordTable& operator=(const WordTable&) = delete;

  bool empty() const { return groups_.empty(); }
  void clear() {
    groups_.clear();
    latest_ = nullptr;
  }

  Value* find(uint64_t word) {
    if (!is_latest(word)) {
      const auto found = groups_.find(word / kGroup);
      if (found == groups_.end()) return nullptr;
      latest_ = &*found;
    }
    return &latest_->second[word % kGroup];
  }

  Value& operator[](uint64_t word) {
    if (!is_latest(word)) latest_ = &*groups_.try_emplace(word / kGroup).first;
    return latest_->second[word % kGroup];
  }

 private:
  static constexpr uint64_t kGroup = 8;
  using Groups = std::unordered_map<uint64_t, std::array<Value, kGroup>>;

  bool is_latest(uint64_t word) const { return latest_ != nullptr && latest_->first == word / kGroup; }

  Groups groups_;
  typename Groups::value_type* latest_ = nullptr;
};

}  // namespace warpcheck::detect
