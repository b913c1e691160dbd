#include "library/sweep/cases.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include <warpcheck/primes.hpp>

namespace warpcheck::library {
namespace {

constexpr index_t kTwoTo31 = index_t{1} << 31;
constexpr index_t kLargestElements = index_t{1} << 40;
constexpr size_t kMostMisses = 2000;  // In a row, before the combinations count as used up.

void require(bool holds, const char* what) {
  if (!holds) throw std::invalid_argument(std::string("a sweep needs ") + what);
}

bool fits(const dims& size, const dims& most) {
  return size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

bool has_at_most(const dims& size, index_t elements) {
  return static_cast<double>(size.x) * static_cast<double>(size.y) * static_cast<double>(size.z) <=
         static_cast<double>(elements);
}

dims usual_block(int dimensions, const shape_limits& limits) {
  dims block = std::array<dims, 3>{{{256}, {32, 8}, {32, 4, 2}}}.at(dimensions - 1);
  for (index_t dims::* axis : {&dims::z, &dims::y, &dims::x}) {
    while (block.*axis > 1 && (block.*axis > limits.block.*axis || product_of(block) > limits.threads))
      block.*axis /= 2;
  }
  return block;
}

std::vector<dims> awkward_blocks(int dimensions, const shape_limits& limits) {
  const index_t widest = std::min(limits.threads, limits.block.x);
  std::vector<dims> blocks{{1}, {31}, {32}, {33}, {96}, {widest}};
  if (dimensions > 1) blocks = {{1}, {3, 5}, {16, 16}, {33, 2}, {1, 32}, {32, limits.threads / 32}, {widest}};
  if (dimensions > 2) blocks.insert(blocks.end(), {{3, 5, 2}, {8, 8, 8}, {1, 1, limits.block.z}});
  if (const auto primes = largest_primes(dimensions, limits.threads, limits.block)) blocks.push_back(*primes);
  return blocks;
}

// Keeps the ends and evenly spaced ones between.
template <class T>
std::vector<T> thinned(const std::vector<T>& all, size_t most) {
  if (all.size() <= most) return all;
  std::vector<T> kept(most);
  for (size_t at = 0; at < most; ++at)
    kept[at] = all[most == 1 ? all.size() / 2 : at * (all.size() - 1) / (most - 1)];
  return kept;
}

}  // namespace

CaseSpace::CaseSpace(const detail::sweep_plan& plan) : plan_(plan) {
  require(plan.dimensions >= 1 && plan.dimensions <= 3, "1, 2 or 3 dimensions");
  require(plan.most_cases > 0, "max_cases() of at least 1");
  require(plan.most_elements >= 0 && plan.most_elements <= kLargestElements, "max_elements() from 0 to 2^40");
  require(!plan.offsets.empty() && std::ranges::min(plan.offsets) >= 0, "offsets, and none that is negative");
  require(!plan.work_offsets.empty() && std::ranges::min(plan.work_offsets) >= 0,
          "work offsets, and none that is negative");
  const auto is_positive = [](const dims& size) {
    return fits({1, 1, 1}, size) && has_at_most(size, kLargestElements);
  };
  require(std::ranges::all_of(plan.blocks, is_positive) && std::ranges::all_of(plan.tiles, is_positive),
          "blocks and tiles of at least 1 each way");
  for (const dims& size : plan.extra_sizes) {
    require(fits({0, 0, 0}, size) && has_at_most(size, kLargestElements), "sizes from 0 to 2^40");
    require((plan.dimensions > 1 || size.y == 1) && (plan.dimensions > 2 || size.z == 1),
            "as many dimensions as its sizes have");
  }
  std::vector<dims> wanted = plan.blocks;
  if (wanted.empty()) wanted.push_back(usual_block(plan.dimensions, plan.limits));
  if (plan.any_block)
    std::ranges::copy(awkward_blocks(plan.dimensions, plan.limits), std::back_inserter(wanted));
  for (const dims& block : wanted) {
    if (is_positive(block) && fits(block, plan.limits.block) && has_at_most(block, plan.limits.threads) &&
        std::ranges::find(blocks_, block) == blocks_.end()) {
      blocks_.push_back(block);
    }
  }
  require(!blocks_.empty(), "a block that is within the limits");
}

std::vector<index_t> CaseSpace::multiples(index_t dims::* axis) const {
  std::set<index_t> all{kWarpSize, blocks_.front().*axis};
  for (const dims& block : plan_.blocks) all.insert(block.*axis);
  for (const dims& tile : plan_.tiles) all.insert(tile.*axis);
  return {all.begin(), all.end()};
}

std::vector<index_t> CaseSpace::extents(index_t dims::* axis) const {
  std::set<index_t> all{0, 1, 2, 3, 4, 5, 7, 8, 12, 16, 20, 97, 100, 251, 1009, 1024, 1028, 65535, 65536};
  for (const index_t multiple : multiples(axis)) {
    for (const index_t whole : {multiple, 2 * multiple, 3 * multiple})
      all.insert({whole - 1, whole, whole + 1});
    all.insert({multiple / 2, multiple + multiple / 2, multiple + 4});
  }
  all.erase(all.upper_bound(plan_.most_elements), all.end());
  return {all.begin(), all.end()};
}

// One awkward extent at a time, beside whole blocks and beside a single row or column, so that a failure can
// be laid at one axis. Then all of them awkward at once.
std::vector<dims> CaseSpace::sizes() const {
  std::vector<dims> all{largest_primes(plan_.dimensions, plan_.most_elements).value_or(dims{})};
  dims whole;
  for (index_t dims::* axis : axes())
    whole.*axis = (plan_.tiles.empty() ? blocks_ : plan_.tiles).front().*axis;
  for (index_t dims::* axis : axes()) {
    for (const index_t extent : extents(axis)) {
      dims size = whole;
      size.*axis = extent;
      if (!has_at_most(size, plan_.most_elements)) size = {};
      size.*axis = extent;
      all.push_back(size);
    }
  }
  for (const index_t extent : {0, 1, 3, 7, 31, 33}) {
    dims& size = all.emplace_back();
    for (index_t dims::* axis : axes()) size.*axis = extent;
  }
  return all;
}

std::vector<index_t> CaseSpace::grid_caps() const {
  return plan_.grid_stride ? std::vector<index_t>{0, 1, 3} : std::vector<index_t>{0};
}

Choice CaseSpace::plainest(const dims& size) const {
  return {.size = size,
          .block = blocks_.front(),
          .offset = plan_.offsets.front(),
          .work_offset = plan_.work_offsets.front()};
}

std::vector<Choice> CaseSpace::edges_of_launches() const {
  std::vector<Choice> all;
  const auto around = [&](index_t times, const auto member, const auto& value) {
    Choice choice = plainest({});
    choice.*member = value;
    for (const index_t step : {-1, 0, 1}) {
      for (index_t dims::* axis : axes()) choice.size.*axis = choice.block.*axis * times + step;
      all.push_back(choice);
    }
  };
  for (const dims& block : blocks_) {
    for (const index_t times : {1, 2}) around(times, &Choice::block, block);
  }
  for (const index_t offset : plan_.offsets) around(1, &Choice::offset, offset);
  for (const index_t cap : grid_caps()) around(cap + 1, &Choice::most_blocks, cap);
  for (const index_t offset : plan_.work_offsets) around(1, &Choice::work_offset, offset);
  if (plan_.non_uniform_groups) around(1, &Choice::is_non_uniform, true);
  return all;
}

// These are outside the budget.
std::vector<Choice> CaseSpace::requested() const {
  std::vector<dims> wanted = plan_.extra_sizes;
  if (plan_.huge_sizes) {
    if (plan_.dimensions == 1) wanted.insert(wanted.end(), {{kTwoTo31 - 1}, {kTwoTo31}, {kTwoTo31 + 1}});
    if (plan_.dimensions == 2) wanted.insert(wanted.end(), {{65536, 32768}, {65536, 32769}});
    if (plan_.dimensions == 3) wanted.insert(wanted.end(), {{2048, 1024, 1024}, {2048, 1024, 1025}});
    wanted.push_back(largest_primes(plan_.dimensions, kTwoTo31 + kTwoTo31 / 16).value_or(dims{}));
  }
  std::vector<Choice> all;
  all.reserve(wanted.size());
  for (const dims& size : wanted) all.push_back(plainest(size));
  return all;
}

sweep_case CaseSpace::case_of(const Choice& choice) const {
  sweep_case made{choice.size,
                  choice.offset,
                  cover(choice.size, choice.block),
                  cover(choice.size, blocks_.front()),
                  plan_.dimensions,
                  choice.work_offset,
                  choice.is_non_uniform};
  for (index_t dims::* axis : kAxes) {
    made.first_launch.grid.*axis = std::min(made.first_launch.grid.*axis, plan_.limits.grid.*axis);
    made.launch.grid.*axis = std::min({made.launch.grid.*axis, plan_.limits.grid.*axis,
                                       choice.most_blocks == 0 ? INT64_MAX : choice.most_blocks});
  }
  return made;
}

bool CaseSpace::allows(const Choice& choice) const {
  const sweep_case made = case_of(choice);
  const auto covers = [&](const shape& launched) {
    return std::ranges::all_of(kAxes, [&](index_t dims::* axis) {
      return launched.grid.*axis * (launched.block.*axis) >= choice.size.*axis;
    });
  };
  if (choice.is_non_uniform) {
    sweep_case whole = made;
    whole.is_non_uniform = false;
    if (!plan_.non_uniform_groups || made.threads() == whole.threads()) return false;
  }
  return (plan_.grid_stride || (covers(made.launch) && covers(made.first_launch))) &&
         std::ranges::all_of(plan_.constraints, [&](const auto& constraint) { return constraint(made); });
}

CaseSpace::Rank CaseSpace::rank_of(const Choice& choice) const {
  const auto [x, y, z] = choice.size;
  const dims& block = choice.block;
  const dims grid = case_of(choice).launch.grid;
  return {x * y * z,
          x + y + z,
          z,
          y,
          choice.offset,
          choice.work_offset,
          choice.is_non_uniform,
          block == blocks_.front() ? 0 : product_of(block),
          block.z,
          block.y,
          block.x,
          -grid.x,
          -grid.y,
          -grid.z};
}

std::vector<Choice> CaseSpace::chosen() const {
  std::map<Rank, Choice> taken;
  const auto take = [&](const Choice& choice) {
    if (has_at_most(choice.size, plan_.most_elements) && allows(choice))
      taken.try_emplace(rank_of(choice), choice);
  };
  const auto in_order = [&] {
    std::vector<Choice> all;
    all.reserve(taken.size());
    for (const auto& [rank, choice] : taken) all.push_back(choice);
    return all;
  };
  for (const dims& size : sizes()) take(plainest(size));
  std::ranges::for_each(edges_of_launches(), take);
  const std::vector<Choice> kept = thinned(in_order(), plan_.most_cases);
  taken.clear();
  std::ranges::for_each(kept, take);

  // What is left of the budget goes on combinations. This engine's numbers are the same everywhere.
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): a sweep must repeat.
  const auto any_of = [&](const auto& all) { return all[random() % all.size()]; };
  const std::array along{extents(&dims::x), extents(&dims::y), extents(&dims::z)};
  for (size_t misses = 0; taken.size() < plan_.most_cases && misses < kMostMisses;) {
    Choice choice{{}, any_of(blocks_), any_of(plan_.offsets), any_of(grid_caps())};
    for (int axis = 0; axis < plan_.dimensions; ++axis) choice.size.*kAxes[axis] = any_of(along[axis]);
    choice.work_offset =
        plan_.work_offsets.size() > 1 ? any_of(plan_.work_offsets) : plan_.work_offsets.front();
    choice.is_non_uniform = plan_.non_uniform_groups && random() % 2 == 0;
    const size_t before = taken.size();
    take(choice);
    misses = taken.size() == before ? misses + 1 : 0;
  }
  for (const Choice& choice : requested()) {
    if (allows(choice)) taken.try_emplace(rank_of(choice), choice);
  }
  require(!taken.empty(), "at least one case, but its constraints allow none: add one with size()");
  return in_order();
}

}  // namespace warpcheck::library

std::vector<warpcheck::sweep_case> warpcheck::detail::cases_of(const sweep_plan& plan) {
  const library::CaseSpace space(plan);
  std::vector<sweep_case> cases;
  for (const library::Choice& choice : space.chosen()) cases.push_back(space.case_of(choice));
  return cases;
}
