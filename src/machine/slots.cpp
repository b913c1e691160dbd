#include "machine/slots.hpp"

#include <algorithm>
#include <cassert>
#include <numeric>
#include <queue>

#include "machine/lanes.hpp"

namespace warpcheck::machine {
namespace {

constexpr std::array<uint32_t, 3> kSlotSizes{sizeof(Lanes), kWarpSize * 4, kWarpSize * 8};

// The indices of the first and the last op.
struct LiveRange {
  uint32_t first = UINT32_MAX;
  uint32_t last = 0;
};

// For each op, the outermost loop around it, or the op alone.
std::vector<LiveRange> loops_around(const std::vector<Op>& ops) {
  std::vector<uint32_t> reach(ops.size());
  std::iota(reach.begin(), reach.end(), 0);
  for (uint32_t index = 0; index < ops.size(); ++index) {
    if (ops[index].site->jumps && ops[index].immediate < 0) reach[index + ops[index].immediate] = index;
  }
  std::vector<LiveRange> loops(ops.size());
  for (uint32_t first = 0; first < ops.size();) {
    uint32_t last = first;
    for (uint32_t index = first; index <= last; ++index) last = std::max(last, reach[index]);
    std::fill(loops.begin() + first, loops.begin() + last + 1, LiveRange{first, last});
    first = last + 1;
  }
  return loops;
}

// A register that is written and then read with no jump target in between is live only over that stretch. Any
// other is kept live throughout the loops that it touches.
std::vector<LiveRange> live_ranges(const Code& code, size_t register_count) {
  const std::vector<Op>& ops = code.ops;
  std::vector<uint32_t> targets_so_far(ops.size());
  for (uint32_t index = 0; index < ops.size(); ++index) {
    if (ops[index].site->jumps) targets_so_far[index + ops[index].immediate] = 1;
  }
  std::partial_sum(targets_so_far.begin(), targets_so_far.end(), targets_so_far.begin());

  std::vector<LiveRange> live(register_count);
  std::vector<bool> is_used_first(register_count);
  for (const Slot slot : code.entry_slots) {
    live[slot / 2] = {0, 0};
    is_used_first[slot / 2] = true;
  }
  for (uint32_t index = 0; index < ops.size(); ++index) {
    const Site& site = *ops[index].site;
    for (size_t place = 0; place < site.operands.size(); ++place) {
      if (is_constant(site.operands[place].slot)) continue;
      const uint32_t number = site.operands[place].slot / 2;
      live[number] = {std::min(live[number].first, index), index};
      if (place >= site.output_count && live[number].first == index) is_used_first[number] = true;
    }
  }
  const std::vector<LiveRange> loops = loops_around(ops);
  for (size_t number = 0; number < register_count; ++number) {
    LiveRange& range = live[number];
    if (range.first > range.last) continue;
    if (is_used_first[number] || targets_so_far[range.first] != targets_so_far[range.last]) {
      range = {loops[range.first].first, loops[range.last].last};
    }
  }
  for (const auto& [number, value] : code.kept_registers) {
    if (!is_constant(value.slot)) live[value.slot / 2] = {0, static_cast<uint32_t>(ops.size())};
  }
  return live;
}

}  // namespace

// A value that one line computes and uses once is a temporary.
bool may_hold_variable(uint32_t number, const ptx::Body& body, const ptx::DefUse& def_use) {
  const std::span<const uint32_t> definitions = def_use.definitions(number);
  const std::span<const uint32_t> uses = def_use.uses(number);
  if (body.registers[number] == Type::pred || definitions.empty() || uses.empty()) return false;
  const ptx::Instruction& source = body.instructions[definitions[0]];
  return definitions.size() > 1 || uses.size() > 1 || source.mnemonic.starts_with("ld.param") ||
         source.mnemonic.starts_with("mov.b") || source.location != body.instructions[uses[0]].location;
}

void assign_slots(Code& code, const std::vector<Width>& registers) {
  const std::vector<LiveRange> live = live_ranges(code, registers.size());
  std::vector<uint32_t> order;
  for (uint32_t number = 0; number < registers.size(); ++number) {
    if (live[number].first <= live[number].last) order.push_back(number);
  }
  std::ranges::sort(order, {}, [&](uint32_t number) { return std::pair(live[number].first, number); });

  // A slot is reused only at the same width, because lanes on other paths may still hold values in it.
  std::vector<uint32_t> places(registers.size());
  std::array<uint32_t, kSlotSizes.size()> counts{};
  std::array<std::vector<uint32_t>, kSlotSizes.size()> vacant;
  using Occupant = std::pair<uint32_t, uint32_t>;  // Last op, register.
  std::priority_queue<Occupant, std::vector<Occupant>, std::greater<>> occupants;
  const auto width = [&](uint32_t number) { return static_cast<size_t>(registers[number]); };
  for (const uint32_t number : order) {
    for (; !occupants.empty() && occupants.top().first < live[number].first; occupants.pop()) {
      vacant[width(occupants.top().second)].push_back(places[occupants.top().second]);
    }
    std::vector<uint32_t>& candidates = vacant[width(number)];
    if (candidates.empty()) candidates.push_back(counts[width(number)]++);
    places[number] = candidates.back();
    candidates.pop_back();
    occupants.emplace(live[number].last, number);
  }

  std::array<uint32_t, kSlotSizes.size()> starts{};
  for (size_t kind = 0; kind < kSlotSizes.size(); ++kind) {
    starts[kind] = code.frame_size;
    code.frame_size += round_up(counts[kind] * kSlotSizes[kind], 64);
  }
  const auto assign = [&](Slot& slot) {
    if (is_constant(slot)) return;
    const size_t kind = width(slot / 2);
    slot = starts[kind] + places[slot / 2] * kSlotSizes[kind];
    assert(slot + kSlotSizes[kind] <= code.frame_size);
  };
  std::ranges::for_each(code.entry_slots, assign);
  for (auto& [number, value] : code.kept_registers) assign(value.slot);
  for (uint32_t index = 0; index < code.sites.size(); ++index) {
    Site& site = code.sites[index];
    assert(code.ops[index].site == &site);
    if (site.output_count != 0) site.life_of_result = live[site.operands[0].slot / 2].last - index;
  }
  for (Site& site : code.sites) {
    for (Value& operand : site.operands) {
      assign(operand.slot);
      if (!is_constant(operand.slot)) site.slot_summary |= uint64_t{1} << summary_bit_of(operand.slot);
    }
  }
  for (Op& op : code.ops) {
    const size_t inline_count = std::min(op.slots.size(), op.site->operands.size());
    for (size_t place = 0; place < inline_count; ++place) op.slots[place] = op.site->operands[place].slot;
  }
}

}  // namespace warpcheck::machine
