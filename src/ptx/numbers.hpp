#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace warpcheck::ptx {

// The first whole numbers in a word such as `m16n8k16`, `bf16` or `8.7`. Those that are missing are 0.
template <size_t Count>
std::array<uint32_t, Count> numbers_in(std::string_view word) {
  std::array<uint32_t, Count> numbers{};
  const char* at = word.begin();
  for (uint32_t& number : numbers) {
    at = std::find_if(at, word.end(), [](char letter) { return letter >= '0' && letter <= '9'; });
    at = std::from_chars(at, word.end(), number).ptr;
  }
  return numbers;
}

}  // namespace warpcheck::ptx
