// The asynchronous copies to a block's shared memory that no thread has waited for yet.
//
// A copy may land at any time between its start and the wait for it. So it writes its target twice, at the
// start and again when its thread waits or hands it to an mbarrier, and is marked as in flight until a wait.
#pragma once

#include <unordered_map>

#include "machine/access.hpp"

namespace warpcheck::machine {

// One instruction's copies, one for each lane.
struct AsyncCopy {
  const Op* op = nullptr;
  std::vector<const Site*> stack;
  uint32_t size = 0;
  Lanes in_flight = 0;
  Lanes unlanded = 0;           // The lanes that have not yet written for the second time.
  PerLane<uint64_t> addresses;  // In the shared space.
  PerLane<uint32_t> positions;  // In the block's shared memory.
  PerLane<uint32_t> groups;
  alignas(32) PerLane<std::array<std::byte, 16>> data;
  UndefinedBytes undefined;
  std::optional<uint32_t> barrier;  // The position of the mbarrier that counts its bytes.
};

class AsyncCopies final : public BlockExtension {
 public:
  using Copy = std::shared_ptr<AsyncCopy>;

  // The copy that is in flight to the word at this position, or null.
  const AsyncCopy* writing_to(uint64_t position) const {
    return position / 4 < marks_.size() ? marks_[position / 4] : nullptr;
  }
  // False if no lane of an access to shared memory touches such a word.
  bool may_be_writing_to(const Access& access) const;
  // True while the machine itself is writing the bytes of a copy.
  bool is_landing() const { return is_landing_; }

  // Registers a copy that has just written its target. It joins the group that each lane has open.
  void start(const Warp& warp, const Copy& copy);
  void commit(const Warp& warp);
  // Ends the active lanes' copies, except those in the open group and in the `spared` groups before it.
  void wait(const Op& op, Warp& warp, uint32_t spared);

  // These name an mbarrier by its position. A copy that is handed to one ends when a thread sees that
  // its phase is complete.
  void start_bulk(const Warp& warp, const Copy& copy, uint32_t barrier);
  void hand_over(const Op& op, Warp& warp, uint32_t barrier);
  void on_phase_complete(uint32_t barrier);
  void on_phase_seen(uint32_t barrier);

 private:
  struct Queue {
    std::vector<Copy> copies;
    PerLane<uint32_t> open_groups{};
  };
  struct Handed {
    std::vector<std::pair<Copy, Lanes>> copies;
    size_t complete = 0;  // How many copies, at the front, belong to phases that are complete.
  };

  void mark(const Warp& warp, const AsyncCopy& copy);
  void land(const Op& op, Warp& warp, AsyncCopy& copy, Lanes lanes);
  void end(AsyncCopy& copy, Lanes lanes);

  std::array<Queue, 32> queues_;  // By warp.
  std::unordered_map<uint32_t, Handed> handed_;
  std::vector<const AsyncCopy*> marks_;
  bool is_landing_ = false;
};

}  // namespace warpcheck::machine
