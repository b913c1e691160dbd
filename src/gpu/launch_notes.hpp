// What is kept of a launch, in case its kernel turns out to have a fault.
#pragma once

#include <algorithm>
#include <deque>

#include "gpu/kernel.hpp"

namespace warpcheck::gpu {

// The labels that a framework's adapter gave, as JSON. They are parsed only for a report.
using LabelText = std::shared_ptr<const std::string>;

struct LaunchNote {
  uint64_t number = 0;
  LaunchSize size;
  std::vector<std::byte> arguments;
  Decision decision;
  std::vector<void*> stack;
  LabelText labels;
};

class LaunchNotes {
 public:
  // The note may hold an older launch's values, so that its memory is used again.
  LaunchNote& add(uint64_t number, bool is_in_graph) {
    // A graph's launch runs again and again, long after its place in the ring has been taken.
    if (is_in_graph && of_graphs_.size() == kMostOfGraphs) of_graphs_.pop_front();
    LaunchNote& note = is_in_graph ? of_graphs_.emplace_back() : latest_[number % latest_.size()];
    note.number = number;
    return note;
  }

  // Null if it is too old.
  LaunchNote* find(uint64_t number) {
    if (number == 0) return nullptr;
    if (LaunchNote& note = latest_[number % latest_.size()]; note.number == number) return &note;
    const auto found = std::ranges::lower_bound(of_graphs_, number, {}, &LaunchNote::number);
    return found != of_graphs_.end() && found->number == number ? &*found : nullptr;
  }

 private:
  static constexpr size_t kMostOfGraphs = 1 << 17;

  std::vector<LaunchNote> latest_{1 << 14};
  std::deque<LaunchNote> of_graphs_;
};

}  // namespace warpcheck::gpu
