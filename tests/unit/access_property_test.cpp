// One warp loads and stores in random patterns. What the machine and the detectors work out for many lanes at
// once must be what a model finds a byte at a time.
#include "machine/access.hpp"
#include "rig.hpp"

namespace warpcheck {
namespace {

using machine::EachLane;
using machine::kWarpSize;
using machine::Lanes;
using machine::PerLane;

struct Pattern {
  uint32_t size;
  Lanes lanes;
  PerLane<int32_t> offsets;
};

Pattern random_pattern(Dice& dice, int32_t room) {
  Pattern pattern{
      .size = dice.among({1U, 2U, 4U, 4U, 8U, 16U}),
      .lanes = dice.among({~0U, ~0U, ~0U, ~0U, ~1U, 0xFFFFU, 1U << dice.below(32), dice.below(~0U)})};
  const auto size = static_cast<int32_t>(pattern.size);
  const int32_t step = dice.among({1, 1, 1, 0, 2, -1});
  const int32_t row = dice.among({8, 16, 32, 32});
  const int32_t pitch = dice.among({0, 1, 19});
  const int32_t reach = std::max(0, (row - 1) * step) + (kWarpSize / row - 1) * pitch;
  const int32_t last = room / size - 1 - reach;
  const int32_t first = dice.among({0, last, last + 1, static_cast<int32_t>(dice.below(40)) - 1});
  const bool is_random = dice.below(6) == 0;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    pattern.offsets[lane] = size * (is_random ? static_cast<int32_t>(dice.below(room / size))
                                              : first + lane % row * step + lane / row * pitch);
  }
  if (dice.below(4) == 0) pattern.offsets[dice.below(kWarpSize)] += dice.among({1, size, -size, room, -room});
  return pattern;
}

// Sets %p for the pattern's lanes, and %i to each one's offset.
std::string setting_up(const Pattern& pattern, Rig& rig) {
  const machine::Region& table = rig.allocate(sizeof pattern.offsets);
  std::memcpy(table.data, pattern.offsets.data(), sizeof pattern.offsets);
  return "mad.wide.u32 %a, %t, 4, " + std::to_string(table.address) + "; mov.u32 %i, " +
         std::to_string(pattern.lanes) +
         "; shr.u32 %i, %i, %t; and.b32 %i, %i, 1; setp.ne.u32 %p, %i, 0; ld.global.s32 %i, [%a];";
}

Lanes valid_lanes(const Pattern& pattern, uint32_t room) {
  return machine::lanes_where(pattern.lanes, [&](int lane) {
    const int32_t offset = pattern.offsets[lane];
    return offset >= 0 && offset + pattern.size <= room && offset % pattern.size == 0;
  });
}

constexpr int kUndefined = -1;

// Of one instruction: who was refused, and each byte that each lane read.
struct Outcome {
  Lanes rejected = 0;
  PerLane<std::vector<int>> bytes;
};

class Recorder final : public machine::Observer {
 public:
  void on_rejected_access(const machine::Access& access, const machine::RejectedAccess& rejected) override {
    outcome_of(access).rejected |= rejected.lanes;
  }
  std::unique_ptr<machine::BlockObserver> watch(const machine::Block& /*block*/) override {
    return std::make_unique<Watch>(*this);
  }

  std::map<int, Outcome> by_line;

 private:
  Outcome& outcome_of(const machine::Access& access) {
    return by_line[access.op.site->source().front().line];
  }

  struct Watch final : machine::BlockObserver {
    explicit Watch(Recorder& owner) : recorder(owner) {}
    bool watches_accesses() const override { return true; }
    void after_access(machine::Access& access) override {
      for (const int lane : EachLane(access.mode.action == machine::Action::read ? access.lanes : 0)) {
        const uint32_t undefined =
            machine::has_lane(access.undefined.lanes, lane) ? access.undefined.bytes[lane] : 0;
        for (int byte = 0; byte < access.mode.size; ++byte) {
          recorder.outcome_of(access).bytes[lane].push_back(
              (undefined >> byte & 1) != 0 ? kUndefined : static_cast<int>(access.value(lane)[byte]));
        }
      }
    }
    Recorder& recorder;
  };
};

// Whatever strays from the piece stays inside the pool.
const machine::Region& piece_of_pool(Rig& rig, uint32_t size) {
  machine::Allocation& pool = *rig.allocate(4096, machine::MemoryKind::device).allocation;
  pool.region.is_pool = true;
  machine::Piece piece{pool.region};
  piece.address += 1040;
  piece.size = size;
  return pool.pieces[piece.address] = piece;
}

// Writes a kernel around one array, and keeps what each of its accesses should come to.
class Model {
 public:
  Model(Rig& rig, uint32_t seed) : rig_(rig), dice_(seed) {}

  void add_step() {
    const Pattern pattern = random_pattern(dice_, static_cast<int32_t>(room_));
    if (dice_.below(3) == 0) return store(pattern, fresh_bytes(pattern));
    const PerLane<std::vector<int>> loaded = load(pattern);
    if (dice_.below(3) != 0) return;
    Pattern copy{.size = pattern.size, .lanes = valid_lanes(pattern, room_)};
    const uint32_t first = dice_.below(8);
    for (uint32_t lane = 0; lane < kWarpSize; ++lane)
      copy.offsets[lane] = static_cast<int32_t>((first + lane) * copy.size);
    store(copy, loaded);
  }

  std::string text() const {
    const std::string array = " .align 16 .b8 array[" + std::to_string(room_) + "];";
    return kernel_of(space_ == ".global" ? "" : space_ + array, lines_);
  }

  std::map<int, Outcome> expected;

 private:
  int& byte_at(int lane, uint32_t offset) { return bytes_[(space_ == ".local" ? lane * room_ : 0) + offset]; }

  Outcome& add_access(const Pattern& pattern, bool is_store) {
    const std::string base = space_ == ".global" ? std::to_string(region_.address) : "array";
    const int form = static_cast<int>(dice_.below(3));
    const bool is_narrow = form == 0 && space_ == ".shared";
    const bool is_generic = form == 1 && space_ != ".global";
    const std::string address = is_narrow ? "mov.u32 %sum, array; add.s32 %i, %i, %sum; sub.s32 %i, %i, 32;"
                                          : (is_generic ? "cvta" + space_ : "mov") + ".u64 %base, " + base +
                                                "; mad.wide.s32 %a, %i, 1, %base;";
    lines_.push_back(setting_up(pattern, rig_) + address);
    lines_.push_back("@%p " +
                     move_of(is_store, is_generic ? "" : space_, pattern.size, is_narrow ? "%i+32" : "%a"));
    Outcome& outcome = expected[static_cast<int>(lines_.size())];
    outcome.rejected = pattern.lanes & ~valid_lanes(pattern, room_);
    return outcome;
  }

  PerLane<std::vector<int>> load(const Pattern& pattern) {
    Outcome& outcome = add_access(pattern, false);
    for (const int lane : EachLane(valid_lanes(pattern, room_))) {
      for (uint32_t byte = 0; byte < pattern.size; ++byte)
        outcome.bytes[lane].push_back(byte_at(lane, pattern.offsets[lane] + byte));
    }
    return outcome.bytes;
  }

  // They follow from the offset, so that lanes which collide store the same.
  PerLane<std::vector<int>> fresh_bytes(const Pattern& pattern) {
    const uint32_t factor = dice_.below(1 << 30);
    lines_.push_back(setting_up(pattern, rig_) + "mad.lo.u32 %v, %i, " + std::to_string(factor) +
                     ", 7; mov.u32 %w, %v; mov.u32 %x, %v; mov.u32 %y, %v;");
    PerLane<std::vector<int>> bytes;
    for (int lane = 0; lane < kWarpSize; ++lane) {
      for (uint32_t byte = 0; byte < pattern.size; ++byte)
        bytes[lane].push_back(
            static_cast<int>((pattern.offsets[lane] * factor + 7) >> (byte % 4 * 8) & 0xFF));
    }
    return bytes;
  }

  void store(const Pattern& pattern, const PerLane<std::vector<int>>& bytes) {
    add_access(pattern, true);
    for (const int lane : EachLane(valid_lanes(pattern, room_))) {
      for (uint32_t byte = 0; byte < pattern.size; ++byte)
        byte_at(lane, pattern.offsets[lane] + byte) = bytes[lane][byte];
    }
  }

  Rig& rig_;
  Dice dice_;
  std::string space_ = dice_.pick({".global", ".shared", ".local"});
  uint32_t room_ = dice_.among({64U, 131U, 512U, 1021U});
  const machine::Region& region_ =
      dice_.below(2) == 0 ? rig_.allocate(room_, machine::MemoryKind::device) : piece_of_pool(rig_, room_);
  std::vector<int> bytes_ = std::vector(size_t{room_} * kWarpSize, kUndefined);
  std::vector<std::string> lines_;
};

TEST(AccessProperty, BoundsValuesAndDefinednessAgreeWithTheModel) {
  for (uint32_t seed = 0; seed < with_effort(600); ++seed) {
    Rig rig({.checks_races = false});
    Recorder recorder;
    rig.machine.observers.push_back(&recorder);
    Model model(rig, seed);
    for (int step = 0; step < 20; ++step) model.add_step();
    rig.run(model.text(), 1, kWarpSize);
    for (const auto& [line, expected] : model.expected) {
      ASSERT_EQ(recorder.by_line[line].rejected, expected.rejected) << "seed " << seed << ", line " << line;
      ASSERT_EQ(recorder.by_line[line].bytes, expected.bytes) << "seed " << seed << ", line " << line;
    }
  }
}

TEST(Access, EachLaneLoadsItsOwnVectorFromOneLocalAddress) {
  for (const uint32_t size : {8U, 16U}) {
    Rig rig;
    const machine::Region& out = rig.allocate(sizeof(PerLane<uint32_t>));
    rig.run(
        kernel_of(".local .align 16 .b8 array[16];",
                  {"st.local.v4.u32 [array], {%t, %t, %t, %t};", move_of(false, ".local", size, "array"),
                   "mad.wide.u32 %a, %t, 4, " + std::to_string(out.address) + "; st.global.u32 [%a], %w;"}),
        1, kWarpSize);
    for (int lane = 0; lane < kWarpSize; ++lane)
      EXPECT_EQ(reinterpret_cast<const int32_t*>(out.data)[lane], lane);
  }
}

// Copies the pattern's bytes of an array, which is given in `source`, to 16 bytes of `out` for each lane. An
// op takes its quickest ways only once it has reached the array, so the pattern comes in a loop's second
// turn.
std::string repeated_load(const Pattern& pattern, bool is_shared, const machine::Region& source,
                          const machine::Region& out, Rig& rig) {
  const std::string room = std::to_string(source.size);
  const std::string at_source = "mad.wide.s32 %a, %at, 1, " + std::to_string(source.address) + ';';
  const std::string at_array = "add.u32 %near, %sum, %at;";
  return kernel_of(
      ".reg .b32 %at, %near, %turn; .shared .align 16 .b8 array[" + room + "];",
      {"shl.b32 %at, %t, 2; mov.u32 %sum, array; FILL: " + at_source + at_array +
           "ld.global.u32 %v, [%a]; st.shared.u32 [%near], %v; add.u32 %at, %at, 128; setp.lt.u32 %p, %at, " +
           room + "; @%p bra FILL; bar.sync 0;",
       setting_up(pattern, rig) + "mov.u32 %at, 0; mov.u32 %turn, 0; TURN:",
       is_shared ? at_array + move_of(false, ".shared", pattern.size, "%near")
                 : at_source + move_of(false, ".global", pattern.size, "%a"),
       "mov.u32 %at, %i; add.u32 %turn, %turn, 1; setp.lt.u32 %p, %turn, 2; @%p bra TURN;",
       "mad.wide.u32 %a, %t, 16, " + std::to_string(out.address) + ';' +
           move_of(true, ".global", pattern.size, "%a")});
}

// Only the detectors watch, since another observer would keep the loads from those ways.
TEST(AccessProperty, RepeatedLoadsAgreeWithTheModel) {
  for (uint32_t seed = 0; seed < with_effort(2000); ++seed) {
    Rig rig;
    Dice dice(seed);
    const uint32_t room = dice.among({128U, 512U, 1020U, 4096U});
    Pattern pattern = random_pattern(dice, static_cast<int32_t>(room));
    pattern.lanes = machine::kAllLanes;
    const machine::Region& source = rig.allocate(room);
    std::generate_n(source.data, room, [&] { return static_cast<std::byte>(dice.below(256)); });
    const machine::Region& out = rig.allocate(size_t{16} * kWarpSize);
    rig.run(repeated_load(pattern, seed % 2 == 0, source, out, rig), 1, kWarpSize);
    const Lanes valid = valid_lanes(pattern, room);
    ASSERT_EQ(rig.findings.all.empty(), valid == machine::kAllLanes) << "seed " << seed;
    for (int lane = 0; lane < kWarpSize; ++lane) {
      for (uint32_t byte = 0; byte < pattern.size; ++byte) {
        ASSERT_EQ(out.data[16 * lane + byte],
                  machine::has_lane(valid, lane) ? source.data[pattern.offsets[lane] + byte] : std::byte{})
            << "seed " << seed << ", lane " << lane;
      }
    }
  }
}

TEST(AccessProperty, FootprintHasEachByteReadAndNamesALineThatReadIt) {
  constexpr int32_t kRoom = 700;
  for (uint32_t seed = 0; seed < with_effort(20); ++seed) {
    Rig rig;
    rig.data_races().options().takes_shortcuts = seed % 4 != 0;
    Dice dice(seed);
    const uint64_t start = rig.allocate(1 << 16).address + 16 * uint64_t{dice.below(100) + 100};
    std::vector<std::string> lines;
    std::map<int32_t, std::set<int>> readers;
    for (int step = 0; step < 5; ++step) {
      Pattern pattern = random_pattern(dice, kRoom);
      pattern.lanes = valid_lanes(pattern, kRoom);
      // The log keeps a series of reads as one entry.
      const int32_t stride = static_cast<int32_t>(pattern.size) * dice.among({0, 1, 2, 8, 32, -1});
      const int32_t count = dice.among({1, 1, 3});
      lines.push_back(setting_up(pattern, rig) + "mad.wide.s32 %a, %i, 1, " + std::to_string(start) + ';');
      for (int32_t moved = 0; moved < count; ++moved) {
        lines.back() +=
            "@%p " + move_of(false, ".global", pattern.size, "%a+" + std::to_string(moved * stride));
        for (const int lane : EachLane(pattern.lanes)) {
          for (int32_t byte = 0; byte < static_cast<int32_t>(pattern.size); ++byte)
            readers[pattern.offsets[lane] + moved * stride + byte].insert(step + 1);
        }
      }
    }
    rig.run(kernel_of("", lines), 2, kWarpSize);
    detect::Footprint footprint = detect::FootprintMaker().make(*rig.records());
    for (int32_t offset = -40; offset <= kRoom + 1024; ++offset) {
      detect::Footprint write;
      write.add_range(start + offset, 1, true);
      const auto overlap = footprint.conflict_with(write);
      ASSERT_EQ(overlap.has_value(), readers.contains(offset)) << "seed " << seed << ", byte " << offset;
      if (!overlap) continue;
      const int line = overlap->own->place->stack.front()->source().front().line;
      ASSERT_TRUE(readers[offset].contains(line)) << "seed " << seed << ", byte " << offset;
    }
  }
}

}  // namespace
}  // namespace warpcheck
