// Bulk copies and reductions through a tensor map.
#include "machine/isa/bulk_transfer.hpp"
#include "machine/isa/float_formats.hpp"
#include "machine/isa/tensor_box.hpp"

namespace warpcheck::machine::isa {
namespace {

using Element = TensorMap::Element;

// The coordinates come last, and then im2col's offsets.
enum Operands { kTile, kMap, kBarrier, kMask, kFirstCoordinate };

struct CopyMode {
  uint8_t rank;
  bool is_load;
  bool is_im2col;
  bool has_mask;
  Reduction::Kind reduction;
};

constexpr uint32_t kTileAlignment = 128;
constexpr uint16_t kNanFill = 0x7FF7;  // Repeated, it is a NaN of any size.

Reduction reduction_of(const TensorMap& map, Reduction::Kind kind) {
  using enum Type;
  static constexpr std::array kTypes{u8, u16, u32, s32, u64, s64, f16, f32, f32, f64, bf16, f32, f32};
  return {kind, kTypes.at(static_cast<size_t>(map.element)),
          map.element == Element::f32_ftz || map.element == Element::tf32_ftz};
}

void round_to_tf32(BulkUnit& unit) {
  auto words = std::bit_cast<std::array<float, 4>>(unit.bytes);
  for (float& word : words)
    word = std::bit_cast<float>(encode(kTf32, word) << (kF32.fraction_bits - kTf32.fraction_bits));
  unit.bytes = std::bit_cast<decltype(unit.bytes)>(words);
}

// One lane's copy.
class TensorCopy {
 public:
  TensorCopy(const Op& op, Warp& warp, const BoxStart& start, uint64_t tile)
      : op_(op), warp_(warp), mode_(op.mode<CopyMode>()), start_(start), tile_(tile) {}

  // Returns false, after a report, if a GPU would end the kernel at this copy.
  bool read_map(uint64_t address) {
    const Space window = window_of(address);
    if (window == Space::local || window == Space::shared) {
      return reject(TensorFault::invalid,
                    std::string("the map is in ") + (window == Space::local ? "local" : "shared") +
                        " memory, and not in global or constant memory or a __grid_constant__ argument");
    }
    if (address % TensorMap::kAlignment != 0)
      return reject(TensorFault::misaligned, "the map is not aligned to 64 bytes");
    const BulkTransfer transfer(op_, warp_, {});
    for (uint32_t offset = 0; offset < sizeof map_; offset += kBulkUnit) {
      BulkUnit unit;
      if (!transfer.fetch(Space::generic, address + offset, unit)) return false;
      std::memcpy(reinterpret_cast<std::byte*>(&map_) + offset, &unit.bytes, kBulkUnit);
    }
    if (const auto objection = map_.objection()) return reject(TensorFault::invalid, *objection);
    warp_.block().notify(&BlockObserver::on_tensor_map_use, warp_.place(op_), address);
    return suits_map();
  }

  bool is_interleaved() const { return map_.interleave != 0; }

  void load(uint64_t barrier, std::optional<uint32_t> mask) {
    const BulkTransfer transfer(op_, warp_, {});
    std::vector<BulkUnit> units;
    for (const BoxPiece& piece : pieces_of_box(map_, start_, tile_)) {
      BulkUnit& unit =
          units.emplace_back(BulkUnit{.target = piece.in_tile, .size = static_cast<uint8_t>(piece.size)});
      if (piece.size != 0 && can_reach(piece.in_tensor, piece.size))
        has_failed_ = !transfer.fetch(Space::global, piece.in_tensor, unit);
      if (map_.element >= Element::tf32) round_to_tf32(unit);
      for (uint32_t at = piece.size; map_.fills_with_nan != 0 && at < kBulkUnit; at += sizeof kNanFill)
        std::memcpy(&unit.bytes[at], &kNanFill, sizeof kNanFill);
      unit.size = kBulkUnit;
    }
    transfer.send_to_shared(units, tile(), barrier, units.size() * kBulkUnit, mask);
  }

  void store() {
    const BulkTransfer transfer(op_, warp_, reduction_of(map_, mode_.reduction));
    std::vector<BulkUnit> units;
    for (const BoxPiece& piece : pieces_of_box(map_, start_, tile_)) {
      if (piece.size == 0 || !can_reach(piece.in_tensor, piece.size)) continue;
      // The hardware writes all of a row's last piece. That is harmless where it falls outside the
      // allocation.
      const bool is_whole = region_->contains(piece.in_tensor, kBulkUnit);
      BulkUnit unit{.target = piece.in_tensor,
                    .size = is_whole ? kBulkUnit : static_cast<uint8_t>(piece.size)};
      if (!transfer.fetch(Space::shared, piece.in_tile, unit)) break;
      units.push_back(unit);
    }
    transfer.send_to_global(units, tile());
  }

  // A span of a terabyte is no slip, but a way to use the clipping of boxes for ragged tensors.
  void check_span() {
    if (has_failed_ || region_ == nullptr || map_.span() >> 40 != 0 ||
        region_->contains(map_.address, map_.span()))
      return;
    reject(TensorFault::oversized, "", map_.address + map_.span() - 1);
  }

 private:
  SharedTile tile() const { return {tile_, static_cast<uint32_t>(map_.row_count() * row_pitch(map_))}; }

  bool reject(TensorFault::Kind kind, std::string reason, uint64_t address = 0) {
    has_failed_ = true;
    warp_.block().launch().notify(&Observer::on_tensor_fault, warp_.place(op_),
                                  TensorFault{kind, map_, std::move(reason), region_, address});
    return false;
  }

  bool suits_map() {
    if (map_.rank() != mode_.rank) {
      return reject(TensorFault::invalid, "the map has a rank of " + std::to_string(map_.rank()) +
                                              ", and the copy one of " + std::to_string(mode_.rank));
    }
    if ((map_.is_im2col != 0) != mode_.is_im2col)
      return reject(TensorFault::invalid, "only one of the map and the copy is for im2col");
    if (mode_.reduction != Reduction::none && !reduction_of(map_, mode_.reduction).exists())
      return reject(TensorFault::invalid, "the map's type does not have this reduction");
    if (!mode_.is_load && !mode_.is_im2col && std::ranges::min(start_.coordinates) < 0)
      return reject(TensorFault::invalid, "a box that is stored cannot start at a negative coordinate");
    if (tile_ % kTileAlignment != 0)
      return reject(TensorFault::misaligned, "the tile in shared memory is not aligned to 128 bytes");
    if (!is_interleaved() && start_.coordinates[0] * map_.element_size() % kBulkUnit != 0) {
      return reject(TensorFault::misaligned, "the box starts at element " +
                                                 std::to_string(start_.coordinates[0]) +
                                                 " of a row, which is no multiple of 16 bytes");
    }
    return true;
  }

  // Whether the bytes are in the live allocation that the tensor starts in. Only the first fault is reported.
  bool can_reach(uint64_t address, uint32_t size) {
    if (has_failed_) return false;
    if (region_ == nullptr) {
      const Allocation* allocation = warp_.block().launch().machine().memory.find(map_.address);
      if (allocation == nullptr) return reject(TensorFault::unmapped, "", address);
      // A view with a halo may start before its allocation, so a piece of a pool is found by what is touched.
      const Piece* piece = allocation->region.is_pool ? allocation->piece_near(map_.address) : nullptr;
      if (piece != nullptr && !piece->contains(map_.address, 1)) piece = allocation->piece_near(address);
      region_ = piece != nullptr ? piece : &allocation->region;
      if (allocation->is_freed || (piece != nullptr && piece->is_freed))
        return reject(TensorFault::freed, "", address);
    }
    return region_->contains(address, size) || reject(TensorFault::overrun, "", address);
  }

  const Op& op_;
  Warp& warp_;
  const CopyMode mode_;
  const BoxStart& start_;
  const uint64_t tile_;
  TensorMap map_;
  const Region* region_ = nullptr;
  bool has_failed_ = false;
};

const Op* copy_tensor(const Op* op, Warp& warp) {
  const auto mode = op->mode<CopyMode>();
  Failure failure = Failure::none;
  for_each_sender(op, warp, !mode.is_load && mode.reduction == Reduction::none, [&](const auto& operand) {
    BoxStart start;
    for (size_t index = 0; kFirstCoordinate + index < op->site->operands.size(); ++index) {
      (index < mode.rank ? start.coordinates.at(index) : start.offsets.at(index - mode.rank)) =
          static_cast<int32_t>(operand(kFirstCoordinate + index));
    }
    TensorCopy copy(*op, warp, start, operand(kTile));
    if (!copy.read_map(operand(kMap))) {
      failure = Failure::illegal_instruction;
    } else if (copy.is_interleaved()) {
      failure = Failure::unsupported;
    } else if (mode.is_load) {
      copy.load(operand(kBarrier), mode.has_mask ? std::optional<uint32_t>(operand(kMask)) : std::nullopt);
    } else {
      copy.store();
    }
    copy.check_span();
  });
  if (failure == Failure::none) return op + 1;
  warp.fail(op, failure);
  return op;
}

void append_vector(Lowering& l, const ptx::Operand& vector, size_t count, Type type,
                   std::vector<Value>& values) {
  const std::vector<ptx::Operand> parts =
      vector.kind == ptx::Operand::Kind::vector ? vector.parts : std::vector{vector};
  if (parts.size() != count) Lowering::refuse("it has the wrong number of coordinates");
  for (const ptx::Operand& part : parts) values.push_back(l.input(part, type));
}

void lower_copy(Lowering& l) {
  const CopyMode mode{.rank = static_cast<uint8_t>(l.choice({".1d", ".2d", ".3d", ".4d"}) + 1),
                      .is_load = !l.has(".bulk_group"),
                      .is_im2col = l.has(".im2col") || l.has(".im2col_no_offs"),
                      .has_mask = l.has(".multicast::cluster"),
                      .reduction = Reduction::kind_of(l)};
  const size_t mask_at = l.has(".im2col") ? 4 : 3;
  l.expect_operands((mode.is_load ? mask_at + (mode.has_mask ? 1 : 0) : 2) + hint_count(l));
  ptx::Operand map = l.operand(mode.is_load ? 1 : 0);
  if (map.kind != ptx::Operand::Kind::address || map.parts.size() != 2)
    Lowering::refuse("it needs a tensor map and coordinates in brackets");
  const ptx::Operand coordinates = map.parts[1];
  map.parts.pop_back();
  const Address address = l.address(map);
  if (width_of(address.base.type) != Width::wide) Lowering::refuse("its tensor map needs a generic address");

  const Value nothing = l.constant(0, Type::b32);
  std::vector inputs{emit_shared_address(l, mode.is_load ? 0 : 1, false),
                     emit_add(l, address.base, address.displacement),
                     mode.is_load ? emit_shared_address(l, 2, false) : nothing,
                     mode.has_mask ? l.input(mask_at, Type::b16) : nothing};
  append_vector(l, coordinates, mode.rank, Type::s32, inputs);
  if (l.has(".im2col")) append_vector(l, l.operand(3), mode.rank - 2, Type::u16, inputs);
  note_bulk_abilities(l, !mode.is_load, mode.is_load);
  l.kernel().abilities().uses_tensor_maps = true;
  l.emit(copy_tensor, {}, inputs, {Flow::own}).with_mode(mode);
  l.set_refusal("a copy through a tensor map with an interleaved layout is not supported");
}

}  // namespace

void add_tensor_copy_forms(Forms& forms) {
  const std::string tensor = ".tensor .1d|.2d|.3d|.4d|.5d ";
  const std::string to_global =
      tensor + ".global .shared::cta [.tile|.im2col_no_offs] .bulk_group [.L2::cache_hint]";
  forms.add("cp .async .bulk " + tensor +
                ".shared::cluster|.shared::cta .global [.tile|.im2col] .mbarrier::complete_tx::bytes "
                "[.multicast::cluster] [.cta_group::1] [.L2::cache_hint]",
            lower_copy);
  forms.add("cp .async .bulk " + to_global, lower_copy);
  forms.add("cp .reduce .async .bulk " + to_global + " .add|.min|.max|.inc|.dec|.and|.or|.xor", lower_copy);
  forms.add("cp .async .bulk .prefetch " + tensor + ".L2 .global [.tile|.im2col] [.L2::cache_hint]",
            [](Lowering& /*l*/) {});
}

}  // namespace warpcheck::machine::isa
