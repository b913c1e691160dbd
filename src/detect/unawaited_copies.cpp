#include "detect/unawaited_copies.hpp"

#include <fmt/format.h>

#include "detect/access_names.hpp"
#include "detect/stale_waits.hpp"
#include "machine/mbarriers.hpp"
#include "report/text.hpp"

namespace warpcheck::detect {

using machine::Access;
using machine::AsyncCopy;

namespace {

// A phase that expects too few bytes is complete too soon, and the later copies then fall into the next one.
bool explain_excess_bytes(Finding& finding, machine::Block& owner, const AsyncCopy& copy) {
  if (!copy.barrier) return false;
  const machine::Mbarriers::History& history =
      owner.extension<machine::Mbarriers>().by_position[*copy.barrier];
  if (history.bytes.expected != 0 || history.bytes.sent == 0 || history.phases == history.first_phase)
    return false;
  finding.notes.push_back(
      fmt::format("the mbarrier's phase was complete before this copy: expect_tx gave {}, and copies sent {}",
                  report::counted(history.earlier_bytes.expected, "byte"),
                  report::grouped(history.earlier_bytes.sent + history.bytes.sent)));
  finding.help = "the expect_tx counts of a phase must add up to the bytes that its copies send";
  return true;
}

}  // namespace

bool UnawaitedCopies::can_occur_in(const machine::Kernel& kernel) {
  // The last answer is cached, since a kernel may be launched very often and its text may be long.
  static thread_local std::tuple<const void*, uint32_t, bool> latest;
  auto& [text, sites, answer] = latest;
  if (text == kernel.function().body_text.data() && sites == kernel.site_count()) return answer;
  text = kernel.function().body_text.data();
  sites = kernel.site_count();
  return answer = std::ranges::any_of(kernel.codes(), [](const machine::Code& code) {
           return code.function->body_text.find("cp.async") != std::string_view::npos;
         });
}

void UnawaitedCopies::before_access(const Access& access) {
  if (access.region->space != machine::Space::shared) return;
  if (copies_ == nullptr) copies_ = &access.owner->extension<machine::AsyncCopies>();
  if (copies_->is_landing() || !copies_->may_be_writing_to(access)) return;
  const Lanes early =
      machine::lanes_where(access.lanes, [&](int lane) { return conflicting_copy(access, lane); });
  if (early != 0) report(access, early);
}

// Returns the unfinished copy that the lane conflicts with, if any. A store that changes nothing is left to
// the race detector, where Exemption::same_value_stores makes it a warning.
const AsyncCopy* UnawaitedCopies::conflicting_copy(const Access& access, int lane) const {
  const uint64_t position = access.region->position + access.offsets[lane];
  for (uint32_t byte = 0; byte < access.mode.size; byte += 4) {
    const AsyncCopy* copy = copies_->writing_to(position + byte);
    if (copy == nullptr || (access.used_bytes() >> byte & 15) == 0) continue;
    const bool changes_nothing = access.mode.action == machine::Action::write &&
                                 std::memcmp(access.data(lane), access.value(lane), access.mode.size) == 0;
    return changes_nothing ? nullptr : copy;
  }
  return nullptr;
}

void UnawaitedCopies::report(const Access& access, Lanes lanes) {
  const Place place{access.warp, access.warp.frame(), access.op, lanes};
  const int lane = machine::first_lane(lanes);
  const AsyncCopy& copy = *conflicting_copy(access, lane);
  reporter_.note(
      place, Kind::data_race,
      copy.barrier ? hash_of(access.region->address, machine::Action::write, false) : line_of(place),
      [&](Finding& finding) {
        const uint64_t address = access.region->address + access.offsets[lane];
        const Target target = Targets().of(access, access.region, address);
        finding.message = fmt::format("{} of {} before the asynchronous copy to it was awaited",
                                      name_of_access(access.mode, *access.op.site), target.name());
        finding.related.push_back({"copy started", reporter_.stack_of(copy.stack)});
        target.explain(finding, address, reporter_);
        if (access.mode.is_bulk && access.mode.action == machine::Action::write)
          finding.notes.emplace_back("a stage is refilled before its consumers have released it");
        if (explain_excess_bytes(finding, *access.owner, copy)) return;
        finding.help = copy.barrier
                           ? "wait for the barrier that the copy signals first"
                           : "commit the copy and wait for its group first; if another thread started it, "
                             "put a __syncthreads() after the wait";
        if (copy.barrier) StaleWaits::explain(finding, access.warp.block(), access.warp.index(), reporter_);
      });
}

}  // namespace warpcheck::detect
