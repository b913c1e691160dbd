// The runtime's way to the driver's functions.
#include "api/driver/symbols.hpp"
#include "api/runtime/calls.hpp"

namespace warpcheck::runtime {
namespace {

void find_entry_point(const Call& call, const char* name, void** function, int version, uint64_t flags,
                      int* status) {
  require(flags <= cudaEnablePerThreadDefaultStream && driver::is_known_version(version));
  const bool is_per_thread = flags == cudaEnableDefault ? call.caller().has_per_thread_default
                                                        : flags == cudaEnablePerThreadDefaultStream;
  const driver::EntryPoint found = driver::find_entry_point(&given(name), version, is_per_thread);
  given(function) = found.function;
  set_if_wanted(status, static_cast<int>(found.status));
}

}  // namespace

void add_entry_point_calls(Calls& calls) {
  calls.add("cudaGetDriverEntryPoint", [](Call& call, const char* name, void** function, uint64_t flags,
                                          int* status) {
    find_entry_point(call, name, function, major_version == 12 ? 12090 : driver::kVersion, flags, status);
  });
  calls.add("cudaGetDriverEntryPointByVersion",
            [](Call& call, const char* name, void** function, int version, uint64_t flags, int* status) {
              find_entry_point(call, name, function, version, flags, status);
            });
}

}  // namespace warpcheck::runtime
