#include "api/driver/calls.hpp"

#include "api/driver/errors.hpp"
#include "api/driver/refusals.hpp"
#include "api/driver/symbols.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::driver {
namespace {

// The first version of each of these differs from the second only in ways that cannot be seen here. That of
// any other call takes 32-bit addresses or another struct.
void add_first_versions(Calls& calls) {
  for (const std::string name :
       {"cuCtxDestroy", "cuCtxPopCurrent", "cuCtxPushCurrent", "cuDeviceGetUuid", "cuDevicePrimaryCtxRelease",
        "cuDevicePrimaryCtxReset", "cuDevicePrimaryCtxSetFlags", "cuEventDestroy", "cuEventElapsedTime",
        "cuLinkAddData", "cuLinkAddFile", "cuLinkCreate", "cuMemHostRegister", "cuStreamDestroy"}) {
    calls.add_alias(name, name + "_v2");
  }
}

}  // namespace

const Calls& Calls::all() {
  static const Calls* const calls = [] {
    auto* table = new Calls;
    for (const auto add_family :
         {add_context_calls, add_copy_calls, add_device_calls, add_entry_point_calls, add_error_calls,
          add_graph_calls, add_kernel_calls, add_launch_calls, add_memory_calls, add_module_calls,
          add_pointer_calls, add_stream_calls, add_stream_value_calls, add_tensor_map_calls,
          add_texture_calls, add_virtual_memory_calls, add_first_versions}) {
      add_family(*table);
    }
    return table;
  }();
  return *calls;
}

void Calls::add_entry(std::string_view symbol, Entry entry) {
  entry.traits.name = public_names_.emplace_back(symbol.substr(0, symbol.find('_'))).c_str();
  entry.traits.name_of_error = [](Error error) { return name_of(code_of(error)); };
  entry.traits.needs_initialization = symbol != "cuInit";
  entry.traits.is_given_contexts = true;
  entries_[std::string(symbol)] = entry;
}

void Calls::add_twin(std::string_view symbol, std::string_view runtime_call) {
  const runtime::Calls::Entry& twin = runtime::Calls::all().entries().at(std::string(runtime_call));
  add_entry(symbol, {twin.body, twin.traits});
}

void Calls::add_twins(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names)
    add_twin("cu" + std::string(name), "cuda" + std::string(name.substr(0, name.find('_'))));
}

CUresult Calls::enter(std::string_view symbol, const api::Arguments& arguments) const {
  const bool is_per_thread = is_per_thread_form(symbol);
  if (is_per_thread) symbol.remove_suffix(5);
  const auto found = entries_.find(symbol);
  if (found == entries_.end()) {
    loader::attempt_or_refuse([&] { refuse_call(symbol); });
    return CUDA_ERROR_NOT_SUPPORTED;
  }
  const Entry& entry = found->second;
  if (entry.plain != nullptr) return entry.plain(arguments);
  Caller caller = entry.traits;
  caller.has_per_thread_default = is_per_thread;
  int answer = CUDA_SUCCESS;
  const Error error = Call::run(caller, [&](Call& call) { answer = entry.body(call, arguments); });
  return error == Error::none ? static_cast<CUresult>(answer) : code_of(error);
}

}  // namespace warpcheck::driver
