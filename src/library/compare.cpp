// Finds and describes the elements in which two arrays differ.
#include <bit>
#include <cmath>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <warpcheck/compare.hpp>

#include "library/categories.hpp"
#include "library/delivery.hpp"
#include "library/extents.hpp"
#include "library/spelling.hpp"
#include "library/sycl/queues.hpp"
#include "report/text.hpp"

namespace warpcheck::detail {
namespace {

using report::grouped;

constexpr index_t kElementsPerRead = index_t{1} << 20;
constexpr index_t kMapRows = 16;
constexpr index_t kMapColumns = 64;

Extents extents_of(const array_source& array) { return span_of(array.extents); }

bool extents_match(const array_pair& pair) {
  const Extents a = extents_of(pair.actual);
  const Extents b = extents_of(pair.expected);
  return a.size() == 1 || b.size() == 1 ? size_of(a) == size_of(b) : std::ranges::equal(a, b);
}

std::string tuple_text(Extents numbers) {
  return numbers.size() == 1 ? std::to_string(numbers[0]) : fmt::format("({})", fmt::join(numbers, ", "));
}

double value_of(const element& number) {
  const double magnitude = number.is_nan() ? NAN : (number.is_finite() ? number.absolute_value() : HUGE_VAL);
  return number.is_negative() ? -magnitude : magnitude;
}

std::string text_of(const element& number, const element_format& format) {
  if (format.fraction_bits == 0)
    return fmt::format("{}{}", number.is_negative() ? "-" : "", number.magnitude());
  const double value = value_of(number);
  return format.bits == 64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
}

std::string text_of(const tolerance& allowed) {
  std::vector<std::string> parts;
  if (allowed.absolute != 0) parts.push_back(fmt::format("absolute {}", allowed.absolute));
  if (allowed.relative != 0) parts.push_back(fmt::format("relative {}", allowed.relative));
  if (allowed.ulps != 0) parts.push_back(report::counted(allowed.ulps, "ULP"));
  return parts.empty() ? "" : fmt::format(" beyond the tolerance ({})", fmt::join(parts, ", "));
}

// Where a matrix's mismatches lie. A cell is a power of two each way, so that the edges of tiles stay sharp.
class Map {
 public:
  Map(index_t height, index_t width)
      : height_(height),
        width_(width),
        rows_(span_for(height, kMapRows)),
        columns_(span_for(width, kMapColumns)) {}

  void add(index_t at) { ++cells_[at / width_ / rows_][at % width_ / columns_]; }

  std::string text() const {
    std::string text = fmt::format("a cell is {} by {}; in it all (#), some (+) or none (.) differ:\n",
                                   report::counted(rows_, "row"), report::counted(columns_, "column"));
    for (index_t y = 0; y < height_; y += rows_) {
      text += fmt::format("  {:>{}} ", y, std::to_string(height_).size());
      for (index_t x = 0; x < width_; x += columns_) {
        const index_t count = cells_[y / rows_][x / columns_];
        const index_t all = std::min(rows_, height_ - y) * std::min(columns_, width_ - x);
        text += count == 0 ? '.' : (count == all ? '#' : '+');
      }
      text += '\n';
    }
    return text;
  }

 private:
  static index_t span_for(index_t extent, index_t cells) {
    return static_cast<index_t>(std::bit_ceil(static_cast<uint64_t>((extent + cells - 1) / cells)));
  }

  index_t height_, width_;
  index_t rows_, columns_;  // Of a cell.
  std::array<std::array<index_t, kMapColumns>, kMapRows> cells_{};
};

class Tally {
 public:
  explicit Tally(const array_pair& pair)
      : pair_(pair), extents_(extents_of(pair.actual.extents.rank == 1 ? pair.expected : pair.actual)) {
    if (extents_.size() == 2) map_.emplace(extents_[0], extents_[1]);
  }

  void add(index_t at, const element& actual, const element& expected, uint64_t ulps) {
    const Pair found{at, actual, expected, ulps};
    ++result_.mismatches;
    result_.nan_mismatches += actual.is_nan() || expected.is_nan() ? 1 : 0;
    if (first_.size() < shown_) first_.push_back(found);
    if (const double badness = badness_of(found); !worst_ || badness > worst_badness_) {
      worst_ = found;
      worst_badness_ = badness;
    }
    if (map_) map_->add(at);
  }

  array_comparison finish() {
    if (!worst_) return result_;
    std::string& text = result_.report;
    text = fmt::format("{} of {} {}{}\n", grouped(result_.mismatches),
                       report::counted(size_of(extents_), "element"),
                       result_.mismatches == 1 ? "differs" : "differ", text_of(pair_.allowed));
    if (result_.nan_mismatches != 0) {
      text += grouped(result_.nan_mismatches) + " with a NaN" +
              (pair_.allowed.nans_match ? " on one side\n"
                                        : ", which without wc::matching_nans() matches nothing\n");
    }
    result_.worst = published(*worst_);
    text += "worst " + line_of(*worst_);
    for (const Pair& each : first_) {
      result_.first.push_back(published(each));
      text += line_of(each);
    }
    if (result_.mismatches > first_.size())
      text += "and " + grouped(result_.mismatches - first_.size()) + " more\n";
    if (map_) text += map_->text();
    return result_;
  }

 private:
  struct Pair {
    index_t at;
    element actual;
    element expected;
    uint64_t ulps;

    bool is_finite() const { return actual.is_finite() && expected.is_finite(); }
  };

  // NaNs have their own count, so the worst is a number if any is.
  double badness_of(const Pair& found) const {
    if (found.actual.is_nan() || found.expected.is_nan()) return -1;
    if (!found.is_finite()) return HUGE_VAL;
    const tolerance& allowed = pair_.allowed;
    const double error = found.actual.distance_from(found.expected);
    if (allowed.relative != 0)
      return error / (allowed.absolute + allowed.relative * found.expected.absolute_value());
    return allowed.absolute == 0 && allowed.ulps != 0 ? static_cast<double>(found.ulps) : error;
  }

  mismatch published(const Pair& found) const {
    std::vector<index_t> index(extents_.size());
    index_t rest = found.at;
    for (size_t dimension = index.size(); dimension-- > 0; rest /= extents_[dimension]) {
      index[dimension] = rest % extents_[dimension];
    }
    return {index, value_of(found.actual), value_of(found.expected),
            found.is_finite() ? found.actual.distance_from(found.expected) : HUGE_VAL, found.ulps};
  }

  std::string line_of(const Pair& found) const {
    const mismatch numbers = published(found);
    std::string line =
        fmt::format("at {}: {}, expected {}", tuple_text(numbers.index), text_of(found.actual, pair_.format),
                    text_of(found.expected, pair_.expected_format));
    if (pair_.format.fraction_bits != 0 && found.is_finite()) {
      line += fmt::format(" (off by {:.3g}, relative {:.3g}, {})", numbers.error,
                          numbers.error / std::abs(numbers.expected), report::counted(numbers.ulps, "ULP"));
    }
    return line + '\n';
  }

  const array_pair& pair_;
  Extents extents_;
  size_t shown_ = library::detail_limit();
  array_comparison result_;
  std::vector<Pair> first_;
  std::optional<Pair> worst_;
  double worst_badness_ = 0;
  std::optional<Map> map_;
};

template <class Word>
void read_part(const array_pair& pair, const array_source& array, index_t begin, index_t count,
               std::vector<Word>& words) {
  words.resize(count);
  const Word* from = static_cast<const Word*>(array.data) + begin;
  if (array.read == nullptr) {
    std::memcpy(words.data(), from, count * sizeof(Word));
  } else {
    array.read(words.data(), from, count * sizeof(Word), pair.place);
  }
}

// The float of this format that is nearest to the value.
element rounded_to(const element_format& format, double value) {
  const int bias = (1 << (format.bits - format.fraction_bits - 2)) - 1;
  const uint64_t infinity = uint64_t(2 * bias + 1) << format.fraction_bits;
  uint64_t magnitude = infinity + (std::isnan(value) ? 1 : 0);
  if (std::isfinite(value)) {
    const int exponent = std::clamp(std::ilogb(value), 1 - bias, bias + 1);
    const double steps = std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent));
    if (exponent <= bias)
      magnitude = (uint64_t(exponent + bias - 1) << format.fraction_bits) + static_cast<uint64_t>(steps);
  }
  return {format, magnitude | uint64_t{std::signbit(value)} << (format.bits - 1)};
}

// For floats of two formats. Errors are measured from the reference itself, and ULPs are those of the actual
// type.
void scan_mixed(const array_pair& pair, index_t size, Tally& tally) {
  const auto values_in = [&](const array_source& array, const element_format& format, index_t begin) {
    const index_t width = format.bits / 8;
    std::vector<std::byte> bytes;
    read_part(pair, array, begin * width, std::min(kElementsPerRead, size - begin) * width, bytes);
    std::vector<double> values;
    for (size_t at = 0; at < bytes.size(); at += width) {
      uint64_t bits = 0;
      std::memcpy(&bits, &bytes[at], width);
      values.push_back(value_of({format, bits}));
    }
    return values;
  };
  for (index_t begin = 0; begin < size; begin += kElementsPerRead) {
    const std::vector<double> actual = values_in(pair.actual, pair.format, begin);
    const std::vector<double> expected = values_in(pair.expected, pair.expected_format, begin);
    for (size_t at = 0; at < actual.size(); ++at) {
      const element ours(format_of<double>(), std::bit_cast<uint64_t>(actual[at]));
      const element theirs(format_of<double>(), std::bit_cast<uint64_t>(expected[at]));
      const uint64_t ulps =
          rounded_to(pair.format, actual[at]).ulps_from(rounded_to(pair.format, expected[at]));
      tolerance allowed = pair.allowed;
      allowed.ulps = ulps <= allowed.ulps ? UINT64_MAX : 0;
      if (!ours.matches(theirs, allowed)) tally.add(begin + static_cast<index_t>(at), ours, theirs, ulps);
    }
  }
}

template <class Word>
void scan(const array_pair& pair, index_t size, Tally& tally) {
  std::vector<Word> actual;
  std::vector<Word> expected;
  const index_t step = pair.part_differs.empty() ? kElementsPerRead : pair.part_size;
  for (index_t begin = 0; begin < size; begin += step) {
    if (!pair.part_differs.empty() && pair.part_differs[begin / step] == 0) continue;
    const index_t count = std::min(step, size - begin);
    read_part(pair, pair.actual, begin, count, actual);
    read_part(pair, pair.expected, begin, count, expected);
    for (index_t at = 0; at < count; ++at) {
      const element ours(pair.format, actual[at]);
      if (actual[at] == expected[at] && !ours.is_nan()) continue;
      const element theirs(pair.format, expected[at]);
      if (!ours.matches(theirs, pair.allowed)) tally.add(begin + at, ours, theirs, ours.ulps_from(theirs));
    }
  }
}

}  // namespace

index_t comparable_size(const array_pair& pair) {
  const auto refuse = [&](const char* why) {
    throw std::invalid_argument(report::place_of(library::frame_of(pair.place)) + ": " + why);
  };
  if (!pair.actual.is_dense || !pair.expected.is_dense)
    refuse("cannot compare a view that is not dense: compare its rows");
  for (const double limit : {pair.allowed.absolute, pair.allowed.relative}) {
    if (limit < 0 || !std::isfinite(limit)) refuse("a tolerance must be finite and not negative");
  }
  return extents_match(pair) ? size_of(extents_of(pair.actual)) : 0;
}

array_comparison compare_pair(const array_pair& pair) {
  const index_t size = comparable_size(pair);
  if (!extents_match(pair)) {
    return {
        .extents_match = false,
        .report = fmt::format("the extents differ: {}, expected {}\n", tuple_text(extents_of(pair.actual)),
                              tuple_text(extents_of(pair.expected)))};
  }
  Tally tally(pair);
  constexpr std::array kScans{scan<uint8_t>, scan<uint16_t>, scan<uint32_t>, scan<uint64_t>};
  array_pair located = pair;
  library::sycl::locate(located.actual);
  library::sycl::locate(located.expected);
  const bool is_mixed = pair.format.fraction_bits != pair.expected_format.fraction_bits;
  (is_mixed ? scan_mixed : kScans.at(std::countr_zero(pair.format.bits / 8U)))(located, size, tally);
  return tally.finish();
}

void record_mismatch(const array_comparison& result, const char* text, source_place place) {
  library::Failure failure{
      {.kind = report::Kind::mismatch, .subject = text, .stack = {library::frame_of(place)}}};
  report::Finding& finding = failure.finding;
  for (size_t begin = 0, end = 0; (end = result.report.find('\n', begin)) != std::string::npos;
       begin = end + 1) {
    finding.notes.push_back(result.report.substr(begin, end - begin));
  }
  const std::vector<std::string> names = library::split_arguments(text, 3);
  finding.message =
      (names.empty() ? "" : '`' + names[0] + "` against `" + names[1] + "`: ") + finding.notes.front();
  finding.notes.erase(finding.notes.begin());
  finding.details["mismatches"] = static_cast<int64_t>(result.mismatches);
  failure.index = result.worst.index;
  library::fail_test_on_host(std::move(failure));
}

}  // namespace warpcheck::detail
