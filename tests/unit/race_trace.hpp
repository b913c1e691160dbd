// Writes down all that the threads of a launch do, one event for each thread, in the order in which they ran.
#pragma once

#include <map>

#include "machine/access.hpp"

namespace warpcheck::race_model {

inline constexpr uint32_t kBlocks = 2;
inline constexpr uint32_t kBlockSize = 64;

// A 4-byte word: 0 for global memory or one more than the block for shared memory, and the word's address.
// The kernels have one global allocation, whose own address may differ from run to run, so there it is an
// offset.
using Location = std::pair<uint64_t, uint64_t>;

inline Location location_of(const machine::Access& access, uint64_t offset) {
  const bool is_shared = access.region->space == machine::Space::shared;
  return {is_shared ? access.warp.block().linear_index() + 1 : 0,
          ((is_shared ? access.region->address : 0) + offset) / 4 * 4};
}

struct Event {
  enum Kind : uint8_t { access, fence, arrival, departure };

  uint32_t block() const { return thread / kBlockSize; }
  bool writes() const { return kind == access && mode.action != machine::Action::read; }
  // PTX does not count `red` as a read.
  bool reads() const { return kind == access && mode.action != machine::Action::write && !is_reduction; }
  bool is_strong() const { return kind == fence || (kind == access && mode.is_strong()); }
  bool has_block_scope() const { return mode.scope == machine::Scope::block; }

  Kind kind;
  uint32_t thread;           // In the grid.
  machine::AccessMode mode;  // A fence has only its ordering and scope.
  Location location;         // A vector access is one event for each word, as in PTX.
  uint32_t bytes = 0;        // A bit for each byte of the word.
  bool is_reduction = false;
  uint32_t barrier = 0;  // Each use of a barrier or __syncwarp has a number of its own.
};

using Trace = std::vector<Event>;

// It needs a launch with one worker.
class Tracer final : public machine::Observer {
 public:
  std::unique_ptr<machine::BlockObserver> watch(const machine::Block& block) override {
    return std::make_unique<Watch>(*this, block);
  }

  Trace trace;

 private:
  class Watch final : public machine::BlockObserver {
   public:
    Watch(Tracer& tracer, const machine::Block& block) : tracer_(tracer), block_(block) {}

    bool watches_accesses() const override { return true; }

    void before_access(machine::Access& access) override {
      Event event{.kind = Event::access,
                  .mode = access.mode,
                  .is_reduction = access.op.site->instruction->mnemonic.starts_with("red")};
      for (const int lane : machine::EachLane(access.lanes)) {
        const uint64_t offset = access.offsets[lane];
        for (uint32_t word = 0; word < access.mode.size; word += 4) {
          event.location = location_of(access, offset + word);
          event.bytes = (access.used_bytes() >> word << offset % 4) & 15;
          add(event, access.warp.index(), machine::lane_bit(lane));
        }
      }
    }

    void on_fence(const machine::Place& place, machine::Fence fence) override {
      const machine::Scope scope = fence.scope;
      add({.kind = Event::fence, .mode = {.ordering = machine::Ordering::acquire_release, .scope = scope}},
          place.warp.index(), place.lanes);
    }

    void on_lanes_synchronized(const machine::Warp& warp, machine::Lanes lanes) override {
      const uint32_t barrier = ++tracer_.barrier_count_;
      add({.kind = Event::arrival, .barrier = barrier}, warp.index(), lanes);
      add({.kind = Event::departure, .barrier = barrier}, warp.index(), lanes);
    }

    void on_barrier_arrival(const machine::Place& place, const machine::BarrierArrival& arrival) override {
      uint32_t& barrier = open_barriers_[arrival.id];
      if (barrier == 0) barrier = ++tracer_.barrier_count_;
      add({.kind = Event::arrival, .barrier = barrier}, place.warp.index(), place.lanes);
    }

    void on_barrier_release(uint32_t id, uint32_t /*arrived*/, uint32_t released) override {
      const uint32_t barrier = std::exchange(open_barriers_[id], 0);
      for (const int warp : machine::EachLane(released))
        add({.kind = Event::departure, .barrier = barrier}, warp, machine::kAllLanes);
    }

   private:
    void add(Event event, uint32_t warp, machine::Lanes lanes) {
      for (const int lane : machine::EachLane(lanes)) {
        event.thread = block_.linear_index() * kBlockSize + warp * machine::kWarpSize + lane;
        tracer_.trace.push_back(event);
      }
    }

    Tracer& tracer_;
    const machine::Block& block_;
    std::map<uint32_t, uint32_t> open_barriers_;  // By the barrier's name in PTX.
  };

  uint32_t barrier_count_ = 0;
};

}  // namespace warpcheck::race_model
