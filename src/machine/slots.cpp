#include "machine/slots.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include "machine/lanes.hpp"

namespace warpcheck::machine {
namespace {

constexpr std::array<uint32_t, 3> kSlotSizes{sizeof(Lanes), kWarpSize * 4, kWarpSize * 8};

// In ops, inclusive.
struct Span {
  uint32_t first = UINT32_MAX;
  uint32_t last = 0;
};

// For each op, the outermost loop around it, or the op alone.
std::vector<Span> loops_around(const std::vector<Op>& ops) {
  std::vector<uint32_t> reach(ops.size());
  std::iota(reach.begin(), reach.end(), 0);
  for (uint32_t index = 0; index < ops.size(); ++index) {
    if (ops[index].site->jumps && ops[index].immediate < 0) reach[index + ops[index].immediate] = index;
  }
  std::vector<Span> loops(ops.size());
  for (uint32_t first = 0; first < ops.size();) {
    uint32_t last = first;
    for (uint32_t index = first; index <= last; ++index) last = std::max(last, reach[index]);
    std::fill(loops.begin() + first, loops.begin() + last + 1, Span{first, last});
    first = last + 1;
  }
  return loops;
}

// A register that is set and then used with no jump target between needs only that stretch. Any other is
// kept through the loops that it touches.
std::vector<Span> lifetimes(const Code& code, size_t register_count) {
  const std::vector<Op>& ops = code.ops;
  std::vector<uint32_t> targets_so_far(ops.size());
  for (uint32_t index = 0; index < ops.size(); ++index) {
    if (ops[index].site->jumps) targets_so_far[index + ops[index].immediate] = 1;
  }
  std::partial_sum(targets_so_far.begin(), targets_so_far.end(), targets_so_far.begin());

  std::vector<Span> spans(register_count);
  std::vector<bool> is_used_first(register_count);
  for (const Slot slot : code.entry_slots) {
    spans[slot / 2] = {0, 0};
    is_used_first[slot / 2] = true;
  }
  for (uint32_t index = 0; index < ops.size(); ++index) {
    const Site& site = *ops[index].site;
    for (size_t place = 0; place < site.operands.size(); ++place) {
      if (is_constant(site.operands[place].slot)) continue;
      const uint32_t number = site.operands[place].slot / 2;
      spans[number] = {std::min(spans[number].first, index), index};
      if (place >= site.output_count && spans[number].first == index) is_used_first[number] = true;
    }
  }
  const std::vector<Span> loops = loops_around(ops);
  for (size_t number = 0; number < register_count; ++number) {
    Span& span = spans[number];
    if (span.first > span.last) continue;
    if (is_used_first[number] || targets_so_far[span.first] != targets_so_far[span.last]) {
      span = {loops[span.first].first, loops[span.last].last};
    }
  }
  return spans;
}

}  // namespace

void assign_slots(Code& code, const std::vector<Width>& registers) {
  const std::vector<Span> spans = lifetimes(code, registers.size());
  std::vector<uint32_t> order;
  for (uint32_t number = 0; number < registers.size(); ++number) {
    if (spans[number].first <= spans[number].last) order.push_back(number);
  }
  std::ranges::sort(order, {}, [&](uint32_t number) { return std::pair(spans[number].first, number); });

  // Lanes of other paths may still hold values in a slot, so it is only ever reused at the same width.
  std::vector<uint32_t> places(registers.size());
  std::array<uint32_t, kSlotSizes.size()> counts{};
  std::array<std::vector<uint32_t>, kSlotSizes.size()> vacant;
  using Tenant = std::pair<uint32_t, uint32_t>;  // Last op, register.
  std::priority_queue<Tenant, std::vector<Tenant>, std::greater<>> tenants;
  const auto width = [&](uint32_t number) { return static_cast<size_t>(registers[number]); };
  for (const uint32_t number : order) {
    for (; !tenants.empty() && tenants.top().first < spans[number].first; tenants.pop()) {
      vacant[width(tenants.top().second)].push_back(places[tenants.top().second]);
    }
    std::vector<uint32_t>& candidates = vacant[width(number)];
    if (candidates.empty()) candidates.push_back(counts[width(number)]++);
    places[number] = candidates.back();
    candidates.pop_back();
    tenants.emplace(spans[number].last, number);
  }

  std::array<uint32_t, kSlotSizes.size()> starts{};
  for (size_t kind = 0; kind < kSlotSizes.size(); ++kind) {
    starts[kind] = code.frame_size;
    code.frame_size += round_up(counts[kind] * kSlotSizes[kind], 64);
  }
  const auto assign = [&](Slot& slot) {
    if (!is_constant(slot)) slot = starts[width(slot / 2)] + places[slot / 2] * kSlotSizes[width(slot / 2)];
  };
  std::ranges::for_each(code.entry_slots, assign);
  for (Site& site : code.sites) {
    for (Value& operand : site.operands) assign(operand.slot);
  }
  for (Op& op : code.ops) {
    const size_t inline_count = std::min(op.slots.size(), op.site->operands.size());
    for (size_t place = 0; place < inline_count; ++place) op.slots[place] = op.site->operands[place].slot;
  }
}

}  // namespace warpcheck::machine
