// Tries simple conditions, the likelier causes first, then pairs and triples of them.
#include "library/sweep/pattern.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace warpcheck::library {
namespace {

using Quantity = std::function<index_t(const sweep_case&)>;

constexpr int kMostTerms = 3;

struct Condition {
  std::string text;
  std::vector<bool> of_failed;
  std::vector<bool> of_passed;
};

size_t count_true(const std::vector<bool>& truths) { return std::ranges::count(truths, true); }

class Conditions {
 public:
  Conditions(const CaseSpace& space, const sweep_result& result) : result_(result) {
    for (size_t axis = 0; axis < space.axes().size(); ++axis) add_remainders(space, axis);
    add_launches(space);
    for (size_t axis = 0; axis < space.axes().size(); ++axis) {
      add_bounds(extent_name(space, axis), [=](const sweep_case& c) { return c.size.*kAxes[axis]; });
    }
    if (space.axes().size() > 1) {
      add("width != height", [](const sweep_case& c) { return c.size.x != c.size.y; });
      add("width > height", [](const sweep_case& c) { return c.size.x > c.size.y; });
      add("width < height", [](const sweep_case& c) { return c.size.x < c.size.y; });
      add_bounds(space.axes().size() == 2 ? "width * height" : "width * height * depth", &sweep_case::count);
    }
    add_bounds("threads", [](const sweep_case& c) { return product_of(c.launch.block); });
  }

  const std::vector<Condition>& all() const { return all_; }

 private:
  void add(std::string text, const std::function<bool(const sweep_case&)>& holds) {
    Condition& condition = all_.emplace_back(Condition{std::move(text)});
    std::ranges::transform(result_.failed, std::back_inserter(condition.of_failed), holds);
    std::ranges::transform(result_.passed, std::back_inserter(condition.of_passed), holds);
  }

  void add_remainders(const CaseSpace& space, size_t axis) {
    const std::string name = extent_name(space, axis);
    const auto extent = [=](const sweep_case& c) { return c.size.*kAxes[axis]; };
    add(name + " == 0", [&](const sweep_case& c) { return extent(c) == 0; });
    add(name + " > 0", [&](const sweep_case& c) { return extent(c) > 0; });
    std::vector<index_t> moduli = space.multiples(kAxes[axis]);
    for (index_t power = 2; power <= 1024; power *= 2) moduli.push_back(power);
    moduli.push_back(3);
    for (const index_t modulus : moduli) {
      const std::string remainder = name + " % " + std::to_string(modulus);
      add(remainder + " != 0", [&](const sweep_case& c) { return extent(c) % modulus != 0; });
      add(remainder + " == 0", [&](const sweep_case& c) { return extent(c) % modulus == 0; });
      add(remainder + " == 1", [&](const sweep_case& c) { return extent(c) % modulus == 1; });
    }
    const std::string block = std::string("block.") + "xyz"[axis];
    const auto threads = [=](const sweep_case& c) { return c.launch.block.*kAxes[axis]; };
    add(name + " % " + block + " != 0", [&](const sweep_case& c) { return extent(c) % threads(c) != 0; });
    if (space.blocks().size() > 1)
      add(name + " > " + block, [&](const sweep_case& c) { return extent(c) > threads(c); });
    if (!space.plan().grid_stride) return;
    add(name + " > grid." + "xyz"[axis] + " * " + block,
        [&](const sweep_case& c) { return extent(c) > c.launch.grid.*kAxes[axis] * threads(c); });
  }

  void add_launches(const CaseSpace& space) {
    add("work offset != 0", [](const sweep_case& c) { return c.work_offset != 0; });
    add("groups are non-uniform", [](const sweep_case& c) { return c.is_non_uniform; });
    if (space.plan().non_uniform_groups)
      add("groups are uniform", [](const sweep_case& c) { return !c.is_non_uniform; });
    add("offset != 0", [](const sweep_case& c) { return c.offset != 0; });
    for (const index_t modulus : {2, 4, 8, 16}) {
      add("offset % " + std::to_string(modulus) + " != 0",
          [&](const sweep_case& c) { return c.offset % modulus != 0; });
    }
    add("threads % 32 != 0", [](const sweep_case& c) { return product_of(c.launch.block) % kWarpSize != 0; });
    add("threads is no power of two", [](const sweep_case& c) {
      return !std::has_single_bit(static_cast<uint64_t>(product_of(c.launch.block)));
    });
    add("the block is not the first",
        [&](const sweep_case& c) { return c.launch.block != space.blocks().front(); });
  }

  // The bounds are values that were seen to fail, since nothing is known between those and the ones that
  // passed.
  void add_bounds(const std::string& name, const Quantity& quantity) {
    std::set<index_t> failing;
    for (const sweep_case& c : result_.failed) failing.insert(quantity(c));
    const index_t low = *failing.begin();
    const index_t high = *failing.rbegin();
    add(name + " >= " + std::to_string(low), [&](const sweep_case& c) { return quantity(c) >= low; });
    add(name + " <= " + std::to_string(high), [&](const sweep_case& c) { return quantity(c) <= high; });
    if (low == high)
      add(name + " == " + std::to_string(low), [&](const auto& c) { return quantity(c) == low; });
  }

  const sweep_result& result_;
  std::vector<Condition> all_;
};

// Joins conditions that hold for all of `kept`, each time the one that leaves the fewest of `dropped`. An
// "and" keeps the failing cases and drops the passing ones. An "or" is the same with the truths and sides
// swapped.
Pattern narrowed(const std::vector<Condition>& conditions, bool is_and) {
  const auto kept = is_and ? &Condition::of_failed : &Condition::of_passed;
  const auto dropped = is_and ? &Condition::of_passed : &Condition::of_failed;
  std::vector<bool> left((conditions.front().*dropped).size(), true);
  Pattern pattern;
  for (int terms = 0; terms < kMostTerms; ++terms) {
    const Condition* best = nullptr;
    std::vector<bool> fewest = left;
    for (const Condition& condition : conditions) {
      if (std::ranges::count(condition.*kept, !is_and) != 0) continue;
      std::vector<bool> after = left;
      for (size_t at = 0; at < after.size(); ++at)
        after[at] = after[at] && (condition.*dropped)[at] == is_and;
      if (count_true(after) >= count_true(fewest)) continue;
      best = &condition;
      fewest = std::move(after);
    }
    if (best == nullptr) break;
    pattern.condition += (terms == 0 ? "" : (is_and ? " && " : " || ")) + best->text;
    left = std::move(fewest);
  }
  pattern.exceptions = count_true(left);
  return pattern;
}

bool is_exact(const Pattern& pattern) { return !pattern.condition.empty() && pattern.exceptions == 0; }

}  // namespace

std::string extent_name(const CaseSpace& space, size_t axis) {
  return space.axes().size() == 1 ? "n" : std::array{"width", "height", "depth"}.at(axis);
}

Pattern find_pattern(const CaseSpace& space, const sweep_result& result) {
  if (result.passed.empty()) return {};
  const Conditions conditions(space, result);
  Pattern all_of = narrowed(conditions.all(), true);
  if (is_exact(all_of)) return all_of;
  Pattern any_of = narrowed(conditions.all(), false);
  if (is_exact(any_of)) return any_of;

  // With no elements nothing can go wrong, whatever the remainders.
  sweep_result filled{.passed = result.passed, .failed = result.failed};
  const auto is_empty = [](const sweep_case& c) { return c.count() == 0; };
  if (std::erase_if(filled.passed, is_empty) != 0 && std::ranges::none_of(result.failed, is_empty) &&
      !filled.passed.empty()) {
    any_of = narrowed(Conditions(space, filled).all(), false);
    if (is_exact(any_of)) return {'(' + any_of.condition + ") and the size is not empty"};
  }
  return all_of;
}

}  // namespace warpcheck::library
