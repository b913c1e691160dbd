#include "detect/race/footprint_index.hpp"

#include <unordered_set>

namespace warpcheck::detect {
namespace {

// Beyond this many touches, neighbours share a span.
constexpr size_t kMostSpansOfClass = 32;

}  // namespace

std::vector<FootprintIndex::Span> FootprintIndex::spans_of(uint64_t number, Footprint& footprint) {
  const size_t touches_in_span = footprint.size() / kMostSpansOfClass + 1;
  std::vector<Span> spans;
  std::array<size_t, 3> counts{};
  std::array<size_t, 3> latest{};
  for (const Touch& touch : footprint.sorted_touches()) {
    const Class touch_class = touch.is_atomic ? Class::atomic : touch.is_write ? Class::write : Class::read;
    const auto slot = static_cast<size_t>(touch_class);
    const bool is_full = counts[slot]++ % touches_in_span == 0;
    if (is_full && (counts[slot] == 1 || spans[latest[slot]].end < touch.address)) {
      latest[slot] = spans.size();
      spans.push_back({touch_class, 0, touch.address, touch.end, number});
    }
    Span& span = spans[latest[slot]];
    span.end = std::max(span.end, touch.end);
    span.scale = static_cast<int>(std::bit_width(span.end - span.begin) + 3) / 4;
  }
  return spans;
}

void FootprintIndex::insert(uint64_t number, Footprint& footprint) {
  for (const Span& span : spans_of(number, footprint)) {
    spans_.insert(span);
    ++counts_[{span.touch_class, span.scale}];
  }
}

void FootprintIndex::erase(uint64_t number, Footprint& footprint) {
  for (const Span& span : spans_of(number, footprint)) {
    spans_.erase(span);
    const auto count = counts_.find({span.touch_class, span.scale});
    if (--count->second == 0) counts_.erase(count);
  }
}

void FootprintIndex::for_each_near(Footprint& footprint, const std::function<bool(uint64_t)>& visit) const {
  std::unordered_set<uint64_t> visited;
  for (const Span& own : spans_of(0, footprint)) {
    for (const auto& [group, count] : counts_) {
      const auto [touch_class, scale] = group;
      if (touch_class == own.touch_class && touch_class != Class::write) continue;
      const uint64_t earliest = own.begin - std::min(own.begin, uint64_t{1} << 4 * scale);
      const auto end = spans_.lower_bound({touch_class, scale, own.end});
      for (auto other = spans_.lower_bound({touch_class, scale, earliest}); other != end; ++other) {
        if (other->end > own.begin && visited.insert(other->number).second && !visit(other->number)) return;
      }
    }
  }
}

}  // namespace warpcheck::detect
