#include "detect/checker.hpp"

namespace warpcheck::detect {

Checker::Checker(machine::Machine& machine, const report::Settings& settings, report::Sink& sink,
                 HostSymbolizer symbolize)
    : reporter(sink, std::move(symbolize)), tensor_map_faults(reporter, settings.checks_races) {
  std::vector<machine::Observer*>& observers = machine.observers;
  observers = {&reporter, &memory_faults, &texture_faults, &failures, &misuses, &tensor_map_faults};
  if (settings.checks_sync) observers.push_back(&sync_faults.emplace(reporter));
  if (settings.checks_sync) observers.push_back(&uneven_loops.emplace(reporter));
  if (settings.checks_init) observers.push_back(&uninitialized.emplace(machine.memory, reporter, targets));
  if (settings.checks_floats) observers.push_back(&nonfinite.emplace(reporter));
  if (settings.checks_races) {
    observers.push_back(&data_races.emplace(
        machine.memory, reporter, targets,
        RaceOptions{.is_volatile_strict = settings.is_volatile_strict || settings.is_strict,
                    .is_strict = settings.is_strict}));
    observers.push_back(&early_accesses.emplace());
    stream_races.emplace(machine.memory, reporter, settings.is_strict);
  }
}

}  // namespace warpcheck::detect
