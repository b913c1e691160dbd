#include "detect/race/aliasing.hpp"

#include <fmt/format.h>

#include "report/names.hpp"

namespace warpcheck::detect {
namespace {

// The argument that the site writes through, if that is known and it points into the region.
std::optional<Target> written_argument(const Launch& launch, const machine::Site& site,
                                       const machine::Region& region) {
  const std::vector<std::string> types = report::signature_of(launch.kernel().function().name).parameters;
  Provenances provenances;
  for (const ArgumentField& field : provenances.of(launch.kernel(), site).arguments) {
    uint64_t pointer = 0;
    std::memcpy(&pointer, launch.parameter_regions()[field.index].data + field.offset, sizeof pointer);
    if (!region.contains(pointer, 1)) continue;
    return Target{
        .argument = field,
        .argument_type = types.size() == launch.kernel().parameters().size() ? types[field.index] : ""};
  }
  return std::nullopt;
}

}  // namespace

void Aliasing::check_read(const machine::Access& access, const Shadow& shadow) {
  std::optional<Record> first;
  const Lanes lanes = machine::lanes_where(access.lanes, [&](int lane) {
    const std::optional<Record> write = write_before(access, lane, shadow);
    if (!first) first = write;
    return write.has_value();
  });
  if (first) report(access, lanes, *first);
}

// A write that does not happen before the read is left to the race check.
std::optional<Record> Aliasing::write_before(const machine::Access& access, int lane,
                                             const Shadow& shadow) const {
  const uint64_t position = shadow.start + access.offsets[lane];
  ShadowLine& line = shadow.lines[position / kLineSize];
  std::unique_lock lock(line.lock, std::defer_lock);
  if (access.warp.block().launch().has_rivals()) lock.lock();
  if (shadow.planes.is_stale(line)) return std::nullopt;
  shadow.planes.give_planes(line, shadow.address + position / kLineSize * kLineSize);
  for (const Plane* plane = line.planes; plane != nullptr; plane = plane->next) {
    uint64_t word = position / 4 % kWordsInLine;
    for (uint32_t bytes = access.used_bytes() << position % 4; bytes != 0; bytes >>= 4, ++word) {
      const Record record = plane->records[word];
      const uint32_t overlap = record.bytes() & bytes;
      if (overlap != 0 && record.is_write() &&
          order_.precedes(shadow.packing.epoch_of(record, std::countr_zero(overlap)), access.warp.index(),
                          lane)) {
        return record;
      }
    }
  }
  return std::nullopt;
}

void Aliasing::report(const machine::Access& access, Lanes lanes, Record write) {
  const machine::Region& region = *access.region;
  const Place place{access.warp, access.warp.frame(), access.op, lanes};
  const uint64_t key = hash_of(targets_.key_of(place), hash_of_pointer(region.variable),
                               hash_of_stack(region.allocation->made_at));
  reporter_.note(place, Kind::aliasing, key, [&](Finding& finding) {
    const uint64_t address = region.address + access.offsets[machine::first_lane(lanes)];
    const Target target = targets_.of(access, &region, address);
    const AccessPlace& writer = places_[write.place()];
    finding.message =
        fmt::format("read of {} through the read-only cache, after this launch wrote it", target.name());
    finding.related.push_back({"written", reporter_.stack_of(writer.stack)});
    target.explain(finding, address, reporter_);
    const std::optional<Target> written =
        writer.stack.empty() ? std::nullopt
                             : written_argument(access.warp.block().launch(), *writer.stack[0], region);
    if (written && written->argument && target.argument && written->argument != target.argument) {
      finding.notes.push_back(
          fmt::format("{} overlaps {}, through which it was written", target.name(), written->name()));
      finding.details["other_argument"] = int64_t{written->argument->index} + 1;
      finding.help = "pass separate buffers, or drop __restrict__ and __ldg from these two arguments";
    } else {
      finding.help =
          "read it with an ordinary load: __ldg and const __restrict__ promise that the launch does not "
          "write it";
    }
  });
}

}  // namespace warpcheck::detect
