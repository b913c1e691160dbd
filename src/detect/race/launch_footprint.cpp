#include "detect/race/launch_footprint.hpp"

namespace warpcheck::detect {
namespace {

constexpr uint64_t kLinesInGroup = 32;
constexpr Touch::Bytes kWholeLine{UINT64_MAX, UINT64_MAX};
// The bits of a record that hold its kind and its place.
constexpr uint64_t kSourceBits = (Record::kMostPlaces - 1) << 9 | 7 << 4;

}  // namespace

Footprint FootprintMaker::make(const LaunchRecords& records) {
  places_ = &records.places;
  known_places_.clear();
  hand_overs_ = &records.hand_overs;
  source_bits_ = kSourceBits | (hand_overs_->empty() ? 0 : UINT64_MAX << Record::kEpochShift);
  if (!hand_overs_->empty()) footprint_.set_flags(hand_overs_->flags());
  for (const Slab* slab : records.pool->slabs()) {
    for (const Plane& plane : std::span(slab->planes).first(slab->used_planes)) add_plane(plane);
    for (const Sketch& sketch : std::span(slab->sketches).first(slab->used_sketches)) add_sketch(sketch);
  }
  for (const auto& [address, input] : records.inputs.by_address()) add_input(input);
  return std::exchange(footprint_, {});
}

void FootprintMaker::add_plane(const Plane& plane) {
  uint64_t differences = 0;
  for (const Record record : plane.records) differences |= record.bits() ^ (plane.records[0].bits() | 15);
  if ((differences & (source_bits_ | 15)) == 0) return add_touch(plane.address, kWholeLine, plane.records[0]);
  for (Lanes rest = machine::lanes_where(machine::kAllLanes,
                                         [&](int word) { return plane.records[word].bytes() != 0; });
       rest != 0;) {
    const Record first = plane.records[machine::first_lane(rest)];
    Touch::Bytes bytes{};
    rest &= ~machine::lanes_where(rest, [&](int word) {
      const bool is_alike = ((plane.records[word].bits() ^ first.bits()) & source_bits_) == 0;
      if (is_alike) bytes[word / 16] |= uint64_t{plane.records[word].bytes()} << (word % 16 * 4);
      return is_alike;
    });
    add_touch(plane.address, bytes, first);
  }
}

void FootprintMaker::add_sketch(const Sketch& sketch) {
  for (size_t index = 0; index < Sketch::kSpans; ++index) {
    uint32_t words = sketch.words[index];
    if (words == 0) continue;
    Touch::Bytes bytes{};
    for (uint64_t& half : bytes) {
      // Each bit is spread to four.
      half = words & 0xFFFF;
      half = (half | half << 24) & 0x000000FF000000FF;
      half = (half | half << 12) & 0x000F000F000F000F;
      half = (half | half << 6) & 0x0303030303030303;
      half = ((half | half << 3) & 0x1111111111111111) * 15;
      words >>= 16;
    }
    add_touch(sketch.address, bytes, sketch.spans[index].source());
  }
}

void FootprintMaker::add_input(const Input& input) {
  if (!input.is_open) return;  // Its reads have become records, which add_plane has seen.
  const uint64_t start = input.address % kLineSize;
  first_address_ = input.address - start;
  const uint64_t line_count = shadow_line_count(input.size);
  lines_.reserve(line_count * sizeof(LineReads));
  groups_.reserve((line_count / kLinesInGroup + 1) * sizeof(uint32_t));
  for (const InputShare& share : input.shares)
    share.log.for_each([&](const LoggedAccess& reads) { add_reads(reads, start); });
  std::ranges::sort(touched_groups_);
  for (const uint64_t group : touched_groups_) {
    for (const int member : machine::EachLane(std::exchange(groups_.data<uint32_t>()[group], 0))) {
      add_pending(group * kLinesInGroup + member);
      lines_.data<LineReads>()[group * kLinesInGroup + member] = {};
    }
  }
  touched_groups_.clear();
}

void FootprintMaker::add_reads(const LoggedAccess& reads, uint64_t start) {
  const WarpAccess& access = reads.access;
  const bool takes_all_bytes = std::popcount(access.used_bytes) == access.size;
  // Lanes are taken several at a time where their bytes make one range.
  const bool has_ranges = access.lanes == machine::kAllLanes &&
                          (reads.step == 0 || (reads.step == access.size && takes_all_bytes));
  const int together = !has_ranges                                             ? 1
                       : access.pattern != machine::Access::Pattern::scattered ? machine::kWarpSize
                                                                               : machine::kEight;
  uint64_t size = access.size + (has_ranges ? (together - 1) * reads.step : 0);
  // So are the reads of a series.
  uint32_t count = reads.count;
  if (count > 1 && takes_all_bytes && reads.stride <= size &&
      (reads.warp_stride == 0 || hand_overs_->empty()))
    size += uint64_t{std::exchange(count, 1) - 1} * reads.stride;
  for (uint32_t number = 0; number < count; ++number) {
    const Record reader = reads.record_of(number);
    for (int lane = 0; lane < machine::kWarpSize; lane += together) {
      if (!machine::has_lane(access.lanes, lane)) continue;
      const uint64_t position = start + reads.offset_of(number, lane);
      if (takes_all_bytes) {
        add_range(position, size, reader);
      } else {
        add_bytes(position / kLineSize, LineBytes{access.used_bytes} << position % kLineSize, reader);
      }
    }
  }
}

inline void FootprintMaker::add_range(uint64_t position, uint64_t size, Record reader) {
  for (const uint64_t end = position + size; position < end; position = (position | (kLineSize - 1)) + 1) {
    const uint64_t part = std::min(end - position, kLineSize);
    add_bytes(position / kLineSize, ~LineBytes{0} >> (kLineSize - part) << position % kLineSize, reader);
  }
}

inline void FootprintMaker::add_bytes(uint64_t line, LineBytes bytes, Record reader) {
  LineReads& reads = lines_.data<LineReads>()[line];
  if ((bytes &= ~reads.seen) == 0) return;
  if (reads.seen == 0) {
    uint32_t& group = groups_.data<uint32_t>()[line / kLinesInGroup];
    if (group == 0) touched_groups_.push_back(line / kLinesInGroup);
    group |= 1U << line % kLinesInGroup;
  } else if (((reads.reader.bits() ^ reader.bits()) & source_bits_) != 0) {
    add_pending(line);
  }
  reads.seen |= bytes;
  reads.pending |= bytes;
  reads.reader = reader;
}

void FootprintMaker::add_pending(uint64_t line) {
  LineReads& reads = lines_.data<LineReads>()[line];
  add_touch(first_address_ + line * kLineSize, std::bit_cast<Touch::Bytes>(std::exchange(reads.pending, 0)),
            reads.reader);
}

void FootprintMaker::add_touch(uint64_t address, Touch::Bytes bytes, Record record) {
  if (record.place() >= known_places_.size()) known_places_.resize(record.place() + 1);
  const AccessPlace*& place = known_places_[record.place()];
  if (place == nullptr) place = &(*places_)[record.place()];
  footprint_.add({address, address + kLineSize, bytes, place, record.is_write(),
                  record.strength() == Strength::device,
                  !hand_overs_->empty() && hand_overs_->follows_acquire(record),
                  !hand_overs_->empty() && hand_overs_->precedes_release(record)});
}

}  // namespace warpcheck::detect
