#include "detect/reporter.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/labels.hpp"
#include "report/names.hpp"

namespace warpcheck::detect {
namespace {

using machine::kWarpSize;

// Deeper recursion adds nothing to what tells faults apart.
constexpr int kCallsThatMatter = 8;

uint64_t line_of_site(const machine::Site& site) {
  return hash_of(hash_of_pointer(site.code), site.instruction != nullptr ? site.instruction->location : 0);
}

std::string text_of(const machine::Dim3& shape) {
  if (shape.y == 1 && shape.z == 1) return std::to_string(shape.x);
  return fmt::format("({},{},{})", shape.x, shape.y, shape.z);
}

std::string_view base_name(std::string_view function) {
  function = function.substr(0, function.find('<'));
  return function.substr(function.rfind(':') + 1);
}

bool ends_a_launch(Kind kind) {
  return kind == Kind::unsupported || kind == Kind::deadlock || kind == Kind::stack_overflow;
}

}  // namespace

struct Reporter::Tally {
  struct Counted {
    uint64_t block = UINT64_MAX;
    Lanes lanes = 0;
  };

  void extend(const Place& place, Lanes fresh, const machine::Access* access) {
    const auto block = static_cast<int64_t>(place.warp.block().linear_index());
    if (fresh != 0) blocks.add(block, block);
    lanes.at(place.warp.index()) |= fresh;
    if (access == nullptr || access->region == nullptr) return;
    if (region == 0) region = access->region->address;
    if (region != access->region->address) return;
    elements.size = static_cast<int64_t>(access->region->size / access->mode.size);
    std::optional<std::array<int64_t, 2>> run;
    for (const int lane : machine::EachLane(place.lanes)) {
      const int64_t element =
          static_cast<int64_t>(access->offsets[lane]) >> std::countr_zero(access->mode.size);
      if (run && (element < (*run)[0] || element - 1 > (*run)[1])) {
        elements.add((*run)[0], (*run)[1]);
        run.reset();
      }
      run = {run ? (*run)[0] : element, run ? std::max((*run)[1], element) : element};
    }
    if (run) elements.add((*run)[0], (*run)[1]);
  }

  void add_other(std::string_view role, report::Stack stack) {
    if (finding && stack != finding->stack &&
        std::ranges::count(finding->related, stack, &report::Related::stack) == 0 &&
        std::ranges::count(others, stack, &report::Related::stack) == 0) {
      others.push_back({std::string(role), std::move(stack)});
    }
  }

  std::map<std::string, report::Reach> reach(const machine::LaunchConfig& config) const {
    std::map<std::string, report::Reach> all{
        {"blocks", {static_cast<int64_t>(config.grid.count()), blocks.ranges}},
        {"threads", {static_cast<int64_t>(config.block.count())}}};
    for (size_t warp = 0; warp < lanes.size(); ++warp) {
      for (const int lane : machine::EachLane(lanes[warp]))
        all["threads"].add(warp * kWarpSize + lane, warp * kWarpSize + lane);
    }
    if (region != 0) all["elements"] = elements;
    return all;
  }

  Finding complete(const Launch& launch) const {
    Finding whole = finding.value();
    whole.count = threads;
    whole.related.insert(whole.related.begin() + 1, others.begin(), others.end());
    whole.reach = reach(launch.config());
    return whole;
  }

  report::Reach blocks;
  report::Reach elements;  // Of the access's own size.
  uint64_t region = 0;     // The address of the first that the fault touched.
  std::array<Lanes, 32> lanes{};
  std::optional<Finding> finding;                      // Absent for a fault that an earlier launch recorded.
  std::pair<uint64_t, uint32_t> first{UINT64_MAX, 0};  // Block and thread.
  uint64_t threads = 0;
  std::vector<report::Related> others;
  std::unordered_map<const machine::Warp*, Counted> counted;  // Warps are reused, so this stays small.
};

struct Reporter::Tallies : machine::Attachment {
  struct Doubt {
    uint64_t key;  // Of the finding that it joins if it stands.
    uint64_t id;
    std::function<Verdict()> judge;
  };

  std::mutex mutex;
  std::unordered_map<uint64_t, Tally> by_key;
  std::unordered_map<uint64_t, Doubt> doubts;  // By the key of its own tally.
  std::vector<uint64_t> keys;                  // In order of appearance.
};

uint64_t hash_of_stack(const machine::CallStack& stack) {
  uint64_t hash = 0;
  for (const void* address : stack.host) hash = hash_of(hash, hash_of_pointer(address));
  for (const machine::Site* site : stack.device) hash = hash_of(hash, hash_of_pointer(site));
  return hash;
}

uint64_t line_of(const Place& place) {
  uint64_t hash = line_of_site(*place.op.site);
  const machine::Frame* frame = &place.frame;
  for (int calls = 0; frame->caller != nullptr && calls < kCallsThatMatter; ++calls, frame = frame->caller) {
    if (frame->caller->code != frame->code) hash = hash_of(hash, line_of_site(*frame->call->site));
  }
  return hash;
}

std::string kernel_name(const machine::Kernel& kernel) {
  return report::signature_of(kernel.function().name).name;
}

std::string shape_of(const machine::LaunchConfig& config) {
  const std::string shared =
      config.dynamic_shared_size != 0 ? ", " + std::to_string(config.dynamic_shared_size) : "";
  return fmt::format("<<<{}, {}{}>>>", text_of(config.grid), text_of(config.block), shared);
}

report::ThreadId thread_at(const Launch& launch, uint64_t block, uint32_t thread) {
  const machine::Dim3 outer = launch.config().block_at(block);
  const machine::Dim3 inner = launch.config().block.unflatten(thread);
  return {{outer.x, outer.y, outer.z}, {inner.x, inner.y, inner.z}};
}

std::string text_of(const report::ThreadId& thread) {
  return fmt::format("block ({}) thread ({})", fmt::join(thread.block, ","), fmt::join(thread.thread, ","));
}

void Reporter::forget_findings() {
  const std::lock_guard lock(mutex_);
  tickets_.clear();
  has_recorded_error_ = false;
}

void Reporter::on_launch_start(Launch& launch) { launch.attach(this, std::make_unique<Tallies>()); }

void Reporter::note(const Place& place, Kind kind, uint64_t key, const Describe& describe,
                    const machine::Access* access) {
  const machine::Block& block = place.warp.block();
  if (!block.launch().config().is_checked && !ends_a_launch(kind)) return;
  key = hash_of(key, kind, hash_of_pointer(&block.launch().kernel()));
  auto& tallies = block.launch().attachment<Tallies>(this);
  const std::lock_guard tally_lock(tallies.mutex);
  note_in(tallies, place, kind, key, describe, access);
}

void Reporter::note_doubtful_race(const Place& place, uint64_t key, uint64_t doubt,
                                  std::function<Verdict()> judge, const Describe& describe) {
  const Launch& launch = place.warp.block().launch();
  key = hash_of(key, Kind::data_race, hash_of_pointer(&launch.kernel()));
  auto& tallies = launch.attachment<Tallies>(this);
  const std::lock_guard tally_lock(tallies.mutex);
  tallies.doubts.try_emplace(hash_of(key, doubt), Tallies::Doubt{key, doubt, std::move(judge)});
  note_in(tallies, place, Kind::data_race, hash_of(key, doubt), describe, nullptr);
}

void Reporter::note_excused_race(uint64_t key) {
  const std::lock_guard lock(mutex_);
  if (excused_.insert(key).second) sink_.count_excused_race();
}

void Reporter::settle_open_race(uint64_t doubt, bool stands) {
  std::unique_lock lock(mutex_);
  const auto open = open_races_.extract(doubt);
  if (open.empty()) return;
  const auto& [key, finding] = open.mapped();
  if (!stands) {
    lock.unlock();
    note_excused_race(key);
  } else if (const auto known = tickets_.find(key); known != tickets_.end()) {
    sink_.repeat(known->second, finding.count);
  } else {
    record(key, finding);
  }
}

void Reporter::settle_doubts(Tallies& tallies, const Launch& launch) {
  for (const uint64_t own_key : std::exchange(tallies.keys, {})) {
    const auto doubt = tallies.doubts.find(own_key);
    if (doubt == tallies.doubts.end()) {
      tallies.keys.push_back(own_key);
      continue;
    }
    const uint64_t key = doubt->second.key;
    Tally& own = tallies.by_key[own_key];
    const Verdict verdict = doubt->second.judge();
    if (verdict == Verdict::excused) {
      note_excused_race(key);
    } else if (verdict == Verdict::open) {
      const std::lock_guard lock(mutex_);
      const auto [open, is_first] = open_races_.try_emplace(doubt->second.id, key, own.complete(launch));
      if (!is_first) open->second.finding.count += own.threads;
    } else if (const auto [entry, is_new] = tallies.by_key.try_emplace(key, own); is_new) {
      tallies.keys.push_back(key);
      const std::lock_guard lock(mutex_);
      if (tickets_.contains(key)) entry->second.finding.reset();
    } else if (own.finding) {
      entry->second.add_other("also racing", own.finding->stack);
      entry->second.add_other("also racing", own.finding->related.front().stack);
    }
  }
}

void Reporter::note_in(Tallies& tallies, const Place& place, Kind kind, uint64_t key,
                       const Describe& describe, const machine::Access* access) {
  const machine::Block& block = place.warp.block();
  const auto [entry, is_new] = tallies.by_key.try_emplace(key);
  Tally& tally = entry->second;

  Tally::Counted& counted = tally.counted[&place.warp];
  if (counted.block != block.linear_index()) counted = {block.linear_index(), 0};
  tally.threads += std::popcount(place.lanes & ~counted.lanes);
  if (is_new || tally.finding) tally.extend(place, place.lanes & ~counted.lanes, access);
  counted.lanes |= place.lanes;

  if (is_new) {
    tallies.keys.push_back(key);
    const std::lock_guard lock(mutex_);
    if (tickets_.contains(key)) tally.first = {0, 0};
  }
  // The lowest thread is named, whichever the schedule ran first.
  const std::pair<uint64_t, uint32_t> thread{
      block.linear_index(), place.warp.index() * kWarpSize + machine::first_lane(place.lanes)};
  if (thread >= tally.first) return;
  tally.first = thread;
  Finding finding = describe_at(place, kind, describe);
  const bool is_same_fault =
      tally.finding && report::identity_of(*tally.finding) == report::identity_of(finding);
  if (is_new && !tallies.doubts.contains(key)) sink_.record_provisional(finding);
  if (is_new || is_same_fault) tally.finding = std::move(finding);
}

void Reporter::note_also(const Launch& launch, Kind kind, uint64_t key, std::string_view role,
                         std::span<const machine::Site* const> sites) {
  auto& tallies = launch.attachment<Tallies>(this);
  const std::lock_guard lock(tallies.mutex);
  const auto tally = tallies.by_key.find(hash_of(key, kind, hash_of_pointer(&launch.kernel())));
  if (tally != tallies.by_key.end() && tally->second.finding) tally->second.add_other(role, stack_of(sites));
}

Finding Reporter::describe_at(const Place& place, Kind kind, const Describe& describe) const {
  const machine::Block& block = place.warp.block();
  const Launch& launch = block.launch();
  Finding finding{
      .kind = kind,
      .kernel = kernel_name(launch.kernel()),
      .launch_shape = shape_of(launch.config()),
      .count = static_cast<uint64_t>(std::popcount(place.lanes)),
      .stack = stack_of(place.stack()),
      .first_thread = thread_at(launch, block.linear_index(),
                                place.warp.index() * kWarpSize + machine::first_lane(place.lanes))};
  describe(finding);
  finding.related.push_back({"launched", launch_stack(launch.config().launched_at, finding.kernel)});
  if (std::ranges::all_of(finding.stack, [](const report::Frame& frame) { return frame.line == 0; })) {
    finding.help += finding.help.empty() ? "" : "; ";
    finding.help += "build with `nvcc -g -lineinfo` to see source lines";
  }
  if (launch.config().labels) report::apply_labels(finding, *launch.config().labels);
  return finding;
}

void Reporter::on_launch_end(Launch& launch) {
  auto& tallies = launch.attachment<Tallies>(this);
  if (!tallies.doubts.empty()) settle_doubts(tallies, launch);
  const std::lock_guard lock(mutex_);
  for (const uint64_t key : tallies.keys) {
    Tally& tally = tallies.by_key[key];
    if (tally.finding) {
      record(key, tally.complete(launch));
    } else if (tickets_.contains(key)) {
      sink_.repeat(tickets_[key], tally.threads);
    }
  }
}

void Reporter::note_host(const machine::CallStack& stack, Kind kind, uint64_t key, const Describe& describe) {
  key = hash_of(key, kind, hash_of_stack(stack));
  const std::lock_guard lock(mutex_);
  if (const auto known = tickets_.find(key); known != tickets_.end()) return sink_.repeat(known->second, 1);
  Finding finding{.kind = kind, .stack = stack_of(stack)};
  describe(finding);
  record(key, finding);
}

void Reporter::record(uint64_t key, const Finding& finding) {
  tickets_[key] = sink_.record(finding);
  if (finding.severity == report::Severity::error) has_recorded_error_ = true;
}

report::Stack Reporter::stack_of(std::span<const machine::Site* const> sites) const {
  report::Stack stack;
  for (const machine::Site* site : sites) {
    for (ptx::SourceFrame& frame : site->source()) {
      stack.push_back({std::move(frame.file), frame.line, report::signature_of(frame.symbol).name});
    }
  }
  report::fold_library_frames(stack);
  return stack;
}

report::Stack Reporter::stack_of(const machine::CallStack& stack) const {
  if (stack.host.empty()) return stack_of(stack.device);
  report::Stack frames = symbolize_(stack.host);
  report::fold_library_frames(frames);
  return frames;
}

report::Stack Reporter::launch_stack(const machine::CallStack& stack, std::string_view kernel) const {
  if (!stack.device.empty()) return stack_of(stack);
  report::Stack frames = stack.host.empty() ? report::Stack() : symbolize_(stack.host);
  const auto stub = std::ranges::find_if(frames, [&](const report::Frame& frame) {
    return base_name(frame.function) == base_name(kernel) && !frame.file.ends_with(".py");
  });
  if (stub != frames.end() && stub + 1 != frames.end() && stub - frames.begin() < 4)
    frames.erase(frames.begin(), stub + 1);
  report::fold_library_frames(frames);
  return frames;
}

}  // namespace warpcheck::detect
