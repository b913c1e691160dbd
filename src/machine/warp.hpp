// Thirty-two threads that run together where they can, and apart where they must.
#pragma once

#include "machine/observer.hpp"

namespace warpcheck::machine {

// Lanes that share a frame and a program counter, which is `op`.
struct Path {
  enum class State : uint8_t {
    ready,
    yielded,  // Until the warp's next turn.
    at_barrier,
    at_collective,
    at_cluster_barrier,
    at_warpgroup,  // At a wgmma, until the other three warps come.
    failed,        // They never run again. To the other threads they merely look slow.
  };

  Frame* frame = nullptr;
  const Op* op = nullptr;
  Lanes lanes = 0;
  State state = State::ready;
};

class Warp {
 public:
  // This part is for handlers, and describes the running path.
  Lanes active() const { return active_; }
  Frame& frame() const { return *frame_; }
  // True if no other lane is in this frame, so that an op may overwrite all 32 lanes of a register.
  bool owns_frame() const { return owns_frame_; }
  Place place(const Op& op) const { return {*this, *frame_, op, active_}; }
  template <class T>
  T* lanes(Slot slot) const {
    return reinterpret_cast<T*>(slot_bases_[slot & 1] + slot);
  }
  Lanes& predicate(Slot slot) const { return *lanes<Lanes>(slot); }
  void set_predicate(Slot slot, Lanes value) const {
    *results<Lanes>(slot) ^= (*results<Lanes>(slot) ^ value) & active_;
  }
  // The same for a slot that is known to be no constant.
  template <class T>
  T* results(Slot slot) const {
    return reinterpret_cast<T*>(slot_bases_[0] + slot);
  }
  // Room for one register.
  template <class T>
  T* scratch() {
    return reinterpret_cast<T*>(scratch_.data());
  }
  // A lane's bits, whatever the width.
  uint64_t bits_of(const Value& value, int lane) const;

  // A handler returns this to go on with a later op. Jumping straight to its handler takes half as long as
  // returning to run() for it.
  const Op* proceed(const Op* next) {
    return reinterpret_cast<uintptr_t>(next) < chain_end_ ? next->run(next, *this) : next;
  }
  // Runs a handler for this one op.
  const Op* run_alone(Handler handler, const Op* op) {
    const uintptr_t end = std::exchange(chain_end_, 0);
    const Op* next = handler(op, *this);
    chain_end_ = std::min(end, stop_at_);
    return next;
  }
  const Op* branch(const Op* op, Lanes taken) {
    if (taken == 0) return proceed(op + 1);
    if (taken != active_) return diverge(op, taken);
    return op->immediate <= 0 ? repeat(op + op->immediate) : proceed(op + op->immediate);
  }
  // Enters the function with some of the active lanes. Null if the stack has no room.
  Frame* call(const Op* op, const Code& callee, Lanes callers);
  void return_from_call();
  void exit(Lanes leaving);
  // Suspends the active lanes at this op.
  void park(const Op* op, Path::State state);
  void fail(const Op* op, Failure failure);
  // Makes run() stop after this op, and choose again which path to run and whether to instrument it.
  void interrupt() { stop_at_ = chain_end_ = 0; }
  // Notes a read of memory that others may change. Lanes that keep reading the same values are waiting.
  void poll(uint64_t signature);
  // Counts a bad access; true once there have been too many.
  bool is_runaway() { return ++rejections_ == kMostRejections; }

  // This part is for the block.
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
  // Brings the end of the turn nearer, as this many backward jumps would.
  void spend_fuel(int32_t amount) { fuel_ -= amount; }
  // Why the warp's last turn ended, if it neither finished nor waited at a barrier: it ran out of fuel, or it
  // was polling.
  bool is_busy() const { return is_busy_; }
  bool is_spinning() const { return is_spinning_; }
  // Moves the lanes that wait in this state past their op.
  void release(Path::State state, Lanes lanes);
  uint64_t fingerprint() const;

  // While this exists, handlers see another path's registers, or some scratch registers.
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
    bool owns_frame_;
    std::array<uintptr_t, 2> slot_bases_;
  };

  // Where generated code finds the running path's state, in bytes from the warp's address.
  struct Fields {
    size_t registers;
    size_t constants;
    size_t active;
    size_t owns_frame;
    size_t chain_end;
  };
  static Fields fields();

  // The state that instructions keep between ops.
  struct Collectives {
    PerLane<Lanes> masks{};  // The member masks of the lanes that wait.
    // Lanes that arrived together with a lane which they name, but whose mask was different.
    Lanes suspects = 0;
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
  const Op* choose_among_paths();
  const Op* run_chains(const Op* op);
  const Op* run_instrumented(const Op* op, bool watches_floats);
  void view(Frame& frame, Lanes lanes);
  void leave_frames(Lanes leaving, const Frame* until);

  std::array<uintptr_t, 2> slot_bases_{};  // Of the registers and of the constants.
  Frame* frame_ = nullptr;
  Lanes active_ = 0;
  bool owns_frame_ = false;
  int32_t fuel_ = 0;  // How many more backward jumps and calls the warp may make in this turn.
  // The running path stops at or past this op's address, because another path waits there to reconverge.
  uintptr_t stop_at_ = 0;
  uintptr_t chain_end_ = 0;  // Handlers return to run() for an op at or past this address.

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
  uint32_t refuellings_ = 0;
  uint32_t rejections_ = 0;
  alignas(32) PerLane<uint64_t> scratch_{};
};

constexpr uint64_t mix(uint64_t hash, uint64_t value) {
  return std::rotl(hash ^ value, 27) * 0x9E3779B97F4A7C15;
}
uint64_t mix_bytes(uint64_t hash, const std::byte* bytes, size_t size);

}  // namespace warpcheck::machine
