#include "machine/definedness.hpp"

#include <algorithm>

#include "machine/block.hpp"
#include "machine/isa/float_formats.hpp"

namespace warpcheck::machine {
namespace {

constexpr uint32_t kWideSlot = kWarpSize * 8;

uint64_t undefined_bits(const Warp& warp, const Value& value, int lane) {
  const UndefinedBits* undefined = warp.frame().shadow.find(value.slot, lane_bit(lane));
  return undefined != nullptr ? undefined->bits[lane] & bits_in(value.type) : 0;
}

void add_undefined(UndefinedBits& result, int lane, uint64_t bits, Origin origin) {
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
  const std::span<const Value> inputs = site.inputs();
  return inputs.size() == 2 && site.flow.steering == 0b10 && warp.bits_of(inputs[1], lane) % 8 != 0;
}

// For an op that only moves bits. It runs the op on scratch registers, where one input holds its mask of
// undefined bits and the other data inputs hold zero. The output is then the mask of the result.
void move_bits(const Op& op, Warp& warp, size_t moved, const UndefinedBits& undefined,
               UndefinedBits& result) {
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
    for (const int lane : EachLane(undefined.lanes & warp.active())) {
      const uint64_t bits = steers               ? warp.bits_of(value, lane)
                            : index - 1 == moved ? undefined.bits[lane]
                                                 : 0;
      if (width_of(value.type) == Width::predicate) *reinterpret_cast<Lanes*>(lanes) |= (bits & 1) << lane;
      if (width_of(value.type) == Width::narrow) reinterpret_cast<uint32_t*>(lanes)[lane] = bits;
      if (width_of(value.type) == Width::wide) reinterpret_cast<uint64_t*>(lanes)[lane] = bits;
    }
  }
  const Lanes computed = lanes_where(undefined.lanes & warp.active(),
                                     [&](int lane) { return is_arithmetic_shift(warp, site, lane); });
  scratch.code = site.code;
  const Warp::View view(warp, scratch, undefined.lanes & warp.active());
  op.run(&copy, warp);
  const Type type = site.operands[0].type;
  const Value whole_slot{0, width_of(type) == Width::narrow ? Type::b32 : type};
  for (const int lane : EachLane(warp.active()))
    add_undefined(result, lane, warp.bits_of(whole_slot, lane),
                  undefined.origins[lane] | (has_lane(computed, lane) ? kComputed : 0));
}

// The bits of one lane's result that are undefined because of this input.
uint64_t spread(const Warp& warp, const Site& site, size_t input, int lane) {
  const std::span<const Value> inputs = site.inputs();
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

// Whether an `and` or an `or` counts as a copy and not as arithmetic. Compilers copy a field with its padding
// by masking, and clear a field before they `or` a value into it.
bool only_copies(const Warp& warp, const Site& site, size_t input, int lane) {
  if (site.flow.rule != Flow::bit_or) return site.flow.rule == Flow::bit_and;
  const Value& other = site.inputs()[1 - input];
  const uint64_t ones = warp.bits_of(other, lane) & ~undefined_bits(warp, other, lane);
  return is_literal(site, other.slot) || (ones & undefined_bits(warp, site.inputs()[input], lane)) == 0;
}

[[gnu::noinline]] void propagate_by_rule(const Op& op, Warp& warp) {
  UndefinedBits result;
  const Site& site = *op.site;
  RegisterShadow& shadow = warp.frame().shadow;
  const std::span<const Value> inputs = site.inputs();
  for (size_t input = 0; input < inputs.size(); ++input) {
    const UndefinedBits* undefined = shadow.find(inputs[input].slot, warp.active());
    if (undefined == nullptr) continue;
    if (site.flow.rule == Flow::decide) {
      require_defined(op, warp, inputs[input], Use::branch);
    } else if (site.flow.rule == Flow::move && (site.flow.steering >> input & 1) == 0) {
      move_bits(op, warp, input, *undefined, result);
    } else {
      for (const int lane : EachLane(undefined->lanes & warp.active())) {
        add_undefined(result, lane, spread(warp, site, input, lane),
                      undefined->origins[lane] | (only_copies(warp, site, input, lane) ? 0 : kComputed));
      }
    }
  }
  for (const Value& output : site.outputs()) {
    shadow.define(output.slot, warp.active());
    for (const int lane : EachLane(result.lanes))
      shadow.undefine(output.slot, lane, result.bits[lane], result.origins[lane]);
  }
}

}  // namespace

bool spoils_whole_result(const Site& site) {
  return site.flow.rule == Flow::compute && site.output_count == 1 &&
         !isa::is_float_pair(site.operands[0].type);
}

void propagate_definedness(const Op& op, Warp& warp) {
  if (!spoils_whole_result(*op.site)) return propagate_by_rule(op, warp);
  Spoiling spoiling;
  spoiling.find(op.site->inputs(), warp);
  spoiling.apply_to(op.slots[0], warp);
}

Lanes require_defined(const Op& op, Warp& warp, const Value& value, Use use) {
  RegisterShadow& shadow = warp.frame().shadow;
  const UndefinedBits* undefined = shadow.find(value.slot, warp.active());
  if (undefined == nullptr) return 0;
  const Lanes lanes =
      lanes_where(warp.active(), [&](int lane) { return undefined_bits(warp, value, lane) != 0; });
  if (lanes == 0) return 0;
  warp.block().launch().notify(&Observer::on_undefined_use, Place{warp, warp.frame(), op, lanes}, use,
                               undefined->origins[first_lane(lanes)]);
  shadow.define(value.slot, lanes);
  return lanes;
}

}  // namespace warpcheck::machine
