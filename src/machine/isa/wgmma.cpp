// wgmma and setmaxnreg. The four warps of a group meet at each product, and the last to come computes it for
// all. Otherwise one warp could finish and free a tile that another had yet to read, which cannot happen on a
// GPU.
#include "machine/bulk_stores.hpp"
#include "machine/isa/wgmma_product.hpp"
#include "machine/tensor_map.hpp"
#include "machine/warpgroups.hpp"

namespace warpcheck::machine::isa {
namespace {

struct ProductMode {
  bool has_a_in_registers;
  bool negates;
  bool transposes_a;
  bool transposes_b;
};

// Operands: the accumulators, the same again, these, and then A's descriptor or its four registers.
enum Inputs { kDescriptorOfB, kAdds, kA };

class Descriptor {
 public:
  Descriptor(const Block& block, uint64_t bits, bool is_transposed)
      : start_(block.described_address(field(bits, 0))),
        leading_(field(bits, 16)),
        stride_(field(bits, 32)),
        first_row_(bits >> 49 & 7),
        span_(bits >> 62 == 0 ? kBulkUnit : 256 >> (bits >> 62)),
        is_transposed_(is_transposed) {}

  bool is_transposed() const { return is_transposed_; }

  // Each eight lines take 16 units. A unit is half of a line, or if transposed, one term of all eight lines.
  uint32_t address_of(uint32_t unit) const {
    const uint32_t eight = unit / 16;
    const uint32_t half = unit / 8 % 2;
    const uint32_t row = start_ + unit % 8 * span_;
    if (span_ == kBulkUnit) return row + eight * stride_ + half * leading_;
    const uint32_t along = eight * kBulkUnit;
    return swizzled(row + (is_transposed_ ? along % span_ + along / span_ * leading_ + half * stride_
                                          : eight * stride_ + half * kBulkUnit),
                    span_, first_row_);
  }

 private:
  static uint32_t field(uint64_t bits, int first) { return (bits >> first) * kBulkUnit % kDescriptorReach; }

  uint32_t start_;
  uint32_t leading_;
  uint32_t stride_;
  uint32_t first_row_;
  uint32_t span_;
  bool is_transposed_;
};

template <size_t Count>
struct Lines {
  std::array<Line, Count> words;
  std::array<Origin, Count> origins{};  // Not 0 for a line with undefined bytes.
};

// Reads the units from `first` to `end`, a lane for each, into lines that begin with the unit `base`.
template <size_t Count>
void read_units(const Op& op, Warp& warp, const Descriptor& descriptor, const Completion& completion,
                uint32_t base, uint32_t first, uint32_t end, Lines<Count>& lines) {
  for (; first < end; first += kWarpSize) {
    const Lanes lanes = kAllLanes >> (kWarpSize - std::min<uint32_t>(end - first, kWarpSize));
    const Warp::View view(warp, warp.frame(), lanes);
    PerLane<uint32_t> addresses{};
    for (const int lane : EachLane(lanes)) addresses[lane] = descriptor.address_of(first + lane);
    AccessMode mode = bulk_mode(Action::read, Space::shared);
    mode.is_narrow_address = true;
    alignas(32) PerLane<std::array<uint16_t, 8>> units;
    Access access(warp, op, mode, &units, kBulkUnit);
    access.completion = &completion;
    access.read({addresses.data()});
    for (const int lane : EachLane(lanes)) {
      const uint32_t unit = first + lane - base;
      const uint32_t undefined = has_lane(access.undefined.lanes, lane) ? access.undefined.bytes[lane] : 0;
      const uint32_t top = unit / 16 * 8;
      if (!descriptor.is_transposed()) {
        std::memcpy(&lines.words[top + unit % 8][unit / 8 % 2 * 4], &units[lane], kBulkUnit);
        if (undefined != 0) lines.origins[top + unit % 8] = access.undefined.origins[lane];
        continue;
      }
      for (uint32_t line = 0; line < 8; ++line) {
        reinterpret_cast<uint16_t*>(&lines.words[top + line])[unit % 16] = units[lane][line];
        if ((undefined >> 2 * line & 3) != 0) lines.origins[top + line] = access.undefined.origins[lane];
      }
    }
  }
}

void take_rows(const Warp& warp, std::span<const Value> registers, Lines<kRowsOfWarp>& rows) {
  for (size_t index = 0; index < registers.size(); ++index) {
    const UndefinedBits* undefined = warp.frame().shadow.find(registers[index].slot, kAllLanes);
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const size_t row = index % 2 * 8 + lane / 4;
      rows.words[row][index / 2 * 4 + lane % 4] = warp.lanes<uint32_t>(registers[index].slot)[lane];
      if (undefined != nullptr && has_lane(undefined->lanes, lane))
        rows.origins[row] = undefined->origins[lane];
    }
  }
}

// Calls `visit` with the index of each accumulator, a shift within it, and the row and the column of lane 0's
// element there. Each quad of lanes has a row, and each of its lanes is two columns further on.
template <class Visit>
void for_each_sum(const WgmmaShape& shape, Visit visit) {
  const bool are_halves = shape.sum == Element::f16;
  for (uint32_t element = 0; element < shape.columns / 2; ++element)
    visit(are_halves ? element / 2 : element, are_halves ? element % 2 * 16 : 0, element / 2 % 2 * 8,
          element / 4 * 8 + element % 2);
}

void spoil_sums(Warp& warp, const WgmmaShape& shape, std::span<const Value> sums, bool adds,
                std::span<const Origin> of_rows, std::span<const Origin> of_columns) {
  RegisterShadow& shadow = warp.frame().shadow;
  for (size_t index = 0; !adds && shadow.any() && index < sums.size(); ++index)
    shadow.define(sums[index].slot, kAllLanes);
  if (std::ranges::max(of_rows) == 0 && std::ranges::max(of_columns) == 0) return;
  const uint64_t mask = UINT64_MAX >> (64 - bits_of(shape.sum));
  for_each_sum(shape, [&](uint32_t index, uint32_t shift, uint32_t row, uint32_t column) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const Origin origin = std::max(of_rows[row + lane / 4], of_columns[column + lane % 4 * 2]);
      if (origin == 0) continue;
      const UndefinedBits* old = shadow.find(sums[index].slot, lane_bit(lane));
      shadow.undefine(sums[index].slot, lane, mask << shift | (old != nullptr ? old->bits[lane] : 0),
                      origin | kComputed);
    }
  });
}

// Undefined data overflows easily, and is reported in its own right if it matters.
void add_watching_floats(Warp& warp, const Op& op, const WgmmaProduct& product, Sums& sums,
                         const Lines<kRowsOfWarp>& rows, std::span<const Origin> of_columns) {
  const Sums before = sums;
  product.add_to(sums, rows.words);
  const std::span<const Value> registers = op.site->outputs();
  std::optional<WgmmaProduct::Nonfinite> first;
  Lanes makers = 0;
  for (const WgmmaProduct::Nonfinite& made : product.nonfinite_between(before, sums, rows.words)) {
    const Lanes lane = lane_bit(static_cast<int>(made.row % 8 * 4 + made.column % 8 / 2));
    const auto is_undefined = [&](const Value& sum) {
      return warp.frame().shadow.find(sum.slot, lane) != nullptr;
    };
    if (rows.origins[made.row] != 0 || of_columns[made.column] != 0 ||
        std::ranges::any_of(registers, is_undefined))
      continue;
    if (!first) first = made;
    makers |= lane;
  }
  if (first) {
    warp.block().launch().notify(&Observer::on_nonfinite, Place{warp, warp.frame(), op, makers},
                                 first->result, std::span<const double>(&first->largest_term, 1));
  }
}

template <class Add>
void accumulate(const Warp& warp, const WgmmaShape& shape, std::span<const Value> registers, bool adds,
                Add add) {
  Sums sums;
  for_each_sum(shape, [&](uint32_t index, uint32_t shift, uint32_t row, uint32_t column) {
    const auto* held = warp.lanes<uint32_t>(registers[index].slot);
    for (int lane = 0; lane < kWarpSize; ++lane)
      sums[row + lane / 4][column + lane % 4 * 2] = adds ? held[lane] >> shift : 0;
  });
  add(sums);
  for_each_sum(shape, [&](uint32_t index, uint32_t shift, uint32_t row, uint32_t column) {
    auto* held = warp.lanes<uint32_t>(registers[index].slot);
    for (int lane = 0; lane < kWarpSize; ++lane)
      held[lane] = (shift != 0 ? held[lane] : 0) | sums[row + lane / 4][column + lane % 4 * 2] << shift;
  });
}

// A product as one warp of the group has it. That warp's lanes are parked at the op.
struct Share {
  Warp& warp;
  const Op& op;
  Warp::View view;

  Share(Warp& parked, const Path& path) : warp(parked), op(*path.op), view(parked, *path.frame, kAllLanes) {}

  std::span<const Value> inputs() const { return op.site->inputs().subspan(op.site->output_count); }
  uint64_t bits_of(size_t input) const { return warp.bits_of(inputs()[input], 0); }
};

template <class Visit>
void for_each_share(Block& block, uint32_t first_warp, Visit visit) {
  for (uint32_t place = 0; place < kWarpsInGroup; ++place) {
    Warp& warp = block.warp(first_warp + place);
    visit(Share(warp, *std::ranges::find(warp.paths(), Path::State::at_warpgroup, &Path::state)), place);
  }
}

bool is_same_in_all_warps(Block& block, uint32_t first_warp) {
  std::optional<std::array<uint64_t, 4>> first;
  bool is_same = true;
  for_each_share(block, first_warp, [&](const Share& share, uint32_t /*place*/) {
    const std::array<uint64_t, 4> own{
        static_cast<uint64_t>(share.op.immediate), share.op.packed_mode, share.bits_of(kDescriptorOfB),
        share.op.mode<ProductMode>().has_a_in_registers ? 0 : share.bits_of(kA)};
    if (!first) first = own;
    if (own != *first && std::exchange(is_same, false))
      block.launch().notify(&Observer::on_misuse, share.warp.place(share.op), Misuse::uneven_warpgroup, 0U);
  });
  return is_same;
}

// Observers see each warp read its own rows of A, and a quarter of B. The hardware decides which lane reads
// what, so the lanes count as synchronised first.
void multiply(const Op& op, Block& block, uint32_t first_warp, const Completion& completion) {
  const auto& shape = *reinterpret_cast<const WgmmaShape*>(op.immediate);
  const auto mode = op.mode<ProductMode>();
  Lines<kMostColumns> columns;
  for_each_share(block, first_warp, [&](const Share& share, uint32_t place) {
    block.notify(&BlockObserver::on_lanes_synchronized, share.warp, kAllLanes);
    const uint32_t quarter = shape.columns / 2;
    read_units(share.op, share.warp, Descriptor(block, share.bits_of(kDescriptorOfB), mode.transposes_b),
               completion, 0, place * quarter, (place + 1) * quarter, columns);
  });
  static thread_local const auto product = std::make_unique<WgmmaProduct>();
  product->set_b(shape, std::span(columns.words).first(shape.columns), mode.negates);
  for_each_share(block, first_warp, [&](const Share& share, uint32_t place) {
    Lines<kRowsOfWarp> rows;
    if (mode.has_a_in_registers) {
      take_rows(share.warp, share.inputs().subspan(kA), rows);
    } else {
      const uint32_t first = place * 2 * kRowsOfWarp;
      read_units(share.op, share.warp, Descriptor(block, share.bits_of(kA), mode.transposes_a), completion,
                 first, first, first + 2 * kRowsOfWarp, rows);
    }
    const bool adds = share.bits_of(kAdds) != 0;
    accumulate(share.warp, shape, share.op.site->outputs(), adds, [&](Sums& sums) {
      if (!block.launch().watches_floats()) return product->add_to(sums, rows.words);
      add_watching_floats(share.warp, share.op, *product, sums, rows, columns.origins);
    });
    spoil_sums(share.warp, shape, share.op.site->outputs(), adds, rows.origins, columns.origins);
  });
}

Completion completion_of(const Warp& warp, uint32_t products) {
  return {warp.block().linear_index(), Completion::kFirstOfWarpgroups + warp.index() / kWarpsInGroup,
          products};
}

const Op* issue(const Op* op, Warp& warp) {
  // A warp that lacks lanes has been reported, and the product is left out.
  if (warp.active() != kAllLanes) return op + 1;
  const std::span<const Value> inputs = op->site->inputs().subspan(op->site->output_count);
  for (const Value& input : inputs.first(op->mode<ProductMode>().has_a_in_registers ? kA : kA + 1))
    require_defined(*op, warp, input, input.type == Type::pred ? Use::branch : Use::address);
  Block& block = warp.block();
  const uint32_t first_warp = warp.index() / kWarpsInGroup * kWarpsInGroup;
  auto& warps = block.extension<Warpgroups>().warps;
  warps[warp.index()].is_at_product = true;
  const Completion completion = completion_of(warp, ++warps[warp.index()].issued);
  warp.park(op, Path::State::at_warpgroup);
  const std::span group = std::span(warps).subspan(first_warp, kWarpsInGroup);
  if (!std::ranges::all_of(group, &Warpgroups::Member::is_at_product)) return op;

  if (is_same_in_all_warps(block, first_warp)) multiply(*op, block, first_warp, completion);
  block.notify(&BlockObserver::on_product, completion);
  for (uint32_t place = 0; place < kWarpsInGroup; ++place) {
    group[place].is_at_product = false;
    block.warp(first_warp + place).release(Path::State::at_warpgroup, kAllLanes);
  }
  return op;
}

Warpgroups::Member& member_of(const Warp& warp) {
  return warp.block().extension<Warpgroups>().warps[warp.index()];
}

const Op* fence(const Op* op, Warp& warp) {
  ++member_of(warp).fences;
  member_of(warp).has_fenced_since_wait = true;
  return op + 1;
}

const Op* commit(const Op* op, Warp& warp) {
  member_of(warp).commits.push_back(member_of(warp).issued);
  return op + 1;
}

// The immediate is how many of the latest groups may stay in flight.
const Op* wait(const Op* op, Warp& warp) {
  Warpgroups::Member& member = member_of(warp);
  const uint32_t before = member.awaited;
  for (; member.commits.size() > static_cast<uint64_t>(op->immediate); member.commits.pop_front())
    member.awaited = member.commits.front();
  if (member.awaited == before) return op + 1;
  member.has_fenced_since_wait = false;
  warp.block().notify(&BlockObserver::on_completion_seen, warp.place(*op),
                      completion_of(warp, member.awaited), true);
  return op + 1;
}

// The result says whether the warp has its registers. Only limits that warps have stated are counted, so
// the warp that waits is the last to state one, which on a GPU may be another.
const Op* claim_registers(const Op* op, Warp& warp) {
  constexpr uint32_t kRegistersOfLane = (64 << 10) / kWarpSize;
  constexpr uint32_t kLeastLimit = 24;
  const auto wanted = static_cast<uint32_t>(op->immediate);
  const Warpgroups& groups = warp.block().extension<Warpgroups>();
  uint32_t total = wanted;
  for (const Warp& other : warp.block().warps()) {
    if (&other != &warp && other.alive() != 0)
      total += std::max(groups.warps[other.index()].register_limit, kLeastLimit);
  }
  Warpgroups::Member& member = member_of(warp);
  const bool must_wait = wanted > member.register_limit && total > kRegistersOfLane;
  member.wanted_registers = must_wait ? wanted : 0;
  if (must_wait) {
    warp.poll(reinterpret_cast<uint64_t>(op));
  } else {
    member.register_limit = wanted;
  }
  warp.set_predicate(op->slots[0], must_wait ? 0 : kAllLanes);
  return op + 1;
}

int64_t constant_at(const Lowering& l, size_t index) {
  if (l.operand(index).kind != ptx::Operand::Kind::integer) Lowering::refuse("it needs a constant");
  return l.operand(index).value;
}

void lower_product(Lowering& l) {
  const WgmmaShape& shape = plan_for(l, [&] {
    const std::vector<Element> elements = elements_of(l);
    return WgmmaShape{elements[1], elements[2], elements[0], shape_of(l).n, l.has(".satfinite")};
  });
  ProductMode mode{.has_a_in_registers = l.operand(1).kind == ptx::Operand::Kind::vector};
  const bool can_transpose = bits_of(shape.a) == 16;
  l.expect_operands(is_integer(shape.a) ? 4 : !can_transpose ? 6 : mode.has_a_in_registers ? 7 : 8);
  mode.negates = !is_integer(shape.a) && (constant_at(l, 4) < 0) != (constant_at(l, 5) < 0);
  mode.transposes_a = can_transpose && !mode.has_a_in_registers && constant_at(l, 6) != 0;
  mode.transposes_b = can_transpose && constant_at(l, l.operand_count() - 1) != 0;

  emit_convergence(l);
  const std::vector<Value> sums = fragment_outputs(l, 0, shape.columns * bits_of(shape.sum) / 64, Type::b32);
  if (std::ranges::any_of(sums, is_constant, &Value::slot))
    Lowering::refuse("its accumulators must be registers");
  std::vector<Value> inputs = sums;
  inputs.push_back(l.input(2, Type::b64));
  inputs.push_back(l.input(3, Type::pred));
  std::ranges::copy(
      mode.has_a_in_registers ? fragment_inputs(l, 1, 4, Type::b32) : std::vector{l.input(1, Type::b64)},
      std::back_inserter(inputs));
  Abilities& abilities = l.kernel().abilities();
  abilities.reads_shared_asynchronously = abilities.has_completions = abilities.orders_memory = true;
  l.emit(issue, sums, inputs, {Flow::own}).with_mode(mode).immediate = reinterpret_cast<int64_t>(&shape);
}

void lower_register_limit(Lowering& l) {
  const int64_t limit = constant_at(l, 0);
  if (limit < 24 || limit > 256 || limit % 8 != 0)
    Lowering::refuse("its count must be a multiple of 8 from 24 to 256");
  const Lowering::Label again = l.new_label();
  l.bind(again);
  const Value has_them = l.temporary(Type::pred);
  l.emit(claim_registers, {has_them}, {}).immediate = limit;
  emit_branch(l, {has_them, false}, again);
}

// Products of integers and bits have only every other width above 32.
std::string shapes_of(uint32_t terms, bool are_integers) {
  std::string shapes;
  for (uint32_t columns = 8; columns <= kMostColumns; columns += are_integers && columns >= 32 ? 16 : 8)
    shapes += (shapes.empty() ? ".m64n" : "|.m64n") + std::to_string(columns) + 'k' + std::to_string(terms);
  return shapes;
}

}  // namespace

void add_wgmma_forms(Forms& forms) {
  const auto add_product = [&](uint32_t terms, bool are_integers, const char* types) {
    forms.add("wgmma .mma_async .sync .aligned " + shapes_of(terms, are_integers) + types, lower_product);
  };
  add_product(16, false, " .f16|.f32 .f16 .f16");
  add_product(16, false, " .f32 .bf16 .bf16");
  add_product(8, false, " .f32 .tf32 .tf32");
  add_product(32, false, " .f16|.f32 .e4m3|.e5m2 .e4m3|.e5m2");
  add_product(32, true, " [.satfinite] .s32 .s8|.u8 .s8|.u8");
  add_product(256, true, " .s32 .b1 .b1 .and .popc");
  forms.add("wgmma .fence|.commit_group|.wait_group .sync .aligned", [](Lowering& l) {
    emit_convergence(l);
    l.emit(l.has(".fence")          ? fence
           : l.has(".commit_group") ? commit
                                    : wait,
           {}, {})
        .immediate = l.has(".wait_group") ? constant_at(l, 0) : 0;
  });
  forms.add("setmaxnreg .inc|.dec .sync .aligned .u32", lower_register_limit);
}

}  // namespace warpcheck::machine::isa
