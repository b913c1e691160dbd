// Happens-before done the obvious way: a whole vector clock for each thread, and every access kept for ever.
#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "machine/access.hpp"

namespace warpcheck::race_model {

using machine::Action;
using machine::EachLane;
using machine::Lanes;
using machine::Ordering;
using LinePair = std::pair<int, int>;  // The lower first.

inline constexpr uint32_t kBlockSize = 64;

struct VectorClock {
  uint32_t& at(size_t thread) {
    if (thread >= times.size()) times.resize(thread + 1);
    return times[thread];
  }
  void join(const VectorClock& other) {
    for (size_t thread = other.times.size(); thread-- > 0;)
      at(thread) = std::max(at(thread), other.times[thread]);
  }

  std::vector<uint32_t> times;
};

// The arrays have an entry for block scope, and one for anything wider.
struct Knowledge {
  VectorClock known;
  std::array<VectorClock, 2> fenced;
  std::array<VectorClock, 2> observed;

  void join(const Knowledge& other) {
    known.join(other.known);
    for (size_t scope = 0; scope < 2; ++scope) {
      fenced[scope].join(other.fenced[scope]);
      observed[scope].join(other.observed[scope]);
    }
  }
};

struct Event {
  uint32_t thread;
  uint32_t time;
  int line;
  machine::AccessMode mode;
  uint32_t barriers = 0;  // That its whole block had passed.
};

struct BlockState {
  uint32_t barriers = 0;
  uint32_t barriers_before_signal = 0;
  bool has_polled = false;
};

struct Flag {
  std::map<uint32_t, VectorClock> to_block;
  VectorClock to_device;
  uint32_t last_writer = UINT32_MAX;
};

class Model final : public machine::Observer {
 public:
  std::unique_ptr<machine::BlockObserver> watch(const machine::Block& block) override {
    return std::make_unique<Watch>(*this, block);
  }

  std::set<LinePair> races;
  std::set<LinePair> doubtful;  // Those too which only the detector's leniencies excuse.

 private:
  using Location =
      std::pair<uint64_t, uint64_t>;  // One more than the block for shared memory, and an address.

  static size_t reach_of(machine::Scope scope) { return scope == machine::Scope::block ? 1 : 2; }

  static bool are_atomic(const Event& first, const Event& second) {
    return first.mode.is_strong() && second.mode.is_strong() &&
           (first.thread / kBlockSize == second.thread / kBlockSize ||
            reach_of(first.mode.scope) + reach_of(second.mode.scope) == 4);
  }

  bool precedes(const Event& earlier, uint32_t thread) {
    return earlier.time <= threads_[thread].known.at(earlier.thread);
  }

  static bool sees(const Event& later, const Event& earlier) {
    return earlier.mode.action != Action::read && later.mode.action != Action::write &&
           later.mode.is_result_used && are_atomic(earlier, later);
  }

  // A strong write precedes what follows a strong read that saw it. The detector takes any strong access to
  // the word for that read, so long as there was one.
  bool was_seen(const std::vector<Event>& history, size_t index, const Event& event) {
    const auto saw_it = [&](const Event& later) { return sees(later, history[index]); };
    return std::ranges::any_of(std::span(history).subspan(index + 1), saw_it) &&
           std::ranges::any_of(history, [&](const Event& other) {
             return other.mode.is_strong() && (precedes(other, event.thread) || are_atomic(other, event));
           });
  }

  bool is_read_before_signal(const Event& earlier, const Event& event) {
    return earlier.mode.action == Action::read && blocks_[event.thread / kBlockSize].has_polled &&
           earlier.barriers < blocks_[earlier.thread / kBlockSize].barriers_before_signal;
  }

  void check(const Location& byte, const Event& event) {
    std::vector<Event>& history = histories_[byte];
    for (size_t index = 0; index < history.size(); ++index) {
      const Event& earlier = history[index];
      if ((earlier.mode.action == Action::read && event.mode.action == Action::read) ||
          are_atomic(earlier, event))
        continue;
      if (precedes(earlier, event.thread)) continue;
      const LinePair lines = std::minmax(earlier.line, event.line);
      doubtful.insert(lines);
      if (!is_read_before_signal(earlier, event) && !was_seen(history, index, event)) races.insert(lines);
    }
    history.push_back(event);
  }

  void synchronize(Flag& flag, const Event& event) {
    Knowledge& own = threads_[event.thread];
    const auto [action, ordering] = std::pair(event.mode.action, event.mode.ordering);
    const bool is_wide = reach_of(event.mode.scope) == 2;
    if (action != Action::write) {
      const bool acquires = ordering == Ordering::acquire || ordering == Ordering::acquire_release;
      (acquires ? own.known : own.observed[0]).join(flag.to_block[event.thread / kBlockSize]);
      if (is_wide) (acquires ? own.known : own.observed[1]).join(flag.to_device);
    }
    if (action == Action::read) return;
    if (action == Action::write && flag.last_writer != event.thread) flag = {};
    flag.last_writer = event.thread;
    const bool releases = ordering == Ordering::release || ordering == Ordering::acquire_release;
    for (size_t reach = 0; reach < reach_of(event.mode.scope); ++reach) {
      VectorClock& clock = reach == 0 ? flag.to_block[event.thread / kBlockSize] : flag.to_device;
      clock.join(own.fenced[reach]);
      if (releases) clock.join(own.known);
    }
  }

  class Watch final : public machine::BlockObserver {
   public:
    Watch(Model& model, const machine::Block& block) : model_(model), block_(block) {}

    bool watches_accesses() const override { return true; }

    void before_access(machine::Access& access) override {
      const uint64_t owner = access.region->space == machine::Space::shared ? block_.linear_index() + 1 : 0;
      const int line = access.op.site->source().front().line;
      BlockState& state = model_.blocks_[block_.linear_index()];
      for (const int lane : EachLane(access.lanes)) {
        const uint32_t thread = thread_of(access.warp.index(), lane);
        const Event event{thread, ++model_.threads_[thread].known.at(thread), line, access.mode,
                          state.barriers};
        const uint64_t address = access.region->address + access.offsets[lane];
        for (const int byte : EachLane(access.used_bytes())) model_.check({owner, address + byte}, event);
      }
      if (owner == 0 && access.mode.is_strong() && reach_of(access.mode.scope) == 2) {
        if (access.mode.action == Action::read) state.has_polled = true;
        if (access.mode.action == Action::write) state.barriers_before_signal = state.barriers;
      }
      // The lanes of one instruction are checked before any learns from another.
      for (const int lane : EachLane(access.mode.is_strong() ? access.lanes : 0)) {
        model_.synchronize(model_.flags_[{owner, access.region->address + access.offsets[lane]}],
                           {thread_of(access.warp.index(), lane), 0, line, access.mode});
      }
    }

    void on_fence(const machine::Place& place, machine::Scope scope) override {
      for (const int lane : EachLane(place.lanes)) {
        Knowledge& own = knowledge_of(place.warp.index(), lane);
        for (size_t reach = 0; reach < reach_of(scope); ++reach) own.known.join(own.observed[reach]);
        for (size_t reach = 0; reach < reach_of(scope); ++reach) own.fenced[reach] = own.known;
      }
    }

    void on_lanes_synchronized(const machine::Warp& warp, Lanes lanes) override {
      Knowledge all;
      for (const int lane : EachLane(lanes)) all.join(knowledge_of(warp.index(), lane));
      for (const int lane : EachLane(lanes)) knowledge_of(warp.index(), lane) = all;
    }

    void on_barrier_arrival(const machine::Place& place, const machine::BarrierArrival& arrival) override {
      for (const int lane : EachLane(place.lanes))
        brought_[arrival.id].join(knowledge_of(place.warp.index(), lane));
    }

    void on_barrier_release(uint32_t id, uint32_t arrived, uint32_t released) override {
      if (arrived == released) ++model_.blocks_[block_.linear_index()].barriers;
      const Knowledge all = std::exchange(brought_[id], {});
      for (const int warp : EachLane(released)) {
        for (const int lane : EachLane(machine::kAllLanes)) knowledge_of(warp, lane) = all;
      }
    }

   private:
    uint32_t thread_of(uint32_t warp, int lane) const {
      return block_.linear_index() * kBlockSize + warp * 32 + lane;
    }
    Knowledge& knowledge_of(uint32_t warp, int lane) { return model_.threads_[thread_of(warp, lane)]; }

    Model& model_;
    const machine::Block& block_;
    std::map<uint32_t, Knowledge> brought_;
  };

  std::map<uint32_t, Knowledge> threads_;
  std::map<uint32_t, BlockState> blocks_;
  std::map<Location, std::vector<Event>> histories_;
  std::map<Location, Flag> flags_;
};

}  // namespace warpcheck::race_model
