#pragma once

#include <fmt/format.h>

#include "machine/lanes.hpp"

namespace warpcheck::detect {

// "lanes 0-4, 7", for the noun "lane" and a bit for each number.
inline std::string text_of_set(std::string_view noun, uint32_t numbers) {
  std::string text = std::string(noun) + (std::has_single_bit(numbers) ? " " : "s ");
  for (uint32_t rest = numbers; rest != 0;) {
    const int first = std::countr_zero(rest);
    const int count = std::countr_one(rest >> first);
    text += (rest != numbers ? ", " : "") +
            (count == 1 ? std::to_string(first) : fmt::format("{}-{}", first, first + count - 1));
    rest &= rest + machine::lane_bit(first);
  }
  return text;
}

}  // namespace warpcheck::detect
