#include "detect/race/race_habits.hpp"

#include "detect/race/aliasing.hpp"

namespace warpcheck::detect {
namespace {

using machine::Access;
using machine::Habit;

class RaceHabit : public machine::HabitWatch {
 protected:
  RaceHabit(const HabitContext& context, const WarpAccess& checked)
      : context_(context), checked_(checked), timeless_(checked.record) {}

  template <class AnyShadow>
  Record record_in(const AnyShadow& shadow, uint32_t warp) const {
    return Record(timeless_.bits() | shadow.pack(warp, context_.order.time_of(warp)) << Record::kEpochShift);
  }
  bool must_show_global_accesses() const {
    return context_.has_rare_checks || context_.excuses.needs_global_accesses();
  }

  const HabitContext context_;
  WarpAccess checked_;

 private:
  const Record timeless_;
};

class SharedHabit final : public RaceHabit {
 public:
  SharedHabit(const HabitContext& context, const Access& first, const WarpAccess& checked)
      : RaceHabit(context, checked),
        array_(*first.region),
        base_(first.offsets.base),
        offsets_(first.offsets) {}

  bool admits(uint32_t warp, int64_t shift) override {
    if (context_.has_rare_checks) return false;
    if (!checked_.record.is_write() && context_.block.only_reads_shared()) return true;
    checked_.record = record_in(context_.shared, warp);
    checked_.warp = warp;
    offsets_.base = base_ + shift;
    return context_.shared.postpone(array_, checked_, offsets_, context_.order);
  }

 private:
  const machine::Region& array_;
  const uint64_t base_;
  machine::Offsets offsets_;
};

// Reads an input. It keeps its own entry of the log open, so that several ops in one loop each make a series.
class LoggedHabit final : public RaceHabit {
 public:
  LoggedHabit(const HabitContext& context, const Access& first, const WarpAccess& checked, const Habit& habit,
              InputShare& share)
      : RaceHabit(context, checked),
        share_(share),
        offsets_(habit.offsets()),
        start_(first.region->address - first.object->address) {}

  bool admits(uint32_t warp, int64_t shift) override {
    if (must_show_global_accesses() || !share_.lock.try_lock()) return false;
    const bool is_logged = log(warp, shift);
    share_.lock.unlock();
    return is_logged;
  }

 private:
  // Reads are replayed in the order of their entries. That is of no account only within an era.
  bool log(uint32_t warp, int64_t shift) {
    const Record record = record_in(context_.global, warp);
    const HappensBefore::Floors floors = context_.order.floors_of(warp);
    return (series_ != nullptr && era_ == context_.order.era() &&
            series_->extend_by(record, floors, shift - first_shift_)) ||
           start_series(record, warp, shift);
  }

  [[gnu::noinline]] bool start_series(Record record, uint32_t warp, int64_t shift) {
    checked_.record = record;
    checked_.warp = warp;
    era_ = context_.order.era();
    series_ = share_.log.append(checked_, context_.order.floors_of(warp), offsets_, start_ + shift);
    if (series_ == nullptr) return false;
    first_shift_ = shift - int64_t{series_->count - 1} * series_->stride;
    return true;
  }

  InputShare& share_;
  LoggedAccess* series_ = nullptr;
  uint64_t era_ = 0;
  int64_t first_shift_ = 0;
  const machine::Offsets& offsets_;
  const uint64_t start_;
};

// Lanes whose bytes lie one after another.
struct LaneRun {
  uint64_t position;  // In the lines, for the habit's first access.
  uint32_t lane;
  uint32_t bytes;
};

std::vector<LaneRun> lane_runs_of(const Access& access, uint64_t start) {
  std::vector<LaneRun> runs;
  for (int lane = 0; lane < machine::kWarpSize; ++lane) {
    const uint64_t position = start + access.offsets[lane];
    if (!runs.empty() && runs.back().position + runs.back().bytes == position) {
      runs.back().bytes += access.mode.size;
    } else {
      runs.push_back({position, static_cast<uint32_t>(lane), access.mode.size});
    }
  }
  return runs;
}

// Has its accesses checked at once, against the shadow of an allocation.
class CheckedHabit : public RaceHabit {
 protected:
  CheckedHabit(const HabitContext& context, const Access& first, const WarpAccess& checked)
      : RaceHabit(context, checked),
        shadow_(context.global.of(*first.region)),
        settled_tag_(ShadowLine::tag_of(shadow_.planes.generation(), checked.record.kind(), false)) {
    if (context.block.launch().kernel().abilities().has_read_only_loads &&
        (checked.record.is_write() || first.mode.is_read_only))
      written_in_ = &Aliasing::mark_of(*first.object, context.global.lines_of(*first.region));
  }

  // Aliasing has to see a write to what it has not marked, and a read-only load of what it has.
  bool must_show() const {
    if (must_show_global_accesses()) return true;
    if (written_in_ == nullptr) return false;
    const bool is_marked = written_in_->load(std::memory_order_relaxed) == shadow_.planes.generation();
    return checked_.record.is_write() ? !is_marked || context_.excuses.needs_plain_stores() : is_marked;
  }

  const Shadow shadow_;
  const uint32_t settled_tag_;

 private:
  const std::atomic<uint32_t>* written_in_ = nullptr;
};

// Many lanes read each word, which is therefore soon settled.
class SettledHabit final : public CheckedHabit {
 public:
  SettledHabit(const HabitContext& context, const Access& first, const WarpAccess& checked)
      : CheckedHabit(context, first, checked) {
    positions_.push_back(shadow_.start + first.offsets[0]);
    for (int lane = machine::kEight; lane < machine::kWarpSize; lane += machine::kEight) {
      if (first.offsets[lane] != first.offsets[lane - 1])
        positions_.push_back(shadow_.start + first.offsets[lane]);
    }
  }

  bool admits(uint32_t /*warp*/, int64_t shift) override {
    if (must_show()) return false;
    return std::ranges::all_of(positions_, [&](uint64_t first) {
      return shadow_.is_settled(settled_tag_, first + shift, checked_.used_bytes);
    });
  }

 private:
  std::vector<uint64_t> positions_;
};

// A store keeps its lines locked until it is done, for the reason that RaceWatch gives.
enum class Locking : uint8_t { none, each_line, until_released };

template <Locking How>
class SketchedHabit final : public CheckedHabit {
 public:
  SketchedHabit(const HabitContext& context, const Access& first, const WarpAccess& checked)
      : CheckedHabit(context, first, checked), runs_(lane_runs_of(first, shadow_.start)) {}

  // Locks are taken in the order of their addresses.
  bool is_possible() const {
    const auto overlap = [](const LaneRun& one, const LaneRun& next) {
      return next.position < one.position + one.bytes;
    };
    return std::ranges::all_of(runs_,
                               [](const LaneRun& run) { return (run.position | run.bytes) % 4 == 0; }) &&
           (How != Locking::until_released || std::ranges::adjacent_find(runs_, overlap) == runs_.end());
  }

  bool admits(uint32_t warp, int64_t shift) override {
    if (must_show() || shift % 4 != 0) return false;
    const Record record = record_in(context_.global, warp);
    const bool is_done =
        runs_.size() == machine::kWarpSize ? add_lanes(record, warp, shift) : add_runs(record, warp, shift);
    if (How == Locking::each_line || (How == Locking::until_released && !is_done)) release();
    return is_done;
  }

  void release() override {
    for (ShadowLine* line : std::span(locked_).first(std::exchange(locked_count_, 0))) line->lock.unlock();
  }

 private:
  bool add_lanes(Record record, uint32_t warp, int64_t shift) {
    const uint32_t words = UINT32_MAX >> (32 - checked_.size / 4);
    for (const LaneRun& run : runs_) {
      const uint64_t word = (run.position + shift) / 4;
      if (!add(word / kWordsInLine, Span::of_one_lane(record, run.lane), words << word % kWordsInLine, warp))
        return false;
    }
    return true;
  }

  bool add_runs(Record record, uint32_t warp, int64_t shift) {
    const int size_bits = std::countr_zero(checked_.size);
    for (const LaneRun& run : runs_) {
      const uint64_t begin = (run.position + shift) / 4;
      const uint64_t end = begin + run.bytes / 4;
      for (uint64_t word = begin; word < end; word = (word | (kWordsInLine - 1)) + 1) {
        const uint32_t first = word % kWordsInLine;
        const uint32_t words = UINT32_MAX >> (32 - std::min<uint64_t>(end - word, 32)) << first;
        const uint32_t lane = run.lane + ((word - begin) * 4 >> size_bits);
        if (!add(word / kWordsInLine, Span::of_lanes(record, checked_.size, lane, first), words, warp))
          return false;
      }
    }
    return true;
  }

  [[gnu::always_inline]] bool add(uint64_t index, Span span, uint32_t words, uint32_t warp) {
    ShadowLine& line = shadow_.lines[index];
    if constexpr (How != Locking::none) {
      if (How == Locking::each_line && line.is_settled(settled_tag_, words)) return true;
      lock(line);
    }
    return shadow_.sketch(index, span, words, context_.order, warp) || line.is_settled(settled_tag_, words);
  }

  void lock(ShadowLine& line) {
    if (locked_count_ != 0 && locked_[locked_count_ - 1] == &line) return;
    if (How == Locking::each_line) release();
    line.lock.lock();
    locked_[locked_count_++] = &line;
  }

  const std::vector<LaneRun> runs_;
  uint32_t locked_count_ = 0;
  machine::PerLane<ShadowLine*> locked_{};
};

template <Locking How>
bool watch_sketches(const HabitContext& context, const Access& first, const WarpAccess& checked,
                    Habit& habit) {
  auto watch = std::make_unique<SketchedHabit<How>>(context, first, checked);
  if (!watch->is_possible()) return false;
  return How == Locking::until_released ? habit.add_holder_of_locks(std::move(watch))
                                        : habit.add(std::move(watch));
}

}  // namespace

bool watch_shared_habit(const HabitContext& context, const Access& first, const WarpAccess& checked,
                        Habit& habit) {
  return habit.add(std::make_unique<SharedHabit>(context, first, checked));
}

// The first access has been checked, so a write has closed its input for good.
bool watch_global_habit(const HabitContext& context, const Access& first, const WarpAccess& checked,
                        Habit& habit) {
  const bool writes = checked.record.is_write();
  if (InputShare* share = writes ? nullptr : context.global.open_log_for(first))
    return habit.add(std::make_unique<LoggedHabit>(context, first, checked, habit, *share));
  if (!writes && first.offsets.step == 0)
    return habit.add(std::make_unique<SettledHabit>(context, first, checked));
  if (!context.global.of(*first.region).has_sketches || std::popcount(checked.used_bytes) != checked.size)
    return false;
  if (!context.block.launch().has_rivals())
    return watch_sketches<Locking::none>(context, first, checked, habit);
  return writes ? watch_sketches<Locking::until_released>(context, first, checked, habit)
                : watch_sketches<Locking::each_line>(context, first, checked, habit);
}

}  // namespace warpcheck::detect
