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

}  // namespace

TracedRun::TracedRun(std::span<const Op> ops) : ops_(ops), first_handler_(ops[0].run) {
  uint64_t sensitive_slots = 0;
  for (size_t index = ops.size() - 1; index != 0; --index) {
    const Site& site = *ops[index].site;
    if (!depends_on_values(site.flow) && (site.slot_summary & sensitive_slots) == 0) continue;
    sensitive_slots |= site.slot_summary;
    sensitive_.push_back(&site);
  }
}

// Most rules need no values, so the definedness of the whole run can be worked out before it runs.
const Op* TracedRun::enter(const Op* op, Warp& warp, const TracedRun& run) {
  const RegisterShadow& shadow = warp.frame().shadow;
  // A copy of the op is being run on masks of undefined bits.
  const bool is_copy = op != run.ops_.data();
  if (is_copy || warp.block().launch().watches_floats() ||
      std::ranges::any_of(run.sensitive_, [&](const Site* site) { return shadow.may_concern(*site); }))
    return run.first_handler_(op, warp);
  for (const Op& later : run.ops_.subspan(1)) {
    if (shadow.may_concern(*later.site)) propagate_definedness(later, warp);
  }
  return run.body(op, warp);
}

}  // namespace warpcheck::machine::native
