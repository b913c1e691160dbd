#include "detect/race/screen.hpp"

#include "machine/vector_isa.hpp"
#include "machine/vectors.hpp"

namespace warpcheck::detect {
namespace {

// A cell has a stamp and two tallies of a byte each. The upper says which warp has touched it since the
// block's barrier, and the lower which of that warp's lanes has since the warp's. A tally holds the number of
// the first that did, whether any other has, and the kinds of access. Reads commute with each other and so do
// atomics, so a tally shows a possible conflict once it has both kinds and a second party. A write counts as
// both kinds.
constexpr int32_t kReads = 1;
constexpr int32_t kAtomics = 2;
constexpr int32_t kSeveral = 4;
constexpr int kPartyShift = 3;
constexpr int32_t kParty = 0xFC;
constexpr int kWarpTally = 8;
constexpr int32_t kBothTallies = 1 | 1 << kWarpTally;
constexpr int32_t kKinds = (kReads | kAtomics) * kBothTallies;
constexpr int kStampShift = 16;
constexpr int32_t kMostStamps = 1 << 14;  // Between two barriers, and also before the cells are cleared.

using Cells [[gnu::vector_size(32)]] = int32_t;
using FourCells [[gnu::vector_size(16)]] = int32_t;

struct Pass {
  // `Cell` is one cell or a vector of them, and `own` is what the access alone would leave there.
  template <class Cell>
  [[gnu::always_inline]] Cell joined(Cell cell, const Cell& own) const {
    cell = cell < stale_below ? own : cell;
    const Cell other_warp = (cell ^ own) & kParty << kWarpTally;
    const Cell synchronized = own | (cell & kKinds & kKinds << kWarpTally);
    cell = (other_warp == 0 ? cell : INT32_MAX) < synchronized_below ? synchronized : cell;
    const Cell none{};
    return (cell & 0xFFFF) | (own & (~0xFFFF | kKinds)) |
           (other_warp != 0 ? none + (kSeveral << kWarpTally) : none) |
           (((cell ^ own) & kParty) != 0 ? none + kSeveral : none);
  }
  // The three low bits of a tally carry into the fourth when they are all set.
  template <class Cell>
  [[gnu::always_inline]] static Cell conflicts_in(const Cell& cell) {
    return ((cell & 7 * kBothTallies) + kBothTallies) & 8 * kBothTallies;
  }
  template <class Cell>
  [[gnu::always_inline]] Cell touch(int32_t* at, const Cell& own) const {
    const Cell cell = joined(machine::vector_at<Cell>(at), own);
    machine::put_vector(at, cell);
    return conflicts_in(cell);
  }

  int32_t* cells;
  int cell_bits;
  int32_t of_first_lane;
  int32_t stale_below;
  int32_t synchronized_below;
};

bool pass_rows(const Pass& pass, const WarpAccess& access, const machine::Offsets& offsets) {
  const int lane_bits = std::countr_zero(access.size) - pass.cell_bits;
  Cells conflicts{};
  for (int first = 0; first < machine::kWarpSize; first += machine::kEight) {
    int32_t* row = pass.cells + (offsets[first] >> pass.cell_bits);
    for (int cell = 0; cell < machine::kEight << lane_bits; cell += machine::kEight) {
      const Cells lanes = first + ((reinterpret_cast<Cells>(machine::kFirstEight) + cell) >> lane_bits);
      conflicts |= pass.touch(row + cell, pass.of_first_lane | lanes << kPartyShift);
    }
  }
  return !machine::has_any_bit(conflicts);
}

// Each lane has `count` cells, which are taken in units of `Cell`.
template <class Cell>
bool pass_lanes(const Pass& pass, machine::Lanes lanes, const machine::Offsets& offsets, uint32_t count) {
  constexpr uint32_t kAtOnce = sizeof(Cell) / 4;
  Cell conflicts{};
  for (const int lane : machine::EachLane(lanes)) {
    int32_t* at = pass.cells + (offsets[lane] >> pass.cell_bits);
    for (uint32_t cell = 0; cell < count; cell += kAtOnce)
      conflicts |= pass.touch(at + cell, Cell{} + (pass.of_first_lane | lane << kPartyShift));
  }
  return std::bit_cast<std::array<int32_t, kAtOnce>>(conflicts) == std::array<int32_t, kAtOnce>{};
}

// Each lane has one cell. Eight are joined at once, and then checked for lanes that share a cell.
bool pass_scattered(const Pass& pass, const machine::Offsets& offsets) {
  Cells conflicts{};
  for (int first = 0; first < machine::kWarpSize; first += machine::kEight) {
    const machine::Words places =
        (machine::vector_at(&offsets.from_base[first]) + static_cast<uint32_t>(offsets.base)) >>
        pass.cell_bits;
    const Cells own = pass.of_first_lane | (reinterpret_cast<Cells>(machine::kFirstEight) + first)
                                               << kPartyShift;
    alignas(32) std::array<uint32_t, machine::kEight> indices;
    machine::put_vector(&indices, places);
    const auto at = [&](int lane) -> int32_t& { return pass.cells[indices[lane]]; };
    const Cells is_shared = (places == __builtin_shufflevector(places, places, 1, 2, 3, 4, 5, 6, 7, 0)) |
                            (places == __builtin_shufflevector(places, places, 2, 3, 4, 5, 6, 7, 0, 1)) |
                            (places == __builtin_shufflevector(places, places, 3, 4, 5, 6, 7, 0, 1, 2)) |
                            (places == __builtin_shufflevector(places, places, 4, 5, 6, 7, 0, 1, 2, 3)) |
                            (places == __builtin_shufflevector(places, places, 5, 6, 7, 0, 1, 2, 3, 4)) |
                            (places == __builtin_shufflevector(places, places, 6, 7, 0, 1, 2, 3, 4, 5)) |
                            (places == __builtin_shufflevector(places, places, 7, 0, 1, 2, 3, 4, 5, 6));
    const Cells cells =
        pass.joined(
            reinterpret_cast<Cells>(machine::gathered([&](int lane) -> uint32_t { return at(lane); })), own) |
        (is_shared & kSeveral);
    conflicts |= Pass::conflicts_in(cells);
    for (int lane = 0; lane < machine::kEight; ++lane) at(lane) = cells[lane];
  }
  return !machine::has_any_bit(conflicts);
}

bool pass_access(const Pass& given, const WarpAccess& access, const machine::Offsets& offsets) {
  const Pass pass = given;
  machine::Lanes lanes = access.lanes;
  if (lanes == machine::kAllLanes && offsets.step == access.size) return pass_rows(pass, access, offsets);
  // Of lanes that touch the same cells, two tell as much as all.
  if (access.pattern == machine::Access::Pattern::uniform)
    lanes = (lanes & (0 - lanes)) | std::bit_floor(lanes);
  if (lanes == machine::kAllLanes && offsets.step == 0) lanes = 0x81818181;
  const uint32_t count = access.size >> pass.cell_bits;
  if (count == 1 && lanes == machine::kAllLanes) return pass_scattered(pass, offsets);
  if (count >= machine::kEight) return pass_lanes<Cells>(pass, lanes, offsets, count);
  return count == 4 ? pass_lanes<FourCells>(pass, lanes, offsets, count)
                    : pass_lanes<int32_t>(pass, lanes, offsets, count);
}

int32_t kinds_of(const WarpAccess& access) {
  if (!access.record.is_write()) return kReads;
  return Screen::is_atomic(access) ? kAtomics : kReads | kAtomics;
}

}  // namespace

void Screen::restart() {
  if (last_stamp_ >= kMostStamps - 1) {
    std::ranges::fill(cells_, 0);
    last_stamp_ = 0;
  }
  first_stamp_ = last_stamp_ + 1;
}

void Screen::refine(uint64_t array_size, uint32_t alignment) {
  cell_bits_ = std::min(cell_bits_, std::countr_zero(alignment));
  cells_.assign((array_size + machine::kRegionSlack) >> cell_bits_, 0);
}

bool Screen::passes(const WarpAccess& access, const machine::Offsets& offsets, uint32_t time,
                    HappensBefore::Floors floors) {
  if (time - floors.block >= kMostStamps) return false;
  const auto stamp_of = [&](uint32_t some) {
    return first_stamp_ + static_cast<int32_t>(std::max(some, floors.block) - floors.block);
  };
  last_stamp_ = std::max(last_stamp_, stamp_of(time));
  const int32_t own = stamp_of(time) << kStampShift | access.warp << (kWarpTally + kPartyShift) |
                      kinds_of(access) * kBothTallies;
  return machine::vectorized<pass_access>()(
      {cells_.data(), cell_bits_, own, first_stamp_ << kStampShift, stamp_of(floors.warp) << kStampShift},
      access, offsets);
}

}  // namespace warpcheck::detect
