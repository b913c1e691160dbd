#include "detect/race/family_races.hpp"

#include <fmt/format.h>

#include "detect/race/global_shadow.hpp"
#include "detect/race/stream_race_report.hpp"
#include "detect/target.hpp"

namespace warpcheck::detect {
namespace {

// Each member has a timeline, on which it comes first, and the end of all its work second.
StreamEpoch end_of(const StreamPosition& position) { return {position.epoch.timeline, 2}; }

// The first word of the plane that the touch races with.
std::optional<uint32_t> racing_word(const Touch& touch, const Plane& plane, const EpochPacking& packing,
                                    const VectorClock& before) {
  for (uint32_t word = 0; word < kWordsInLine; ++word) {
    const Record record = plane.records[word];
    const uint32_t bytes = record.bytes() & touch.bytes[word / 16] >> word % 16 * 4;
    if (bytes == 0 || !(touch.is_write || record.is_write()) ||
        (touch.is_atomic && record.strength() == Strength::device))
      continue;
    if (!is_in_clock(packing.epoch_of(record, std::countr_zero(bytes)), before)) return word;
  }
  return std::nullopt;
}

}  // namespace

FamilyRaces::FamilyRaces(const machine::Memory& memory, Reporter& reporter, bool is_strict)
    : memory_(memory), reporter_(reporter), among_members_(memory, reporter, is_strict) {
  Member& root = line_.emplace_back(Member{.position = {{timelines_++, 1}}});
  root.position.clock.add(root.position.epoch);
  root.end = root.position.clock;
}

void FamilyRaces::enter(const machine::ChildWork& work, size_t number) {
  const Member& parent = line_.back();
  Member member{.position = {{timelines_++, 1}, work.is_in_tail ? parent.end : parent.position.clock},
                .number = number};
  VectorClock of_parent = parent.records != nullptr ? parent.records->child_clocks.at(number) : VectorClock();
  for (const size_t earlier : work.after) {
    const auto& [end, known] = parent.ended_work.at(earlier);
    member.position.clock.join(end, member.position.epoch);
    of_parent.join(known);
  }
  if (!work.is_in_tail) member.of_parent = of_parent;
  member.position.clock.add(member.position.epoch);
  member.end = member.position.clock;
  line_.push_back(std::move(member));
}

void FamilyRaces::note_ended(StreamOperation member, const Launch* launch) {
  Member& own = line_.back();
  const std::shared_ptr<const LaunchRecords> records = std::exchange(member.records, nullptr);
  if (records != nullptr) member.footprint = maker_.make(*records);
  const std::span<const Touch> touches = member.footprint.sorted_touches();
  for (const Touch& touch : touches) touched_.add(touch);
  for (size_t depth = 1; depth < line_.size(); ++depth) {
    if (const std::optional<VectorClock>& before = line_[depth].of_parent)
      compare(member, touches, line_[depth - 1], *before);
  }
  if (records != nullptr && !records->child_clocks.empty()) {
    own.description = {.kernel = member.kernel, .issued_at = member.issued_at};
    own.records = records;
    own.packing = GlobalShadow::packing_for(*launch);
    for (const Slab* slab : records->pool->slabs()) {
      for (const Plane& plane : std::span(slab->planes).first(slab->used_planes))
        own.planes.emplace(plane.address, &plane);
    }
  }
  member.position = own.position;
  if (!touches.empty()) among_members_.add(std::move(member), {});
}

void FamilyRaces::leave() {
  Member member = std::move(line_.back());
  line_.pop_back();
  Member& parent = line_.back();
  member.end.add(end_of(member.position));
  parent.end.join(member.end, end_of(parent.position));
  parent.ended_work.try_emplace(member.number, member.end, member.of_parent.value_or(VectorClock()));
}

void FamilyRaces::compare(const StreamOperation& member, std::span<const Touch> touches,
                          const Member& ancestor, const VectorClock& before) {
  for (const Touch& touch : touches) {
    for (uint64_t line = touch.address; line < touch.end; line += kLineSize) {
      for (auto [entry, end] = ancestor.planes.equal_range(line); entry != end; ++entry) {
        if (const auto word = racing_word(touch, *entry->second, ancestor.packing, before))
          return report(member, touch, ancestor, entry->second->records[*word], line + uint64_t{*word} * 4);
      }
    }
  }
}

void FamilyRaces::report(const StreamOperation& member, const Touch& touch, const Member& ancestor,
                         Record record, uint64_t address) {
  const AccessPlace& other = ancestor.records->places[record.place()];
  reporter_.note_host(
      {}, Kind::stream_race, hash_of(hash_of_stack(member.issued_at), other.source_line),
      [&](Finding& finding) {
        finding.message = fmt::format("{} {} memory that its ancestor, {}, {}, and nothing orders the two",
                                      name_of(member), touch.is_write ? "writes" : "reads",
                                      name_of(ancestor.description), record.is_write() ? "writes" : "reads");
        finding.stack = stack_of_touch(reporter_, member, touch);
        finding.related.push_back({"conflicting access", reporter_.stack_of(other.stack)});
        if (const machine::Allocation* allocation = memory_.find(address))
          Target{.region = allocation->region}.explain(finding, address, reporter_);
        if (member.kernel != nullptr) finding.kernel = kernel_name(*member.kernel);
        finding.related.push_back({"launched", stack_of_issue(reporter_, member)});
        finding.notes.emplace_back(
            "a child sees only what happens before its launch, and its parent never sees what it writes");
        finding.help =
            "put a barrier between the parent's accesses and the launch, or move the work to "
            "cudaStreamTailLaunch";
      });
}

}  // namespace warpcheck::detect
