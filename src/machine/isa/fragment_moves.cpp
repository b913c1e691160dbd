// ldmatrix, stmatrix, movmatrix, wmma.load and wmma.store. Each goes by way of a packed copy of the matrix.
#include "machine/isa/fragment.hpp"
#include "machine/isa/mbarrier.hpp"

namespace warpcheck::machine::isa {
namespace {

constexpr uint32_t kLargestTile = 1024;
constexpr uint32_t kRowSize = 16;

struct Tile {
  alignas(32) std::array<std::byte, kLargestTile> bytes;
  std::vector<Origin> origins;  // For each byte, 0 if it is defined; or empty if all are.

  void undefine(uint32_t byte, Origin origin) {
    origins.resize(kLargestTile);
    origins[byte] = origin;
  }
};

// Where in a tile the parts of each register lie.
struct Plan {
  uint32_t part_size = 0;
  uint32_t register_size = 4;
  std::vector<PerLane<uint16_t>> offsets;
  // For wmma: the rows or columns that are contiguous in memory.
  uint32_t lines = 0;
  uint32_t line_size = 0;
  uint32_t element_bits = 0;

  uint32_t parts() const { return register_size / part_size; }
  // A register beyond the fragment's own repeats an earlier one.
  uint32_t offset_of(size_t index, int lane, uint32_t byte) const {
    return offsets[(index * parts() + byte / part_size) % offsets.size()][lane] + byte % part_size;
  }
};

template <class Part, bool ToRegisters>
void move_parts(const Warp& warp, const Plan& plan, std::span<const Value> registers, Tile& tile) {
  using Register = std::conditional_t<sizeof(Part) == 8, uint64_t, uint32_t>;
  constexpr size_t kPartSize = sizeof(Part);
  constexpr size_t kParts = sizeof(Register) / kPartSize;
  const size_t own_count = plan.offsets.size() / kParts;
  const Lanes active = warp.active();
  for (size_t index = 0; index < registers.size(); ++index) {
    auto* held = warp.lanes<Register>(registers[index].slot);
    if (ToRegisters && index >= own_count && active == kAllLanes) {
      std::memmove(held, warp.lanes<Register>(registers[index - own_count].slot), sizeof(PerLane<Register>));
      continue;
    }
    const PerLane<uint16_t>* offsets =
        &plan.offsets[(index < own_count ? index : index % own_count) * kParts];
    for_each_lane(active, [&](int lane) {
      Register whole = ToRegisters ? 0 : held[lane];
      for (size_t part = 0; part < kParts; ++part) {
        Part& in_tile = *reinterpret_cast<Part*>(&tile.bytes[offsets[part][lane]]);
        if (ToRegisters) whole |= Register{in_tile} << part * kBitsIn<Part>;
        if (!ToRegisters) in_tile = static_cast<Part>(whole >> part * kBitsIn<Part>);
      }
      if (ToRegisters) held[lane] = whole;
    });
  }
}

template <bool ToRegisters>
void move_parts(const Warp& warp, const Plan& plan, std::span<const Value> registers, Tile& tile) {
  constexpr std::array kBySize{move_parts<uint8_t, ToRegisters>, move_parts<uint16_t, ToRegisters>,
                               move_parts<uint32_t, ToRegisters>, move_parts<uint64_t, ToRegisters>};
  kBySize.at(std::countr_zero(plan.part_size))(warp, plan, registers, tile);
}

void give_to_registers(Warp& warp, const Plan& plan, std::span<const Value> registers, Tile& tile) {
  move_parts<true>(warp, plan, registers, tile);
  RegisterShadow& shadow = warp.frame().shadow;
  for (const Value& value : registers.first(shadow.any() ? registers.size() : 0))
    shadow.define(value.slot, warp.active());
  if (tile.origins.empty()) return;
  for (size_t index = 0; index < registers.size(); ++index) {
    for (const int lane : EachLane(warp.active())) {
      uint64_t bits = 0;
      Origin origin = 0;
      for (uint32_t byte = 0; byte < plan.register_size; ++byte) {
        const Origin own = tile.origins[plan.offset_of(index, lane, byte)];
        bits |= uint64_t{own != 0 ? 0xFFU : 0} << 8 * byte;
        origin = std::max(origin, own);
      }
      shadow.undefine(registers[index].slot, lane, bits, origin);
    }
  }
  warp.interrupt();
}

void take_from_registers(const Warp& warp, const Plan& plan, std::span<const Value> registers, Tile& tile) {
  if (warp.active() != kAllLanes) tile.bytes = {};
  move_parts<false>(warp, plan, registers, tile);
  for (size_t index = 0; index < registers.size(); ++index) {
    const UndefinedBits* shadow_bits = warp.frame().shadow.find(registers[index].slot, warp.active());
    for (const int lane : EachLane(shadow_bits != nullptr ? shadow_bits->lanes & warp.active() : 0)) {
      for (uint32_t byte = 0; byte < plan.register_size; ++byte) {
        if ((shadow_bits->bits[lane] >> 8 * byte & 0xFF) == 0xFF)
          tile.undefine(plan.offset_of(index, lane, byte), shadow_bits->origins[lane]);
      }
    }
  }
}

// The first `count` lanes move one piece each, between memory and the tile from `start` on.
void transfer(const Op& op, Warp& warp, AccessMode mode, const Addresses& addresses, uint32_t count,
              Tile& tile, uint32_t start) {
  const Lanes lanes = warp.active() & kAllLanes >> (kWarpSize - count);
  if (lanes != kAllLanes >> (kWarpSize - count) && mode.action == Action::read)
    std::memset(&tile.bytes[start], 0, count * mode.size);
  const Warp::View view(warp, warp.frame(), lanes);
  Access access(warp, op, mode, &tile.bytes[start], mode.size);
  UndefinedBytes& undefined = access.undefined;
  if (mode.action == Action::read) {
    access.read(addresses);
    for (const int lane : EachLane(undefined.lanes)) {
      for (const int byte : EachLane(undefined.bytes[lane]))
        tile.undefine(start + lane * mode.size + byte, undefined.origins[lane]);
    }
    return;
  }
  for (const int lane : EachLane(tile.origins.empty() ? 0 : lanes)) {
    const std::span origins(&tile.origins[start + lane * mode.size], mode.size);
    undefined.bytes[lane] =
        lanes_where(kAllLanes >> (32 - mode.size), [&](int byte) { return origins[byte] != 0; });
    undefined.origins[lane] = std::ranges::max(origins);
    if (undefined.bytes[lane] != 0) undefined.lanes |= lane_bit(lane);
  }
  access.write(addresses);
}

// Operands: a load's registers, the address, any stride, and a store's registers.
void transfer_rows(const Op& op, Warp& warp, const Plan& plan, Tile& tile) {
  const uint32_t rows = plan.offsets.size() / plan.parts() * 8;
  const Value& address = op.site->operands[op.site->output_count];
  Lanes wild = 0;
  if (warp.frame().shadow.any()) {
    const Warp::View view(warp, warp.frame(), warp.active() & kAllLanes >> (kWarpSize - rows));
    wild = require_defined(op, warp, address, Use::address);
  }
  transfer(op, warp, op.mode<AccessMode>(), {warp.lanes<void>(address.slot), 0, wild}, rows, tile, 0);
}

void find_pieces(const Plan& plan, const uint64_t* bases, const int32_t* strides, uint32_t start,
                 uint32_t size, PerLane<uint64_t>& addresses) {
  const uint32_t line_size = plan.line_size;
  const int64_t element_bits = plan.element_bits;
#pragma GCC ivdep
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const uint32_t at = start + lane * size;
    const int64_t pitch = strides[lane] * element_bits / 8;
    addresses[lane] = bases[lane] + (at >> std::countr_zero(line_size)) * pitch + (at & (line_size - 1));
  }
}

// Each piece is as large as the alignment of the lines allows. The hardware requires at least a word's
// alignment.
void transfer_lines(const Op& op, Warp& warp, const Plan& plan, Tile& tile) {
  const std::span<const Value> inputs = std::span(op.site->operands).subspan(op.site->output_count);
  const Lanes wild =
      require_defined(op, warp, inputs[0], Use::address) | require_defined(op, warp, inputs[1], Use::address);
  const auto* bases = warp.lanes<uint64_t>(inputs[0].slot);
  const auto* strides = warp.lanes<int32_t>(inputs[1].slot);
  const int leader = first_lane(warp.active());
  const int64_t pitch = int64_t{strides[leader]} * plan.element_bits / 8;
  auto mode = op.mode<AccessMode>();
  mode.size =
      std::max(1U << std::countr_zero(bases[leader] | pitch | plan.line_size | kRowSize), plan.register_size);
  for (uint32_t start = 0, end = plan.lines * plan.line_size; start < end; start += kWarpSize * mode.size) {
    alignas(32) PerLane<uint64_t> addresses;
    vectorized<find_pieces>()(plan, bases, strides, start, mode.size, addresses);
    transfer(op, warp, mode, {addresses.data(), 0, wild},
             std::min<uint32_t>((end - start) / mode.size, kWarpSize), tile, start);
  }
}

// The hardware decides which lane moves which bytes, so the lanes count as synchronised before and after.
const Op* load_or_store(const Op* op, Warp& warp) {
  const auto& plan = *reinterpret_cast<const Plan*>(op->immediate);
  const std::span<const Value> operands = op->site->operands;
  const bool is_load = op->site->output_count != 0;
  Tile tile;
  if (!is_load) take_from_registers(warp, plan, operands.subspan(plan.lines != 0 ? 2 : 1), tile);
  warp.block().notify(&BlockObserver::on_lanes_synchronized, warp, warp.active());
  (plan.lines != 0 ? transfer_lines : transfer_rows)(*op, warp, plan, tile);
  warp.block().notify(&BlockObserver::on_lanes_synchronized, warp, warp.active());
  if (is_load) give_to_registers(warp, plan, operands.first(op->site->output_count), tile);
  return op + 1;
}

Plan plan_rows(uint32_t matrices, bool transposes) {
  Plan plan{.part_size = transposes ? 2U : 4U};
  for (uint32_t index = 0; index < matrices * plan.parts(); ++index) {
    PerLane<uint16_t>& offsets = plan.offsets.emplace_back();
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      const uint32_t within = transposes ? (lane % 4 * 2 + index % 2) * kRowSize + lane / 4 * 2 : lane * 4;
      offsets[lane] = index / plan.parts() * 8 * kRowSize + within;
    }
  }
  return plan;
}

const Op* transpose(const Op* op, Warp& warp) {
  static const auto* const plans = new std::array{plan_rows(1, false), plan_rows(1, true)};
  Tile tile;
  take_from_registers(warp, (*plans)[0], std::span(op->site->operands).last(1), tile);
  give_to_registers(warp, (*plans)[1], std::span(op->site->operands).first(1), tile);
  return op + 1;
}

// If the parts of every register lie next to each other, whole registers are moved.
void join_parts(Plan& plan) {
  std::vector<PerLane<uint16_t>> joined;
  for (size_t index = 0; index < plan.offsets.size(); ++index) {
    const uint32_t part = index % plan.parts();
    if (part == 0) joined.push_back(plan.offsets[index]);
    for (int lane = 0; lane < kWarpSize; ++lane) {
      if (plan.offsets[index][lane] != joined.back()[lane] + part * plan.part_size) return;
    }
  }
  plan.offsets = std::move(joined);
  plan.part_size = plan.register_size;
}

Plan plan_lines(const Fragment& fragment, bool is_by_columns) {
  const uint32_t bits = bits_of(fragment.element);
  const uint32_t length = is_by_columns ? fragment.rows : fragment.columns;
  const uint32_t step = bits < 8 ? fragment.per_register() : 1;
  Plan plan{.part_size = bits * step / 8,
            .register_size = ptx::size_of(fragment.register_type()),
            .lines = is_by_columns ? fragment.columns : fragment.rows,
            .line_size = length * bits / 8,
            .element_bits = bits};
  for (size_t index = 0; index < fragment.places.size(); index += step) {
    for (uint16_t& place : plan.offsets.emplace_back(fragment.places[index])) {
      place =
          (is_by_columns ? place % fragment.columns * length + place / fragment.columns : place) * bits / 8;
    }
  }
  join_parts(plan);
  return plan;
}

void emit_transfer(Lowering& l, const Plan& plan, bool is_load, size_t registers,
                   std::optional<Value> stride) {
  const Type type = plan.register_size == 8 ? Type::b64 : Type::b32;
  emit_convergence(l);
  std::vector<Value> inputs{emit_flat_address(l, is_load ? 1 : 0)};
  if (stride) inputs.push_back(*stride);
  if (!is_load) std::ranges::copy(fragment_inputs(l, 1, registers, type), std::back_inserter(inputs));
  const AccessMode mode{
      .action = is_load ? Action::read : Action::write, .space = l.space(), .size = kRowSize};
  l.emit(load_or_store, is_load ? fragment_outputs(l, 0, registers, type) : std::vector<Value>(), inputs,
         {Flow::own})
      .with_mode(mode)
      .immediate = reinterpret_cast<int64_t>(&plan);
}

void lower_rows(Lowering& l) {
  l.expect_operands(2);
  const uint32_t matrices = 1U << l.choice({".x1", ".x2"});
  const Plan& plan = plan_for(l, [&] { return plan_rows(matrices, l.has(".trans")); });
  emit_transfer(l, plan, opcode_of(l.instruction()) == "ldmatrix", matrices, std::nullopt);
}

void lower_lines(Lowering& l) {
  if (l.operand_count() != 2) l.expect_operands(3);
  const auto role = static_cast<Role>(l.choice({".a", ".b"}));
  const Element element = elements_of(l).at(0);
  const Plan& plan =
      plan_for(l, [&] { return plan_lines(Fragment::of(role, shape_of(l), element), l.has(".col")); });
  const bool is_padded = element == Element::f16 && role != Role::accumulator;
  emit_transfer(l, plan, l.has(".load"), is_padded ? 8 : plan.offsets.size() / plan.parts(),
                l.operand_count() == 3 ? l.input(2, Type::u32)
                                       : l.constant(plan.line_size * 8 / plan.element_bits, Type::u32));
}

}  // namespace

void add_fragment_forms(Forms& forms) {
  for (const std::string opcode : {"ldmatrix", "stmatrix"})
    forms.add(opcode + " .sync .aligned .m8n8 .x1|.x2|.x4 [.trans] [.shared|.shared::cta] .b16", lower_rows);
  forms.add("movmatrix .sync .aligned .m8n8 .trans .b16", [](Lowering& l) {
    emit_convergence(l);
    lower(l, {transpose, 1}, {Type::b32}, {Flow::own});
  });
  const auto add = [&](const std::string& which, const std::string& shapes, const char* elements) {
    forms.add("wmma " + which + " .sync .aligned " + shapes + " [.global|.shared|.shared::cta] " + elements,
              lower_lines);
  };
  const std::string large = ".row|.col .m16n16k16|.m8n32k16|.m32n8k16";
  add(".load .a|.b", large, ".f16|.bf16|.s8|.u8");
  add(".load .a|.b", ".row|.col .m16n16k8", ".tf32");
  add(".load .a|.b", ".row|.col .m8n8k4", ".f64");
  for (const auto& [which, order] : {std::pair(".load .a", ".row"), std::pair(".load .b", ".col")}) {
    add(which, std::string(order) + " .m8n8k32", ".s4|.u4");
    add(which, std::string(order) + " .m8n8k128", ".b1");
  }
  for (const char* which : {".load .c", ".store .d"}) {
    add(which, large, ".f16|.f32|.s32");
    add(which, ".row|.col .m16n16k8", ".f32");
    add(which, ".row|.col .m8n8k4", ".f64");
    add(which, ".row|.col .m8n8k32|.m8n8k128", ".s32");
  }
}

}  // namespace warpcheck::machine::isa
