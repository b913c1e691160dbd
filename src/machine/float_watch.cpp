#include "machine/float_watch.hpp"

#include <algorithm>
#include <cmath>

#include "machine/block.hpp"
#include "machine/isa/float_formats.hpp"

namespace warpcheck::machine {

const Op* run_watching_floats(const Op* op, Warp& warp) {
  const Site& site = *op->site;
  if (site.output_count != 1 || !isa::is_float(site.operands[0].type) || site.flow.rule != Flow::compute) {
    return op->run(op, warp);
  }
  PerLane<std::vector<double>> operands;
  for (const int lane : EachLane(warp.active())) {
    for (const Value& input : site.inputs())
      isa::append_floats(input.type, warp.bits_of(input, lane), operands[lane]);
  }
  const Op* next = op->run(op, warp);
  const auto is_finite = [](double value) { return std::isfinite(value); };
  std::optional<double> first_result;
  // Undefined data overflows easily, and is reported in its own right if it matters.
  const UndefinedBits* undefined = warp.frame().shadow.find(site.operands[0].slot, warp.active());
  const Lanes defined = warp.active() & ~(undefined != nullptr ? undefined->lanes : 0);
  const Lanes makers = lanes_where(defined, [&](int lane) {
    std::vector<double> results;
    isa::append_floats(site.operands[0].type, warp.bits_of(site.operands[0], lane), results);
    const auto made = std::ranges::find_if_not(results, is_finite);
    if (made == results.end() || !std::ranges::all_of(operands[lane], is_finite)) return false;
    first_result = first_result.value_or(*made);
    return true;
  });
  if (first_result) {
    warp.block().launch().notify(&Observer::on_nonfinite, Place{warp, warp.frame(), *op, makers},
                                 *first_result, std::span<const double>(operands[first_lane(makers)]));
  }
  return next;
}

}  // namespace warpcheck::machine
