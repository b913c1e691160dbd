// The elements that a call reaches through one of its pointer arguments.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace warpcheck::detect {

struct Operand {
  struct Step {
    uint64_t count = 1;
    int64_t stride = 1;  // In elements.
  };
  // Of the first two steps, only the elements (i, j) with -above <= i - j <= below. A triangle is a band too.
  struct Band {
    int64_t below = 0;
    int64_t above = 0;
  };
  // Bytes from the pointer. `end` is just past the last.
  struct Reach {
    int64_t begin = 0;
    int64_t end = 0;

    uint64_t size() const { return end - begin; }
  };

  std::string name;  // "argument `A`"
  uint64_t pointer = 0;
  uint32_t element_size = 1;
  std::vector<Step> steps;   // Innermost first. With none, it is one element.
  std::string shape;         // For reports: "64 rows by 32 columns, with `lda` 60".
  std::optional<Band> band;  // Its strides must be positive.
  int64_t first = 0;         // The index of the element at which every step is 0.

  // These count the elements outside a band too. The largest value stands for any that overflows.
  uint64_t count() const;
  bool empty() const;
  // It is cut to 2^61 bytes in each direction.
  Reach reach() const;
  // The same elements with as few steps as possible, each once where that is easy, in another order.
  Operand simplified() const;

  // Calls `visit(index, address, count)` for runs of neighbouring elements. Elements are numbered in the
  // order of the steps, and `index` is that of the run's first.
  template <class Visit>
  void for_each_run(Visit visit) const {
    if (!empty()) walk(steps.size(), 0, first, 0, visit);
  }

 private:
  template <class Visit>
  void walk(size_t level, uint64_t index, int64_t at, int64_t column, Visit& visit) const {
    if (level == 0) return visit(index, pointer + at * element_size, uint64_t{1});
    const auto [count, stride] = steps[level - 1];
    int64_t begin = 0;
    auto end = static_cast<int64_t>(count);
    if (level == 1 && band) {
      begin = std::max(begin, column - band->above);
      end = std::min(end, column + band->below + 1);
    }
    if (level == 1 && stride == 1 && begin < end)
      return visit(index * count + begin, pointer + (at + begin) * element_size, uint64_t(end - begin));
    for (int64_t own = begin; own < end; ++own)
      walk(level - 1, index * count + own, at + own * stride, own, visit);
  }
};

}  // namespace warpcheck::detect
