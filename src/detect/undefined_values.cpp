#include "detect/undefined_values.hpp"

#include <cassert>

namespace warpcheck::detect {

using machine::kComputed;
using machine::Origin;

Origin UndefinedValues::intern(uint64_t key, const std::function<Source()>& make) {
  const std::lock_guard lock(mutex_);
  Origin& origin = origins_[key];
  if (origin == 0) {
    sources_.push_back(make());
    origin = sources_.back().root = sources_.size();
    assert(origin < kByZero);
  }
  return origin;
}

UndefinedValues::Source& UndefinedValues::source_of(Origin origin) {
  return sources_.at((origin & ~(kComputed | kByZero)) - 1);
}

UndefinedValues::Source UndefinedValues::copy_of_source(Origin origin) {
  const std::lock_guard lock(mutex_);
  return source_of(origin);
}

Origin UndefinedValues::loaded(const machine::Access& access, int lane,
                               const std::function<UnwrittenRange()>& find_range) {
  const machine::Region& region = *access.region;
  const machine::CallStack made_at =
      region.allocation != nullptr ? region.allocation->made_at : machine::CallStack();
  const uint64_t key =
      hash_of(line_of(access.place()), targets_.key_of(access.place()), region.space, hash_of_stack(made_at));
  return intern(key, [&] {
    const uint64_t address = region.address + access.offsets[lane];
    const Target target = targets_.of(access, &region, address);
    Finding read;
    target.locate(read, address);
    for (std::string& note : read.notes) note.insert(0, "first read: ");
    if (const UnwrittenRange range = find_range(); range.begin != range.end && target.piece == nullptr)
      read.notes.push_back("by then " + text_of(range, region.size, target.element_size));
    return Source{
        Cause::load, {.device = access.place().stack()}, target.name(), made_at, std::move(read.notes)};
  });
}

// Neither this value nor the next is ever padding, so each counts as computed from the start.
Origin UndefinedValues::shuffled(const Place& place) {
  return intern(hash_of(line_of(place), Cause::shuffle),
                [&] { return Source{Cause::shuffle, {.device = place.stack()}}; }) |
         kComputed;
}

Origin UndefinedValues::divided(const Place& place) {
  return intern(hash_of(line_of(place), Cause::division),
                [&] { return Source{Cause::division, {.device = place.stack()}}; }) |
         kComputed | kByZero;
}

Origin UndefinedValues::parked(const Place& store, Origin origin) {
  const machine::Block& block = store.warp.block();
  const Launch& launch = block.launch();
  const std::lock_guard lock(mutex_);
  if (source_of(origin).store) return origin;
  Origin& known = origins_[hash_of(origin, line_of(store), hash_of_stack(launch.config().launched_at))];
  if (known == 0) {
    sources_.push_back(source_of(origin));
    known = sources_.size();
  }
  // The lowest thread is named, whichever the schedule ran first.
  const std::pair<uint64_t, uint32_t> rank{
      block.linear_index(), store.warp.index() * machine::kWarpSize + machine::first_lane(store.lanes)};
  if (std::optional<Store>& first = source_of(known).store; !first || rank < first->rank) {
    first = Store{{.device = store.stack()},
                  rank,
                  thread_at(launch, rank.first, rank.second),
                  &launch.kernel(),
                  shape_of(launch.config()),
                  launch.config().launched_at};
  }
  return known | kComputed;
}

Origin UndefinedValues::taken(const HostCall& call, const std::string& operand, const machine::Region& region,
                              const std::function<std::vector<std::string>()>& make_notes) {
  const machine::CallStack& made_at = region.allocation->made_at;
  return intern(
      hash_of(hash_of_stack(call.issued_at), std::hash<std::string>()(operand), hash_of_stack(made_at)), [&] {
        return Source{Cause::load, call.issued_at, operand + " of " + std::string(call.name), made_at,
                      make_notes ? make_notes() : std::vector<std::string>()};
      });
}

Origin UndefinedValues::parked(const HostCall& call, Origin origin) {
  const std::lock_guard lock(mutex_);
  if (source_of(origin).store) return origin;
  Origin& known = origins_[hash_of(origin, hash_of_stack(call.issued_at))];
  if (known == 0) {
    sources_.push_back(source_of(origin));
    sources_.back().store = Store{call.issued_at};
    known = sources_.size();
  }
  return known | kComputed;
}

void UndefinedValues::explain(Finding& finding, const Source& source, std::string_view consequence) const {
  if (source.cause == Cause::division) {
    finding.message = "an integer is divided by zero, and the result " + std::string(consequence);
    finding.subject = "division";
    finding.related.push_back({"used", std::exchange(finding.stack, reporter_.stack_of(source.stack))});
    finding.help = "a GPU does not trap, and gives an unspecified value; test the divisor first";
    return;
  }
  const bool is_shuffled = source.cause == Cause::shuffle;
  finding.message = (is_shuffled ? "a value shuffled from a lane that takes no part "
                                 : "an uninitialised value from " + source.memory + ' ') +
                    std::string(consequence);
  std::ranges::copy(source.notes, std::back_inserter(finding.notes));
  finding.related.push_back({is_shuffled ? "shuffled" : "first read", reporter_.stack_of(source.stack)});
  if (report::Stack made_at = reporter_.stack_of(source.allocated_at); !made_at.empty())
    finding.related.push_back({"allocated", std::move(made_at)});
}

// Findings are keyed by the root, so one undefined value gives one finding however many places use it. Nor is
// it reported again by each kernel that the parked results flow through.
void UndefinedValues::report_use(const Place& place, std::string_view consequence, Origin origin) {
  const void* kernel = &place.warp.block().launch().kernel();
  Origin root = 0;
  {
    const std::lock_guard lock(mutex_);
    root = source_of(origin).root;
    const void*& reported_by = source_of(root).reported_by;
    if (reported_by == nullptr) reported_by = kernel;
    if (reported_by != kernel && source_of(origin).store) return;
  }
  const Kind kind = (origin & kByZero) != 0 ? Kind::division_by_zero : Kind::uninitialized;
  reporter_.note(place, kind, root, [&](Finding& finding) {
    const Source source = copy_of_source(origin);
    explain(finding, source, consequence);
    if (source.store) finding.related.push_back({"stored", reporter_.stack_of(source.store->stack)});
  });
}

void UndefinedValues::report_use(const HostCall& call, std::string_view consequence, Origin origin,
                                 const Reporter::Describe& describe) {
  const Source source = copy_of_source(origin);
  {
    const std::lock_guard lock(mutex_);
    const void*& reported_by = source_of(source.root).reported_by;
    if (reported_by != nullptr && source.store) return;
    if (reported_by == nullptr) reported_by = this;
  }
  reporter_.note_host(call.issued_at, Kind::uninitialized, source.root, [&](Finding& finding) {
    explain(finding, source, consequence);
    if (source.store) finding.related.push_back({"stored", reporter_.stack_of(source.store->stack)});
    if (describe) describe(finding);
  });
}

void UndefinedValues::report_download(Origin origin, const Reporter::Describe& describe) {
  const Source source = copy_of_source(origin);
  if (!source.store) return;
  {
    const std::lock_guard lock(mutex_);
    const void*& reported_by = source_of(source.root).reported_by;
    if (reported_by != nullptr) return;
    reported_by = this;
  }
  const Store& store = *source.store;
  reporter_.note_host({}, Kind::uninitialized, source.root, [&](Finding& finding) {
    finding.stack = reporter_.stack_of(store.stack);
    explain(finding, source, "is computed into a result that reaches the host");
    describe(finding);
    if (store.kernel == nullptr) return;
    finding.kernel = kernel_name(*store.kernel);
    finding.launch_shape = store.launch_shape;
    finding.first_thread = store.thread;
    finding.related.push_back({"launched", reporter_.launch_stack(store.launched_at, finding.kernel)});
  });
}

void UndefinedValues::forget_reports() {
  const std::lock_guard lock(mutex_);
  for (Source& source : sources_) source.reported_by = nullptr;
}

report::Stack UndefinedValues::first_read_of(Origin origin) {
  return reporter_.stack_of(copy_of_source(origin).stack);
}

}  // namespace warpcheck::detect
