// The table of supported driver calls. It serves the exported functions and the list in the manual.
#pragma once

#include <cuda.h>

#include "api/runtime/calls.hpp"
#include "device/contexts.hpp"

namespace warpcheck::driver {

// These files only translate to and from the device's terms, so they use its names freely.
using namespace device;
using runtime::given_array;
using runtime::kLaunches;
using runtime::set_if_wanted;

// A name here is a symbol of the driver's, such as cuMemAlloc_v2.
class Calls {
 public:
  struct Entry {
    api::Body body = nullptr;
    Caller traits;
    CUresult (*plain)(const api::Arguments&) = nullptr;
  };

  static const Calls& all();

  // The body takes a Call and then the call's own parameters, as that of a runtime call does.
  template <class Body>
  void add(std::string_view symbol, Body /*body*/, Caller traits = {}) {
    add_entry(symbol, {api::body_of<Body>(), traits});
  }
  // For a call that needs no device. It must not start one, since the process may yet fork or load code.
  void add_plain(std::string_view symbol, CUresult (*function)(const api::Arguments&)) {
    add_entry(symbol, {.plain = function});
  }
  // For a call whose parameters, flags and structs are laid out as those of a runtime call, and which does
  // the same. Parameters that follow the twin's are not looked at.
  void add_twin(std::string_view symbol, std::string_view runtime_call);
  // Each name is "cu" or "cuda", and then one of these.
  void add_twins(std::initializer_list<std::string_view> names);
  void add_alias(std::string_view symbol, const std::string& of) { add_entry(symbol, entries_.at(of)); }

  // A symbol that is not in the table is refused.
  CUresult enter(std::string_view symbol, const api::Arguments& arguments) const;
  const std::map<std::string, Entry, std::less<>>& entries() const { return entries_; }

 private:
  void add_entry(std::string_view symbol, Entry entry);

  std::map<std::string, Entry, std::less<>> entries_;
  std::deque<std::string> public_names_;
};

void add_context_calls(Calls& calls);
void add_copy_calls(Calls& calls);
void add_device_calls(Calls& calls);
void add_entry_point_calls(Calls& calls);
void add_error_calls(Calls& calls);
void add_graph_calls(Calls& calls);
void add_kernel_calls(Calls& calls);
void add_launch_calls(Calls& calls);
void add_memory_calls(Calls& calls);
void add_module_calls(Calls& calls);
void add_pointer_calls(Calls& calls);
void add_stream_calls(Calls& calls);
void add_stream_value_calls(Calls& calls);
void add_tensor_map_calls(Calls& calls);
void add_texture_calls(Calls& calls);
void add_virtual_memory_calls(Calls& calls);

}  // namespace warpcheck::driver
