// Says which part of an array had been written when an undefined element of it was read.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

namespace warpcheck::detect {

// Offsets in an array: the unwritten stretch around the read.
struct UnwrittenRange {
  uint64_t begin = 0;
  uint64_t end = 0;
  bool is_the_only_one = false;
};

// `bytes` is a Definedness, in which the array lies from `start`. The range is empty if finding it would take
// long, since most such reads are harmless and are never reported.
template <class Bytes>
UnwrittenRange unwritten_range_around(const Bytes& bytes, uint64_t start, uint64_t size, uint64_t offset) {
  constexpr uint64_t kLargestSearched = 64 << 20;
  constexpr int kMostGaps = 4096;
  const uint64_t limit = start + size;
  uint64_t end = start;
  for (int gaps = 0; gaps < kMostGaps && size <= kLargestSearched && end < limit; ++gaps) {
    const uint64_t begin = std::min(bytes.first_undefined(end, limit), limit);
    end = std::min(bytes.first_defined(begin, limit), limit);
    if (end > start + offset)
      return {begin - start, end - start, gaps == 0 && bytes.first_undefined(end, limit) >= limit};
  }
  return {};
}

// The range must not be empty. `element_size` is 0 where it is not known.
std::string text_of(const UnwrittenRange& range, uint64_t array_size, uint32_t element_size);

}  // namespace warpcheck::detect
