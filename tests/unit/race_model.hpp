// Which locations race in one execution, by the PTX memory model and nothing else. The definitions, and the
// section numbers beside them, are those of the PTX ISA's chapter "Memory Consistency Model". Proxies and
// fence.sc are left out, since the test kernels have neither.
#pragma once

#include <algorithm>
#include <set>

#include "race_trace.hpp"

namespace warpcheck::race_model {

using machine::Action;
using machine::Ordering;
using Locations = std::set<Location>;

// Events are named by their index in the trace. The methods that are virtual are so for race_departures.hpp.
class PtxModel {
 public:
  explicit PtxModel(const Trace& trace) : trace_(trace) {}
  virtual ~PtxModel() = default;

  // Call it once.
  Locations racing_locations() {
    Locations racing;
    for (size_t event = 0; event < trace_.size(); ++event) {
      add_to_orders(event);
      const Event& own = trace_[event];
      if (own.kind != Event::access) continue;
      History& history = histories_[own.location];
      const auto races = [&](size_t earlier) { return is_race(earlier, event); };
      if (!racing.contains(own.location) &&
          std::ranges::any_of(own.writes() ? history.accesses : history.writes, races)) {
        racing.insert(own.location);
      }
      history.accesses.push_back(event);
      if (own.writes()) history.writes.push_back(event);
    }
    return racing;
  }

  // Base causality order (8.9.5): any chain of program order and synchronisation.
  bool precedes(size_t first, size_t second) const {
    return first != second && first < clocks_[second].after[trace_[first].thread];
  }

 protected:
  struct History {
    std::vector<size_t> accesses;
    std::vector<size_t> writes;
  };

  // 8.7
  bool are_morally_strong(size_t first, size_t second) const {
    const Event& one = trace_[first];
    const Event& two = trace_[second];
    if (one.kind == Event::access && two.kind == Event::access && one.location == two.location &&
        one.bytes != two.bytes) {
      return false;
    }
    const bool are_in_scope = one.block() == two.block() || !(one.has_block_scope() || two.has_block_scope());
    return one.thread == two.thread || (one.is_strong() && two.is_strong() && are_in_scope);
  }

  // 8.7.1, for two accesses to one word of which at least one writes.
  virtual bool is_race(size_t earlier, size_t later) const {
    return (trace_[earlier].bytes & trace_[later].bytes) != 0 && !are_morally_strong(earlier, later) &&
           !is_in_causality_order(earlier, later);
  }

  // 8.9.5
  bool is_in_causality_order(size_t earlier, size_t later) const {
    return precedes_access(earlier, later) ||
           std::ranges::any_of(history_of(later).accesses, [&](size_t read) {
             return trace_[read].reads() && precedes_access(read, later) &&
                    std::ranges::count(observed_[read], earlier) != 0;
           });
  }

  virtual bool precedes_access(size_t earlier, size_t access) const { return precedes(earlier, access); }

  // Observation order (8.9.2): whether `next`, the next access to the word, observes the write and all
  // that the write had observed.
  virtual bool observes(size_t next, size_t write) const {
    return trace_[next].mode.action != Action::write && are_morally_strong(write, next);
  }

  // Release and acquire patterns (8.8) are a fence or a strong access, and then another in program order.
  virtual bool can_form_pattern(size_t first, size_t last) const {
    return trace_[first].thread == trace_[last].thread;
  }

  // The write of a release pattern is a strong one.
  virtual bool can_synchronize(size_t write, size_t /*read*/) const { return trace_[write].is_strong(); }

  const History& history_of(size_t access) const { return histories_.at(trace_[access].location); }

  const Trace& trace_;

 private:
  // For each thread, one more than the index of its latest event that is ordered before, or is, this one.
  struct VectorClock {
    void join(const VectorClock& other) {
      for (size_t thread = 0; thread < size_t{kBlocks} * kBlockSize; ++thread)
        after[thread] = after[thread] < other.after[thread] ? other.after[thread] : after[thread];
    }

    uint32_t after[kBlocks * kBlockSize]{};
  };

  // The possible other ends of a pattern around the event: itself, and the earlier strong events that fit.
  std::vector<size_t> pattern_partners(size_t event) const {
    std::vector<size_t> partners{event};
    for (const size_t other : strong_events_) {
      const bool has_fence = trace_[other].kind == Event::fence || trace_[event].kind == Event::fence;
      if (other < event && (has_fence || trace_[other].location == trace_[event].location) &&
          can_form_pattern(other, event)) {
        partners.push_back(other);
      }
    }
    return partners;
  }

  bool has_ordering(size_t event, Ordering one_way) const {
    return trace_[event].mode.ordering == one_way || trace_[event].mode.ordering == Ordering::acquire_release;
  }

  // 8.9.4: a release pattern synchronises with an acquire pattern if its write is observed by the other's
  // read, and the first event of the one is morally strong with the last of the other.
  void acquire(size_t last, VectorClock& clock) const {
    for (const size_t read : pattern_partners(last)) {
      if (!trace_[read].reads()) continue;
      for (const size_t write : observed_[read]) {
        if (!can_synchronize(write, read)) continue;
        for (const size_t first : pattern_partners(write)) {
          if (has_ordering(first, Ordering::release) && are_morally_strong(first, last))
            clock.join(clocks_[first]);
        }
      }
    }
  }

  void add_to_orders(size_t event) {
    const Event& own = trace_[event];
    std::vector<size_t>& observed = observed_.emplace_back();
    if (own.kind == Event::access) {
      const std::vector<size_t>& writes = histories_[own.location].writes;
      if (!writes.empty() && observes(event, writes.back())) {
        observed = observed_[writes.back()];
        observed.push_back(writes.back());
      }
    }
    VectorClock& clock = threads_[own.thread];
    clock.after[own.thread] = event + 1;
    if (own.kind == Event::arrival) barriers_[own.barrier].join(clock);
    if (own.kind == Event::departure) clock.join(barriers_[own.barrier]);
    if (own.is_strong()) strong_events_.push_back(event);
    if (has_ordering(event, Ordering::acquire)) acquire(event, clock);
    clocks_.push_back(clock);
  }

  std::vector<VectorClock> threads_{size_t{kBlocks} * kBlockSize};
  std::map<uint32_t, VectorClock> barriers_;
  std::vector<VectorClock> clocks_;            // By event.
  std::vector<std::vector<size_t>> observed_;  // By event: the writes that precede it in observation order.
  std::vector<size_t> strong_events_;
  std::map<Location, History> histories_;
};

}  // namespace warpcheck::race_model
