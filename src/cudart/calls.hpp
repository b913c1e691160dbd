// The table of supported runtime calls. It drives the takeover and the list in the manual.
#pragma once

#include "cudart/call.hpp"

namespace warpcheck::cudart {

class Calls {
 public:
  struct Entry {
    void* plain;
    void* per_thread;  // For a program built with a default stream for each thread.
  };

  static const Calls& all();

  // The body takes a Call and then the call's own parameters. It returns nothing, or a code that is no
  // failure. A name may end in "@12" or "@13", where its parameters differ between those versions.
  template <class Body>
  void add(const char* name, Body /*body*/) {
    add_with<Body>(name, &Body::operator());
  }
  // For a function that cannot fail, or returns something else.
  template <class Result, class... Parameters>
  void add_plain(const char* name, Result (*function)(Parameters...)) {
    entries_[name] = {reinterpret_cast<void*>(function), reinterpret_cast<void*>(function)};
  }
  void add_alias(const char* name, const char* of) { entries_[name] = entries_.at(of); }

  // What stands in for a symbol of the runtime, or null.
  void* find(std::string_view symbol, int major_version) const;
  const std::map<std::string, Entry, std::less<>>& entries() const { return entries_; }

 private:
  template <class Body>
  static inline const char* name_of_body = nullptr;

  template <class Body, bool IsPerThread, class... Parameters>
  static cudaError_t enter(Parameters... arguments) {
    auto closure = [&](Call& call) {
      if constexpr (std::is_void_v<std::invoke_result_t<Body, Call&, Parameters...>>) {
        Body()(call, arguments...);
        return cudaSuccess;
      } else {
        return Body()(call, arguments...);
      }
    };
    return Call::run(
        name_of_body<Body>, IsPerThread,
        [](Call& call, void* own) { return (*static_cast<decltype(closure)*>(own))(call); }, &closure);
  }

  template <class Body, class Result, class... Parameters>
  void add_with(const char* name, Result (Body::* /*signature*/)(Call&, Parameters...) const) {
    name_of_body<Body> = public_name(name);
    entries_[name] = {reinterpret_cast<void*>(&enter<Body, false, Parameters...>),
                      reinterpret_cast<void*>(&enter<Body, true, Parameters...>)};
  }

  const char* public_name(std::string_view name);

  std::map<std::string, Entry, std::less<>> entries_;
  std::deque<std::string> public_names_;
};

void add_allocation_calls(Calls& calls);
void add_array_calls(Calls& calls);
void add_capture_calls(Calls& calls);
void add_copy_calls(Calls& calls);
void add_device_calls(Calls& calls);
void add_error_calls(Calls& calls);
void add_graph_calls(Calls& calls);
void add_kernel_calls(Calls& calls);
void add_node_calls(Calls& calls);
void add_pool_calls(Calls& calls);
void add_registration_calls(Calls& calls);
void add_stream_calls(Calls& calls);
void add_texture_calls(Calls& calls);

}  // namespace warpcheck::cudart
