#include "detect/uneven_loops.hpp"

namespace warpcheck::detect {

// Time is counted in phases. A phase ends when the whole block passes a barrier.
class UnevenLoops::Watch final : public machine::BlockObserver {
 public:
  Watch(Reporter& reporter, const machine::Block& block) : reporter_(reporter), block_(block) {
    for (const machine::Code& code : block.launch().kernel().codes()) {
      for (uint32_t index = 0; index < code.uneven_loops.size(); ++index) loops_.push_back({&code, index});
    }
  }

  void on_start() override {
    phase_ = 1;
    is_whole_block_ = has_leavers_ = has_stragglers_ = false;
    for (Loop& loop : loops_) loop = {loop.code, loop.index};
    words_.assign(block_.shared_storage_size() / kWordSize + 1, {});
    latest_stores_.clear();
  }

  void on_loop_exit(const Place& place, uint32_t index) override {
    const uint32_t warp = place.warp.index();
    for (Loop& loop : loops_) {
      if (loop.code != place.frame.code || loop.index != index) continue;
      const Lanes leaving = loop.inside[warp] & place.lanes;
      if (leaving == 0) return;
      loop.inside[warp] &= ~leaving;
      loop.leaving[warp] |= leaving;
      loop.exit = place.op.site;
      has_leavers_ = true;
    }
  }

  void on_barrier_arrival(const Place& /*place*/, const machine::BarrierArrival& arrival) override {
    is_whole_block_ = arrival.expected_threads == 0;
  }

  void on_barrier_release(uint32_t /*id*/, uint32_t /*arrived*/, uint32_t /*released*/) override {
    if (!is_whole_block_) return;
    for (Loop& loop : loops_) {
      if (has_leavers_) judge_leavers(loop);
      loop.inside = loop.leaving = {};
      loop.later_access = nullptr;
      for_each_waiting([&](const Place& place) {
        if (loop.holds(place)) loop.inside[place.warp.index()] |= place.lanes;
      });
    }
    has_leavers_ = false;
    ++phase_;
  }

  bool watches_accesses() const override { return true; }
  bool watch_habit(const machine::Access& first, machine::Habit& /*habit*/) override {
    return first.region->space != machine::Space::shared;
  }

  void before_access(machine::Access& access) override {
    if (access.region->space != machine::Space::shared || access.is_remote()) return;
    for (Loop& loop : loops_) {
      if ((loop.leaving[access.warp.index()] & access.lanes) != 0) loop.later_access = access.op.site;
    }
    access.mode.action == machine::Action::read ? on_read(access) : on_write(access);
  }

 private:
  static constexpr uint32_t kWordSize = 4;
  using Threads = std::array<Lanes, 32>;

  struct Loop {
    bool holds(const Place& place) const {
      const machine::Op* op = &place.op;
      for (const machine::Frame* frame = &place.frame; frame != nullptr;
           op = frame->call, frame = frame->caller) {
        if (frame->code == code && holds(*op->site)) return true;
      }
      return false;
    }
    bool holds(const machine::Site& site) const {
      return site.instruction != nullptr &&
             code->uneven_loops[index][site.instruction - code->body->instructions.data()];
    }

    const machine::Code* code = nullptr;
    uint32_t index = 0;
    Threads inside{};   // They passed the last barrier in this loop, and have not left it since.
    Threads leaving{};  // They passed it too, and have left.
    const machine::Site* exit = nullptr;
    const machine::Site* later_access = nullptr;  // To shared memory, by a thread that is leaving.

    // For each thread that exited while others stayed, the phase in which it did. Empty until there is one.
    std::vector<uint32_t> exited_in;
    std::vector<const machine::Site*> missed_barrier;  // The first that such a thread missed.
  };

  // The latest plain store to a word of shared memory, if it was made in one of the loops.
  struct Word {
    uint64_t line = 0;
    uint32_t first_read = 0;  // The phase in which another thread first read it, or 0.
    uint32_t writer = 0;
  };

  template <class Visit>
  void for_each_waiting(Visit visit) const {
    for (const machine::Warp& warp : block_.warps()) {
      for (const machine::Path& path : warp.paths()) {
        if (path.state == machine::Path::State::at_barrier) visit(warp.place(path));
      }
    }
  }

  template <class Visit>
  void for_each_word(const machine::Access& access, Visit visit) {
    for (const int lane : machine::EachLane(access.lanes)) {
      const uint64_t start = access.region->position + access.offsets[lane];
      const uint64_t end = std::min<uint64_t>(start + access.mode.size, words_.size() * kWordSize);
      for (uint64_t at = start; at < end; at += kWordSize)
        visit(words_[at / kWordSize], access.warp.index() * machine::kWarpSize + lane);
    }
  }

  void judge_leavers(Loop& loop) {
    if (loop.leaving == Threads{}) return;
    std::optional<Place> barrier;
    for_each_waiting([&](const Place& place) {
      const Lanes staying = place.lanes & loop.inside[place.warp.index()];
      if (!barrier && staying != 0) barrier.emplace(place.warp, place.frame, place.op, staying);
    });
    if (!barrier) return;
    bool meet_here = false;
    bool meet_elsewhere = false;
    for_each_waiting([&](const Place& place) {
      if ((place.lanes & loop.leaving[place.warp.index()]) != 0)
        (&place.op == &barrier->op ? meet_here : meet_elsewhere) = true;
    });
    // Different barriers are another check's business, and some kinds may be met from different places.
    if (meet_elsewhere) return;
    if (!meet_here && loop.later_access == nullptr) return note_stragglers(loop, *barrier);
    const auto warp = static_cast<uint32_t>(
        std::ranges::find_if(loop.leaving, [](Lanes lanes) { return lanes != 0; }) - loop.leaving.begin());
    warn(*barrier, loop, warp * machine::kWarpSize + machine::first_lane(loop.leaving[warp]),
         [&](Finding& finding) {
           finding.notes.emplace_back(
               meet_here
                   ? "threads that left come back to the barrier while the others are still on that turn"
                   : "threads that left go on to touch shared memory");
           if (!meet_here)
             finding.related.push_back({"touched", reporter_.stack_of(std::span(&loop.later_access, 1))});
         });
  }

  void note_stragglers(Loop& loop, const Place& barrier) {
    if (loop.exited_in.empty()) loop.missed_barrier = barrier.stack();
    loop.exited_in.resize(block_.warps().size() * machine::kWarpSize);
    for (uint32_t warp = 0; warp < block_.warps().size(); ++warp) {
      for (const int lane : machine::EachLane(loop.leaving[warp]))
        loop.exited_in[warp * machine::kWarpSize + lane] = phase_;
    }
    has_stragglers_ = true;
  }

  void on_write(const machine::Access& access) {
    const Place place = access.place();
    const bool is_tracked = access.mode.action == machine::Action::write &&
                            std::ranges::any_of(loops_, [&](const Loop& loop) { return loop.holds(place); });
    // The compiler may copy a store, so two on one line count as one.
    const uint64_t line = !is_tracked                                  ? 0
                          : access.op.site->instruction->location != 0 ? line_of(place)
                                                                       : hash_of_pointer(&access.op);
    if (is_tracked) latest_stores_[line] = phase_;
    for_each_word(access, [&](Word& word, uint32_t thread) { word = {line, 0, thread}; });
  }

  void on_read(const machine::Access& access) {
    for_each_word(access, [&](Word& word, uint32_t thread) {
      if (word.line == 0 || word.writer == thread) return;
      if (word.first_read == 0) word.first_read = phase_;
      if (has_stragglers_) check_for_stale_read(access, word, thread);
    });
  }

  // A value is stale if it was used on a turn that its writer finished, and is used again after the others
  // have repeated the store. One that a thread leaves behind as it exits, as in a tree reduction, is not.
  void check_for_stale_read(const machine::Access& access, const Word& word, uint32_t thread) {
    const Place place{access.warp, access.warp.frame(), access.op,
                      machine::lane_bit(thread % machine::kWarpSize)};
    for (const Loop& loop : loops_) {
      const uint32_t exited_in = loop.exited_in.empty() ? 0 : loop.exited_in[word.writer];
      if (word.first_read >= exited_in || latest_stores_[word.line] < exited_in || !loop.holds(place))
        continue;
      warn(place, loop, word.writer, [&](Finding& finding) {
        finding.notes.emplace_back("the others then read what it stored in shared memory on an earlier turn");
        finding.related.push_back(
            {"stale read", std::exchange(finding.stack, reporter_.stack_of(loop.missed_barrier))});
      });
    }
  }

  void warn(const Place& place, const Loop& loop, uint32_t leaver, const Reporter::Describe& describe) const {
    reporter_.note(
        place, Kind::barrier_divergence, hash_of(hash_of_pointer(loop.code), loop.index),
        [&](Finding& finding) {
          finding.severity = report::Severity::warning;
          finding.message = "threads leave a loop that holds a barrier on different turns";
          finding.notes.push_back(text_of(thread_at(block_.launch(), block_.linear_index(), leaver)) +
                                  " leaves early");
          finding.related.push_back({"left", reporter_.stack_of(std::span(&loop.exit, 1))});
          describe(finding);
          finding.help =
              "give every thread of the block the same number of turns, and test the index inside the loop";
        });
  }

  Reporter& reporter_;
  const machine::Block& block_;
  std::vector<Loop> loops_;
  uint32_t phase_ = 0;
  bool is_whole_block_ = false;  // Of the barrier that was arrived at last.
  bool has_leavers_ = false;     // In this phase.
  bool has_stragglers_ = false;  // Some threads have stayed in a loop after others exited.
  std::vector<Word> words_;
  std::unordered_map<uint64_t, uint32_t> latest_stores_;  // The phase, by line.
};

std::unique_ptr<machine::BlockObserver> UnevenLoops::watch(const machine::Block& block) {
  const auto is_even = [](const machine::Code& code) { return code.uneven_loops.empty(); };
  if (!block.launch().config().is_checked || std::ranges::all_of(block.launch().kernel().codes(), is_even))
    return nullptr;
  return std::make_unique<Watch>(reporter_, block);
}

}  // namespace warpcheck::detect
