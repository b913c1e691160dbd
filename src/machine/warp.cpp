#include "machine/warp.hpp"

#include <algorithm>
#include <cassert>

#include "machine/block.hpp"
#include "machine/definedness.hpp"
#include "machine/float_watch.hpp"
#include "machine/rendezvous.hpp"

namespace warpcheck::machine {
namespace {

constexpr uint32_t kRepeatsOfASpin = 8;
// Lanes that wait at a loop's exit may overtake those still in the loop, but only this seldom, because the
// two groups then do not reconverge.
constexpr uint32_t kTurnsBeforeOvertaking = 64;
// A build that makes no tail calls takes a stack frame for each op in a chain.
constexpr uintptr_t kLongestChain = 128;
constexpr uint64_t kLargestStack = uint64_t{512} << 10;
constexpr uint64_t kMostRegisterBytes = uint64_t{64} << 20;

uintptr_t address_of(const Op* op) { return reinterpret_cast<uintptr_t>(op); }

bool runs_before(const Path& path, const Path& other) {
  if (path.frame->depth != other.frame->depth) return path.frame->depth > other.frame->depth;
  return address_of(path.op) < address_of(other.op);
}

// Every live lane is on exactly one path, and each path stands at an op of a frame that its lanes are in.
[[maybe_unused]] bool are_consistent(const std::vector<Path>& paths, Lanes alive) {
  Lanes seen = 0;
  for (const Path& path : paths) {
    const std::vector<Op>& ops = path.frame->code->ops;
    if (path.lanes == 0 || (path.lanes & (seen | ~path.frame->lanes)) != 0) return false;
    if (address_of(path.op) - address_of(ops.data()) >= ops.size() * sizeof(Op)) return false;
    seen |= path.lanes;
  }
  return seen == alive;
}

}  // namespace

uint64_t mix_bytes(uint64_t hash, const std::byte* bytes, size_t size) {
  for (size_t at = 0; at < size; at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, bytes + at, std::min<size_t>(8, size - at));
    hash = mix(hash, word);
  }
  return hash;
}

Warp::Fields Warp::fields() {
  const Warp warp;
  const auto place_of = [&](const auto& field) -> size_t {
    return reinterpret_cast<uintptr_t>(&field) - reinterpret_cast<uintptr_t>(&warp);
  };
  return {place_of(warp.slot_bases_[0]), place_of(warp.slot_bases_[1]), place_of(warp.active_),
          place_of(warp.owns_frame_), place_of(warp.chain_end_)};
}

uint64_t Warp::bits_of(const Value& value, int lane) const {
  if (value.type == Type::pred) return has_lane(predicate(value.slot), lane) ? 1 : 0;
  if (width_of(value.type) == Width::wide) return lanes<uint64_t>(value.slot)[lane];
  return lanes<uint32_t>(value.slot)[lane] & bits_in(value.type);
}

void Warp::start(Block& block, uint32_t index, Lanes lanes) {
  block_ = &block;
  index_ = index;
  alive_ = lanes;
  paths_.clear();
  has_begun_ = has_polled_ = false;
  polls_ = {};
  repeated_polls_ = refuellings_ = rejections_ = collectives.suspects = 0;
  fuel_ = block.next_fuel();
}

void Warp::begin_turn() {
  can_run_ = !has_begun_;
  is_busy_ = is_spinning_ = false;
  for (Path& path : paths_) {
    if (path.state == Path::State::yielded) path.state = Path::State::ready;
    can_run_ = can_run_ || path.state == Path::State::ready;
  }
}

void Warp::run() {
  // The frame is taken only now, so that warps which never wait all reuse one frame that is already in the
  // cache.
  if (!std::exchange(has_begun_, true)) {
    Frame& frame = block_->new_frame(block_->launch().kernel().entry(), nullptr, alive_);
    paths_.push_back({&frame, frame.code->ops.data(), alive_});
  }
  const bool watches_floats = block_->launch().watches_floats();
  while (can_run_) {
    const Op* op = enter_next_path();
    if (op == nullptr) {
      can_run_ = lanes_in(Path::State::at_collective) != 0 && force_stuck_collectives(*this);
      continue;
    }
    op = watches_floats || frame_->shadow.any() ? run_instrumented(op, watches_floats) : run_chains(op);
    if (active_ != 0) add_path({frame_, op, std::exchange(active_, 0)});
  }
}

inline const Op* Warp::run_chains(const Op* op) {
  do {
    chain_end_ = std::min(stop_at_, address_of(op) + kLongestChain * sizeof(Op));
    op = op->run(op, *this);
  } while (address_of(op) < stop_at_);
  return op;
}

// The slow way to run ops, which is taken while a register is undefined or floats are watched.
const Op* Warp::run_instrumented(const Op* op, bool watches_floats) {
  chain_end_ = 0;
  do {
    const Site& site = *op->site;
    if (frame_->shadow.may_concern(site) && site.flow.rule != Flow::own) propagate_definedness(*op, *this);
    op = watches_floats ? run_watching_floats(op, *this) : op->run(op, *this);
  } while (address_of(op) < stop_at_ && (watches_floats || frame_->shadow.any()));
  return op;
}

inline const Op* Warp::enter_next_path() {
  assert(are_consistent(paths_, alive_));
  if (paths_.size() > 1) return choose_among_paths();
  if (paths_.empty() || paths_[0].state != Path::State::ready) return nullptr;
  const Op* op = paths_[0].op;
  view(*paths_[0].frame, paths_[0].lanes);
  stop_at_ = UINTPTR_MAX;
  paths_.clear();
  return op;
}

const Op* Warp::choose_among_paths() {
  const Path* first = nullptr;
  for (const Path& path : paths_) {
    if (path.state == Path::State::ready && (first == nullptr || runs_before(path, *first))) first = &path;
  }
  if (first == nullptr) return nullptr;
  const Op* op = first->op;
  view(*first->frame, 0);
  stop_at_ = UINTPTR_MAX;
  std::erase_if(paths_, [&](const Path& path) {
    if (path.state != Path::State::ready || path.frame != frame_) return false;
    if (path.op == op) {
      active_ |= path.lanes;
    } else {
      stop_at_ = std::min(stop_at_, address_of(path.op));
    }
    return path.op == op;
  });
  owns_frame_ = active_ == frame_->lanes;
  return op;
}

void Warp::view(Frame& frame, Lanes lanes) {
  frame_ = &frame;
  active_ = lanes;
  owns_frame_ = lanes == frame.lanes;
  slot_bases_ = {reinterpret_cast<uintptr_t>(frame.registers.data()),
                 reinterpret_cast<uintptr_t>(frame.code->constants.data()) - 1};
}

Warp::View::View(Warp& warp, Frame& frame, Lanes lanes)
    : warp_(warp),
      frame_(warp.frame_),
      active_(warp.active_),
      owns_frame_(warp.owns_frame_),
      slot_bases_(warp.slot_bases_) {
  warp.view(frame, lanes);
}

Warp::View::~View() {
  warp_.frame_ = frame_;
  warp_.active_ = active_;
  warp_.owns_frame_ = owns_frame_;
  warp_.slot_bases_ = slot_bases_;
}

inline void Warp::add_path(const Path& path) {
  for (Path& other : paths_) {
    if (other.op == path.op && other.frame == path.frame && other.state == path.state) {
      other.lanes |= path.lanes;
      return;
    }
  }
  // Field by field, because a copy in wider pieces would wait for the caller's stores.
  Path& added = paths_.emplace_back();
  added.frame = path.frame;
  added.op = path.op;
  added.lanes = path.lanes;
  added.state = path.state;
}

const Op* Warp::diverge(const Op* op, Lanes taken) {
  assert(taken != 0 && taken != active_ && (taken & ~active_) == 0);
  const bool goes_back = op->immediate <= 0;
  const Op* ahead = op + (goes_back ? 1 : op->immediate);
  const Lanes leaders = goes_back ? active_ & ~taken : taken;
  add_path({frame_, ahead, leaders});
  active_ &= ~leaders;
  owns_frame_ = false;
  stop_at_ = std::min(stop_at_, address_of(ahead));
  chain_end_ = std::min(chain_end_, stop_at_);
  return goes_back ? repeat(op + op->immediate) : op + 1;
}

void Warp::poll(uint64_t signature) {
  has_polled_ = true;
  if (std::ranges::count(polls_, signature) == 0) {
    polls_[poll_count_++ % polls_.size()] = signature;
    repeated_polls_ = 0;
  } else if (++repeated_polls_ >= kRepeatsOfASpin) {
    fuel_ = 0;
  }
}

const Op* Warp::yield(const Op* target) {
  fuel_ = block_->next_fuel();
  const bool spins = repeated_polls_ >= kRepeatsOfASpin;
  const bool lets_others_past = spins || ++refuellings_ % kTurnsBeforeOvertaking == 0;
  // A loop that polls values which keep changing may be waiting too.
  (spins || (lets_others_past && has_polled_) ? is_spinning_ : is_busy_) = true;
  if (lets_others_past) {
    repeated_polls_ = spins ? kRepeatsOfASpin - 1 : 0;
    has_polled_ = false;
    park(target, Path::State::yielded);
  } else {
    can_run_ = false;
    interrupt();
  }
  return target;
}

Frame* Warp::call(const Op* op, const Code& callee, Lanes callers) {
  if (frame_->depth + 1 == kDeepestCall || frame_->stack_size + callee.local_size > kLargestStack ||
      frame_->register_bytes + callee.frame_size > kMostRegisterBytes) {
    return nullptr;
  }
  Frame& frame = block_->new_frame(callee, frame_, callers);
  frame.call = op;
  frame.trail = mix(frame_->trail, address_of(op));
  paths_.push_back({&frame, callee.ops.data(), callers});
  active_ &= ~callers;
  owns_frame_ = false;
  interrupt();
  // Recursion can run long with no loop in it.
  if (--fuel_ <= 0) {
    fuel_ = block_->next_fuel();
    is_busy_ = true;
    can_run_ = false;
  }
  return &frame;
}

void Warp::return_from_call() {
  if (frame_->caller == nullptr) return exit(active_);
  add_path({frame_->caller, frame_->call + 1, active_});
  leave_frames(active_, frame_->caller);
}

void Warp::leave_frames(Lanes leaving, const Frame* until) {
  for (Frame* frame = frame_; frame != until; frame = frame->caller) {
    if ((frame->lanes &= ~leaving) == 0) block_->retire_frame(*frame);
  }
  if ((active_ &= ~leaving) == 0) interrupt();
}

void Warp::exit(Lanes leaving) {
  assert((leaving & ~active_) == 0 && "only running lanes can exit");
  leave_frames(leaving, nullptr);
  alive_ &= ~leaving;
  if (lanes_in(Path::State::at_collective) != 0) complete_collectives(*this, leaving);
  block_->barriers().on_exit(*this);
  if (Cluster* cluster = block_->cluster()) cluster->complete_phase_if_due();
}

void Warp::park(const Op* op, Path::State state) {
  add_path({frame_, op, std::exchange(active_, 0), state});
  interrupt();
}

void Warp::fail(const Op* op, Failure failure) {
  block_->launch().notify(&Observer::on_failure, place(*op), failure);
  block_->launch().fail(failure);
  park(op, Path::State::failed);
}

Lanes Warp::lanes_in(Path::State state) const {
  Lanes lanes = 0;
  for (const Path& path : paths_) lanes |= path.state == state ? path.lanes : 0;
  return lanes;
}

void Warp::release(Path::State state, Lanes lanes) {
  for (size_t index = paths_.size(); index-- > 0;) {
    if (paths_[index].state != state || (paths_[index].lanes & lanes) == 0) continue;
    if (const Path& path = paths_[index]; (path.lanes & ~lanes) != 0)
      paths_.push_back({path.frame, path.op, path.lanes & ~lanes, state});
    Path& released = paths_[index];
    ++released.op;
    released.lanes &= lanes;
    released.state = Path::State::ready;
    can_run_ = true;
    interrupt();
  }
}

uint64_t Warp::fingerprint() const {
  uint64_t hash = mix(alive_, paths_.size() > 1 ? refuellings_ % kTurnsBeforeOvertaking : 0);
  for (const uint64_t signature : polls_) hash = mix(hash, signature);
  for (const Path& path : paths_) {
    uint64_t part = mix(address_of(path.op), path.lanes);
    for (const Frame* frame = path.frame; frame != nullptr; frame = frame->caller) {
      part = mix_bytes(part, frame->registers.data(), frame->code->frame_size);
      part = mix_bytes(part, frame->local.data(), size_t{frame->code->local_size} * kWarpSize);
    }
    hash += part;
  }
  return hash;
}

}  // namespace warpcheck::machine
