// An operand's runs, reach and simplified form, against a plain list of its elements.
#include "detect/operand.hpp"

#include <map>
#include <random>
#include <set>

#include <gtest/gtest.h>

namespace warpcheck::detect {
namespace {

using Elements = std::map<uint64_t, uint64_t>;  // Addresses by index.

Elements listed(const Operand& operand) {
  Elements elements;
  for (uint64_t index = 0; index < operand.count(); ++index) {
    std::vector<int64_t> place;
    int64_t at = operand.first;
    for (uint64_t rest = index; const auto& [count, stride] : operand.steps) {
      at += place.emplace_back(rest % count) * stride;
      rest /= count;
    }
    if (!operand.band ||
        (place[0] - place[1] <= operand.band->below && place[1] - place[0] <= operand.band->above))
      elements[index] = operand.pointer + at * operand.element_size;
  }
  return elements;
}

Elements walked(const Operand& operand) {
  Elements elements;
  operand.for_each_run([&](uint64_t index, uint64_t address, uint64_t count) {
    for (uint64_t next = 0; next < count; ++next)
      elements[index + next] = address + next * operand.element_size;
  });
  return elements;
}

std::set<uint64_t> addresses_of(const Elements& elements) {
  std::set<uint64_t> addresses;
  for (const auto& [index, address] : elements) addresses.insert(address);
  return addresses;
}

TEST(Operand, AgreesWithAListOfItsElements) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  const auto between = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
  for (int round = 0; round < 3000; ++round) {
    Operand operand{.pointer = 1 << 20, .element_size = 1U << between(0, 3), .first = between(0, 3)};
    if (round % 2 == 0) operand.band = {between(-1, 4), between(-1, 4)};
    for (int level = 0, levels = between(operand.band ? 2 : 0, 3); level < levels; ++level) {
      operand.steps.push_back(
          {static_cast<uint64_t>(between(0, 4)), between(operand.band && level < 2 ? 1 : -4, 6)});
    }
    const std::set addresses = addresses_of(listed(operand));
    ASSERT_EQ(walked(operand), listed(operand));
    ASSERT_EQ(addresses_of(walked(operand.simplified())), addresses);
    ASSERT_EQ(operand.empty(), addresses.empty());
    if (addresses.empty()) continue;
    ASSERT_EQ(operand.pointer + operand.reach().begin, *addresses.begin());
    ASSERT_EQ(operand.pointer + operand.reach().end, *addresses.rbegin() + operand.element_size);
  }
}

TEST(Operand, HasAHugeReachWhereItsSizeOverflows) {
  const Operand operand{.element_size = 16, .steps = {{INT64_MAX, 1}, {INT64_MAX, INT64_MAX}}};
  EXPECT_EQ(operand.reach().size(), uint64_t{1} << 61);
}

}  // namespace
}  // namespace warpcheck::detect
