// Bulk copies and reductions that need no tensor map.
#include "machine/isa/bulk_transfer.hpp"

namespace warpcheck::machine::isa {
namespace {

enum Operands { kTarget, kSource, kSize, kBarrier, kMask };

// One end of a copy is in shared memory, so a larger copy meets a fault before it has moved this much.
constexpr uint32_t kMostBytes = 2 << 20;

template <Space To, Space From>
const Op* copy_in_bulk(const Op* op, Warp& warp) {
  const Launch& launch = warp.block().launch();
  const BulkTransfer transfer(*op, warp, op->mode<Reduction>());
  const bool is_plain_store = To == Space::global && op->mode<Reduction>().kind == Reduction::none;
  return for_each_sender(op, warp, is_plain_store, [&](const auto& operand) {
    const uint32_t size = operand(kSize);
    if (size % kBulkUnit != 0) launch.notify(&Observer::on_misuse, warp.place(*op), Misuse::bulk_size, size);
    std::optional<Completion> reading;
    if constexpr (To == From) {
      if (!launch.config().has_explicit_clusters)
        launch.notify(&Observer::on_misuse, warp.place(*op), Misuse::lacks_clusters, 0U);
      if (const auto barrier = find_mbarrier(*op, warp, operand(kBarrier)))
        reading = barrier->current_phase();
    }
    std::vector<BulkUnit> units;
    for (uint32_t offset = 0; offset < std::min(size, kMostBytes); offset += kBulkUnit) {
      BulkUnit unit{.target = operand(kTarget) + offset};
      if (!transfer.fetch(From, operand(kSource) + offset, unit, reading ? &*reading : nullptr)) break;
      units.push_back(unit);
    }
    const auto moved = static_cast<uint32_t>(units.size() * kBulkUnit);
    if constexpr (To == Space::global) {
      transfer.send_to_global(units, {operand(kSource), moved});
    } else {
      const bool has_mask = op->site->operands.size() > kMask;
      transfer.send_to_shared(units, {operand(kTarget), moved}, operand(kBarrier), size,
                              has_mask ? std::optional<uint32_t>(operand(kMask)) : std::nullopt);
    }
  });
}

const Op* commit_bulk_stores(const Op* op, Warp& warp) {
  warp.block().extension<BulkStores>().commit(warp);
  return op + 1;
}

const Op* wait_for_bulk_stores(const Op* op, Warp& warp) {
  const uint32_t spared = warp.lanes<uint32_t>(op->slots[0])[first_lane(warp.active())];
  warp.block().extension<BulkStores>().wait(*op, warp, spared, op->mode<BulkStore::Stage>());
  return op + 1;
}

Reduction reduction_of(const Lowering& l) {
  if (!l.has(".reduce")) return {};
  const Reduction reduction{Reduction::kind_of(l), l.type()};
  if (!reduction.exists()) Lowering::refuse("that type does not have that operation");
  return reduction;
}

void lower_to_shared(Lowering& l) {
  const bool has_mask = l.has(".multicast::cluster");
  l.expect_operands(4 + (has_mask ? 1 : 0) + hint_count(l));
  const bool is_from_global = l.has(".global");
  note_bulk_abilities(l, !is_from_global, true);
  std::vector inputs{emit_shared_address(l, 0, false),
                     is_from_global ? emit_flat_address(l, 1) : emit_shared_address(l, 1, false),
                     l.input(2, Type::u32), emit_shared_address(l, 3, false)};
  if (has_mask) inputs.push_back(l.input(kMask, Type::b16));
  l.emit(is_from_global ? copy_in_bulk<Space::shared, Space::global>
                        : copy_in_bulk<Space::shared, Space::shared>,
         {}, inputs, {Flow::own})
      .with_mode(reduction_of(l));
}

void lower_to_global(Lowering& l) {
  l.expect_operands(3 + hint_count(l));
  note_bulk_abilities(l, true, false);
  l.emit(copy_in_bulk<Space::global, Space::shared>, {},
         {emit_flat_address(l, 0), emit_shared_address(l, 1, false), l.input(2, Type::u32)}, {Flow::own})
      .with_mode(reduction_of(l));
}

}  // namespace

void add_bulk_copy_forms(Forms& forms) {
  const std::string signal = " .mbarrier::complete_tx::bytes";
  const std::string operations = " .add|.min|.max|.inc|.dec|.and|.or|.xor ";
  forms.add("cp .async .bulk .shared::cluster|.shared::cta .global" + signal +
                " [.multicast::cluster] [.L2::cache_hint]",
            lower_to_shared);
  forms.add("cp .async .bulk .shared::cluster .shared::cta" + signal, lower_to_shared);
  forms.add(
      "cp .reduce .async .bulk .shared::cluster .shared::cta" + signal + operations + ".b32|.u32|.s32|.u64",
      lower_to_shared);
  forms.add("cp .async .bulk .global .shared::cta .bulk_group [.L2::cache_hint]", lower_to_global);
  forms.add("cp .reduce .async .bulk .global .shared::cta .bulk_group [.L2::cache_hint]" + operations +
                "[.noftz] .b32|.u32|.s32|.b64|.u64|.s64|.f16|.bf16|.f32|.f64",
            lower_to_global);
  forms.add("cp .async .bulk .commit_group", [](Lowering& l) { l.emit(commit_bulk_stores, {}, {}); });
  forms.add("cp .async .bulk .wait_group [.read]", [](Lowering& l) {
    l.emit(wait_for_bulk_stores, {}, {l.input(0, Type::u32)})
        .with_mode(l.has(".read") ? BulkStore::Stage::has_read_source : BulkStore::Stage::complete);
  });
  forms.add("cp .async .bulk .prefetch .L2 .global [.L2::cache_hint]", [](Lowering& /*l*/) {});
}

}  // namespace warpcheck::machine::isa
