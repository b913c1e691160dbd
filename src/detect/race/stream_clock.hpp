// Vector clocks for the operations on streams. Operations are laid on timelines, along each of which one
// happens before the next, and a clock says how many operations of each timeline have happened.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

namespace warpcheck::detect {

// One operation: the nth of its timeline, counted from 1.
struct StreamEpoch {
  uint64_t timeline = 0;
  uint64_t count = 0;
};

// A program may have a timeline for each of many thousands of streams, so a clock is a tree whose nodes are
// shared with the clocks that it was made from. Copying is free, and joining costs only what is new.
class StreamClock {
 public:
  bool includes(StreamEpoch epoch) const;

  // These two build the clock of the operation `owner`: first its predecessors are joined, and then it is
  // added.
  void join(const StreamClock& other, StreamEpoch owner);
  void add(StreamEpoch owner);

 private:
  struct Node;
  using NodePtr = std::shared_ptr<const Node>;

  NodePtr joined(const NodePtr& own, const NodePtr& other, StreamEpoch owner) const;

  NodePtr root_;
};

struct StreamPosition {
  StreamEpoch epoch;
  StreamClock clock;  // It includes the operation itself.

  bool is_before(const StreamClock& other) const { return other.includes(epoch); }
};

}  // namespace warpcheck::detect
