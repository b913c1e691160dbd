// Every way in which the race detector may differ from the PTX memory model on the property tests' kernels.
// Each is a named exemption, or a limit that docs/detectors.md states.
#pragma once

#include "race_model.hpp"

namespace warpcheck::race_model {

// The races that the detector must find: those of PTX, less the ones that it accepts or is known to miss.
class RequiredRaces final : public PtxModel {
 public:
  explicit RequiredRaces(const Trace& trace) : PtxModel(trace), relaxed_(without_ordering(trace)) {
    if (std::ranges::count(trace, Event::fence, &Event::kind) != 0) barriers_alone_.racing_locations();
  }

 private:
  // Exemption::fence_through_barrier
  bool can_form_pattern(size_t first, size_t last) const override {
    const bool has_fence = trace_[first].kind == Event::fence || trace_[last].kind == Event::fence;
    return PtxModel::can_form_pattern(first, last) || (has_fence && barriers_alone_.precedes(first, last));
  }

  bool is_race(size_t earlier, size_t later) const override {
    return PtxModel::is_race(earlier, later) && !is_observed_atomic_write(earlier, later) &&
           !is_overwrite_after_flag(earlier, later) && !is_replaced_atomic(earlier, later);
  }

  // Limit: a release sequence is followed too far. It goes on through a plain store, through a store by the
  // thread that wrote last, and through an update whose scope is too narrow.
  bool observes(size_t next, size_t write) const override {
    const Event& own = trace_[next];
    if (own.mode.action != Action::write) return own.is_strong();
    return !own.is_strong() || own.thread == trace_[write].thread;
  }

  // Exemption::observed_atomic_write
  bool is_observed_atomic_write(size_t earlier, size_t later) const {
    const History& history = history_of(later);
    const auto stands_for_earlier = [&](size_t write) {
      return (write == earlier || (trace_[earlier].is_strong() && precedes(earlier, write))) &&
             std::ranges::any_of(history.accesses, [&](size_t read) { return could_see(read, write); });
    };
    return std::ranges::any_of(history.writes, stands_for_earlier) &&
           std::ranges::any_of(history.accesses, [&](size_t other) {
             return trace_[other].is_strong() && precedes(other, later);
           });
  }

  // Exemption::overwrite_after_flag
  bool is_overwrite_after_flag(size_t read, size_t write) const {
    if (trace_[read].writes()) return false;
    bool has_passed_barrier = false;
    bool has_stored_flag = false;
    bool has_polled = false;
    for (size_t index = 0; index < write; ++index) {
      const Event& event = trace_[index];
      if (index > read && event.thread == trace_[read].thread && event.kind == Event::departure)
        has_passed_barrier = has_passed_barrier || is_of_whole_block(event.barrier);
      if (!is_device_atomic(index) || event.location.first != 0) continue;
      has_stored_flag = has_stored_flag || (has_passed_barrier && event.block() == trace_[read].block() &&
                                            event.mode.action == Action::write);
      has_polled =
          has_polled || (event.block() == trace_[write].block() && event.mode.action == Action::read);
    }
    return has_stored_flag && has_polled;
  }

  // Limit: a device-scope atomic replaces the ones ordered before it, so a block-scope atomic in its block is
  // not compared with them.
  bool is_replaced_atomic(size_t earlier, size_t later) const {
    return is_device_atomic(earlier) && std::ranges::any_of(history_of(later).accesses, [&](size_t other) {
             return trace_[other].is_strong() && are_morally_strong(other, later) &&
                    (trace_[other].writes() || !trace_[earlier].writes()) &&
                    (precedes(earlier, other) || (trace_[earlier].writes() && could_see(other, earlier)));
           });
  }

  bool could_see(size_t read, size_t write) const {
    return read > write && trace_[write].is_strong() && trace_[read].is_strong() && trace_[read].reads() &&
           are_morally_strong(write, read);
  }
  bool is_device_atomic(size_t event) const {
    return trace_[event].kind == Event::access && trace_[event].is_strong() &&
           !trace_[event].has_block_scope();
  }
  bool is_of_whole_block(uint32_t barrier) const {
    return std::ranges::count_if(trace_, [&](const Event& event) {
             return event.kind == Event::departure && event.barrier == barrier;
           }) == kBlockSize;
  }

  static Trace without_ordering(Trace trace) {
    for (Event& event : trace) event.mode.ordering = std::min(event.mode.ordering, Ordering::relaxed);
    return trace;
  }

  Trace relaxed_;
  PtxModel barriers_alone_{relaxed_};
};

// The races that the detector may report: those of PTX, and the ones that only an order which it does not
// follow would prevent.
class PermittedRaces final : public PtxModel {
 public:
  using PtxModel::PtxModel;

 private:
  // Limit: an acquire is checked before it acquires, so only what precedes its thread's previous event
  // precedes it.
  bool precedes_access(size_t earlier, size_t access) const override {
    for (size_t previous = access; previous-- > earlier;) {
      if (trace_[previous].thread == trace_[access].thread)
        return previous == earlier || precedes(earlier, previous);
    }
    return false;
  }

  // Limit: a block-scope flag access does not synchronise with another block, even through a wider update.
  bool can_synchronize(size_t write, size_t read) const override {
    return PtxModel::can_synchronize(write, read) && are_morally_strong(write, read);
  }

  // Limit: a pattern of two accesses, with no fence, is followed only from a release to later writes by its
  // thread, and only until another thread writes the word.
  bool can_form_pattern(size_t first, size_t last) const override {
    if (!PtxModel::can_form_pattern(first, last)) return false;
    if (trace_[first].kind == Event::fence || trace_[last].kind == Event::fence) return true;
    return trace_[first].writes() && trace_[last].writes() &&
           std::ranges::none_of(history_of(first).writes, [&](size_t write) {
             return first < write && write < last && trace_[write].thread != trace_[first].thread;
           });
  }
};

}  // namespace warpcheck::race_model
