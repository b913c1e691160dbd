// Launches that name their arguments in reports and explain an invalid shape.
#pragma once

#include <warpcheck/cuda.hpp>

// WC_LAUNCH(kernel, shape, arguments...). Does not wait. A template kernel needs its template arguments.
#define WC_LAUNCH(...) \
  ::warpcheck::detail::launch(::warpcheck::detail::source_place::current(), #__VA_ARGS__, __VA_ARGS__)

namespace warpcheck {

// The limits of a kernel on the current device, by its launch bounds and registers too.
template <class... Parameters>
static shape_limits limits_of(void (*kernel)(Parameters...),
                              detail::source_place place = detail::source_place::current()) {
  int device = 0;
  detail::check_result(cudaGetDevice(&device), "cudaGetDevice", place);
  detail::launch_limits limits{};
  const int error = detail::linked_runtime::limits_of(reinterpret_cast<const void*>(kernel), device, &limits);
  detail::check_result(static_cast<cudaError_t>(error), "cudaFuncGetAttributes", place);
  return {{limits.grid[0], limits.grid[1], limits.grid[2]},
          {limits.block[0], limits.block[1], limits.block[2]},
          limits.kernel_threads};
}

}  // namespace warpcheck

namespace warpcheck::detail {

// The arguments convert to the kernel's parameters at the call, as they would in a plain launch.
template <class... Parameters>
static void launch(source_place place, const char* text, void (*kernel)(Parameters...), shape launched,
                   exactly<Parameters>... arguments) {
  const cuda_api& api = linked_runtime::api();
  const auto* function = reinterpret_cast<const void*>(kernel);
  launched.stream = resolved(launched.stream);
  const launch_ticket ticket = begin_launch(api, {place, text, function, sizeof...(Parameters)}, launched);
  view_tagger(ticket.site_number, ticket.views_are_described ? nullptr : ticket.site)
      .visit_each(nullptr, arguments...);
  void* addresses[] = {static_cast<void*>(__builtin_addressof(arguments))..., nullptr};
  end_launch(api, ticket, launched,
             ::cudaLaunchKernel(function, launched.grid, launched.block, addresses, launched.shared_bytes,
                                launched.stream));
}

template <class... Parameters, class... Arguments,
          std::enable_if_t<sizeof...(Parameters) != sizeof...(Arguments), int> = 0>
void launch(source_place /*place*/, const char* /*text*/, void (* /*kernel*/)(Parameters...),
            shape /*launched*/, const Arguments&... /*arguments*/) {
  static_assert(sizeof...(Parameters) == sizeof...(Arguments),
                "WC_LAUNCH takes a kernel, a shape, and one argument for each of the kernel's parameters");
}

}  // namespace warpcheck::detail
