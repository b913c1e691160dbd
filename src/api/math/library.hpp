// The table of one library's supported calls. It drives the takeover and the list in the manual.
#pragma once

#include "api/math/request.hpp"
#include "loader/redirection.hpp"

namespace warpcheck::math {

// A size that has 32 bits in a function, and 64 in the form whose name ends in _64.
using Size = long;
// A stride that always has 64 bits.
using Stride = long long;

// A library's own functions, by name.
using Originals = std::map<std::string, void*, std::less<>>;
// Set while the thread is in one of them, since they also call each other.
inline thread_local const Originals* originals_in_use = nullptr;

class Calls {
 public:
  explicit Calls(const Statuses& statuses) : statuses_(statuses) {}

  // The body takes a Request and then the function's own parameters.
  template <class Body>
  void add(const std::string& symbol, Body /*body*/) {
    add_variant<Body, 0>(symbol, {}, &Body::operator());
  }

  // Adds each variant, with its letters in place of the question mark. A body that takes a Size gets both
  // widths.
  template <class Body, size_t Count>
  void add(std::string_view pattern, const std::array<Variant, Count>& variants, Body /*body*/) {
    [&]<size_t... Slots>(std::index_sequence<Slots...> /*slots*/) {
      (add_variant<Body, Slots>(symbol_of(pattern, variants[Slots]), variants[Slots], &Body::operator()),
       ...);
    }(std::make_index_sequence<Count>());
  }

  template <class Result, class... Parameters>
  void add_plain(const std::string& symbol, Result (*function)(Parameters...)) {
    entries_[symbol] = reinterpret_cast<const void*>(function);
  }

  const std::map<std::string, const void*, std::less<>>& entries() const { return entries_; }

  // The name that programs use.
  static std::string public_name(std::string symbol);

 private:
  template <class Parameter, bool IsWide>
  using Passed = std::conditional_t<std::is_same_v<Parameter, Size> && !IsWide, int, Parameter>;

  template <class Body, size_t Slot, bool IsWide>
  static inline const Form* form_of = nullptr;

  template <class Body, class... Parameters>
  [[gnu::noinline]] static int run(const Form& form, Parameters... arguments) {
    if (void* original = original_within_library(form))
      return reinterpret_cast<int (*)(Parameters...)>(original)(arguments...);
    auto body = [&](Request& request) { Body()(request, arguments...); };
    return Request::run(
        form, [](Request& request, void* own) { (*static_cast<decltype(body)*>(own))(request); }, &body);
  }

  template <class Body, size_t Slot, bool IsWide, class... Parameters>
  static int enter(Passed<Parameters, IsWide>... arguments) {
    return run<Body, Parameters...>(*form_of<Body, Slot, IsWide>, arguments...);
  }

  template <class Body, size_t Slot, class... Parameters>
  void add_variant(const std::string& symbol, const Variant& variant,
                   void (Body::* /*signature*/)(Request&, Parameters...) const) {
    form_of<Body, Slot, false> =
        keep(symbol, variant, false, reinterpret_cast<const void*>(&enter<Body, Slot, false, Parameters...>));
    if constexpr ((std::is_same_v<Parameters, Size> || ...)) {
      form_of<Body, Slot, true> =
          keep(symbol + "_64", variant, true,
               reinterpret_cast<const void*>(&enter<Body, Slot, true, Parameters...>));
    }
  }

  static void* original_within_library(const Form& form);
  static std::string symbol_of(std::string_view pattern, const Variant& variant);
  const Form* keep(const std::string& symbol, const Variant& variant, bool is_wide, const void* entry);

  const Statuses& statuses_;
  std::map<std::string, const void*, std::less<>> entries_;
  std::deque<Form> forms_;
};

struct Library {
  const char* title;
  const char* marker;  // An object that defines this function holds the library.
  // These are lists of shell patterns, with spaces between. A function of the library that has no entry is
  // refused by name, unless it is harmless: one that needs neither a GPU nor a handle is left as it is.
  const char* functions;
  const char* harmless;
  Statuses statuses;
  void (*add_calls)(Calls& calls);
  // For a library whose own code is still used.
  void (*keep_originals)(std::span<const loader::Function> functions) = nullptr;
  // For a library whose own code would run on the CPU device and go wrong: a string that only it holds.
  const char* own_string = nullptr;
};

extern const Library kCublas;
extern const Library kCublasLt;
extern const Library kCufft;
extern const Library kCurand;
extern const Library kCudnn;
extern const Library kCusparse;
extern const Library kCusolver;
extern const Library kNccl;
inline constexpr std::array kLibraries{&kCublas, &kCublasLt, &kCufft,    &kCurand,
                                       &kCudnn,  &kCusparse, &kCusolver, &kNccl};

// It is made on first use, and never destroyed.
const Calls& calls_of(const Library& library);

}  // namespace warpcheck::math
