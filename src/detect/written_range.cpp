#include "detect/written_range.hpp"

#include <fmt/format.h>

namespace warpcheck::detect {

std::string text_of(const UnwrittenRange& range, uint64_t array_size, uint32_t element_size) {
  const bool has_elements =
      element_size != 0 && range.begin % element_size == 0 && range.end % element_size == 0;
  const auto stretch = [&, unit = has_elements ? element_size : 1](uint64_t begin, uint64_t end) {
    const char* noun = has_elements ? "element" : "byte";
    return end - begin <= unit ? fmt::format("{} {}", noun, begin / unit)
                               : fmt::format("{}s {} to {}", noun, begin / unit, end / unit - 1);
  };
  if (range.begin == 0 && range.end == array_size) return "none of that array had been written";
  if (range.is_the_only_one && range.end == array_size)
    return "only " + stretch(0, range.begin) + " had been written";
  if (range.is_the_only_one && range.begin == 0)
    return "only " + stretch(range.end, array_size) + " had been written";
  return stretch(range.begin, range.end) + " had not been written";
}

}  // namespace warpcheck::detect
