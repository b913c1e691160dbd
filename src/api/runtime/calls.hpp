// The table of supported runtime calls. It drives the takeover and the list in the manual.
#pragma once

#include "api/arguments.hpp"
#include "api/runtime/errors.hpp"

namespace warpcheck::runtime {

// These files only translate to and from the device's terms, so they use its names freely.
using namespace device;

// The major version of the program's own runtime.
inline int major_version = 13;

class Calls {
 public:
  struct Entry {
    void* plain;
    void* per_thread;          // For a program built with a default stream for each thread.
    api::Body body = nullptr;  // For a call of the driver's that has the same parameters.
    Caller traits;
  };

  static const Calls& all();

  // The body takes a Call and then the call's own parameters. It returns nothing, or a code that is no
  // failure. A name may end in "@12" or "@13", where its parameters differ between those versions.
  template <class Body>
  void add(std::string_view name, Body /*body*/, Caller traits = {}) {
    traits.name = public_name(name);
    traits.name_of_error = [](Error error) { return name_of(code_of(error)); };
    caller_of<Body, false> = traits;
    traits.has_per_thread_default = true;
    caller_of<Body, true> = traits;
    entries_[std::string(name)] = entry_of<Body>(&Body::operator());
  }
  // For a function that cannot fail, or returns something else.
  template <class Result, class... Parameters>
  void add_plain(const char* name, Result (*function)(Parameters...)) {
    entries_[name] = {reinterpret_cast<void*>(function), reinterpret_cast<void*>(function)};
  }
  void add_alias(const std::string& name, const std::string& of) { entries_[name] = entries_.at(of); }

  // What stands in for a symbol of the runtime, or null.
  void* find(std::string_view symbol) const;
  const std::map<std::string, Entry, std::less<>>& entries() const { return entries_; }

 private:
  template <class Body, bool IsPerThread>
  static inline Caller caller_of{};

  template <class Body, bool IsPerThread, class... Parameters>
  static cudaError_t enter(Parameters... arguments) {
    return run<Body>(caller_of<Body, IsPerThread>, arguments...);
  }

  template <class Body, class... Parameters>
  static cudaError_t run(const Caller& caller, Parameters... arguments) {
    cudaError_t answer = cudaSuccess;
    const Error error = Call::run(caller, [&](Call& call) {
      if constexpr (std::is_void_v<std::invoke_result_t<Body, Call&, Parameters...>>) {
        Body()(call, arguments...);
      } else {
        answer = Body()(call, arguments...);
      }
    });
    return error == Error::none ? answer : last_error() = code_of(error);
  }

  template <class Body, class Result, class... Parameters>
  static Entry entry_of(Result (Body::* /*signature*/)(Call&, Parameters...) const) {
    return {reinterpret_cast<void*>(&enter<Body, false, Parameters...>),
            reinterpret_cast<void*>(&enter<Body, true, Parameters...>), api::body_of<Body>(),
            caller_of<Body, false>};
  }

  const char* public_name(std::string_view name);

  std::map<std::string, Entry, std::less<>> entries_;
  std::deque<std::string> public_names_;
};

inline constexpr Caller kLaunches{.launches = true};

// For a result that the program need not ask for.
template <class T, class Value>
void set_if_wanted(T* out, Value value) {
  if (out != nullptr) *out = value;
}

// An array that the program gives as a pointer and a count.
template <class T>
std::span<T> given_array(T* first, size_t count) {
  require(first != nullptr || count == 0);
  return {first, count};
}

void add_allocation_calls(Calls& calls);
void add_array_calls(Calls& calls);
void add_capture_calls(Calls& calls);
void add_copy_calls(Calls& calls);
void add_device_calls(Calls& calls);
void add_entry_point_calls(Calls& calls);
void add_error_calls(Calls& calls);
void add_graph_calls(Calls& calls);
void add_kernel_calls(Calls& calls);
void add_launch_calls(Calls& calls);
void add_library_calls(Calls& calls);
void add_managed_calls(Calls& calls);
void add_node_calls(Calls& calls);
void add_pool_calls(Calls& calls);
void add_property_calls(Calls& calls);
void add_registration_calls(Calls& calls);
void add_stream_calls(Calls& calls);
void add_texture_calls(Calls& calls);

}  // namespace warpcheck::runtime
