// Thirty-two threads that run together where they can, and apart where they must.
#pragma once

#include "machine/observer.hpp"

namespace warpcheck::machine {

// Lanes that stand at one op of one frame.
struct Path {
  enum class State : uint8_t {
    ready,
    yielded,  // Until the warp's next turn.
    at_barrier,
    at_collective,
    failed,  // For good: to the other threads they are merely slow.
  };

  Frame* frame = nullptr;
  const Op* op = nullptr;
  Lanes lanes = 0;
  State state = State::ready;
};

class Warp {
 public:
  // For handlers: the running path.
  Lanes active() const { return active_; }
  Frame& frame() const { return *frame_; }
  // No other lane has anything to lose in this frame's registers.
  bool owns_frame() const { return active_ == frame_->lanes; }
  Place place(const Op& op) const { return {*this, *frame_, op, active_}; }
  template <class T>
  T* lanes(Slot slot) const {
    return reinterpret_cast<T*>(banks_[slot & 1] + slot);
  }
  Lanes& predicate(Slot slot) const { return *lanes<Lanes>(slot); }
  void set_predicate(Slot slot, Lanes value) const { predicate(slot) ^= (predicate(slot) ^ value) & active_; }
  // Room for one register.
  template <class T>
  T* scratch() {
    return reinterpret_cast<T*>(scratch_.data());
  }
  // A lane's bits, whatever the width.
  uint64_t bits_of(const Value& value, int lane) const;

  const Op* branch(const Op* op, Lanes taken) {
    if (taken == 0) return op + 1;
    if (taken != active_) return diverge(op, taken);
    return op->immediate <= 0 ? repeat(op + op->immediate) : op + op->immediate;
  }
  // Enters the function with some of the active lanes. Null if the stack has no room.
  Frame* call(const Op* op, const Code& callee, Lanes callers);
  void return_from_call();
  void exit(Lanes leaving);
  // Takes the active lanes off the processor.
  void park(const Op* op, Path::State state);
  void fail(const Op* op, Failure failure);
  // Ends the current stretch of ops, so that the way of running them is chosen again.
  void interrupt() { limit_ = 0; }
  // The lanes read memory that others may change. Reading the same again and again means that they wait.
  void poll(uint64_t signature);
  // Counts a bad access; true once there have been too many.
  bool is_runaway() { return ++rejections_ == kMostRejections; }

  // For the block.
  Block& block() const { return *block_; }
  uint32_t index() const { return index_; }
  Lanes alive() const { return alive_; }
  const std::vector<Path>& paths() const { return paths_; }
  Place place(const Path& path) const { return {*this, *path.frame, *path.op, path.lanes}; }
  Lanes lanes_in(Path::State state) const;
  void start(Block& block, uint32_t index, Lanes lanes);
  void begin_turn();
  bool can_run() const { return can_run_; }
  void run();
  // How its turn ended, if not by finishing or by waiting for other threads to arrive.
  bool is_busy() const { return is_busy_; }
  bool is_spinning() const { return is_spinning_; }
  // Moves the lanes that wait in this state past their op.
  void release(Path::State state, Lanes lanes);
  uint64_t fingerprint() const;

  // Lends handlers another path's view of the registers, or some scratch registers, for a while.
  class View {
   public:
    View(Warp& warp, Frame& frame, Lanes lanes);
    View(const View&) = delete;
    View& operator=(const View&) = delete;
    ~View();

   private:
    Warp& warp_;
    Frame* frame_;
    Lanes active_;
    std::array<uintptr_t, 2> banks_;
  };

  // The state that instructions keep between ops.
  struct Collectives {
    PerLane<Lanes> masks{};  // Of the lanes that wait.
    Lanes suspects = 0;      // They arrived together with a lane that they name, but its mask differed.
  } collectives;
  struct BarrierVotes {
    uint32_t yes = 0;
    uint32_t all = 0;
  } barrier_votes;

 private:
  static constexpr uint32_t kMostRejections = 1 << 20;

  const Op* repeat(const Op* target) { return --fuel_ > 0 ? target : yield(target); }
  const Op* yield(const Op* target);
  const Op* diverge(const Op* op, Lanes taken);
  void add_path(const Path& path);
  const Op* enter_next_path();
  void view(Frame& frame, Lanes lanes);
  void leave_frames(Lanes leaving, const Frame* until);

  std::array<uintptr_t, 2> banks_{};
  Frame* frame_ = nullptr;
  Lanes active_ = 0;
  int32_t fuel_ = 0;
  uintptr_t limit_ = 0;  // The running path stops at or past this op, where another waits for it.

  Block* block_ = nullptr;
  uint32_t index_ = 0;
  Lanes alive_ = 0;
  std::vector<Path> paths_;
  bool has_begun_ = false;
  bool can_run_ = false;
  bool is_busy_ = false;
  bool is_spinning_ = false;

  std::array<uint64_t, 8> polls_{};
  uint32_t poll_count_ = 0;
  uint32_t repeated_polls_ = 0;
  bool has_polled_ = false;
  uint32_t exhaustions_ = 0;
  uint32_t rejections_ = 0;
  alignas(32) PerLane<uint64_t> scratch_{};
};

constexpr uint64_t mix(uint64_t hash, uint64_t value) {
  return std::rotl(hash ^ value, 27) * 0x9E3779B97F4A7C15;
}
uint64_t mix_bytes(uint64_t hash, const std::byte* bytes, size_t size);

}  // namespace warpcheck::machine
