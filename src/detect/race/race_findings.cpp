#include "detect/race/race_findings.hpp"

#include <fmt/format.h>

#include "detect/stale_waits.hpp"

namespace warpcheck::detect {
namespace {

using machine::Action;
using machine::Ordering;

std::string name_of(const machine::AccessMode& mode) {
  if (mode.is_bulk) return "asynchronous " + std::string(detect::name_of(mode.action));
  const bool is_plain = mode.action == Action::update || !mode.is_strong();
  return (is_plain                               ? ""
          : mode.ordering == Ordering::volatile_ ? "volatile "
                                                 : "atomic ") +
         std::string(detect::name_of(mode.action));
}

// One missing barrier makes many pairs of source lines race, so all races on one object are one finding.
uint64_t key_of(const machine::Region& region, bool is_same_value) {
  return hash_of(is_same_value, region.space, hash_of_pointer(region.variable),
                 region.allocation != nullptr ? hash_of_stack(region.allocation->made_at) : 0);
}

bool is_copy_into(const machine::AccessMode& mode) { return mode.is_bulk && mode.action == Action::write; }

// Such a copy writes once more at its thread's wait.
bool is_awaited_copy(const AccessPlace& place) {
  const ptx::Instruction* instruction = place.stack.empty() ? nullptr : place.stack[0]->instruction;
  return instruction != nullptr && instruction->mnemonic.starts_with("cp.async");
}

const ptx::Operand* address_in(const machine::Site& site) {
  if (site.instruction == nullptr) return nullptr;
  const auto found =
      std::ranges::find(site.instruction->operands, ptx::Operand::Kind::address, &ptx::Operand::kind);
  return found != site.instruction->operands.end() && !found->parts.empty() ? &*found : nullptr;
}

// As in `counts[key] += 1`, where there is no place between the two for a barrier.
bool is_one_expression(const machine::Access& access, const AccessPlace& earlier) {
  if (earlier.stack.empty() || earlier.source_line != line_of(access.place())) return false;
  const ptx::Operand* own = address_in(*access.op.site);
  const ptx::Operand* other = address_in(*earlier.stack[0]);
  const auto spelling = [](const ptx::Operand& address) {
    return std::tie(address.value, address.parts[0].kind, address.parts[0].index, address.parts[0].name);
  };
  return own != nullptr && other != nullptr && spelling(*own) == spelling(*other);
}

void explain_missing_order(Finding& finding, const machine::Access& access, const Race& race,
                           const AccessPlace& place) {
  const machine::AccessMode& other = place.mode;
  const bool is_shared = access.region->space == machine::Space::shared;
  if (is_shared && (is_copy_into(access.mode) || is_copy_into(other))) {
    finding.notes.emplace_back(
        "a stage is refilled before its consumers have released it, or is used before its copy has started");
    finding.help =
        "have the producer wait for each consumer's arrival before it refills a stage, and each consumer "
        "wait for the barrier that says the stage is full";
    return;
  }
  const Epoch& earlier = race.conflict.epoch;
  const bool is_same_block = earlier.block() == access.warp.block().linear_index();
  const auto [weaker, stronger] = std::minmax({race.record.strength(), race.conflict.earlier.strength()});
  if (race.conflict.are_atomic) {
    finding.notes.emplace_back(
        access.mode.stores_back ? "volatile does not make a read, a change and a write into one atomic step"
                                : "the values differ, and volatile does not decide which one stays");
    finding.help = "use an atomic operation, or order the two with a barrier or a lock";
    return;
  }
  if (weaker == Strength::block && std::min(access.mode.scope, other.scope) == machine::Scope::cluster) {
    finding.notes.emplace_back("cluster scope, but the threads are in different clusters");
    finding.help = "use atomics of device scope";
    return;
  }
  if (weaker == Strength::block) {
    finding.notes.emplace_back("block scope, but the threads are in different blocks");
    finding.help = "use atomics of device scope";
    return;
  }
  if (!is_same_block && is_shared) {
    finding.notes.emplace_back(
        "the threads are in different blocks of a cluster, and __syncthreads orders only one");
    finding.help = "put a cluster.sync() between the two, or use atomics";
  } else if (!is_same_block) {
    finding.notes.emplace_back(
        race.has_block_scope_ordering
            ? "a fence, release or acquire has block scope, but the threads are in different blocks"
            : "the threads are in different blocks, with no release and acquire between them");
    finding.help =
        "give each element one writer, use atomics, fence on both sides of a flag, or split the kernel";
  } else if (is_one_expression(access, place)) {
    finding.notes.emplace_back("both threads come to this element by the same expression");
    finding.help = "use atomics, or give each element one writer between barriers";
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

report::RaceWidth width_of(const machine::Access& access, const Conflict& conflict) {
  if (conflict.epoch.block() != access.warp.block().linear_index()) return report::RaceWidth::blocks;
  return conflict.epoch.warp % 32 != access.warp.index() ? report::RaceWidth::warps
                                                         : report::RaceWidth::lanes;
}

void RaceFindings::add(const machine::Access& access, Record record, const Conflict& conflict,
                       bool is_same_value, std::optional<Doubt> doubt) {
  const Lanes lane = machine::lane_bit(conflict.lane);
  assert((access.lanes & lane) != 0);
  const auto known = std::ranges::find_if(races_, [&](const Race& race) {
    return race.conflict.earlier.place() == conflict.earlier.place() && race.is_same_value == is_same_value &&
           width_of(access, race.conflict) == width_of(access, conflict) &&
           (race.doubt ? race.doubt->id : 0) == (doubt ? doubt->id : 0);
  });
  if (known != races_.end()) {
    known->lanes |= lane;
  } else {
    races_.push_back({lane, record, conflict, access.offsets[conflict.lane], is_same_value,
                      launch_.has_block_scope_ordering, std::move(doubt)});
  }
}

void RaceFindings::add_excused(const machine::Access& access) {
  if (std::exchange(last_excused_, access.region) == access.region) return;
  reporter_.note_excused_race(access.warp.block().launch(), key_of(*access.region, false));
}

void RaceFindings::report(const machine::Access& access) {
  for (const Race& race : races_) {
    report_race(access, race);
    if (race.doubt) continue;
    list_racing_place(access, race, race.record.place());
    list_racing_place(access, race, race.conflict.earlier.place());
  }
  races_.clear();
}

void RaceFindings::report_race(const machine::Access& access, const Race& race) {
  const AccessPlace& earlier = launch_.records->places[race.conflict.earlier.place()];
  const Place place{access.warp, access.warp.frame(), access.op, race.lanes};
  const machine::Region& region = *access.region;
  const auto describe = [&](Finding& finding) {
    const uint64_t address = region.address + race.offset;
    const Target target = targets_.of(access, &region, address);
    const Epoch& epoch = race.conflict.epoch;
    const report::ThreadId other = thread_at(access.warp.block().launch(), epoch.block(),
                                             epoch.warp % 32 * machine::kWarpSize + epoch.lane);
    const report::Stack stack = reporter_.stack_of(earlier.stack);
    if (race.is_same_value) {
      finding.severity = report::Severity::warning;
      finding.message = "several threads store the same value to " + target.name();
    } else {
      finding.message = fmt::format("{} of {} races with another thread's {}", name_of(access.mode),
                                    target.name(), name_of(earlier.mode));
    }
    finding.subject = finding.message + (stack.empty() ? "" : fmt::format(" at {}", stack[0].line));
    finding.related.push_back({"conflicting access", stack});
    target.explain(finding, address, reporter_);
    finding.notes.push_back(fmt::format("the other {} is by {}", name_of(earlier.mode), text_of(other)));
    finding.details["other_thread"] = text_of(other);
    if (race.is_same_value) return;
    explain_missing_order(finding, access, race, earlier);
    if (const auto overlapping =
            targets_.other_argument(target, access.warp.block().launch(), earlier.stack)) {
      finding.notes.push_back(fmt::format("{} overlaps {}, through which the other {} goes", target.name(),
                                          overlapping->name(), name_of(earlier.mode)));
      finding.details["other_argument"] = int64_t{overlapping->argument.value_or(ArgumentField()).index} + 1;
      finding.help =
          "pass separate buffers, unless the kernel is meant to work in place; if it is, " + finding.help;
    }
    if (is_copy_into(access.mode) && epoch.block() == access.warp.block().linear_index())
      StaleWaits::explain(finding, access.warp.block(), epoch.warp % 32, reporter_);
    if (!earlier.mode.is_bulk && is_awaited_copy(earlier) && access.mode.action == Action::read) {
      finding.notes.emplace_back(
          "a wait covers only the copies of its own thread, so a barrier before it is too early");
      finding.help = "put a __syncthreads() after the wait for the copy";
    }
  };
  // A warning needs no remedy, and so has no width.
  const report::RaceWidth width =
      race.is_same_value ? report::RaceWidth::none : width_of(access, race.conflict);
  reporter_.note_race(place, key_of(region, race.is_same_value), width, race.doubt, describe);
}

// Adds the place's source line to the finding that the race went into.
void RaceFindings::list_racing_place(const machine::Access& access, const Race& race, uint32_t place) {
  if (!listed_places_.insert(hash_of(place, race.is_same_value, access.region->address)).second) return;
  reporter_.note_also(access.warp.block().launch(), Kind::data_race,
                      key_of(*access.region, race.is_same_value), "also racing",
                      launch_.records->places[place].stack);
}

}  // namespace warpcheck::detect
