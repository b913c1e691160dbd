#include "detect/race/stream_races.hpp"

#include <fmt/format.h>

#include "detect/target.hpp"
#include "report/names.hpp"

namespace warpcheck::detect {
namespace {

constexpr size_t kMostOperationsOnTimeline = 256;
constexpr size_t kMostTouches = size_t{1} << 19;

bool orders_memory(const StreamOperation& operation) {
  return operation.kernel != nullptr && operation.kernel->abilities().orders_memory;
}

std::string name_of(const StreamOperation& operation) {
  return operation.kernel != nullptr ? "kernel " + report::short_name(kernel_name(*operation.kernel))
                                     : std::string(operation.call);
}

}  // namespace

void StreamRaces::add(StreamOperation operation, const StreamClock& past) {
  touches_ += operation.footprint.size();
  for (std::deque<StreamOperation>& timeline : timelines_) {
    for (auto earlier = timeline.rbegin();
         earlier != timeline.rend() && !earlier->position.is_before(operation.position.clock); ++earlier) {
      const auto overlap = footprint_of(operation).conflict_with(
          footprint_of(*earlier), orders_memory(operation) && orders_memory(*earlier));
      if (!overlap) continue;
      report(operation, *earlier, *overlap);
      break;
    }
    prune(timeline, past);
  }
  if (operation.position.timeline >= timelines_.size()) timelines_.resize(operation.position.timeline + 1);
  timelines_[operation.position.timeline].push_back(std::move(operation));
}

void StreamRaces::release_records(const StreamClock& past) {
  for (std::deque<StreamOperation>& timeline : timelines_) {
    prune(timeline, past);
    // The launch before this one has released those that are older.
    const auto latest = std::find_if(timeline.rbegin(), timeline.rend(),
                                     [](const StreamOperation& some) { return some.kernel != nullptr; });
    if (latest != timeline.rend()) footprint_of(*latest);
  }
}

Footprint& StreamRaces::footprint_of(StreamOperation& operation) {
  if (operation.records != nullptr) {
    operation.footprint = maker_.make(*std::exchange(operation.records, nullptr));
    touches_ += operation.footprint.size();
  }
  return operation.footprint;
}

void StreamRaces::prune(std::deque<StreamOperation>& timeline, const StreamClock& past) {
  while (!timeline.empty() &&
         (timeline.front().position.is_before(past) || timeline.size() > kMostOperationsOnTimeline ||
          (touches_ > kMostTouches && timeline.size() > 1))) {
    touches_ -= timeline.front().footprint.size();
    timeline.pop_front();
  }
}

void StreamRaces::report(const StreamOperation& operation, const StreamOperation& earlier,
                         const Footprint::Overlap& overlap) {
  const uint64_t calls = hash_of_stack(operation.issued_at) + hash_of_stack(earlier.issued_at);
  reporter_.note_host({}, Kind::stream_race, calls, [&](Finding& finding) {
    const auto issued_at = [&](const StreamOperation& some) {
      return some.kernel != nullptr ? reporter_.launch_stack(some.issued_at, kernel_name(*some.kernel))
                                    : reporter_.stack_of(some.issued_at);
    };
    const auto stack_of = [&](const StreamOperation& some, const Touch& touch) {
      return touch.place != nullptr ? reporter_.stack_of(touch.place->stack) : issued_at(some);
    };
    finding.message = fmt::format("{} {} memory that {} {}, and nothing orders the two", name_of(operation),
                                  overlap.own->is_write ? "writes" : "reads", name_of(earlier),
                                  overlap.other->is_write ? "writes" : "reads");
    finding.stack = stack_of(operation, *overlap.own);
    finding.related.push_back({"conflicting access", stack_of(earlier, *overlap.other)});
    if (const machine::Allocation* allocation = memory_.find(overlap.address)) {
      Target{.region = allocation->region}.explain(finding, overlap.address, reporter_);
    }
    finding.notes.push_back(
        operation.stream == earlier.stream
            ? "both are on parallel branches of a graph"
            : fmt::format("this is on {}, and the other on {}", operation.stream, earlier.stream));
    if (operation.kernel != nullptr) {
      finding.kernel = kernel_name(*operation.kernel);
      finding.related.push_back({"launched", issued_at(operation)});
    }
    if (earlier.kernel != nullptr) finding.related.push_back({"the other launched", issued_at(earlier)});
    finding.help = "use one stream, make one wait for an event of the other, or synchronise between them";
  });
}

}  // namespace warpcheck::detect
