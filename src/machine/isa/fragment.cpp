#include "machine/isa/fragment.hpp"

#include "machine/block.hpp"
#include "machine/rendezvous.hpp"
#include "ptx/numbers.hpp"

namespace warpcheck::machine::isa {
namespace {

constexpr auto kElements = std::to_array<std::pair<std::string_view, uint32_t>>({{".b1", 1},
                                                                                 {".s4", 4},
                                                                                 {".u4", 4},
                                                                                 {".s8", 8},
                                                                                 {".u8", 8},
                                                                                 {".s32", 32},
                                                                                 {".e4m3", 8},
                                                                                 {".e5m2", 8},
                                                                                 {".f16", 16},
                                                                                 {".bf16", 16},
                                                                                 {".tf32", 32},
                                                                                 {".f32", 32},
                                                                                 {".f64", 64}});

void require_whole_warp(const Op& op, Warp& warp, const Exchange& /*exchange*/) {
  if (warp.alive() == kAllLanes) return;
  warp.block().launch().notify(&Observer::on_mask_fault, warp.place(op), MaskFault::names_absent_lane,
                               kAllLanes, ~warp.alive());
}

const Op* converge(const Op* op, Warp& warp) {
  if (warp.active() == kAllLanes) return warp.proceed(op + 1);
  if (warp.active() != warp.alive()) return meet(op, warp);
  require_whole_warp(*op, warp, {});
  return op + 1;
}

std::vector<ptx::Operand> vector_of(const Lowering& l, size_t operand, size_t count) {
  std::vector<ptx::Operand> parts = l.parts(operand);
  if (parts.size() != count)
    Lowering::refuse("a fragment should have " + std::to_string(count) + " registers");
  return parts;
}

}  // namespace

uint32_t bits_of(Element element) { return kElements.at(static_cast<size_t>(element)).second; }

std::vector<Element> elements_of(const Lowering& l) {
  std::vector<Element> elements;
  for (const std::string_view modifier : modifiers_of(l.instruction().mnemonic)) {
    for (size_t index = 0; index < kElements.size(); ++index) {
      if (kElements[index].first == modifier) elements.push_back(static_cast<Element>(index));
    }
  }
  return elements;
}

Shape shape_of(const Lowering& l) {
  Shape shape;
  for (const std::string_view modifier : modifiers_of(l.instruction().mnemonic)) {
    if (!modifier.starts_with(".m") || modifier.find('k') == std::string_view::npos) continue;
    const auto [m, n, k] = ptx::numbers_in<3>(modifier);
    shape = {m, n, k};
  }
  return shape;
}

// A fragment is made of blocks. In each, eight groups of four lanes hold a line each, and a lane holds a
// short run of its line. Lines are rows in A and columns in B. wmma's m8n32 is m32n8 transposed.
Fragment Fragment::of(Role role, Shape shape, Element element) {
  Fragment fragment{element, role == Role::b ? shape.k : shape.m, role == Role::a ? shape.k : shape.n};
  const bool is_wide = shape.n == 32;
  const bool is_by_columns = role == Role::b || (role == Role::accumulator && is_wide);
  const uint32_t lines = is_by_columns ? fragment.columns : fragment.rows;
  const uint32_t length = is_by_columns ? fragment.rows : fragment.columns;
  const uint32_t run = role == Role::accumulator ? 2 : fragment.per_register();
  // The blocks of this many lines come before those of any other.
  const uint32_t band = role == Role::b && !is_wide ? 8 : std::min(lines, 16U);
  const auto add_block = [&](uint32_t first_line, uint32_t start) {
    for (uint32_t step = 0; step < run; ++step) {
      PerLane<uint16_t>& places = fragment.places.emplace_back();
      for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
        const uint32_t line = first_line + lane / 4;
        const uint32_t along = start + lane % 4 * run + step;
        places[lane] = is_by_columns ? along * lines + line : line * length + along;
      }
    }
  };
  for (uint32_t top = 0; top < lines; top += band) {
    for (uint32_t start = 0; start < length; start += 4 * run) {
      for (uint32_t line = top; line < top + band; line += 8) add_block(line, start);
    }
  }
  return fragment;
}

std::vector<Value> fragment_inputs(Lowering& l, size_t operand, size_t count, Type type) {
  std::vector<Value> values;
  for (const ptx::Operand& part : vector_of(l, operand, count)) {
    const bool is_single = part.kind == ptx::Operand::Kind::f32 || part.kind == ptx::Operand::Kind::f64;
    values.push_back(l.input(part, is_single && type == Type::b32 ? Type::f32 : type));
  }
  return values;
}

std::vector<Value> fragment_outputs(Lowering& l, size_t operand, size_t count, Type type) {
  std::vector<Value> values;
  for (const ptx::Operand& part : vector_of(l, operand, count)) values.push_back(l.output(part, type));
  return values;
}

void emit_convergence(Lowering& l) {
  l.emit(converge, {l.temporary(Type::b32), l.temporary(Type::pred)},
         {l.constant(kAllLanes, Type::b32), l.constant(0, Type::b32)}, {Flow::own})
      .with_mode(Quorum::all_at_one_op)
      .immediate = reinterpret_cast<int64_t>(Finisher{require_whole_warp});
}

}  // namespace warpcheck::machine::isa
