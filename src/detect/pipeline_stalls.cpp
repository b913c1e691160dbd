#include "detect/pipeline_stalls.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "detect/number_sets.hpp"
#include "detect/target.hpp"
#include "machine/mbarriers.hpp"
#include "machine/warpgroups.hpp"
#include "report/text.hpp"

namespace warpcheck::detect {
namespace {

constexpr size_t kMostWaits = 8;

// "warps 0-3, 8 of block (1,0,0) wait"
std::string warps_that_wait(const machine::Block& block, uint32_t warps) {
  const machine::Dim3& index = block.index();
  return fmt::format("{} of block ({},{},{}) wait{}", text_of_set("warp", warps), index.x, index.y, index.z,
                     std::has_single_bit(warps) ? "s" : "");
}

void explain_mbarrier(Finding& finding, const machine::Block& block, uint32_t position,
                      const machine::Mbarriers::History& history, uint32_t warps) {
  const machine::Region& region = *history.region;
  const uint32_t offset = position - region.position;
  const auto state = *reinterpret_cast<const machine::MbarrierState*>(region.data + offset);
  std::vector<std::string> lacks;
  if (state.pending != 0)
    lacks.push_back(fmt::format("it lacks {} of its {}", uint64_t{state.pending},
                                report::counted(state.expected, "arrival")));
  if (state.bytes != 0) {
    lacks.push_back(fmt::format("expect_tx gave {}, and copies sent {}",
                                report::counted(history.bytes.expected, "byte"),
                                report::grouped(history.bytes.sent)));
  }
  if (lacks.empty()) lacks.emplace_back("it has not been initialised");
  finding.notes.push_back(fmt::format("{} for phase {} of the mbarrier at byte {} of {}: {}",
                                      warps_that_wait(block, warps), history.phases - history.first_phase,
                                      offset, Target{.region = region}.name(), fmt::join(lacks, "; ")));
  if (state.pending == 0 && state.bytes != 0) {
    finding.help =
        "the expect_tx counts of a phase must add up to the bytes that its copies send, with whole boxes "
        "and the partners' multicasts";
  } else if (finding.help.empty()) {
    finding.help =
        "check each mbarrier's count of arrivals, and that each wait's parity flips once on every pass over "
        "the stages";
  }
}

void explain_registers(Finding& finding, const machine::Block& block, const machine::Warpgroups& groups) {
  const uint32_t warps =
      machine::lanes_where(UINT32_MAX, [&](int warp) { return groups.warps[warp].wanted_registers != 0; });
  if (warps == 0) return;
  finding.notes.push_back(fmt::format("{} in setmaxnreg for {} registers a thread",
                                      warps_that_wait(block, warps),
                                      groups.warps[machine::first_lane(warps)].wanted_registers));
  finding.help = "the limits of a block's threads must add up to at most 65,536 registers";
}

}  // namespace

void explain_pipeline_stall(Finding& finding, std::span<const machine::Block* const> blocks) {
  // Other clusters mostly wait in the same way as the first that does.
  for (const machine::Block* block : blocks) {
    if (block->rank() == 0 && !finding.notes.empty()) return;
    if (const auto* barriers = block->find_extension<machine::Mbarriers>()) {
      for (const auto& [position, history] : barriers->by_position) {
        const uint32_t warps = machine::lanes_where(
            history.waiting, [&](int warp) { return block->warps()[warp].alive() != 0; });
        if (warps != 0 && finding.notes.size() < kMostWaits)
          explain_mbarrier(finding, *block, position, history, warps);
      }
    }
    if (const auto* groups = block->find_extension<machine::Warpgroups>())
      explain_registers(finding, *block, *groups);
  }
}

}  // namespace warpcheck::detect
