#include "detect/race/async_operands.hpp"

#include <fmt/format.h>

#include "detect/access_names.hpp"
#include "detect/stale_waits.hpp"

namespace warpcheck::detect {

void AsyncOperands::on_start() {
  operations_.resize(1);
  writers_.assign(block_.shared_storage_size() / kWordSize + 1, 0);
  readers_.assign(block_.shared_storage_size() / kReadUnit + 1, {});
}

// Returns an operation that the lane conflicts with and may not be ordered after, or 0. `finished` is one
// that it is known to be ordered after.
uint32_t AsyncOperands::unfinished_at(const machine::Access& access, int lane, const HappensBefore& order,
                                      uint32_t& finished) const {
  const auto is_unfinished = [&](uint32_t index) {
    if (index == 0 || index == finished) return false;
    const Operation& earlier = operations_[index];
    if (earlier.action == machine::Action::update && access.mode.action == machine::Action::update)
      return false;
    if (!order.knows(earlier.completion, access.warp.index(), lane)) return true;
    finished = index;
    return false;
  };
  const uint64_t position = access.region->position + access.offsets[lane];
  for (uint32_t byte = 0; byte < access.mode.size; byte += kWordSize) {
    const uint32_t writer = writers_[(position + byte) / kWordSize];
    if ((access.used_bytes() >> byte & 15) != 0 && is_unfinished(writer)) return writer;
  }
  for (uint32_t byte = 0; access.mode.action != machine::Action::read && byte < access.mode.size;
       byte += kReadUnit) {
    const Readers& readers = readers_[(position + byte) / kReadUnit];
    if (const auto* reader = std::ranges::find_if(readers, is_unfinished); reader != readers.end())
      return *reader;
  }
  return 0;
}

bool AsyncOperands::check(const machine::Access& access, uint32_t place, const HappensBefore& order) {
  const bool are_alike = order.are_lanes_alike(access.warp.index());
  // This is Exemption::hoisted_load.
  const Lanes users = access.mode.has_condition_of_use
                          ? access.warp.predicate(access.op.site->operands.back().slot)
                          : machine::kAllLanes;
  uint32_t finished = 0;
  uint32_t culprit = 0;
  const Lanes early = machine::lanes_where(access.lanes & users, [&](int lane) {
    if (!are_alike) finished = 0;
    const uint32_t unfinished = unfinished_at(access, lane, order, finished);
    if (culprit == 0) culprit = unfinished;
    return unfinished != 0;
  });
  if (early != 0) report(access, early, operations_[culprit]);
  // An mbarrier's own accesses are the only strong ones that have a completion and are not asynchronous.
  if (access.completion != nullptr && access.mode.is_bulk) record(access, place);
  return early != 0;
}

void AsyncOperands::record(const machine::Access& access, uint32_t place) {
  const Operation operation{*access.completion, place, access.mode.action};
  if (operations_.back() != operation) operations_.push_back(operation);
  const auto index = static_cast<uint32_t>(operations_.size() - 1);
  for (const int lane : machine::EachLane(access.lanes)) {
    const uint64_t position = access.region->position + access.offsets[lane];
    if (access.mode.action != machine::Action::read) {
      std::fill_n(&writers_[position / kWordSize], access.mode.size / kWordSize, index);
      continue;
    }
    Readers& readers = readers_[position / kReadUnit];
    auto* own = std::ranges::find_if(readers, [&](uint32_t other) {
      const machine::Completion& earlier = operations_[other].completion;
      return other == 0 ||
             (earlier.block == operation.completion.block && earlier.counter == operation.completion.counter);
    });
    *(own != readers.end() ? own : std::ranges::min_element(readers)) = index;
  }
}

void AsyncOperands::report(const machine::Access& access, Lanes lanes, const Operation& operation) {
  const uint64_t offset = access.offsets[machine::first_lane(lanes)];
  const bool is_read = operation.action == machine::Action::read;
  // With this key, the finding merges with that of UnawaitedCopies for a copy that nobody at all has waited
  // for.
  const Place place{access.warp, access.warp.frame(), access.op, lanes};
  reporter_.note(
      place, Kind::data_race,
      hash_of(access.region->address, operation.action, operation.completion.is_of_warpgroup()),
      [&](Finding& finding) {
        const Target target = targets_.of(access, access.region, access.region->address + offset);
        const std::string subject =
            fmt::format("{} of {}", name_of_access(access.mode, *access.op.site), target.name());
        const report::Stack stack = reporter_.stack_of(places_[operation.place].stack);
        if (operation.completion.is_of_warpgroup()) {
          finding.message = subject + " while a wgmma may still be reading it";
          finding.related.push_back({"wgmma issued", stack});
          finding.help =
              "a stage may be refilled only once each consumer has run wgmma.wait_group for it, and has then "
              "released it through a barrier that the writer waits for";
        } else if (access.mode.is_bulk && access.mode.action == machine::Action::write && !is_read) {
          finding.message = subject + " refills a stage before its consumers have released it";
          finding.related.push_back({"copy started", stack});
          finding.notes.emplace_back("nothing orders it after the end of the earlier copy to the same bytes");
          finding.help =
              "have the producer wait for an arrival from each consumer, in every block that it writes to";
        } else {
          finding.message = subject + fmt::format(" before the asynchronous copy {} it was awaited",
                                                  is_read ? "from" : "to");
          finding.related.push_back({"copy started", stack});
          finding.notes.emplace_back(
              "neither this thread, nor one that it has since synchronised with, waited for that phase of "
              "the copy's mbarrier");
          finding.help =
              "wait for the mbarrier in every thread that uses the memory, or put a barrier after the wait";
          StaleWaits::explain(finding, access.warp.block(), access.warp.index(), reporter_);
        }
        target.explain(finding, access.region->address + offset, reporter_);
      });
}

}  // namespace warpcheck::detect
