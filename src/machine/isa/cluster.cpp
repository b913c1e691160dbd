// The cluster's barrier, addresses in its other blocks, and asynchronous stores to those.
#include "machine/isa/mbarrier.hpp"
#include "machine/isa/reduction.hpp"

namespace warpcheck::machine::isa {
namespace {

const Op* arrive(const Op* op, Warp& warp) {
  warp.block().cluster()->arrive(*op, warp, op->mode<bool>());
  return op + 1;
}

const Op* wait(const Op* op, Warp& warp) { return warp.block().cluster()->wait(op, warp); }

void lower_barrier(Lowering& l) {
  l.expect_operands(0);
  l.kernel().abilities().has_cluster_barrier = l.kernel().abilities().orders_memory = true;
  l.emit(l.has(".wait") ? wait : arrive, {}, {}).with_mode(!l.has(".relaxed"));
}

void lower_map(Lowering& l) {
  l.kernel().abilities().reaches_other_blocks = l.kernel().abilities().orders_memory = true;
  const Operation map = by_width(l.type(), []<class T>(T) {
    return dense([](T address, uint32_t rank) { return static_cast<T>(in_block(address, rank)); });
  });
  lower(l, map, {l.type(), l.type(), Type::u32});
}

const Op* rank_of_address(const Op* op, Warp& warp) {
  for (const int lane : EachLane(warp.active()))
    warp.lanes<uint32_t>(op->slots[0])[lane] =
        warp.block().owner_of(warp.bits_of(op->site->operands[1], lane)).rank;
  return op + 1;
}

enum Operands { kTarget, kBarrier, kFirstElement };

// The lanes go one by one, since each one's bytes may complete a phase.
const Op* send(const Op* op, Warp& warp) {
  const auto reduction = op->mode<Reduction>();
  const bool reduces = reduction.kind != Reduction::none;
  const std::span<const Value> operands = op->site->operands;
  const std::span<const Value> elements = operands.subspan(kFirstElement);
  const uint32_t element_size = ptx::size_of(elements[0].type);
  const AccessMode mode{.action = reduces ? Action::update : Action::write,
                        .space = Space::shared,
                        .ordering = reduces ? Ordering::relaxed : Ordering::weak,
                        .scope = Scope::cluster,
                        .size = static_cast<uint8_t>(element_size * elements.size()),
                        .is_result_used = false,
                        .is_bulk = true};
  const Launch& launch = warp.block().launch();
  if (!launch.config().has_explicit_clusters)
    launch.notify(&Observer::on_misuse, warp.place(*op), Misuse::lacks_clusters, 0U);
  require_defined(*op, warp, operands[kBarrier], Use::address);
  if (reduces) require_defined(*op, warp, elements[0], Use::atomic);

  for (const int lane : EachLane(warp.active())) {
    const Warp::View view(warp, warp.frame(), lane_bit(lane));
    const std::optional<Mbarrier> barrier = find_mbarrier(*op, warp, warp.bits_of(operands[kBarrier], lane));
    if (!barrier) continue;
    alignas(32) std::array<std::byte, 32> bytes;
    for (size_t index = 0; index < elements.size(); ++index) {
      const uint64_t bits = warp.bits_of(elements[index], lane);
      std::memcpy(&bytes[index * element_size], &bits, element_size);
    }
    const Completion completion = barrier->current_phase();
    Access access(warp, *op, mode, &bytes, 0);
    access.completion = &completion;
    const Addresses target = addresses_of(*op, warp, kTarget);
    if (reduces) {
      access.carry_out(target, [&] { reduction.apply(access.data(lane), bytes.data(), mode.size); });
    } else {
      give_undefined(access, elements);
      access.write(target);
    }
    if (access.rejected == 0 && access.owner != &barrier->owner)
      launch.notify(&Observer::on_misuse, warp.place(*op), Misuse::distant_barrier, access.owner->rank());
    complete_transaction(*op, warp, *barrier, mode.size);
  }
  return op + 1;
}

void lower_send(Lowering& l) {
  l.expect_operands(3);
  const Reduction reduction{Reduction::kind_of(l), l.type()};
  if (reduction.kind != Reduction::none && !reduction.exists())
    Lowering::refuse("that type does not have that operation");
  const bool is_generic = l.space() == Space::generic;
  std::vector inputs{emit_shared_address(l, 0, is_generic), emit_shared_address(l, 2, is_generic)};
  std::ranges::copy(elements_to_store(l, 1, l.type()), std::back_inserter(inputs));
  l.kernel().abilities().has_completions = l.kernel().abilities().orders_memory = true;
  l.emit(send, {}, inputs, {Flow::own}).with_mode(reduction);
}

}  // namespace

void add_cluster_forms(Forms& forms) {
  forms.add("barrier .cluster .arrive [.release|.relaxed] [.aligned]", lower_barrier);
  forms.add("barrier .cluster .wait [.acquire] [.aligned]", lower_barrier);
  forms.add("mapa [.shared::cluster] .u32|.u64", lower_map);
  forms.add("getctarank [.shared::cluster] .u32|.u64",
            [](Lowering& l) { lower(l, {rank_of_address, 1}, {Type::u32, l.type()}); });
  const std::string where = " [.shared::cluster] .mbarrier::complete_tx::bytes ";
  forms.add("st .async [.weak] [.cluster]" + where + "[.v2|.v4] .b32|.b64|.u32|.u64|.s32|.s64|.f32|.f64",
            lower_send);
  forms.add(
      "red .async .relaxed .cluster" + where + ".add|.min|.max|.inc|.dec|.and|.or|.xor .b32|.u32|.s32|.u64",
      lower_send);
}

}  // namespace warpcheck::machine::isa
