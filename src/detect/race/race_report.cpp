#include "detect/race/race_report.hpp"

#include <fmt/format.h>

namespace warpcheck::detect {
namespace {

using machine::Action;
using machine::Ordering;

std::string name_of(const machine::AccessMode& mode) {
  const bool is_plain = mode.action == Action::update || !mode.is_strong();
  return (is_plain                               ? ""
          : mode.ordering == Ordering::volatile_ ? "volatile "
                                                 : "atomic ") +
         std::string(detect::name_of(mode.action));
}

// One missing barrier sets many pairs of lines racing, so all races on one object are one fault.
uint64_t key_of(const machine::Region& region, const Race& race) {
  return hash_of(race.is_same_value, region.space, hash_of_pointer(region.variable),
                 region.allocation != nullptr ? hash_of_stack(region.allocation->made_at) : 0);
}

void explain_missing_order(Finding& finding, const machine::Access& access, const Race& race) {
  const Moment& earlier = race.conflict.moment;
  const bool is_same_block = earlier.block() == access.warp.block().linear_index();
  const auto [weaker, stronger] = std::minmax({race.strength, race.conflict.earlier.strength()});
  if (weaker == Strength::block) {
    finding.notes.emplace_back("block scope, but the threads are in different blocks");
    finding.help = "use atomics of device scope";
    return;
  }
  if (!is_same_block) {
    finding.notes.emplace_back(
        race.has_narrow_ordering
            ? "a fence, release or acquire has block scope, but the threads are in different blocks"
            : "the threads are in different blocks, with no release and acquire between them");
    finding.help =
        "give each element one writer, use atomics, fence on both sides of a flag, or split the kernel";
  } else if (earlier.warp % 32 != access.warp.index()) {
    finding.notes.emplace_back("no barrier between them");
    finding.help = "put a __syncthreads() between the two, or use atomics";
  } else {
    finding.notes.emplace_back(
        "no __syncwarp or barrier between them: the lanes of a warp need not run in step");
    finding.help = "put a __syncwarp() between the two, or use atomics";
  }
  if (weaker == Strength::weak && stronger >= Strength::block)
    finding.notes.emplace_back("only one of the two is atomic");
}

}  // namespace

void report_race(const machine::Access& access, const Race& race, const AccessPlace& earlier,
                 Reporter& reporter, Targets& targets) {
  const Place place{access.warp, access.warp.frame(), access.op, race.lanes};
  const machine::Region& region = *access.region;
  reporter.note(place, Kind::data_race, key_of(region, race), [&](Finding& finding) {
    const uint64_t address = region.address + race.offset;
    const Target target = targets.of(access, &region, address);
    const Moment& moment = race.conflict.moment;
    const report::ThreadId other = thread_at(access.warp.block().launch(), moment.block(),
                                             moment.warp % 32 * machine::kWarpSize + moment.lane);
    const report::Stack stack = reporter.stack_of(earlier.stack);
    if (race.is_same_value) {
      finding.severity = report::Severity::warning;
      finding.message = "several threads store the same value to " + target.name();
    } else {
      finding.message = fmt::format("{} of {} races with another thread's {}", name_of(access.mode),
                                    target.name(), name_of(earlier.mode));
    }
    finding.subject = finding.message + (stack.empty() ? "" : fmt::format(" at {}", stack[0].line));
    finding.related.push_back({"conflicting access", stack});
    target.explain(finding, address, reporter);
    finding.notes.push_back(fmt::format("the other {} is by {}", name_of(earlier.mode), text_of(other)));
    finding.details["other_thread"] = text_of(other);
    if (!race.is_same_value) explain_missing_order(finding, access, race);
  });
}

void report_racing_line(const machine::Access& access, const Race& race, const AccessPlace& line,
                        Reporter& reporter) {
  reporter.note_also(access.warp.block().launch(), Kind::data_race, key_of(*access.region, race),
                     "also racing", line.stack);
}

}  // namespace warpcheck::detect
