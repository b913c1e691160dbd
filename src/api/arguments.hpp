// The arguments of a C function as the machine passes them. The driver's functions are all exported with this
// one signature, and so a body can serve any function whose parameters are laid out as its own are.
#pragma once

#include <cstring>

#include "device/call.hpp"

namespace warpcheck::api {

struct Arguments {
  std::array<uint64_t, 15> words;  // The integers and pointers, in order. Those past the last are junk.
  float real;                      // No function has more than one.
};

// Returns 0, or a code that is no failure. The runtime and the driver number those alike.
using Body = int (*)(device::Call& call, const Arguments& arguments);

template <class Parameter>
Parameter argument_at(const Arguments& arguments, size_t index) {
  Parameter value;
  const void* bytes = std::is_same_v<Parameter, float> ? static_cast<const void*>(&arguments.real)
                                                       : static_cast<const void*>(&arguments.words[index]);
  std::memcpy(static_cast<void*>(&value), bytes, sizeof(std::array<Parameter, 1>));
  return value;
}

template <class Lambda, class Result, class... Parameters, size_t... Indices>
int call_with(device::Call& call, [[maybe_unused]] const Arguments& arguments,
              std::index_sequence<Indices...> /*indices*/) {
  if constexpr (std::is_void_v<Result>) {
    Lambda()(call, argument_at<Parameters>(arguments, Indices)...);
    return 0;
  } else {
    return Lambda()(call, argument_at<Parameters>(arguments, Indices)...);
  }
}

template <class Lambda, class Result, class... Parameters>
Body body_of(Result (Lambda::* /*signature*/)(device::Call&, Parameters...) const) {
  if constexpr (((sizeof(std::array<Parameters, 1>) <= sizeof(uint64_t)) && ...)) {
    return [](device::Call& call, const Arguments& arguments) {
      return call_with<Lambda, Result, Parameters...>(call, arguments,
                                                      std::index_sequence_for<Parameters...>());
    };
  } else {
    return nullptr;
  }
}

// The lambda takes a Call and then the function's own parameters. Null if one of them is wider than a word.
template <class Lambda>
Body body_of() {
  return body_of<Lambda>(&Lambda::operator());
}

}  // namespace warpcheck::api
