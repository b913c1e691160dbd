#include "machine/trace.hpp"

#include <algorithm>
#include <cmath>

#include "machine/block.hpp"
#include "machine/isa/float_formats.hpp"

namespace warpcheck::machine {
namespace {

constexpr uint32_t kWideSlot = kWarpSize * 8;

std::span<const Value> inputs_of(const Site& site) {
  return std::span(site.operands).subspan(site.output_count);
}
std::span<const Value> outputs_of(const Site& site) {
  return std::span(site.operands).first(site.output_count);
}

uint64_t undefined_bits(const Warp& warp, const Value& value, int lane) {
  const Taint* taint = warp.frame().shadow.find(value.slot, lane_bit(lane));
  return taint != nullptr ? taint->bits[lane] & bits_in(value.type) : 0;
}

void add(Taint& result, int lane, uint64_t bits, Origin origin) {
  if (bits == 0) return;
  if (!has_lane(result.lanes, lane)) {
    result.lanes |= lane_bit(lane);
    result.bits[lane] = result.origins[lane] = 0;
  }
  result.bits[lane] |= bits;
  if ((result.origins[lane] & kComputed) == 0) result.origins[lane] = origin;
}

// Compilers copy fields by shifting whole bytes. Any other shift is arithmetic.
bool is_arithmetic_shift(const Warp& warp, const Site& site, int lane) {
  const std::span<const Value> inputs = inputs_of(site);
  return inputs.size() == 2 && site.flow.steering == 0b10 && warp.bits_of(inputs[1], lane) % 8 != 0;
}

// Runs the op on scratch registers, where one input holds its undefined bits and the other data hold none.
void move_bits(const Op& op, Warp& warp, size_t moved, const Taint& taint, Taint& result) {
  static thread_local Frame scratch{.registers = ZeroedBuffer(op.slots.size() * kWideSlot)};
  const Site& site = *op.site;
  Op copy = op;
  for (size_t index = 0; index < site.operands.size(); ++index) {
    const Value& value = site.operands[index];
    copy.slots.at(index) = index * kWideSlot;
    if (index == 0) continue;
    std::byte* lanes = scratch.registers.data() + index * kWideSlot;
    const bool steers = (site.flow.steering >> (index - 1) & 1) != 0;
    std::memset(lanes, 0, kWideSlot);
    for (const int lane : EachLane(taint.lanes & warp.active())) {
      const uint64_t bits = steers ? warp.bits_of(value, lane) : index - 1 == moved ? taint.bits[lane] : 0;
      if (width_of(value.type) == Width::predicate) *reinterpret_cast<Lanes*>(lanes) |= (bits & 1) << lane;
      if (width_of(value.type) == Width::narrow) reinterpret_cast<uint32_t*>(lanes)[lane] = bits;
      if (width_of(value.type) == Width::wide) reinterpret_cast<uint64_t*>(lanes)[lane] = bits;
    }
  }
  const Lanes computed = lanes_where(taint.lanes & warp.active(),
                                     [&](int lane) { return is_arithmetic_shift(warp, site, lane); });
  scratch.code = site.code;
  const Warp::View view(warp, scratch, taint.lanes & warp.active());
  op.run(&copy, warp);
  const Type type = site.operands[0].type;
  const Value whole_slot{0, width_of(type) == Width::narrow ? Type::b32 : type};
  for (const int lane : EachLane(warp.active()))
    add(result, lane, warp.bits_of(whole_slot, lane),
        taint.origins[lane] | (has_lane(computed, lane) ? kComputed : 0));
}

// What one input's undefined bits do to the result, in one lane.
uint64_t spread(const Warp& warp, const Site& site, size_t input, int lane) {
  const std::span<const Value> inputs = inputs_of(site);
  const uint64_t bits = undefined_bits(warp, inputs[input], lane);
  if (bits == 0) return 0;
  if (site.flow.rule == Flow::bitwise) return bits;
  if (site.flow.rule == Flow::compute && isa::is_float_pair(inputs[input].type) &&
      site.operands[0].type == inputs[input].type)
    return ((bits & 0xFFFF) != 0 ? 0xFFFF : 0) | (bits >> 16 != 0 ? 0xFFFF0000 : 0);
  if (site.flow.rule == Flow::carry) return bits | (0 - bits);
  if (site.flow.rule == Flow::compute || site.flow.rule == Flow::move) return ~uint64_t{0};
  const Value& other = inputs[1 - input];
  const uint64_t other_bits = undefined_bits(warp, other, lane);
  const uint64_t other_value = warp.bits_of(other, lane);
  if (site.flow.rule == Flow::bit_and) return bits & (other_value | other_bits);
  if (site.flow.rule == Flow::bit_or) return bits & (~other_value | other_bits);
  return ((warp.bits_of(inputs[input], lane) ^ other_value) & ~(bits | other_bits)) != 0 ? 0 : 1;
}

bool is_literal(const Site& site, Slot slot) {
  return is_constant(slot) &&
         std::ranges::none_of(site.code->bound_arguments,
                              [&](const BoundArgument& bound) { return bound.value.slot == slot; });
}

// Compilers copy a field with its padding by masking, and clear a field before they `or` a value into it.
bool only_copies(const Warp& warp, const Site& site, size_t input, int lane) {
  if (site.flow.rule != Flow::bit_or) return site.flow.rule == Flow::bit_and;
  const Value& other = inputs_of(site)[1 - input];
  const uint64_t ones = warp.bits_of(other, lane) & ~undefined_bits(warp, other, lane);
  return is_literal(site, other.slot) || (ones & undefined_bits(warp, inputs_of(site)[input], lane)) == 0;
}

void propagate(const Op& op, Warp& warp) {
  static thread_local Taint result;
  const Site& site = *op.site;
  RegisterShadow& shadow = warp.frame().shadow;
  const std::span<const Value> inputs = inputs_of(site);
  result.lanes = 0;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const Taint* taint = shadow.find(inputs[input].slot, warp.active());
    if (taint == nullptr) continue;
    if (site.flow.rule == Flow::decide) {
      require_defined(op, warp, inputs[input], Use::branch);
    } else if (site.flow.rule == Flow::move && (site.flow.steering >> input & 1) == 0) {
      move_bits(op, warp, input, *taint, result);
    } else {
      for (const int lane : EachLane(taint->lanes & warp.active())) {
        add(result, lane, spread(warp, site, input, lane),
            taint->origins[lane] | (only_copies(warp, site, input, lane) ? 0 : kComputed));
      }
    }
  }
  for (const Value& output : outputs_of(site)) {
    shadow.define(output.slot, warp.active());
    for (const int lane : EachLane(result.lanes))
      shadow.spoil(output.slot, lane, result.bits[lane], result.origins[lane]);
  }
}

const Op* run_watching_floats(const Op* op, Warp& warp) {
  const Site& site = *op->site;
  if (site.output_count != 1 || !isa::is_float(site.operands[0].type) || site.flow.rule != Flow::compute) {
    return op->run(op, warp);
  }
  PerLane<std::vector<double>> operands;
  for (const int lane : EachLane(warp.active())) {
    for (const Value& input : inputs_of(site))
      isa::append_floats(input.type, warp.bits_of(input, lane), operands[lane]);
  }
  const Op* next = op->run(op, warp);
  const auto is_finite = [](double value) { return std::isfinite(value); };
  std::optional<double> first_result;
  const Lanes makers = lanes_where(warp.active(), [&](int lane) {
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

}  // namespace

const Op* trace(const Op* op, Warp& warp) {
  if (warp.frame().shadow.any() && op->site->flow.rule != Flow::own) propagate(*op, warp);
  return warp.block().launch().watches_floats() ? run_watching_floats(op, warp) : op->run(op, warp);
}

Lanes require_defined(const Op& op, Warp& warp, const Value& value, Use use) {
  RegisterShadow& shadow = warp.frame().shadow;
  const Taint* taint = shadow.find(value.slot, warp.active());
  if (taint == nullptr) return 0;
  const Lanes lanes =
      lanes_where(warp.active(), [&](int lane) { return undefined_bits(warp, value, lane) != 0; });
  if (lanes == 0) return 0;
  warp.block().launch().notify(&Observer::on_undefined_use, Place{warp, warp.frame(), op, lanes}, use,
                               taint->origins[first_lane(lanes)]);
  shadow.define(value.slot, lanes);
  return lanes;
}

}  // namespace warpcheck::machine
