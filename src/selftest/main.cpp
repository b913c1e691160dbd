// Tests one device, in a process of its own so that a driver may crash or hang. See categories.hpp for its
// arguments.
#include <sys/time.h>

#include <algorithm>
#include <cstdio>
#include <fstream>

#include <warpcheck/check.hpp>

#include "selftest/categories.hpp"
#include "selftest/ranges.hpp"
#include "selftest/results.hpp"

namespace warpcheck::selftest {
namespace {

bool has_fault(unsigned faults, Category category) { return (faults >> category & 1) != 0; }

unsigned product_of(const unsigned* sizes) { return sizes[0] * sizes[1] * sizes[2]; }

// What no single work-item can know.
void check_totals(const Launch& launch, const std::vector<unsigned>& memory) {
  const unsigned items = product_of(launch.items);
  for (unsigned item = 0; item < items; ++item) {
    const unsigned* words = &memory[kHeaderWords + item * kItemWords];
    WC_EXPECT_IN("global-id", words[kHasRun] == 1, "no work-item had linear id {}", item);
    WC_EXPECT_IN("global-atomics", words[kTicketWasDrawn] == 1, "no atomic add returned {}", item);
  }
  WC_EXPECT_IN("global-atomics", memory[kTickets] == items);
  WC_EXPECT_IN("global-atomics", memory[kHighestItem] == items - 1);
  WC_EXPECT_IN("global-atomics", memory[kClaimants] == 1);
}

bool allows_larger_groups(const Launch& launch, const Abilities& abilities) {
  const dims& block = abilities.limits.block;
  const index_t most[] = {block.x, block.y, block.z};
  for (int axis = 0; axis < 3; ++axis) {
    const index_t items = launch.items[axis];
    for (index_t size = 2; size <= std::min({most[axis], abilities.limits.threads, items}); ++size) {
      if (abilities.has_remainder_groups || items % size == 0) return true;
    }
  }
  return false;
}

// Groups of one are valid, but waste most of a device.
void check_picked_group(const Launch& launch, const Abilities& abilities, const unsigned* picked) {
  const shape_limits& limits = abilities.limits;
  const unsigned members = product_of(picked);
  WC_EXPECT_IN("picked-group-size", members <= limits.threads);
  WC_EXPECT_IN("picked-group-size",
               picked[0] <= limits.block.x && picked[1] <= limits.block.y && picked[2] <= limits.block.z);
  if (allows_larger_groups(launch, abilities))
    WC_EXPECT_IN("picked-group-size", members > 1, "the device allows larger groups for this range");
}

// Returns whether the step ran to its end.
template <class Step>
bool attempt(Results& results, Category category, const std::string& occasion, const Step& step) {
  set_failure_handler([&](const finding& failure) { results.add(failure, category, occasion); });
  try {
    step();
    synchronize_all();
    return true;
  } catch (const error& thrown) {
    for (const finding& failure : thrown.findings()) results.add(failure, category, occasion);
    return false;
  }
}

std::string run_launches(Device& device, const Abilities& abilities, bool is_strict, unsigned faults,
                         Results& results) {
  for (const auto& [category, reason] : abilities.unsupported) results.skip(category, reason);
  if (!is_strict) results.skip(kPickedGroupSize, "needs --strict");
  std::vector<Launch> launches = launches_for(abilities);
  if (has_fault(faults, kLaunch)) {
    const auto too_many = static_cast<unsigned>(16 * abilities.limits.threads);
    launches.push_back({1, {too_many, 1, 1}, {too_many, 1, 1}});
  }
  for (Launch& launch : launches) {
    launch.faults = faults;
    attempt(results, kLaunch, "running " + text_of(launch), [&] {
      const auto memory = device.run(launch, kHeaderWords + size_t{product_of(launch.items)} * kItemWords);
      check_totals(launch, memory);
      if (is_strict && launch.group[0] == 0) check_picked_group(launch, abilities, &memory[kPickedGroup]);
    });
  }
  return std::to_string(launches.size()) + " launches" +
         (abilities.has_remainder_groups ? ", some with remainder groups"
                                         : "; remainder groups skipped: the device has none");
}

int test_device(size_t index, bool is_strict, unsigned faults) {
  set_trap_on_failure(false);
  set_failure_action(failure_action::throw_error);
  Results results;
  std::unique_ptr<Device> device;
  Abilities abilities;
  std::string extent = "no launches";
  if (attempt(results, kBuild, "building the kernel", [&] {
        device = open_device(index);
        abilities = device->build(has_fault(faults, kBuild));
      })) {
    extent = run_launches(*device, abilities, is_strict, faults, results);
  } else {
    for (int category = kLaunch; category < kCategoryCount; ++category)
      results.skip(static_cast<Category>(category), "the build failed");
  }
  set_failure_handler(nullptr);
  const bool passed = results.failures() == 0;
  std::printf("%s  %s: %s\n", results.text().c_str(), passed ? "passed" : "FAILED", extent.c_str());
  return passed ? 0 : kFailedStatus;
}

int list_devices(const char* path) {
  std::ofstream file(path);
  try {
    for (const std::string& name : device_names()) file << name << '\n';
    return 0;
  } catch (const std::exception& reason) {
    file << reason.what() << '\n';
    return dynamic_cast<const NoDevice*>(&reason) != nullptr ? kNoDeviceStatus : kFailedStatus;
  }
}

void end_after(double seconds) {
  const auto microseconds = std::max<int64_t>(static_cast<int64_t>(seconds * 1e6), 1);
  const itimerval timer{.it_value = {microseconds / 1'000'000, microseconds % 1'000'000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

}  // namespace
}  // namespace warpcheck::selftest

int main(int argc, char** argv) try {
  using namespace warpcheck::selftest;
  if (argc != 3 && argc != 5) throw std::invalid_argument("`warpcheck selftest` starts this program");
  end_after(std::stod(argv[1]));
  if (argc == 3) return list_devices(argv[2]);
  return test_device(std::stoul(argv[2]), std::stoi(argv[3]) != 0, std::stoul(argv[4]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "warpcheck: %s\n", error.what());
  return warpcheck::selftest::kFailedStatus;
}
