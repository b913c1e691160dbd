#include "detect/downloads.hpp"

#include <fmt/format.h>

#include "report/names.hpp"
#include "report/text.hpp"

namespace warpcheck::detect {
namespace {

// No built-in type is aligned to more than this, so padding never fills an aligned run of this length.
constexpr uint64_t kLargestAlignment = 16;

struct ByteRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool empty() const { return begin >= end; }
  // The whole units within the range. The allocation's last one may be cut short.
  ByteRange whole_units(uint64_t unit, uint64_t allocation_size) const {
    return {machine::round_up(begin, unit), end == allocation_size ? end : end / unit * unit};
  }
};

// The first of some ranges, and a measure of them all.
struct RangeTally {
  void add(ByteRange range) {
    if (bytes == 0) first = range;
    if (first.end == range.begin) first.end = range.end;
    bytes += range.end - range.begin;
  }

  // "elements 52-279 of a 1,200-byte allocation, and 30 more"
  std::string text(std::string_view noun, uint64_t unit, const machine::Region& region) const {
    const uint64_t low = first.begin / unit;
    const uint64_t high = (first.end - 1) / unit;
    const uint64_t others = (bytes - (first.end - first.begin) + unit - 1) / unit;
    return (low == high ? fmt::format("{} {}", noun, low) : fmt::format("{}s {}-{}", noun, low, high)) +
           " of " + description_of(region) +
           (others != 0 ? ", and " + report::grouped(others) + " more" : "");
  }

  void add_details(Finding& finding, const machine::Region& region) const {
    finding.details["offset"] = static_cast<int64_t>(first.begin);
    finding.details["size"] = static_cast<int64_t>(first.end - first.begin);
    finding.details["allocation_size"] = static_cast<int64_t>(region.size);
  }

  ByteRange first;
  uint64_t bytes = 0;
};

template <class Visit>
void for_each_hole(const Download& download, const Definedness<true>& bytes, Visit visit) {
  for (const uint64_t row : download.rows) {
    const uint64_t end = row + download.width;
    for (uint64_t at = bytes.first_undefined(row, end); at < end; at = bytes.first_undefined(at, end)) {
      const ByteRange hole{at, std::min(end, bytes.first_defined(at, end))};
      visit(hole);
      at = std::max(hole.end, at + 1);  // A kernel on another stream may be writing these bytes.
    }
  }
}

}  // namespace

void report_undefined_results(const Download& download, const Definedness<true>& bytes,
                              UndefinedValues& values, const Reporter& reporter) {
  std::map<machine::Origin, RangeTally> by_origin;
  for (const uint64_t row : download.rows) {
    bytes.for_each_computed(row, download.width, [&](uint64_t at, machine::Origin origin) {
      by_origin[origin].add({at, at + 1});
    });
  }
  for (const auto& [origin, tally] : by_origin) {
    values.report_download(origin, [&](Finding& finding) {
      finding.notes.push_back(
          fmt::format("{} copies it from {}", download.call, tally.text("byte", 1, download.from)));
      tally.add_details(finding, download.from);
      finding.related.push_back({"copied to the host", reporter.stack_of(download.issued_at)});
    });
  }
}

void report_unwritten_elements(const Download& download, const Definedness<true>& bytes,
                               std::span<const Writer> writers, UndefinedValues& values, Reporter& reporter) {
  // A store that was refused, a launch that failed and a race all leave gaps, and have been reported already.
  if (reporter.has_recorded_error()) return;
  const machine::Region& region = download.from;
  const std::optional<ElementSize> element = element_size_of(writers);
  if (!element) return;
  RangeTally unwritten;
  for_each_hole(download, bytes, [&](ByteRange hole) {
    const ByteRange whole = hole.whole_units(element->bytes, region.size);
    if (whole.empty()) return;
    // Computed values have a finding of their own. Copied ones may be padding, whatever type carried them.
    const machine::Origin origin = bytes.origin_at(whole.begin);
    if ((origin & machine::kComputed) != 0) return;
    const bool may_be_padding = element->may_be_struct || origin != 0;
    if (!may_be_padding || !hole.whole_units(kLargestAlignment, region.size).empty()) unwritten.add(whole);
  });
  if (unwritten.bytes == 0) return;
  const uint64_t key = hash_of_stack(region.allocation->made_at);
  reporter.note_host(download.issued_at, Kind::uninitialized, key, [&](Finding& finding) {
    const machine::Origin origin = bytes.origin_at(unwritten.first.begin);
    finding.severity = report::Severity::warning;
    finding.message = fmt::format("{} takes elements to the host that {}", download.call,
                                  origin == 0 ? "nothing has written" : "are copies of uninitialised memory");
    finding.notes.push_back(unwritten.text("element", element->bytes, region));
    finding.notes.push_back(fmt::format("the kernel {} wrote to the allocation, in elements of {}",
                                        report::short_name(kernel_name(*writers.back().kernel)),
                                        report::counted(element->bytes, "byte")));
    unwritten.add_details(finding, region);
    finding.related.push_back({"partly written", reporter.stack_of(std::span(&writers.back().site, 1))});
    if (origin != 0) finding.related.push_back({"first read", values.first_read_of(origin)});
    add_history(finding, *region.allocation, reporter);
    finding.help =
        "check that the grid covers the output; if the gap is meant, clear the memory first or copy less";
  });
}

}  // namespace warpcheck::detect
