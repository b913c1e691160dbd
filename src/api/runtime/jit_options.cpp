#include "api/runtime/jit_options.hpp"

#include <cuda.h>

#include "device/memory/allocations.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::runtime {

JitOptions::JitOptions(unsigned count, const int* keys, void** values) {
  constexpr int kLastKey = 34;  // As of CUDA 13.
  Log information;
  for (unsigned index = 0; index < count; ++index) {
    const int key = given_array(keys, count)[index];
    void*& value = given_array(values, count)[index];
    const auto number = static_cast<unsigned>(address_of(value));
    require(key >= 0 && key <= kLastKey);
    Log& log = key <= CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES ? information : errors_;
    switch (key) {
      case CU_JIT_MAX_REGISTERS:
        if (number != 0) for_ptxas_ += " -maxrregcount " + std::to_string(number);
        break;
      case CU_JIT_THREADS_PER_BLOCK:
      case CU_JIT_MAX_THREADS_PER_BLOCK:
        if (number != 0) for_ptxas_ += " -maxntid " + std::to_string(number);
        break;
      case CU_JIT_WALL_TIME:
        value = nullptr;
        break;
      case CU_JIT_INFO_LOG_BUFFER:
      case CU_JIT_ERROR_LOG_BUFFER:
        log.buffer = static_cast<char*>(value);
        break;
      case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
      case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
        log.capacity = number;
        log.size = &value;
        break;
      case CU_JIT_GLOBAL_SYMBOL_COUNT:
        if (number != 0)
          loader::refuse("binding device symbols to host addresses as code is loaded is not supported");
        break;
      default:  // The others only tune or describe machine code.
        break;
    }
  }
  information.write("");
  errors_.write("");
}

void JitOptions::Log::write(std::string_view text) const {
  if (buffer == nullptr || capacity == 0) return;
  const size_t length = text.copy(buffer, capacity - 1);
  buffer[length] = '\0';
  *size = pointer_to(length);
}

void JitOptions::apply_to(DeviceCode& code) const {
  for (DeviceCode::Unit& unit : code.units) unit.options.insert(0, for_ptxas_ + ' ');
}

void JitOptions::check(Call& call, const DeviceCode& code) const {
  check_code(call, code, [&](std::string_view cause) { errors_.write(cause); });
}

ModuleHandle JitOptions::load(Call& call, DeviceCode code, LoadedAs scope) const {
  apply_to(code);
  return load_module(call, std::move(code), scope, [&](std::string_view cause) { errors_.write(cause); });
}

}  // namespace warpcheck::runtime
