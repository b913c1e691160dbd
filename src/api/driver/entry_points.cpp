// The calls with which a program, a runtime or a library begins.
#include "api/driver/calls.hpp"
#include "api/driver/refusals.hpp"
#include "api/driver/symbols.hpp"

namespace warpcheck::driver {
namespace {

using api::argument_at;

CUresult give_version(const api::Arguments& arguments) {
  const auto version = argument_at<int*>(arguments, 0);
  set_if_wanted(version, kVersion);
  return version != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

template <bool HasStatus>
CUresult give_entry_point(const api::Arguments& arguments) {
  const auto name = argument_at<const char*>(arguments, 0);
  const auto function = argument_at<void**>(arguments, 1);
  const auto flags = argument_at<uint64_t>(arguments, 3);
  if (name == nullptr || function == nullptr || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ||
      !is_known_version(argument_at<int>(arguments, 2)))
    return CUDA_ERROR_INVALID_VALUE;
  const EntryPoint found = find_entry_point(name, argument_at<int>(arguments, 2),
                                            flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  *function = found.function;
  if (HasStatus) set_if_wanted(argument_at<CUdriverProcAddressQueryResult*>(arguments, 4), found.status);
  return HasStatus || found.function != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

// These tables are the driver's private interfaces. The compilers ask for one, and do without it. A
// runtime or a library cannot, and if it only failed, the program might seem to have been checked.
CUresult give_export_table(const api::Arguments& arguments) {
  constexpr std::string_view kCompilersTable = "\xDA\x91\x51\xD3\x3A\xE6\xCC\x41";  // How its UUID begins.
  const auto id = argument_at<const CUuuid*>(arguments, 1);
  if (id == nullptr || std::string_view(id->bytes, kCompilersTable.size()) == kCompilersTable)
    return CUDA_ERROR_INVALID_VALUE;
  refuse_call("cuGetExportTable");
}

}  // namespace

void add_entry_point_calls(Calls& calls) {
  calls.add("cuInit", [](Call&, unsigned flags) { require(flags == 0); });
  calls.add_plain("cuDriverGetVersion", give_version);
  calls.add_plain("cuGetProcAddress", give_entry_point<false>);
  calls.add_plain("cuGetProcAddress_v2", give_entry_point<true>);
  // The log explains errors, which findings do here. So it stays empty.
  calls.add_plain("cuLogsRegisterCallback", [](const api::Arguments& arguments) {
    set_if_wanted(argument_at<void**>(arguments, 2), argument_at<void*>(arguments, 0));
    return argument_at<void*>(arguments, 0) != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
  calls.add_plain("cuLogsUnregisterCallback", [](const api::Arguments&) { return CUDA_SUCCESS; });
  calls.add_plain("cuGetExportTable", give_export_table);
}

}  // namespace warpcheck::driver
