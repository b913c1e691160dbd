#include "machine/native/traced_run.hpp"

#include <algorithm>

#include "machine/block.hpp"
#include "machine/definedness.hpp"

namespace warpcheck::machine::native {
namespace {

bool depends_on_values(Flow flow) {
  return flow.rule == Flow::move
             ? flow.steering != 0
             : flow.rule != Flow::compute && flow.rule != Flow::carry && flow.rule != Flow::bitwise;
}

void add_new(std::vector<Value>& values, std::span<const Value> more) {
  for (const Value& value : more) {
    const auto is_same = [&](const Value& other) {
      return other.slot == value.slot && other.type == value.type;
    };
    if (!is_constant(value.slot) && std::ranges::none_of(values, is_same)) values.push_back(value);
  }
}

}  // namespace

TracedRun::TracedRun(Run run)
    : ops_(run[0].op, run.size()),
      first_handler_(ops_[0].run),
      has_branches_(std::ranges::count(run, nullptr, &Step::recipe) != 0) {
  if (has_branches_) return;
  summarise(run);
  uint64_t sensitive_slots = 0;
  for (size_t index = ops_.size() - 1; index != 0; --index) {
    const Site& site = *ops_[index].site;
    if (!depends_on_values(site.flow) && (site.slot_summary & sensitive_slots) == 0) continue;
    sensitive_slots |= site.slot_summary;
    sensitive_.push_back(&site);
  }
}

void TracedRun::summarise(Run run) {
  std::map<Slot, std::vector<Value>> sources_by_result;
  for (size_t index = 1; index < run.size(); ++index) {
    const Site& site = *run[index].op->site;
    std::vector<Value> sources;
    for (const Value& input : site.inputs()) {
      const auto result = sources_by_result.find(input.slot);
      add_new(sources, result != sources_by_result.end() ? std::span<const Value>(result->second)
                                                         : std::span(&input, 1));
    }
    if (!spoils_whole_result(site)) add_new(prerequisites_, std::exchange(sources, {}));
    sources_by_result[site.operands[0].slot] = sources;
    if (!sources.empty() && outlives(run.subspan(index)))
      spoilables_.push_back({site.operands[0].slot, sources});
  }
  for (const auto& [slot, sources] : sources_by_result) {
    if (std::ranges::count(spoilables_, slot, &Spoilable::slot) == 0) other_results_.push_back(slot);
  }
}

// One result may replace a source of another, so all are worked out before any is kept.
bool TracedRun::follow_summary(const Warp& warp) const {
  RegisterShadow& shadow = warp.frame().shadow;
  for (const Value& value : prerequisites_) {
    if (shadow.find(value.slot, warp.active()) != nullptr) return false;
  }
  std::array<Spoiling, kLongestRun> spoilings;
  for (size_t index = 0; index < spoilables_.size(); ++index)
    spoilings[index].find(spoilables_[index].sources, warp);
  for (size_t index = 0; index < spoilables_.size(); ++index)
    spoilings[index].apply_to(spoilables_[index].slot, warp);
  for (const Slot slot : other_results_) shadow.define(slot, warp.active());
  return true;
}

// Most rules need no values, so the definedness of the whole run can be worked out before it runs.
const Op* TracedRun::enter(const Op* op, Warp& warp, const TracedRun& run) {
  // A copy of the op is being run on masks of undefined bits.
  const bool is_copy = op != run.ops_.data();
  if (is_copy || warp.block().launch().watches_floats()) return run.first_handler_(op, warp);
  const RegisterShadow& shadow = warp.frame().shadow;
  if (run.has_branches_) {
    const bool is_concerned =
        std::ranges::any_of(run.ops_, [&](const Op& own) { return shadow.may_concern(*own.site); });
    return (is_concerned ? run.first_handler_ : run.body)(op, warp);
  }
  if (run.follow_summary(warp)) return run.body(op, warp);
  if (std::ranges::any_of(run.sensitive_, [&](const Site* site) { return shadow.may_concern(*site); }))
    return run.first_handler_(op, warp);
  for (const Op& later : run.ops_.subspan(1)) {
    if (shadow.may_concern(*later.site)) propagate_definedness(later, warp);
  }
  return run.body(op, warp);
}

}  // namespace warpcheck::machine::native
