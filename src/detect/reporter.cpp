#include "detect/reporter.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "detect/contributing_variables.hpp"
#include "detect/launch_arguments.hpp"
#include "detect/tally.hpp"
#include "report/labels.hpp"
#include "report/names.hpp"

namespace warpcheck::detect {
namespace {

using machine::kWarpSize;
using report::RaceWidth;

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

struct Reporter::Tallies : machine::Attachment {
  std::mutex mutex;
  std::unordered_map<uint64_t, Tally> by_key;
  std::vector<uint64_t> keys;  // In order of appearance.
  // By the key of its own tally, and with that of the finding which it joins if it stands.
  std::unordered_map<uint64_t, std::pair<uint64_t, Doubt>> doubts;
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

void ask_for_lines(Finding& finding) {
  const auto lacks_line = [](const report::Frame& frame) { return frame.line == 0; };
  // In a library's kernel, only the host's lines are the user's.
  if (std::ranges::all_of(finding.stack, lacks_line) ||
      (std::ranges::all_of(finding.stack, report::is_library_frame) &&
       std::ranges::all_of(finding.related.back().stack, lacks_line))) {
    finding.help += finding.help.empty() ? "" : "; ";
    finding.help += "build with `nvcc -g -lineinfo` to see source lines";
  }
}

void Reporter::forget_findings() {
  const std::lock_guard lock(mutex_);
  tickets_.clear();
  shared_keys_.clear();
  has_recorded_error_ = false;
}

void Reporter::on_launch_start(Launch& launch) { launch.attach(this, std::make_unique<Tallies>()); }

void Reporter::note(const Place& place, Kind kind, uint64_t key, const Describe& describe,
                    const machine::Access* access) {
  const Launch& launch = place.warp.block().launch();
  if (!launch.config().is_checked && !ends_a_launch(kind)) return;
  auto& tallies = launch.attachment<Tallies>(this);
  const std::lock_guard tally_lock(tallies.mutex);
  key = hash_of(key, kind, hash_of_pointer(&launch.kernel()));
  std::optional<uint64_t> shared = shared_key_of(key);
  if (!shared) shared = share_key(key, describe_at(place, kind, describe), launch);
  note_in(tallies, place, {kind, *shared}, describe, access);
}

std::optional<uint64_t> Reporter::shared_key_of(uint64_t key) {
  const std::lock_guard lock(mutex_);
  const auto found = shared_keys_.find(key);
  return found != shared_keys_.end() ? std::optional(found->second) : std::nullopt;
}

uint64_t Reporter::share_key(uint64_t key, const Finding& finding, const Launch& launch) {
  const uint64_t identity = std::hash<std::string>()(report::identity_of(finding));
  const std::lock_guard lock(mutex_);
  return shared_keys_[key] = hash_of(identity, finding.severity, hash_of_pointer(&launch.kernel()));
}

void Reporter::note_race(const Place& place, uint64_t key, RaceWidth width, const std::optional<Doubt>& doubt,
                         const Describe& describe) {
  const Launch& launch = place.warp.block().launch();
  key = hash_of(key, Kind::data_race, hash_of_pointer(&launch.kernel()));
  const uint64_t own_key = doubt ? hash_of(key, doubt->id) : key;
  auto& tallies = launch.attachment<Tallies>(this);
  const std::lock_guard tally_lock(tallies.mutex);
  if (doubt) tallies.doubts.try_emplace(own_key, key, *doubt);
  note_in(tallies, place, {Kind::data_race, own_key, width}, describe, nullptr);
}

void Reporter::note_excused_race(uint64_t key) {
  const std::lock_guard lock(mutex_);
  if (excused_.insert(key).second) sink_.count_excused_race();
}

void Reporter::settle_open_race(uint64_t doubt, bool stands) {
  std::unique_lock lock(mutex_);
  auto open = open_races_.extract(doubt);
  if (open.empty()) return;
  auto& [key, finding] = open.mapped();
  const auto known = tickets_.find(key);
  if (!stands) {
    lock.unlock();
    note_excused_race(key);
  } else if (known != tickets_.end() && report::width_of(finding) <= known->second.width) {
    sink_.repeat(known->second.ticket, finding.count);
  } else {
    if (known != tickets_.end()) report::mark_as_widening(finding, known->second.identity);
    record(key, finding);
  }
}

void Reporter::keep_open(uint64_t doubt, uint64_t key, const Tally& tally, const Launch& launch) {
  const std::lock_guard lock(mutex_);
  Finding& kept = open_races_.try_emplace(doubt, key, Finding{.count = 0}).first->second.finding;
  const uint64_t count = kept.count + tally.threads();
  if (kept.count == 0 || tally.width() > report::width_of(kept)) kept = complete(tally, launch);
  report::remove_widening_mark(kept);
  kept.count = count;
}

void Reporter::settle_doubts(Tallies& tallies, const Launch& launch) {
  for (const uint64_t own_key : std::exchange(tallies.keys, {})) {
    const auto found = tallies.doubts.find(own_key);
    if (found == tallies.doubts.end()) {
      tallies.keys.push_back(own_key);
      continue;
    }
    const auto& [key, doubt] = found->second;
    Tally& own = tallies.by_key[own_key];
    switch (doubt.judge()) {
      case Verdict::excused:
        note_excused_race(key);
        break;
      case Verdict::open:
        keep_open(doubt.id, key, own, launch);
        break;
      case Verdict::stands:
        tally_for(tallies, key).join(std::move(own));
        break;
    }
  }
}

Tally& Reporter::tally_for(Tallies& tallies, uint64_t key) {
  const auto [entry, is_new] = tallies.by_key.try_emplace(key);
  if (!is_new) return entry->second;
  tallies.keys.push_back(key);
  const std::lock_guard lock(mutex_);
  if (const auto known = tickets_.find(key); known != tickets_.end())
    entry->second.follow(known->second.identity, known->second.width);
  return entry->second;
}

void Reporter::note_in(Tallies& tallies, const Place& place, Fault fault, const Describe& describe,
                       const machine::Access* access) {
  Tally& tally = tally_for(tallies, fault.key);
  const bool is_first = tally.threads() == 0 && tally.width() == RaceWidth::none;
  tally.count(place, access);
  if (!tally.prefers(place, fault.width)) return;
  Finding finding = describe_at(place, fault.kind, describe);
  report::set_width(finding, fault.width);
  if (is_first && !tallies.doubts.contains(fault.key)) sink_.record_provisional(finding);
  tally.offer(std::move(finding), place, fault.width);
}

Finding Reporter::complete(const Tally& tally, const Launch& launch) {
  Finding finding = tally.complete(launch);
  if (finding.kind != Kind::unsupported && report::is_cuda_cpp(launch.config().labels.get()))
    add_arguments(finding, launch);
  return finding;
}

void Reporter::note_also(const Launch& launch, Kind kind, uint64_t key, std::string_view role,
                         std::span<const machine::Site* const> sites) {
  auto& tallies = launch.attachment<Tallies>(this);
  const std::lock_guard lock(tallies.mutex);
  key = hash_of(key, kind, hash_of_pointer(&launch.kernel()));
  const auto tally = tallies.by_key.find(shared_key_of(key).value_or(key));
  if (tally != tallies.by_key.end() && tally->second.is_described())
    tally->second.add_other(role, stack_of(sites));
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
  if (report::is_cuda_cpp(launch.config().labels.get())) add_contributing_variables(finding, place);
  finding.related.push_back({"launched", launch_stack(launch.config().launched_at, finding.kernel)});
  ask_for_lines(finding);
  if (launch.config().labels) report::apply_labels(finding, *launch.config().labels);
  return finding;
}

void Reporter::on_launch_end(Launch& launch) {
  auto& tallies = launch.attachment<Tallies>(this);
  if (!tallies.doubts.empty()) settle_doubts(tallies, launch);
  const std::lock_guard lock(mutex_);
  for (const uint64_t key : tallies.keys) {
    Tally& tally = tallies.by_key[key];
    if (tally.is_described()) {
      record(key, complete(tally, launch));
    } else if (tickets_.contains(key)) {
      sink_.repeat(tickets_[key].ticket, tally.threads());
    }
  }
}

void Reporter::note_host(const machine::CallStack& stack, Kind kind, uint64_t key, const Describe& describe) {
  key = hash_of(key, kind, hash_of_stack(stack));
  const std::lock_guard lock(mutex_);
  if (const auto known = tickets_.find(key); known != tickets_.end())
    return sink_.repeat(known->second.ticket, 1);
  Finding finding{.kind = kind, .stack = stack_of(stack)};
  describe(finding);
  record(key, finding);
}

void Reporter::record(uint64_t key, const Finding& finding) {
  tickets_[key] = {sink_.record(finding), report::identity_of(finding), report::width_of(finding)};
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
    return base_name(frame.function) == base_name(kernel) && !report::is_script(frame);
  });
  if (stub != frames.end() && stub + 1 != frames.end() && stub - frames.begin() < 4)
    frames.erase(frames.begin(), stub + 1);
  report::fold_library_frames(frames);
  return frames;
}

}  // namespace warpcheck::detect
