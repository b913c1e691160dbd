// How a call of the device fails. Each API turns these values into codes of its own.
#pragma once

#include <cstdint>

#include "machine/observer.hpp"

namespace warpcheck::device {

enum class Error : uint8_t {
  none,

  // A call's arguments or circumstances.
  invalid_value,
  invalid_handle,
  invalid_device,
  invalid_function,
  invalid_symbol,
  invalid_launch_shape,
  too_many_registers,
  invalid_pitch,
  invalid_copy_direction,
  invalid_texel_format,
  invalid_filter,
  invalid_normalization,
  illegal_state,
  not_supported,
  unsupported_limit,
  out_of_memory,
  called_after_fork,
  called_in_callback,
  cooperative_grid_too_large,
  invalid_cluster_size,
  peer_access_unsupported,
  peer_access_already_enabled,
  peer_access_not_enabled,
  host_memory_already_registered,
  host_memory_not_registered,
  graph_update_failed,
  not_permitted,
  operating_system,

  // Contexts and modules that a program manages by itself.
  not_initialized,
  no_context,
  context_destroyed,
  invalid_image,
  invalid_ptx,
  file_not_found,
  not_found,

  // Stream capture.
  capture_unsupported,
  capture_invalidated,
  capture_merge,
  capture_unmatched,
  capture_unjoined,
  capture_isolation,
  capture_implicit,
  capture_wrong_thread,
  captured_event,

  // What a failed kernel leaves its context with.
  assertion,
  trap,
  illegal_address,
  illegal_instruction,
  invalid_program_counter,
  timeout,
};

Error error_of(machine::Failure failure);

// Thrown to end a call.
struct CallError {
  Error error;
  bool is_reported = false;  // Otherwise the call gives a warning.
};

inline void require(bool holds, Error otherwise = Error::invalid_value) {
  if (!holds) throw CallError{otherwise};
}

// What a pointer argument points to.
template <class T>
T& given(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

}  // namespace warpcheck::device
