// The detectors that the settings ask for, joined to a machine.
#pragma once

#include "detect/failures.hpp"
#include "detect/memory_faults.hpp"
#include "detect/misuses.hpp"
#include "detect/nonfinite.hpp"
#include "detect/race/data_races.hpp"
#include "detect/race/early_accesses.hpp"
#include "detect/race/stream_races.hpp"
#include "detect/sync_faults.hpp"
#include "detect/tensor_map_faults.hpp"
#include "detect/texture_faults.hpp"
#include "detect/uneven_loops.hpp"
#include "detect/uninitialized.hpp"
#include "report/settings.hpp"

namespace warpcheck::detect {

struct Checker {
  // The machine must have no allocations yet.
  Checker(machine::Machine& machine, const report::Settings& settings, report::Sink& sink,
          HostSymbolizer symbolize);

  Reporter reporter;
  Targets targets;
  MemoryFaults memory_faults{reporter, targets};
  TextureFaults texture_faults{reporter};
  Failures failures{reporter};
  Misuses misuses{reporter};
  TensorMapFaults tensor_map_faults;
  std::optional<SyncFaults> sync_faults;
  std::optional<UnevenLoops> uneven_loops;
  std::optional<Uninitialized> uninitialized;
  std::optional<DataRaces> data_races;
  std::optional<EarlyAccesses> early_accesses;
  std::optional<StreamRaces> stream_races;
  std::optional<Nonfinite> nonfinite;
};

}  // namespace warpcheck::detect
