#include "api/runtime/calls.hpp"

namespace warpcheck::runtime {

const Calls& Calls::all() {
  static const Calls* const calls = [] {
    auto* table = new Calls;
    for (const auto add_family :
         {add_allocation_calls, add_array_calls, add_capture_calls, add_copy_calls, add_device_calls,
          add_entry_point_calls, add_error_calls, add_graph_calls, add_kernel_calls, add_launch_calls,
          add_library_calls, add_managed_calls, add_node_calls, add_pool_calls, add_property_calls,
          add_registration_calls, add_stream_calls, add_texture_calls}) {
      add_family(*table);
    }
    return table;
  }();
  return *calls;
}

void* Calls::find(std::string_view symbol) const {
  const bool is_per_thread = symbol.ends_with("_ptds") || symbol.ends_with("_ptsz");
  if (is_per_thread) symbol.remove_suffix(5);
  auto found = entries_.find(symbol);
  if (found == entries_.end())
    found = entries_.find(std::string(symbol) + '@' + std::to_string(major_version));
  if (found == entries_.end()) return nullptr;
  return is_per_thread ? found->second.per_thread : found->second.plain;
}

const char* Calls::public_name(std::string_view name) {
  return public_names_.emplace_back(name.substr(0, std::min(name.find('@'), name.find("_v")))).c_str();
}

}  // namespace warpcheck::runtime
