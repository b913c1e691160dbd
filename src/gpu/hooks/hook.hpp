// A hook is exported under the name of one of the driver's functions, and stands in front of it.
#pragma once

#include <array>
#include <cstring>
#include <string_view>
#include <utility>

#include "gpu/driver.hpp"

namespace warpcheck::gpu {

// The program's call. All hooked functions take only integers and pointers, and those past the last are junk.
struct Call {
  using Words = std::array<uint64_t, 12>;

  CUresult forward() const {
    return [&]<size_t... Indices>(std::index_sequence<Indices...>) {
      return reinterpret_cast<CUresult (*)(decltype(Indices)...)>(real)(words[Indices]...);
    }(std::make_index_sequence<std::tuple_size_v<Words>>());
  }
  template <class T>
  T at(size_t index) const {
    T value;
    std::memcpy(static_cast<void*>(&value), &words[index], sizeof(std::array<T, 1>));
    return value;
  }
  void set(size_t index, const void* pointer) { words[index] = reinterpret_cast<uint64_t>(pointer); }

  // Its name without the suffixes of its version.
  std::string_view name() const { return symbol.substr(0, symbol.find('_')); }
  CUstream stream_meant_by(CUstream stream) const {
    return stream == nullptr && (symbol.ends_with("_ptsz") || symbol.ends_with("_ptds"))
               ? CU_STREAM_PER_THREAD
               : stream;
  }

  std::string_view symbol;
  void* real;
  Words words;
};

// A body takes the call, and then as many of the function's first parameters as it needs.
template <class... Parameters>
CUresult enter(CUresult (*body)(Call&, Parameters...), Call call) {
  return [&]<size_t... Indices>(std::index_sequence<Indices...>) {
    return body(call, call.at<Parameters>(Indices)...);
  }(std::index_sequence_for<Parameters...>());
}

#define WARPCHECK_HOOK_WORDS                                                                      \
  uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h, \
      uint64_t i, uint64_t j, uint64_t k, uint64_t l
#define WARPCHECK_HOOK_NAMED(name, symbol, body)                                  \
  [[gnu::visibility("default")]] CUresult name(WARPCHECK_HOOK_WORDS) asm(symbol); \
  CUresult name(WARPCHECK_HOOK_WORDS) {                                           \
    static void* const real = required_symbol(symbol);                            \
    return enter(body, {symbol, real, {a, b, c, d, e, f, g, h, i, j, k, l}});     \
  }
#define WARPCHECK_JOINED(first, second) first##second
#define WARPCHECK_HOOK_NUMBERED(number, symbol, body) \
  WARPCHECK_HOOK_NAMED(WARPCHECK_JOINED(hook_, number), symbol, body)

#define WARPCHECK_HOOK(symbol, body) WARPCHECK_HOOK_NUMBERED(__COUNTER__, symbol, body)
// These also hook the function's form for the per-thread default stream.
#define WARPCHECK_HOOK_PTSZ(symbol, body) WARPCHECK_HOOK(symbol, body) WARPCHECK_HOOK(symbol "_ptsz", body)
#define WARPCHECK_HOOK_PTDS(symbol, body) WARPCHECK_HOOK(symbol, body) WARPCHECK_HOOK(symbol "_ptds", body)

}  // namespace warpcheck::gpu
