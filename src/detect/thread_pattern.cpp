#include "detect/thread_pattern.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace warpcheck::detect {
namespace {

using Ranges = std::vector<std::array<int64_t, 2>>;

uint64_t count_in(const Ranges& ranges) {
  uint64_t count = 0;
  for (const auto& [first, last] : ranges) count += last - first + 1;
  return count;
}

// Empty if the range is the whole extent.
std::string condition_on(const std::string& index, uint64_t first, uint64_t last, uint64_t extent) {
  if (first == 0 && last + 1 == extent) return "";
  if (first == last) return fmt::format("{} == {}", index, first);
  if (first == 0) return fmt::format("{} < {}", index, last + 1);
  return last + 1 == extent ? fmt::format("{} >= {}", index, first)
                            : fmt::format("{} <= {} <= {}", first, index, last);
}

// For indices that fill a box: "threadIdx.y == 31".
std::optional<std::string> box_of(const Ranges& ranges, const machine::Dim3& shape, std::string_view index) {
  const auto coordinates = [](const machine::Dim3& at) { return std::array{at.x, at.y, at.z}; };
  const std::array extents = coordinates(shape);
  std::array low = extents;
  std::array<uint32_t, 3> high{};
  for (const auto& [first, last] : ranges) {
    const std::array from = coordinates(shape.unflatten(first));
    const std::array to = coordinates(shape.unflatten(last));
    bool wraps = false;
    for (size_t axis = 3; axis-- > 0;) {
      low[axis] = std::min(low[axis], wraps ? 0 : from[axis]);
      high[axis] = std::max(high[axis], wraps ? extents[axis] - 1 : to[axis]);
      wraps = wraps || from[axis] != to[axis];
    }
  }
  uint64_t volume = 1;
  std::vector<std::string> conditions;
  for (size_t axis = 0; axis < 3; ++axis) {
    volume *= high[axis] - low[axis] + 1;
    std::string condition =
        condition_on(fmt::format("{}.{}", index, "xyz"[axis]), low[axis], high[axis], extents[axis]);
    if (!condition.empty()) conditions.push_back(std::move(condition));
  }
  if (volume != count_in(ranges)) return std::nullopt;
  return fmt::to_string(fmt::join(conditions, " && "));
}

// For the same stretch of every so many threads of a row: "threadIdx.x % 32 == 31".
std::optional<std::string> period_of(const Ranges& ranges, const machine::Dim3& block) {
  if (ranges.size() < 2 || block.count() != block.x) return std::nullopt;
  const auto [first, last] = ranges[0];
  const int64_t period = ranges[1][0] - first;
  Ranges expected;
  for (int64_t shift = 0; first + shift < block.x; shift += period)
    expected.push_back({first + shift, std::min<int64_t>(last + shift, block.x - 1)});
  if (last >= period || expected != ranges) return std::nullopt;
  return condition_on(fmt::format("threadIdx.x % {}", period), first, last, period);
}

std::optional<std::string> name_of_blocks(const Ranges& blocks, const machine::Dim3& grid) {
  const uint64_t count = count_in(blocks);
  if (count == grid.count()) return count == 1 ? "" : "every block";
  if (count == 1 && blocks[0][0] == 0) return "the first block";
  if (count == 1 && static_cast<uint64_t>(blocks[0][0]) + 1 == grid.count()) return "the last block";
  const std::optional<std::string> box = box_of(blocks, grid, "blockIdx");
  if (!box) return std::nullopt;
  return (count == 1 ? "the block with " : "every block with ") + *box;
}

// The same threads in each of some blocks.
std::string product_pattern(const FaultyThreads& faulty) {
  const Ranges& threads = faulty.threads.ranges;
  const std::optional<std::string> blocks = name_of_blocks(faulty.blocks.ranges, faulty.grid);
  std::optional<std::string> condition = box_of(threads, faulty.block, "threadIdx");
  const bool is_stretch = condition && !condition->empty() && faulty.block.count() == faulty.block.x;
  if (!condition) condition = period_of(threads, faulty.block);
  if (!blocks || !condition) return "";
  if (!is_stretch) {
    return "every thread" + (condition->empty() ? "" : " with " + *condition) +
           (blocks->empty() || *blocks == "every block" ? "" : ", in " + *blocks);
  }
  const auto [first, last] = threads[0];
  std::string stretch =
      first == last ? fmt::format("thread {}", first) : fmt::format("threads {} to {}", first, last);
  if (blocks->empty()) return stretch;
  return blocks->ends_with("block") ? *blocks + "'s " + stretch : stretch + " of " + *blocks;
}

}  // namespace

std::string pattern_of(const FaultyThreads& faulty) {
  if (faulty.count < 2) return "";
  if (faulty.count == count_in(faulty.blocks.ranges) * count_in(faulty.threads.ranges))
    return product_pattern(faulty);
  const bool is_row = faulty.grid.count() == faulty.grid.x && faulty.block.count() == faulty.block.x;
  if (!is_row || faulty.last - faulty.first + 1 != faulty.count) return "";
  return "every thread with " + condition_on("blockIdx.x * blockDim.x + threadIdx.x", faulty.first,
                                             faulty.last, faulty.grid.count() * faulty.block.count());
}

}  // namespace warpcheck::detect
