// cp.async.
#include "machine/async_copies.hpp"
#include "machine/isa/mbarrier.hpp"

namespace warpcheck::machine::isa {
namespace {

enum Operands { kTarget, kSource, kSize };

AsyncCopies& copies_of(const Warp& warp) { return warp.block().extension<AsyncCopies>(); }

AsyncCopies::Copy new_copy(const Op& op, const Warp& warp, uint32_t size) {
  auto copy = std::make_shared<AsyncCopy>();
  copy->op = &op;
  copy->stack = warp.place(op).stack();
  copy->size = size;
  return copy;
}

// Reads `size` bytes at an offset from each of these lanes' source addresses.
void fetch(const Op& op, Warp& warp, Lanes lanes, Addresses sources, uint32_t start, uint8_t size,
           AsyncCopy& copy) {
  if (lanes == 0) return;
  const Warp::View view(warp, warp.frame(), lanes);
  Access access(warp, op, {.space = Space::global, .size = size}, &copy.data[0][start], sizeof copy.data[0]);
  sources.displacement += start;
  access.read(sources);
  for (const int lane : EachLane(access.undefined.lanes)) {
    copy.undefined.lanes |= lane_bit(lane);
    copy.undefined.bytes[lane] |= access.undefined.bytes[lane] << start;
    copy.undefined.origins[lane] = access.undefined.origins[lane];
  }
}

// The size operand says how much comes from the source. The rest is zeros.
const Op* start_copy(const Op* op, Warp& warp) {
  const auto size = op->mode<uint8_t>();
  const AsyncCopies::Copy copy = new_copy(*op, warp, size);
  if (warp.frame().shadow.any()) require_defined(*op, warp, op->site->operands[kSize], Use::branch);
  const auto* given = warp.lanes<uint32_t>(op->slots[kSize]);
  const Lanes whole = lanes_where(warp.active(), [&](int lane) { return given[lane] >= size; });
  const Lanes partial = lanes_where(warp.active() & ~whole, [&](int lane) { return given[lane] != 0; });
  Addresses sources;
  if ((whole | partial) != 0) {
    const Warp::View view(warp, warp.frame(), whole | partial);
    sources = addresses_of(*op, warp, kSource);
  }
  fetch(*op, warp, whole, sources, 0, size, *copy);
  for (uint32_t byte = 0; partial != 0 && byte < size; ++byte)
    fetch(*op, warp, lanes_where(partial, [&](int lane) { return byte < given[lane]; }), sources, byte, 1,
          *copy);

  Access access(warp, *op, {.action = Action::write, .space = Space::shared, .size = size}, &copy->data,
                sizeof copy->data[0]);
  if (copy->undefined.lanes != 0) access.undefined = copy->undefined;
  copy->addresses = *warp.lanes<PerLane<uint64_t>>(op->slots[kTarget]);
  access.write(addresses_of(*op, warp, kTarget));
  copy->in_flight = warp.active() & ~access.rejected;
  for (const int lane : EachLane(copy->in_flight)) {
    const Region& region = *warp.block().shared_region(copy->addresses[lane]);
    copy->positions[lane] = region.position + (copy->addresses[lane] + kSharedWindow - region.address);
  }
  copies_of(warp).start(warp, copy);
  return op + 1;
}

const Op* commit(const Op* op, Warp& warp) {
  copies_of(warp).commit(warp);
  return op + 1;
}

const Op* wait(const Op* op, Warp& warp) {
  copies_of(warp).wait(*op, warp, warp.lanes<uint32_t>(op->slots[0])[first_lane(warp.active())]);
  return op + 1;
}

int64_t constant_at(const Lowering& l, size_t index) {
  if (l.operand(index).kind != ptx::Operand::Kind::integer) Lowering::refuse("it needs a constant");
  return l.operand(index).value;
}

void lower_copy(Lowering& l) {
  const int64_t size = constant_at(l, 2);
  if (size != 4 && size != 8 && size != 16) Lowering::refuse("it must copy 4, 8 or 16 bytes");
  Value given = l.constant(size, Type::u32);
  if (l.operand_count() > 3 + hint_count(l)) {
    const ptx::Operand& limit = l.operand(3);
    const bool is_flag =
        limit.kind == ptx::Operand::Kind::reg && l.code().body->registers[limit.index] == Type::pred;
    given = is_flag ? emit_select(l, l.temporary(Type::u32), l.constant(0, Type::u32), given,
                                  l.input(limit, Type::pred))
                    : l.input(limit, Type::u32);
  }
  l.emit(start_copy, {}, {emit_shared_address(l, 0, false), emit_flat_address(l, 1), given}, {Flow::own})
      .with_mode(static_cast<uint8_t>(size));
}

}  // namespace

void add_async_copy_forms(Forms& forms) {
  forms.add("cp .async .ca|.cg .shared|.shared::cta .global [.L2::cache_hint] [.L2::64B|.L2::128B|.L2::256B]",
            lower_copy);
  forms.add("cp .async .commit_group", [](Lowering& l) { l.emit(commit, {}, {}); });
  forms.add("cp .async .wait_group", [](Lowering& l) { l.emit(wait, {}, {l.input(0, Type::u32)}); });
  forms.add("cp .async .wait_all", [](Lowering& l) {
    l.emit(commit, {}, {});
    l.emit(wait, {}, {l.constant(0, Type::u32)});
  });
}

}  // namespace warpcheck::machine::isa
