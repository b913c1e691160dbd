#include "machine/float_watch.hpp"

#include <algorithm>
#include <cmath>

#include "machine/block.hpp"
#include "machine/isa/float_formats.hpp"

namespace warpcheck::machine {

namespace {

bool is_finite(double value) { return std::isfinite(value); }
bool is_nan(double value) { return std::isnan(value); }

std::vector<double> floats_in(std::span<const Value> values, const Warp& warp, Lanes lanes) {
  std::vector<double> floats;
  for (const Value& value : values) {
    // Undefined data overflows easily, and is reported in its own right if it matters.
    const UndefinedBits* undefined = warp.frame().shadow.find(value.slot, lanes);
    for (const int lane : EachLane(lanes & ~(undefined != nullptr ? undefined->lanes : 0)))
      isa::append_floats(value.type, warp.bits_of(value, lane), floats);
  }
  return floats;
}

// An infinity that the program wrote may flow on, but not turn into a NaN.
std::optional<double> first_made(std::span<const double> results, std::span<const double> operands) {
  const bool are_finite = std::ranges::all_of(operands, is_finite);
  const auto made =
      are_finite ? std::ranges::find_if_not(results, is_finite) : std::ranges::find_if(results, is_nan);
  if (made == results.end() || std::ranges::any_of(operands, is_nan)) return std::nullopt;
  return *made;
}

// Each result comes from operands in many lanes.
const Op* run_watching_product(const Op* op, Warp& warp) {
  std::vector<double> operands = floats_in(op->site->inputs(), warp, warp.active());
  const Op* next = op->run(op, warp);
  const Lanes makers = lanes_where(warp.active(), [&](int lane) {
    return first_made(floats_in(op->site->outputs(), warp, lane_bit(lane)), operands).has_value();
  });
  if (const std::optional<double> made = first_made(floats_in(op->site->outputs(), warp, makers), operands)) {
    const double largest =
        operands.empty() ? 0 : std::ranges::max(operands, {}, [](double value) { return std::abs(value); });
    warp.block().launch().notify(&Observer::on_nonfinite, Place{warp, warp.frame(), *op, makers}, *made,
                                 std::span<const double>(&largest, 1));
  }
  return next;
}

}  // namespace

const Op* run_watching_floats(const Op* op, Warp& warp) {
  const Site& site = *op->site;
  if (site.output_count == 0 || !isa::is_float(site.operands[0].type)) return op->run(op, warp);
  if (site.instruction != nullptr &&
      (site.instruction->mnemonic.starts_with("mma.") || site.instruction->mnemonic.starts_with("wmma.mma")))
    return run_watching_product(op, warp);
  if (site.output_count != 1 || site.flow.rule != Flow::compute) return op->run(op, warp);
  PerLane<std::vector<double>> operands;
  for (const int lane : EachLane(warp.active()))
    operands[lane] = floats_in(site.inputs(), warp, lane_bit(lane));
  const Op* next = op->run(op, warp);
  std::optional<double> first_result;
  const Lanes makers = lanes_where(warp.active(), [&](int lane) {
    const std::optional<double> made =
        first_made(floats_in(site.outputs(), warp, lane_bit(lane)), operands[lane]);
    if (!first_result) first_result = made;
    return made.has_value();
  });
  if (first_result) {
    warp.block().launch().notify(&Observer::on_nonfinite, Place{warp, warp.frame(), *op, makers},
                                 *first_result, std::span<const double>(operands[first_lane(makers)]));
  }
  return next;
}

}  // namespace warpcheck::machine
